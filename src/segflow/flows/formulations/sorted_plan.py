"""The sorted plan between values on a line, with its duals: the warm start for a convex cost in one dimension."""

from typing import NamedTuple

import numpy as np

from segflow.flows.north_west_corner import breaks, staircase
from segflow.flows.problem.costs import PointCosts


class SortedPlan(NamedTuple):
    """The arcs of the north-west corner rule on sorted values, and the duals at which all of them are tight.

    Each array has a row for each problem.
    """

    tail: np.ndarray
    head: np.ndarray
    cost: np.ndarray
    u: np.ndarray
    v: np.ndarray


def sorted_plan(costs: PointCosts, supply: np.ndarray, demand: np.ndarray) -> SortedPlan:
    """Return the plan for each row of ``supply`` and ``demand``."""
    sources, targets = np.argsort(costs.a[:, 0], kind="stable"), np.argsort(costs.b[:, 0], kind="stable")
    rows, columns = staircase(breaks(supply[:, sources]), breaks(demand[:, targets]))
    tail, head = sources[rows], targets[columns]
    cost = costs.pairs(tail.ravel(), head.ravel()).reshape(tail.shape)

    # A step down keeps the target, so the source's dual takes up the whole change in cost.
    steps_down = np.diff(rows, prepend=0) > 0
    u_on_arcs = np.cumsum(np.where(steps_down, np.diff(cost, prepend=0), 0), axis=1)
    u, v = np.empty(supply.shape), np.empty(demand.shape)
    np.put_along_axis(u, tail, u_on_arcs, axis=1)
    np.put_along_axis(v, head, cost - u_on_arcs, axis=1)
    return SortedPlan(tail, head, cost, u, v)
