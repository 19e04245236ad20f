"""Guess the duals, and the arcs that an optimal plan uses, from the problem with entropic regularization.

The guess only makes the solve faster: HiGHS, and pricing against all arcs, decide the answer.
"""
