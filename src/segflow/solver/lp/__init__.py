"""Solve a linear program to a certified optimum."""
