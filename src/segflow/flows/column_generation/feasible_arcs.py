"""Make the first restricted master problem feasible, with initial feasible arcs or with artificial variables."""

import numpy as np

from segflow.flows.north_west_corner import breaks, staircase
from segflow.flows.problem.definition import Problem
from segflow.models.arcs import Arcs, appended, concatenate

_LOPSIDED = 8  # nodes of the long side for each of the short side
_TINY_SHARE = 1e-12  # a node with less of the total may not show in the running totals


def first_list(problem: Problem, arcs: Arcs) -> tuple[Arcs, np.ndarray]:
    """Extend the warm start's arcs. Also return which sources and targets need artificial variables."""
    n, m = problem.shape
    has_bounds = problem.capacity is not None or problem.lower is not None
    if max(n, m) >= _LOPSIDED * min(n, m) and not has_bounds:
        # The long side can always use its own arcs if the short side gives way, which takes far fewer columns.
        has_arcs = np.bincount(np.concatenate([arcs.tail, n + arcs.head]), minlength=n + m) > 0
        may_be_idle = np.repeat([problem.supply_may_be_left, problem.demand_may_go_unmet], [n, m])
        return arcs, np.repeat([n < m, m < n], [n, m]) | ~(has_arcs | may_be_idle)
    corner = _corner_arcs(problem)
    exists = corner.cost < np.inf
    arcs = appended(arcs, concatenate(corner[exists], problem.required_arcs()))
    return arcs, np.full(n + m, has_bounds or not exists.all())


def _corner_arcs(problem: Problem) -> Arcs:
    """Return the arcs of the north-west corner plan. A missing one has an infinite cost."""
    # Lower bounds take their part of the amounts first.
    required, (n, m) = problem.required_arcs(), problem.shape
    supply = np.maximum(problem.supply - np.bincount(required.tail, required.lower_bounds(), n), 0)
    demand = np.maximum(problem.demand - np.bincount(required.head, required.lower_bounds(), m), 0)
    tail, head = staircase(breaks(supply), breaks(demand))
    tiny_sources, tiny_targets = _tiny(supply), _tiny(demand)
    tail = np.concatenate([tail, tiny_sources, np.full(len(tiny_targets), supply.argmax())])
    head = np.concatenate([head, np.full(len(tiny_sources), demand.argmax()), tiny_targets])
    return Arcs(tail, head, problem.costs.pairs(tail, head))


def _tiny(amounts: np.ndarray) -> np.ndarray:
    """Return the nodes that need an arc of their own to the heaviest node across."""
    return np.flatnonzero(amounts < _TINY_SHARE * amounts.sum())
