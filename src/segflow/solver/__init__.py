"""Solve Pyomo models with HiGHS, and certify the answers.

A model's way through the package is ``solve``, ``compile``, ``lp`` or ``mip``, and ``highs``.
"""
