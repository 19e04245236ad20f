"""The significance level of every test and interval."""

LEVEL = 0.05
