\* Source Pyomo model name=transportation *\

min 
total_cost:
+1.0 flow(0_0)
+3.0 flow(0_1)
+2.0 flow(1_0)
+2.0 flow(1_1)

s.t.

c_e_supply_balance(0)_:
+1 flow(0_0)
+1 flow(0_1)
= 4.0

c_e_supply_balance(1)_:
+1 flow(1_0)
+1 flow(1_1)
= 6.0

c_e_demand_balance(0)_:
+1 flow(0_0)
+1 flow(1_0)
= 5.0

c_e_demand_balance(1)_:
+1 flow(0_1)
+1 flow(1_1)
= 5.0

c_l_side(floor)_:
+1.0 flow(0_1)
>= 1.0

bounds
   0 <= flow(0_0) <= +inf
   0 <= flow(0_1) <= +inf
   0 <= flow(1_0) <= +inf
   0 <= flow(1_1) <= +inf
end
