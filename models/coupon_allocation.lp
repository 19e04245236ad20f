\* Source Pyomo model name=coupon_allocation *\

max 
total_value:
+5.0 give(0_0)
+4.0 give(0_1)
+3.0 give(1_1)

s.t.

c_u_within_slots(0)_:
+1 give(0_0)
+1 give(0_1)
<= 1.0

c_u_within_slots(1)_:
+1 give(1_1)
<= 1.0

c_u_within_prints(0)_:
+1 give(0_0)
<= 1.0

c_u_within_prints(1)_:
+1 give(0_1)
+1 give(1_1)
<= 1.0

c_u_within_budget_:
+2.0 give(0_0)
+1.0 give(0_1)
+1.0 give(1_1)
<= 3.0

bounds
   0 <= give(0_0) <= 1
   0 <= give(0_1) <= 1
   0 <= give(1_1) <= 1
binary
  give(0_0)
  give(0_1)
  give(1_1)
end
