\* Source Pyomo model name=min_cost_flow *\

min 
total_cost:
+5.0 flow(0_2)
+1.0 flow(0_1)
+1.0 flow(1_2)

s.t.

c_e_balance(0)_:
+1 flow(0_2)
+1 flow(0_1)
= 3.0

c_e_balance(1)_:
-1 flow(0_1)
+1 flow(1_2)
= 0.0

c_e_balance(2)_:
-1 flow(0_2)
-1 flow(1_2)
= -3.0

bounds
   0 <= flow(0_2) <= 9.0
   0 <= flow(0_1) <= 2.0
   0 <= flow(1_2) <= 9.0
end
