"""Solve a transportation problem on a few of its arcs, and price the others until none improves the plan."""
