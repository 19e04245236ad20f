"""Sharpen the plan of a lopsided problem, by settling the nodes of the long side whose choice is clear.

A simplex iteration takes time in proportion to the long side, so their number must not grow with it. That needs a
very small epsilon, which Sinkhorn's iteration reaches only once the settled nodes are out of its way.
"""

from dataclasses import replace

import numpy as np

from segflow.flows.column_generation.entropic import LOPSIDED, EntropicDuals, EntropicPlan, EntropicProblem
from segflow.flows.column_generation.sinkhorn import Marginals
from segflow.models.arcs import Arcs
from segflow.solver.stats import Tracker

_DOUBT = 1e-3  # a node is settled if all but this share of its amount takes one arc, or none
_HALVINGS = 2  # of epsilon, between one settling and the next
_SWEEPS = 60
_SMALLEST_REMAINDER = 1e-9  # of a short node's amount


def settle(plan: EntropicPlan, problem: EntropicProblem, tracker: Tracker) -> EntropicPlan:
    """Return the plan with more exact flows and duals. Its epsilon stays, as the measure of which arcs to list."""
    short, long = sorted(problem.shape)
    if not problem.is_lopsided or problem.capacity < np.inf:
        return plan
    sources_are_long = problem.shape[0] == long
    long_end = plan.arcs.tail if sources_are_long else plan.arcs.head
    amounts = problem.marginals.a if sources_are_long else problem.marginals.b

    epsilon, was_open = plan.epsilon, 2 * long
    while True:
        share = plan.flows / amounts[long_end]
        is_chosen = share > 1 - _DOUBT
        is_open = (np.bincount(long_end, share, long) > _DOUBT) & (np.bincount(long_end, is_chosen, long) == 0)
        open_count = int(is_open.sum())
        if open_count < LOPSIDED * short or open_count > was_open / 2:  # few are left, or they are tied
            return plan
        settled_flows = np.where(is_chosen, amounts[long_end], 0.0)
        epsilons = epsilon * 0.5 ** np.arange(1, _HALVINGS + 1)
        plan = _anneal_open(replace(plan, flows=settled_flows), problem, is_open, sources_are_long, epsilons, tracker)
        epsilon, was_open = epsilons[-1], open_count


def _anneal_open(
    plan: EntropicPlan,
    problem: EntropicProblem,
    is_open: np.ndarray,
    sources_are_long: bool,
    epsilons: np.ndarray,
    tracker: Tracker,
) -> EntropicPlan:
    """Add to the settled flows those of the open nodes, which share what is left of the short side's amounts."""
    arcs, (n, m) = plan.arcs, problem.shape
    has_source = is_open if sources_are_long else np.ones(n, bool)
    has_target = np.ones(m, bool) if sources_are_long else is_open
    is_in_core = has_source[arcs.tail] & has_target[arcs.head]
    part = arcs[is_in_core]
    core_arcs = Arcs((np.cumsum(has_source) - 1)[part.tail], (np.cumsum(has_target) - 1)[part.head], part.cost)
    core = _remainder(problem, plan).subset(np.flatnonzero(has_source), np.flatnonzero(has_target))
    start = EntropicDuals(plan.duals.v[has_target], plan.duals.multipliers)
    found = core.anneal(core_arcs, start, epsilons, _SWEEPS, tracker)

    flows = plan.flows.copy()
    flows[is_in_core] = found.flows
    multipliers = found.duals.multipliers
    priced = problem.priced(arcs, multipliers)
    v = found.duals.v
    if not sources_are_long:
        v = problem.target_duals(arcs, priced, core.source_duals(core_arcs, found.priced, v))
        v[is_open] = found.duals.v
    return replace(plan, flows=flows, priced=priced, duals=EntropicDuals(v, multipliers))


def _remainder(problem: EntropicProblem, settled: EntropicPlan) -> EntropicProblem:
    """Take the settled flows off the amounts and the bounds."""
    arcs, flows, whole = settled.arcs, settled.flows, problem.marginals
    a = np.maximum(whole.a - np.bincount(arcs.tail, flows, len(whole.a)), _SMALLEST_REMAINDER * whole.a)
    b = np.maximum(whole.b - np.bincount(arcs.head, flows, len(whole.b)), _SMALLEST_REMAINDER * whole.b)
    activity = problem.coefficients(arcs) @ flows
    return replace(
        problem,
        marginals=Marginals(a, b, whole.highest_u, whole.highest_v),
        at_least=problem.at_least - activity,
        at_most=problem.at_most - activity,
    )
