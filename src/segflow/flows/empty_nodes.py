"""The duals of nodes that hold nothing, which a linear program leaves free to be as low as they like."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from segflow.flows.problem.definition import Duals, Problem
from segflow.models.arcs import Arcs

ArcFinder = Callable[[np.ndarray, np.ndarray, Duals], Arcs]
"""A function from masks of sources and of targets to arcs between them, among which is the best of each node."""


def with_marginal_duals(problem: Problem, duals: Duals, find: ArcFinder) -> Duals:
    """Give each empty node the highest dual that its arcs allow, which is what a first unit there would cost."""
    is_empty = problem.demand == 0
    if is_empty.any():
        arcs = find(problem.supply > 0, is_empty, duals)
        v = _raised(duals.demand, is_empty, arcs.head, _room(problem, duals, arcs))
        duals = replace(duals, demand=np.minimum(v, 0) if problem.demand_may_go_unmet else v)
    is_empty = problem.supply == 0
    if is_empty.any():
        arcs = find(is_empty, np.ones(len(problem.demand), bool), duals)
        u = _raised(duals.supply, is_empty, arcs.tail, _room(problem, duals, arcs))
        duals = replace(duals, supply=np.minimum(u, 0) if problem.supply_may_be_left else u)
    return duals


def among(arcs: Arcs, sources: np.ndarray, targets: np.ndarray, _: Duals) -> Arcs:
    """Find the arcs in a list of all."""
    return arcs[sources[arcs.tail] & targets[arcs.head]]


def _room(problem: Problem, duals: Duals, arcs: Arcs) -> np.ndarray:
    """Return the highest dual that each arc allows its empty end."""
    priced = arcs.cost - duals.mass
    if problem.side is not None and duals.side is not None:
        priced -= duals.side @ problem.side.on_arcs(arcs.tail, arcs.head)
    from_empty = problem.supply[arcs.tail] == 0
    return priced - np.where(from_empty, duals.demand[arcs.head], duals.supply[arcs.tail])


def _raised(duals: np.ndarray, is_empty: np.ndarray, ends: np.ndarray, room: np.ndarray) -> np.ndarray:
    highest = np.full(len(duals), np.inf)
    np.minimum.at(highest, ends, room)
    return np.where(is_empty & (highest < np.inf), highest, duals)
