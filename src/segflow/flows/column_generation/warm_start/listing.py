"""Choose the arcs on which an entropic plan is computed, and choose them again when the duals have moved."""

import math

import numpy as np

from segflow.flows.column_generation.pricing import Selection, best_arcs
from segflow.flows.column_generation.warm_start.entropic import EntropicProblem
from segflow.flows.column_generation.warm_start.newton import ENTERING
from segflow.flows.column_generation.warm_start.plan import EntropicPlan
from segflow.models.arcs import Arcs, appended, concatenate
from segflow.solver.stats import Tracker

FORGOTTEN = -8.0
"""The exponent under which an arc counts as unused."""

_NEIGHBORS = 5  # fresh arcs for each node
_NEAR = 24.0  # in epsilons: the reduced cost up to which a node of the longer side needs an alternative
_MOST_FULL_ARCS = 500_000
_WHOLE_FLOW = 1 - 1e-3  # the amounts are shares of the flow, and scaled a little to balance
_HEAT = 0.25  # a node's epsilon is at least this share of the error that a fresh arc shows in its dual


def first_list(
    problem: EntropicProblem, known: Arcs, potentials: np.ndarray, epsilon: np.ndarray, tracker: Tracker
) -> EntropicPlan:
    """Start a plan on some known arcs, and on those that the potentials favor."""
    fresh = _drawn_arcs(problem, potentials, epsilon, 2 * _NEIGHBORS, known, tracker)
    arcs = concatenate(problem.with_capacities(known), fresh, problem.dummy_arcs())
    return EntropicPlan(problem, arcs, problem.tightened(potentials, arcs), epsilon)


def relisted(plan: EntropicPlan, tracker: Tracker) -> tuple[EntropicPlan, float]:
    """Exchange the unused arcs for the best unlisted ones.

    Also return how many of those the list had missed, for each node of the shorter side.
    """
    problem, potentials = plan.problem, plan.potentials
    is_real = problem.is_real(plan.arcs.tail, plan.arcs.head)
    is_kept = (plan.exponent > FORGOTTEN) | ~is_real
    fresh = _drawn_arcs(problem, potentials, plan.epsilon, _NEIGHBORS, plan.arcs[is_kept & is_real], tracker)

    incidence = problem.incidence(fresh)
    violation = incidence.prices(potentials) - fresh.cost
    is_missed = violation > 0
    tail, head = incidence.tail[is_missed], incidence.head[is_missed]
    # Of an arc's two ends, the one with more missed arcs is the one whose dual is wrong.
    missed_at = np.bincount(np.concatenate([tail, head]))
    epsilon = plan.epsilon.copy()
    np.maximum.at(epsilon, np.where(missed_at[tail] >= missed_at[head], tail, head), _HEAT * violation[is_missed])

    arcs = concatenate(plan.arcs[is_kept], fresh)
    highest = np.concatenate([plan.exponent[is_kept], np.full(len(fresh), ENTERING)])
    return EntropicPlan(problem, arcs, potentials, epsilon, highest), len(tail) / min(problem.shape)


def _drawn_arcs(
    problem: EntropicProblem, potentials: np.ndarray, epsilon: np.ndarray, neighbors: int, skip: Arcs, tracker: Tracker
) -> Arcs:
    """Draw arcs with chances in proportion to their flows. The nodes of a longer side get fewer each."""
    n, m = problem.shape
    full_arcs = min(problem.full_arcs(), _MOST_FULL_ARCS)
    for_source = min(max(neighbors * math.sqrt(m / n), 2), 4 * neighbors) + 2 * full_arcs / n
    for_target = min(max(neighbors * math.sqrt(n / m), 2), 4 * neighbors) + 2 * full_arcs / m
    selection = Selection(round(for_source), round(for_target), noise=epsilon[:n])
    costs, (u, v) = problem.lagrangian_costs(potentials), problem.node_duals(potentials)
    arcs = problem.with_capacities(best_arcs(costs, v, selection, tracker, u=u, skip=skip))

    enough = 2 * neighbors * min(n, m) + round(4 * full_arcs)
    if len(arcs) > enough:  # most nodes of a much longer side have a clear choice
        incidence = problem.incidence(arcs)
        arc_epsilon = np.maximum(epsilon[incidence.tail], epsilon[incidence.head])
        distance = (arcs.cost - incidence.prices(potentials)) / arc_epsilon
        arcs = arcs[distance <= max(np.partition(distance, enough)[enough], _NEAR)]
    return appended(arcs, _ways_out(problem, skip))


def _ways_out(problem: EntropicProblem, skip: Arcs) -> Arcs:
    """List the arcs to one target that has room for the whole flow. With them, no source's dual can run away."""
    n, m = problem.shape
    target = int(problem.b[:m].argmax())
    is_wanted = np.full(n, problem.b[target] >= _WHOLE_FLOW)
    is_wanted[skip.tail[skip.head == target]] = False
    tail, head = np.flatnonzero(is_wanted), np.full(is_wanted.sum(), target)
    arcs = Arcs(tail, head, problem.costs.pairs(tail, head))
    return problem.with_capacities(arcs[arcs.cost < np.inf])
