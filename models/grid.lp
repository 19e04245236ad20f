\* Source Pyomo model name=min_cost_flow *\

min 
total_cost:
+1.0 flow(0_2)
+1.0 flow(1_3)
+2.0 flow(0_1)
+2.0 flow(2_3)
+1.0 flow(2_0)
+1.0 flow(3_1)
+2.0 flow(1_0)
+2.0 flow(3_2)

s.t.

c_e_balance(0)_:
+1 flow(0_2)
+1 flow(0_1)
-1 flow(2_0)
-1 flow(1_0)
= 0.5

c_e_balance(1)_:
+1 flow(1_3)
-1 flow(0_1)
-1 flow(3_1)
+1 flow(1_0)
= 0.0

c_e_balance(2)_:
-1 flow(0_2)
+1 flow(2_3)
+1 flow(2_0)
-1 flow(3_2)
= 0.0

c_e_balance(3)_:
-1 flow(1_3)
-1 flow(2_3)
+1 flow(3_1)
+1 flow(3_2)
= -0.5

bounds
   0 <= flow(0_2) <= +inf
   0 <= flow(1_3) <= +inf
   0 <= flow(0_1) <= +inf
   0 <= flow(2_3) <= +inf
   0 <= flow(2_0) <= +inf
   0 <= flow(3_1) <= +inf
   0 <= flow(1_0) <= +inf
   0 <= flow(3_2) <= +inf
end
