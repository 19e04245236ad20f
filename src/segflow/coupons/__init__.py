"""The coupon on each receipt: by rule, under a budget, and tested on later baskets."""
