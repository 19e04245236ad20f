"""Guess the duals, and the arcs that an optimal plan uses.

The guess only makes the solve faster: HiGHS, and pricing against all arcs, decide the answer.
"""

from dataclasses import dataclass, replace

import numpy as np

from segflow.flows.column_generation.entropic import EntropicPlan, EntropicProblem
from segflow.flows.column_generation.lopsided import settle
from segflow.flows.column_generation.multiscale import SWEEPS, approximate_plan
from segflow.flows.column_generation.pricing import uniform_hash
from segflow.flows.costs import PointCosts
from segflow.flows.problem import Duals, Problem
from segflow.flows.sorted_plan import sorted_plan
from segflow.models.arcs import Arcs
from segflow.solver.stats import Tracker

_LISTED_USAGE = 1e-4  # an arc that is used less is left to pricing
_LISTED_REDUCED_COST = 12.0  # in epsilons: unless it is as near to tight as this
_LISTED_UNDER_CAPACITIES = 200.0  # the same where the duals are less sure

_TIED_SPREAD = 4.0  # arcs for each node: a plan that stays spread over more has tied costs
_PERTURBATION = 24.0  # in epsilons
_PERTURBED_HALVINGS = 9  # of epsilon, which take it far below the perturbation


@dataclass(frozen=True)
class WarmStart:
    """Arcs that nearly hold an optimal plan, a guess at their flows, and a guess at the duals.

    The guesses are for costs that are raised at random by up to ``perturbation``.
    """

    arcs: Arcs
    flows: np.ndarray
    duals: Duals | None = None
    perturbation: float = 0.0


def warm_start(problem: Problem, tracker: Tracker) -> WarmStart:
    """Approximate the optimum."""
    if not problem.total_flow:
        no_nodes = np.zeros(0, np.intp)
        return WarmStart(Arcs(no_nodes, no_nodes, np.zeros(0)), np.zeros(0))
    if _sorting_is_optimal(problem):
        return _sorted_start(problem)

    entropic = EntropicProblem.of(problem)
    plan = settle(approximate_plan(entropic, tracker, finest=True), entropic, tracker)
    if entropic.spread(plan) <= _TIED_SPREAD:
        return _start_from(plan, entropic, problem.total_flow)

    # The simplex method would stall among tied arcs, so perturbed costs pick the first basis.
    perturbation = _PERTURBATION * plan.epsilon
    arcs = plan.arcs[entropic.usage(plan) > _LISTED_USAGE]
    perturbed = replace(arcs, cost=arcs.cost + perturbation * uniform_hash(arcs))
    epsilons = plan.epsilon * 0.5 ** np.arange(_PERTURBED_HALVINGS)
    plan = entropic.anneal(perturbed, plan.duals, epsilons, 2 * SWEEPS, tracker)
    start = _start_from(plan, entropic, problem.total_flow)
    true_costs = problem.costs.pairs(start.arcs.tail, start.arcs.head)
    return replace(start, arcs=replace(start.arcs, cost=true_costs), perturbation=perturbation)


def _start_from(plan: EntropicPlan, entropic: EntropicProblem, total_flow: float) -> WarmStart:
    arcs, priced = plan.arcs, plan.priced
    u = entropic.source_duals(arcs, priced, plan.duals.v)
    v = entropic.target_duals(arcs, priced, u)
    reduced = priced - u[arcs.tail] - v[arcs.head]
    reach = _LISTED_REDUCED_COST if entropic.capacity == np.inf else _LISTED_UNDER_CAPACITIES
    listed = (entropic.usage(plan) > _LISTED_USAGE) | (reduced <= reach * plan.epsilon)
    side_duals, mass_dual = entropic.split(plan.duals.multipliers)
    return WarmStart(arcs[listed], plan.flows[listed] * total_flow, Duals(u, v, mass_dual, side_duals))


def _sorting_is_optimal(problem: Problem) -> bool:
    """On a line, a convex cost is least when the amounts are matched in order."""
    power = problem.costs.power_on_a_line() if isinstance(problem.costs, PointCosts) else None
    return power is not None and power >= 1 and problem.is_plain


def _sorted_start(problem: Problem) -> WarmStart:
    plan = sorted_plan(problem.costs, problem.supply[None], problem.demand[None])
    arcs = Arcs(plan.tail[0], plan.head[0], plan.cost[0])
    # Every arc of the staircase belongs in the basis, even one that carries nothing.
    as_if_full = np.minimum(problem.supply[arcs.tail], problem.demand[arcs.head])
    return WarmStart(arcs, as_if_full, Duals(plan.u[0], plan.v[0]))
