"""Approximate a transport plan by Sinkhorn's iteration on a few arcs a node, from a coarse copy to ever finer ones."""

import math

import numpy as np

from segflow.flows.column_generation.coarsening import arcs_between_members, cluster_sources
from segflow.flows.column_generation.pricing import c_transform, cheapest_arcs, cheapest_arcs_both_ways
from segflow.flows.column_generation.sinkhorn import EntropicPlan, sinkhorn
from segflow.flows.costs import Costs
from segflow.models.arcs import Arcs, union
from segflow.solver.scaling import median_size
from segflow.solver.stats import Tracker

SWEEPS = 50
"""Sweeps of Sinkhorn's iteration at each epsilon."""

_COARSEST_ARCS = 20_000  # a problem with no more needs no coarser copy
_NEIGHBORS = 16  # arcs for each node
_REPRICINGS = 3  # on each level, at the most

_INHERITED_USAGE = 0.02  # a coarse arc that is used more is passed on to its members
_KEPT_USAGE = 2e-3  # an arc that is used more stays listed after repricing
_INHERITED_ERROR = 8  # the error of duals from the coarser level, in that level's epsilons
_FEW_MISSED_ARCS = 0.05  # for each node: with no more, the list of arcs is nearly complete


def approximate_plan(costs: Costs, a: np.ndarray, b: np.ndarray, tracker: Tracker, *, finest: bool) -> EntropicPlan:
    """Return a plan from ``a`` to ``b`` at a small epsilon. The ``finest`` level goes on to a smaller one."""
    n, m = costs.shape
    if n * m <= _COARSEST_ARCS or min(n, m) <= _NEIGHBORS:
        return _solve_on_all_arcs(costs, a, b, tracker, finest)
    return _sharpen(_start_from_coarser_level(costs, a, b, tracker), costs, a, b, tracker, finest)


def _solve_on_all_arcs(costs: Costs, a: np.ndarray, b: np.ndarray, tracker: Tracker, finest: bool) -> EntropicPlan:
    n, m = costs.shape
    arcs = union(cheapest_arcs(costs, np.zeros(m), m, tracker))
    v = c_transform(arcs.reversed(), c_transform(arcs, np.zeros(m), n), m)
    epsilons = _typical_reduced_cost(arcs, v, n) * 0.4 ** np.arange(8 if finest else 6)
    return sinkhorn(arcs, a, b, v, epsilons, SWEEPS // 2, tracker)


def _start_from_coarser_level(costs: Costs, a: np.ndarray, b: np.ndarray, tracker: Tracker) -> EntropicPlan:
    n, m = costs.shape
    sources, targets = cluster_sources(costs), cluster_sources(costs.transposed)
    coarse_costs = costs.subset(sources.centers, targets.centers)
    coarse_a, coarse_b = np.bincount(sources.of_node, a), np.bincount(targets.of_node, b)
    coarse = approximate_plan(coarse_costs, coarse_a, coarse_b, tracker, finest=False)

    to_coarse_sources = cheapest_arcs(costs.transposed.subset(np.arange(m), sources.centers), coarse.u, 1, tracker)
    v = c_transform(to_coarse_sources, coarse.u, m)
    of_sources = cheapest_arcs(costs, v, _NEIGHBORS, tracker)
    of_targets = cheapest_arcs(costs.transposed, c_transform(of_sources, v, n), _NEIGHBORS, tracker).reversed()
    inherited = arcs_between_members(costs, coarse.arcs[coarse.usage > _INHERITED_USAGE], sources, targets)

    # An epsilon below the error of the inherited duals would leave the iteration stuck far from the amounts.
    epsilon = max(_typical_reduced_cost(of_sources, v, n), _INHERITED_ERROR * coarse.epsilon)
    return sinkhorn(union(of_sources, of_targets, inherited), a, b, v, epsilon * 0.5 ** np.arange(3), SWEEPS, tracker)


def _sharpen(
    plan: EntropicPlan, costs: Costs, a: np.ndarray, b: np.ndarray, tracker: Tracker, finest: bool
) -> EntropicPlan:
    """List the arcs again under the new duals and lower epsilon, until it is far below a typical reduced cost."""
    n, m = costs.shape
    halvings_below_typical = 6 if finest else 4
    sweeps = 2 * SWEEPS if finest else SWEEPS
    for repricing in range(1, _REPRICINGS + 1):
        fresh = cheapest_arcs_both_ways(costs, plan.u, plan.v, _NEIGHBORS, tracker)
        missed = np.count_nonzero(fresh.cost - plan.u[fresh.tail] - plan.v[fresh.head] < -plan.epsilon)
        is_complete = int(missed) / (n + m) < _FEW_MISSED_ARCS
        halvings_to_go = math.log2(plan.epsilon / _typical_reduced_cost(fresh, plan.v, n)) + halvings_below_typical
        is_last = repricing == _REPRICINGS or (is_complete and halvings_to_go < 5)
        halvings = int(np.clip(halvings_to_go, 1, _most_halvings(is_last, is_complete)))

        arcs = union(fresh, plan.arcs[plan.usage > _KEPT_USAGE])
        plan = sinkhorn(arcs, a, b, plan.v, plan.epsilon * 0.5 ** np.arange(1, halvings + 1), sweeps, tracker)
        if is_last:
            break
    return plan


def _most_halvings(is_last: bool, is_complete: bool) -> int:
    """While good arcs are still missing, a small epsilon would only fit the duals to the wrong list."""
    if is_last:
        return 4
    return 2 if is_complete else 1


def _typical_reduced_cost(arcs: Arcs, v: np.ndarray, sources: int) -> float:
    """Return by how much a typical arc is worse than its source's best. It is never zero."""
    reduced = arcs.cost - v[arcs.head] - c_transform(arcs, v, sources)[arcs.tail]
    return max(median_size(reduced), 1e-9 * median_size(arcs.cost)) or 1.0
