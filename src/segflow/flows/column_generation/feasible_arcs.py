"""The initial feasible arcs, without which the first restricted master problem might have no solution."""

import numpy as np

from segflow.flows.north_west_corner import staircase
from segflow.flows.problem import Problem
from segflow.models.arcs import Arcs

_TINY_SHARE = 1e-12  # a node with less of the total may not show in the running totals
_BLOCK_COSTS = 2**18
_LONGEST_DETOUR = 4.0  # times the smaller side: more arcs than any alternating path or cycle has


def initial_feasible_arcs(problem: Problem) -> tuple[Arcs, Arcs]:
    """Return the arcs of the north-west corner plan: the real ones, and the artificial ones.

    Where such an arc is missing or has a capacity, an artificial arc without one takes its place. It costs more than
    any detour over real arcs, so it carries flow in the end only if the problem is infeasible.
    """
    # Lower bounds take their part of the amounts first.
    required, (n, m) = problem.required_arcs(), problem.shape
    supply = np.maximum(problem.supply - np.bincount(required.tail, required.lower_bounds(), n), 0)
    demand = np.maximum(problem.demand - np.bincount(required.head, required.lower_bounds(), m), 0)
    tail, head = staircase(_breaks(supply), _breaks(demand))
    tiny_sources, tiny_targets = _tiny(supply), _tiny(demand)
    tail = np.concatenate([tail, tiny_sources, np.full(len(tiny_targets), supply.argmax())])
    head = np.concatenate([head, np.full(len(tiny_sources), demand.argmax()), tiny_targets])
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
    n, m = problem.shape
    read_block, step = problem.costs.block_reader(np.arange(m)), max(_BLOCK_COSTS // m, 1)
    sizes = (np.abs(read_block(slice(start, start + step))) for start in range(0, n, step))
    return max(float(block.max(initial=0, where=block < np.inf)) for block in sizes) or 1.0
