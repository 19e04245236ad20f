"""Approximate a transport plan by Sinkhorn's iteration on a few arcs a node, from a coarse copy to ever finer ones."""

import math

import numpy as np

from segflow.flows.column_generation.coarsening import Clusters, cluster
from segflow.flows.column_generation.entropic import EntropicDuals, EntropicPlan, EntropicProblem
from segflow.flows.column_generation.pricing import Selection, best_arcs
from segflow.models.arcs import Arcs, appended, union
from segflow.solver.stats import Tracker

SWEEPS = 30
"""Sweeps of Sinkhorn's iteration at each epsilon."""

_FINAL_SWEEPS = 90  # at each of the small epsilons of the finest level
_FINAL_LOPSIDED_SWEEPS = 50
_NODES_FOR_SWEEPS = 1_000  # a side, up to which those numbers are enough

_COARSEST_ARCS = 6_000  # a problem with no more needs no coarser copy
_SPARSE_ARCS = 24  # for each node
_COARSEST_COOLING = 0.4  # the ratio of each of its epsilons to the last

_NEIGHBORS = 16  # arcs for each node
_FEWEST_NEIGHBORS = 4  # for each node of a side that is much the larger
_MOST_FULL_ARCS = 500_000
_SELECTION_NOISE = 2.0  # in epsilons
_KEPT_USAGE = 2e-3  # an arc that is used more stays listed after repricing
_INHERITED_ERROR = 8.0  # the error of duals from the coarser level, in that level's epsilons
_FIRST_HALVINGS = 3  # of epsilon, on the first list of a level

_REPRICINGS = 4  # on each level, at the most
_FEW_MISSED_ARCS = 0.05  # for each node: with no more, the list of arcs is nearly complete
_SATURATED_SPREAD = 10  # arcs for each node: a plan that uses this much of the list is spread over tied costs

# Epsilon ends this many halvings below the spacing of the costs, and the last few need no repricing between them.
_FINE_HALVINGS, _COARSE_HALVINGS, _LAST_HALVINGS = 8, 4, 5


def approximate_plan(problem: EntropicProblem, tracker: Tracker, *, finest: bool) -> EntropicPlan:
    """Return a plan at a small epsilon. The ``finest`` level goes on to a smaller one."""
    # Where most arcs are missing, a coarser copy would have too few for a feasible plan, and its duals would mislead.
    few_if_sparse = min(_SPARSE_ARCS * sum(problem.shape), math.prod(problem.shape) // 2)
    if not problem.costs.has_more_arcs(max(_COARSEST_ARCS, few_if_sparse)):
        return _solve_on_all_arcs(problem, tracker, finest)
    return _sharpen(_start_from_coarser_level(problem, tracker), problem, tracker, finest)


def _solve_on_all_arcs(problem: EntropicProblem, tracker: Tracker, finest: bool) -> EntropicPlan:
    arcs = problem.costs.arcs()
    v = problem.target_duals(arcs, arcs.cost, problem.source_duals(arcs, arcs.cost, np.zeros(problem.shape[1])))
    epsilons = problem.spacing(arcs, arcs.cost, v) * _COARSEST_COOLING ** np.arange(1 + _halvings_below_spacing(finest))
    return problem.anneal(arcs, EntropicDuals(v, np.zeros(len(problem.at_least))), epsilons, SWEEPS // 2, tracker)


def _start_from_coarser_level(problem: EntropicProblem, tracker: Tracker) -> EntropicPlan:
    n, m = problem.shape
    source_points, target_points = problem.costs.coordinates()
    sources, targets = cluster(source_points, m), cluster(target_points, n)
    coarse = approximate_plan(problem.coarsened(sources, targets), tracker, finest=False)

    multipliers, v = coarse.duals.multipliers, coarse.duals.v
    if not targets.are_single_nodes:
        v = _inherited_target_duals(problem, sources, coarse, tracker)
    duals, inherited_error = EntropicDuals(v, multipliers), _INHERITED_ERROR * coarse.epsilon
    arcs = _nearest_arcs(problem, duals, inherited_error / 2, tracker)
    # An epsilon below the error of the inherited duals would leave the iteration stuck far from the amounts.
    epsilon = max(problem.spacing(arcs, problem.priced(arcs, multipliers), v), inherited_error)
    return problem.anneal(arcs, duals, epsilon * 0.5 ** np.arange(_FIRST_HALVINGS), _sweeps(problem, False), tracker)


def _inherited_target_duals(
    problem: EntropicProblem, sources: Clusters, coarse: EntropicPlan, tracker: Tracker
) -> np.ndarray:
    """Return the highest duals of all targets that the duals of the coarse sources allow."""
    m, multipliers = problem.shape[1], coarse.duals.multipliers
    from_centers = problem if sources.are_single_nodes else problem.subset(sources.centers, np.arange(m))
    u = from_centers.source_duals(coarse.arcs, coarse.priced, coarse.duals.v)
    arcs = best_arcs(from_centers.lagrangian_costs(multipliers), np.zeros(m), Selection(0, 1), tracker, u=u)
    return from_centers.target_duals(arcs, from_centers.priced(arcs, multipliers), u)


def _nearest_arcs(
    problem: EntropicProblem, duals: EntropicDuals, epsilon: float, tracker: Tracker, skip: Arcs | None = None
) -> Arcs:
    """List the arcs of lowest reduced cost. The larger side makes up most of the list, so its nodes get fewer."""
    n, m = problem.shape
    for_source = np.clip(_NEIGHBORS * math.sqrt(m / n), _FEWEST_NEIGHBORS, 2 * _NEIGHBORS)
    for_target = np.clip(_NEIGHBORS * math.sqrt(n / m), _FEWEST_NEIGHBORS, _NEIGHBORS)
    full_arcs = min(1 / problem.capacity, _MOST_FULL_ARCS)  # that it takes to carry the whole flow
    selection = Selection(
        for_source=round(for_source + 2 * full_arcs / n),
        for_target=round(for_target + 2 * full_arcs / m),
        noise=_SELECTION_NOISE * epsilon,
    )
    with_mass = duals.v + problem.split(duals.multipliers)[1]
    costs = problem.lagrangian_costs(duals.multipliers)
    u = None if skip is None else duals.u
    return best_arcs(costs, with_mass, selection, tracker, u=u, highest_u=problem.marginals.highest_u, skip=skip)


def _sharpen(plan: EntropicPlan, problem: EntropicProblem, tracker: Tracker, finest: bool) -> EntropicPlan:
    """List the arcs again under the new duals and lower epsilon, until it is far below the spacing of the costs."""
    # The short lists of a lopsided problem go stale sooner, as the duals drift with epsilon.
    last_halvings = _safe_halvings(is_complete=True) if problem.is_lopsided else _LAST_HALVINGS
    for repricing in range(1, _REPRICINGS + 1):
        duals = plan.duals
        used = plan.arcs[problem.usage(plan) > _KEPT_USAGE]
        # With only a few arcs for each node, its best would often hide its second best, so the search skips those.
        fresh = _nearest_arcs(problem, duals, plan.epsilon, tracker, skip=used if problem.is_lopsided else None)
        arcs = union(fresh, used)
        if problem.is_lopsided:
            fresh = arcs
        priced = problem.priced(fresh, duals.multipliers)
        is_complete = _count_missed(problem, plan, fresh, priced) < _FEW_MISSED_ARCS * sum(problem.shape)
        # Among tied costs no epsilon is small enough, so there is no point in going on.
        is_tied = is_complete and repricing > 1 and problem.spread(plan) > _SATURATED_SPREAD
        to_go = math.log2(plan.epsilon / problem.spacing(fresh, priced, duals.v)) + _halvings_below_spacing(finest)
        is_last = repricing == _REPRICINGS or (is_complete and to_go < last_halvings + 1)
        halvings = int(np.clip(to_go, 1, last_halvings if is_last and not is_tied else _safe_halvings(is_complete)))
        epsilons = plan.epsilon * 0.5 ** np.arange(1, halvings + 1)
        plan = problem.anneal(arcs, duals, epsilons, _sweeps(problem, finest), tracker)
        if is_last or is_tied:
            break
    return plan


def _count_missed(problem: EntropicProblem, plan: EntropicPlan, fresh: Arcs, priced: np.ndarray) -> int:
    """Count the fresh arcs that are clearly better than the plan's list allows for."""
    u = problem.source_duals(plan.arcs, plan.priced, plan.duals.v)
    better = fresh[priced - u[fresh.tail] - plan.duals.v[fresh.head] < -plan.epsilon]
    if problem.capacity == np.inf:
        return len(better)
    return len(appended(plan.arcs, better)) - len(plan.arcs)  # a full arc is better too, but is listed already


def _sweeps(problem: EntropicProblem, at_the_end: bool) -> int:
    """A correction must cross the network, whose width in the plane grows as the square root of its nodes."""
    width = math.sqrt(max(min(problem.shape) / _NODES_FOR_SWEEPS, 1))
    final_sweeps = _FINAL_LOPSIDED_SWEEPS if problem.is_lopsided else _FINAL_SWEEPS
    return round(width * (final_sweeps if at_the_end else SWEEPS))


def _halvings_below_spacing(finest: bool) -> int:
    return _FINE_HALVINGS if finest else _COARSE_HALVINGS


def _safe_halvings(is_complete: bool) -> int:
    """While good arcs are still missing, a small epsilon would only fit the duals to the wrong list."""
    return 2 if is_complete else 1
