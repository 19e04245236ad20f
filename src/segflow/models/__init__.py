"""Pyomo formulations: arrays in, ``ConcreteModel`` out, in the caller's own units."""

from segflow.models.coupon_allocation import coupon_allocation
from segflow.models.min_cost_flow import grid, line, min_cost_flow
from segflow.models.transportation import transportation

__all__ = ["coupon_allocation", "grid", "line", "min_cost_flow", "transportation"]
