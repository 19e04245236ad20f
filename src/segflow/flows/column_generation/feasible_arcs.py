"""The initial feasible arcs, without which the first restricted master problem might have no solution."""

import numpy as np

from segflow.flows.north_west_corner import staircase
from segflow.flows.problem import Problem
from segflow.models.arcs import Arcs

_TINY_SHARE = 1e-12  # a node with less of the total may not show in the running totals
_LONGEST_DETOUR = 4.0  # times the smaller side: more arcs than any alternating path or cycle has


def initial_feasible_arcs(problem: Problem) -> tuple[Arcs, Arcs]:
    """Return the arcs of the north-west corner plan: the real ones, and the artificial ones.

    Where such an arc is missing or has a capacity, an artificial arc without one takes its place. It costs more than
    any detour over real arcs, so it carries flow in the end only if the problem is infeasible.
    """
    tail, head = staircase(_breaks(problem.supply), _breaks(problem.demand))
    tiny_sources, tiny_targets = _tiny(problem.supply), _tiny(problem.demand)
    tail = np.concatenate([tail, tiny_sources, np.full(len(tiny_targets), problem.supply.argmax())])
    head = np.concatenate([head, np.full(len(tiny_sources), problem.demand.argmax()), tiny_targets])
    corner = Arcs(tail, head, problem.costs.pairs(tail, head))

    exists = corner.cost < np.inf
    unreliable = corner[~exists] if problem.capacity is None else corner
    high_cost = _LONGEST_DETOUR * min(problem.shape) * _largest_cost(problem) if len(unreliable) else 0.0
    return corner[exists], Arcs(unreliable.tail, unreliable.head, np.full(len(unreliable), high_cost))


def _breaks(amounts: np.ndarray) -> np.ndarray:
    """Return the share of the total that lies before each node but the first."""
    running = np.cumsum(amounts, dtype=np.longdouble)
    return running[:-1] / (running[-1] or 1)


def _tiny(amounts: np.ndarray) -> np.ndarray:
    """Return the nodes that need an arc of their own to the heaviest node across."""
    return np.flatnonzero(amounts < _TINY_SHARE * amounts.sum())


def _largest_cost(problem: Problem) -> float:
    matrix = problem.costs.dense()
    return max(-float(matrix.min(initial=0)), float(matrix.max(initial=0, where=matrix < np.inf))) or 1.0
