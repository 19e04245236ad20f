"""The significance level of every test and interval, and the power at which a difference counts as detectable."""

LEVEL = 0.05
POWER = 0.8
