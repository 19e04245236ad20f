"""Pyomo formulations: arrays in, ``ConcreteModel`` out, in the caller's own units."""

from segflow.models.allocation import coupon_allocation
from segflow.models.bipartite import transportation
from segflow.models.network import grid, line, min_cost_flow

__all__ = ["coupon_allocation", "grid", "line", "min_cost_flow", "transportation"]
