"""The crash basis: a first basis for the simplex method, from the arcs that the warm start uses most."""

import numpy as np

from segflow.flows.column_generation.warm_start.spanning_tree import spanning_tree
from segflow.flows.column_generation.warm_start.start import WarmStart
from segflow.flows.problem.definition import Problem

_LEAST_USAGE = 0.15  # of the most that it could carry: an arc that is used less may well leave the basis again


def crash_basis(problem: Problem, start: WarmStart) -> tuple[np.ndarray, np.ndarray]:
    """Return which of the warm start's arcs are basic, and the slacks of which sources and targets.

    A basis of a transportation problem is a spanning tree on the nodes and a root, in which an edge to the root is a
    node's slack. This is the tree of greatest usage.
    """
    (n, m), arcs = problem.shape, start.arcs
    amounts = np.concatenate([problem.supply, problem.demand])
    tail, head = arcs.tail, n + arcs.head
    unused = amounts - np.bincount(tail, start.flows, n + m) - np.bincount(head, start.flows, n + m)
    may_have_slack = np.repeat([problem.supply_may_be_left, problem.demand_may_go_unmet], [n, m])
    if start.duals is not None:
        may_have_slack &= np.concatenate([start.duals.supply, start.duals.demand]) == 0

    # A full arc is no more basic than an empty one. The dual simplex method puts it at its upper bound.
    capacity = problem.with_bounds(arcs).upper_bounds()
    from_bounds = np.minimum(start.flows, capacity - start.flows)
    most_flow = np.minimum(np.minimum(amounts[tail], amounts[head]), capacity)
    with np.errstate(all="ignore"):
        usage = np.concatenate([from_bounds / most_flow, np.where(may_have_slack, unused / amounts, 0)])
    is_slack = np.arange(len(usage)) >= len(arcs)
    has_slack = is_slack & (usage > 0)
    likely = np.flatnonzero((usage > (0 if start.is_vertex else _LEAST_USAGE)) | has_slack)
    edges = np.concatenate([likely[np.argsort(-usage[likely])], np.flatnonzero(is_slack)])

    root = n + m
    first_ends = np.concatenate([tail, np.arange(root)])
    second_ends = np.concatenate([head, np.full(root, root)])
    is_basic = spanning_tree(edges, first_ends, second_ends, root + 1)
    return is_basic[: len(arcs)], is_basic[len(arcs) :]
