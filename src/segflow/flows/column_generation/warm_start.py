"""Guess the duals, and the arcs that an optimal plan uses.

The guess only makes the solve faster: pricing against all arcs decides the answer.
"""

from dataclasses import dataclass, replace

import numpy as np

from segflow.flows.column_generation.multiscale import SWEEPS, approximate_plan
from segflow.flows.column_generation.pricing import cheapest_arcs_both_ways
from segflow.flows.column_generation.sinkhorn import sinkhorn
from segflow.flows.problem import Problem
from segflow.models.arcs import Arcs, union
from segflow.solver.stats import Tracker

_COLD_ARCS = 6  # for each node, in a first list that has no duals to go by
_NEAREST_ARCS = 4  # for each node, listed whatever their usage
_SMALLEST_SHARE = 1e-6  # of the mean amount: Sinkhorn's iteration would underflow on less

_CERTAIN_USAGE = 1 / 30  # an arc that is used this much is always listed, and any other by chance
_CERTAIN_USAGE_IF_TIED = 4 / 30
_TIED_ARCS = 9  # for each node: a plan that stays spread over more arcs than this has tied costs
_PERTURBATION = 8  # in epsilons


@dataclass(frozen=True)
class WarmStart:
    """Arcs that nearly hold an optimal plan, and the targets' duals for costs that are raised by a ``perturbation``."""

    arcs: Arcs
    demand_duals: np.ndarray | None = None
    perturbation: float = 0.0

    def perturbed(self, arcs: Arcs) -> Arcs:
        """Add to each cost a part of the perturbation that looks random, and depends on the arc's ends alone."""
        uniform_hash = np.sin(arcs.tail * 12.9898 + arcs.head * 78.233) * 43758.5 % 1
        return replace(arcs, cost=arcs.cost + self.perturbation * uniform_hash)


def warm_start(problem: Problem, tracker: Tracker) -> WarmStart:
    """Approximate the optimum of a problem that has no empty nodes."""
    costs, (n, m) = problem.costs, problem.shape
    if problem.supply_may_be_left or problem.demand_may_go_unmet or not problem.supply.any():
        return WarmStart(cheapest_arcs_both_ways(costs, np.zeros(n), np.zeros(m), _COLD_ARCS, tracker))

    a, b = _positive_shares(problem.supply), _positive_shares(problem.demand)
    plan = approximate_plan(costs, a, b, tracker, finest=True)
    nearest = cheapest_arcs_both_ways(costs, plan.u, plan.v, _NEAREST_ARCS, tracker)
    priority = plan.usage / (1 - np.random.default_rng(0).random(len(plan.usage)))  # priority sampling
    sampled = plan.arcs[priority > _CERTAIN_USAGE]
    if len(sampled) <= _TIED_ARCS * (n + m):
        return WarmStart(union(sampled, nearest), plan.v)

    # The simplex method would stall among tied arcs, so perturbed costs pick the first basis.
    arcs = union(plan.arcs[priority > _CERTAIN_USAGE_IF_TIED], nearest)
    start = WarmStart(arcs, perturbation=_PERTURBATION * plan.epsilon)
    epsilons = 2 * plan.epsilon * 0.5 ** np.arange(8)
    return replace(start, demand_duals=sinkhorn(start.perturbed(arcs), a, b, plan.v, epsilons, SWEEPS, tracker).v)


def _positive_shares(amounts: np.ndarray) -> np.ndarray:
    return np.maximum(amounts / amounts.sum(), _SMALLEST_SHARE / len(amounts))
