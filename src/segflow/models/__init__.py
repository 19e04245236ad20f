"""Pyomo formulations: arrays in, ``ConcreteModel`` out, in the caller's own units."""

from segflow.models.bipartite import transportation
from segflow.models.network import grid, line, min_cost_flow

__all__ = ["grid", "line", "min_cost_flow", "transportation"]
