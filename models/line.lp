\* Source Pyomo model name=min_cost_flow *\

min 
total_cost:
+10.0 flow(0_1)
+20.0 flow(1_2)
+10.0 flow(1_0)
+20.0 flow(2_1)

s.t.

c_e_balance(0)_:
+1 flow(0_1)
-1 flow(1_0)
= 0.25

c_e_balance(1)_:
-1 flow(0_1)
+1 flow(1_2)
+1 flow(1_0)
-1 flow(2_1)
= 0.0

c_e_balance(2)_:
-1 flow(1_2)
+1 flow(2_1)
= -0.25

bounds
   0 <= flow(0_1) <= +inf
   0 <= flow(1_2) <= +inf
   0 <= flow(1_0) <= +inf
   0 <= flow(2_1) <= +inf
end
