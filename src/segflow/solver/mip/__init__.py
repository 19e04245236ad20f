"""Solve a mixed-integer program, and check the answer."""
