"""Measure how far a problem has moved from an earlier optimum, and list arcs near that optimum."""

from dataclasses import dataclass

import numpy as np

from segflow.flows.column_generation.pricing import LagrangianCosts, Selection, best_arcs
from segflow.flows.problem.definition import Earlier, Problem
from segflow.flows.problem.side_constraints import largest_entries
from segflow.models.arcs import Arcs, concatenate
from segflow.solver.lp.scaling import median_size
from segflow.solver.stats import Tracker

_NEIGHBORS = Selection(for_source=3, for_target=2)

# After a larger change, the simplex method needs longer than a new warm start.
_MOST_MISPLACED = 0.01  # of the total flow
_MOST_MISPRICED = 0.05  # of the typical reduced cost of a node's next best arcs


@dataclass(frozen=True)
class Restart:
    """The earlier plan's arcs and their neighbors, with the earlier flows."""

    arcs: Arcs
    flows: np.ndarray


def restart(problem: Problem, earlier: Earlier, tracker: Tracker) -> Restart | None:
    """Return where to restart, or None if the problem has changed too much."""
    plan, duals = earlier.plan, earlier.duals
    if _misplaced(problem, earlier) > _MOST_MISPLACED * problem.total_flow:
        return None
    used = Arcs(plan.source, plan.target, problem.costs.pairs(plan.source, plan.target))
    exists = used.cost < np.inf
    used, costs, u = used[exists], LagrangianCosts(problem.costs, problem.side, duals.side), duals.supply + duals.mass
    near = best_arcs(costs, duals.demand, _NEIGHBORS, tracker, u=u, skip=used)

    of_used, of_near = (costs.of_arcs(arcs) - u[arcs.tail] - duals.demand[arcs.head] for arcs in (used, near))
    is_full = plan.flow[exists] >= problem.with_bounds(used).upper_bounds()
    mispriced = np.abs(of_used[~is_full]).sum() - np.minimum(of_near, 0).sum()
    if mispriced > _MOST_MISPRICED * len(used) * median_size(of_near):
        return None
    return Restart(concatenate(used, near), np.concatenate([plan.flow[exists], np.zeros(len(near))]))


def _misplaced(problem: Problem, earlier: Earlier) -> float:
    """Return the flow by which the earlier plan misses the amounts, the capacities and the side constraints."""
    plan, duals = earlier.plan, earlier.duals
    misplaced = abs(plan.flow.sum() - problem.total_flow)
    for ends, amounts, prices, has_slack in (
        (plan.source, problem.supply, duals.supply, problem.supply_may_be_left),
        (plan.target, problem.demand, duals.demand, problem.demand_may_go_unmet),
    ):
        excess = np.bincount(ends, plan.flow, len(amounts)) - amounts
        misplaced += np.abs(np.where(has_slack & (prices == 0), np.maximum(excess, 0), excess)).sum() / 2
    if problem.capacity is not None:
        misplaced += np.maximum(plan.flow - problem.capacity[plan.source, plan.target], 0).sum()
    if (side := problem.side) is not None and duals.side is not None:
        coefficients = side.on_arcs(plan.source, plan.target)
        activity, sizes = coefficients @ plan.flow, largest_entries(coefficients)
        nearest = np.clip(activity, side.at_least, side.at_most)
        bounds = np.where(duals.side > 0, side.at_least, np.where(duals.side < 0, side.at_most, nearest))
        misplaced += (np.abs(bounds - activity) / sizes).sum()
    return float(misplaced)
