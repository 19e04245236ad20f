"""The checked input of a transport problem: amounts, costs, bounds and side constraints."""
