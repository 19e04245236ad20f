"""Check the plan that a formulation returns against the amounts of the problem as it was given."""

from dataclasses import replace

import numpy as np

from segflow.errors import SolverError
from segflow.flows.north_west_corner import Plan
from segflow.flows.problem.definition import Answer, Problem
from segflow.flows.problem.side_constraints import largest_entries
from segflow.solver.lp.certificate import LOCAL_TOLERANCE


def checked(problem: Problem, answer: Answer) -> Answer:
    """Return the answer with one flow for each arc, in order, and with a certificate that covers the amounts."""
    plan = answer.plan.by_arc(len(problem.demand))
    imbalance = max(_imbalance(problem, plan), _side_violation(problem, plan), _excess_over_capacity(problem, plan))
    if imbalance > LOCAL_TOLERANCE:
        raise SolverError(
            "The plan does not keep the amounts, capacities or side constraints. Use a method that ends on a basis."
        )
    certificate = replace(answer.certificate, infeasibility=max(answer.certificate.infeasibility, imbalance))
    return replace(answer, plan=plan, certificate=certificate)


def _imbalance(problem: Problem, plan: Plan) -> float:
    """Return the most by which a balance is violated, as a share of the total supply."""
    sources, targets = problem.shape
    oversent = np.bincount(plan.source, plan.flow, sources) - problem.supply
    overreceived = np.bincount(plan.target, plan.flow, targets) - problem.demand
    if problem.supply_may_be_left:
        oversent = np.maximum(oversent, 0)
    if problem.demand_may_go_unmet:
        overreceived = np.maximum(overreceived, 0)
    off_total = 0.0 if problem.mass is None else plan.flow.sum() - problem.mass
    worst = max(np.abs(oversent).max(), np.abs(overreceived).max(), abs(off_total))
    return float(worst / (problem.supply.sum() or 1.0))


def _side_violation(problem: Problem, plan: Plan) -> float:
    """Return the most by which a side constraint is violated, as a share of the size of its terms."""
    if problem.side is None:
        return 0.0
    coefficients = problem.side.on_arcs(plan.source, plan.target)
    activity = coefficients @ plan.flow
    violation = np.abs(activity - np.clip(activity, problem.side.at_least, problem.side.at_most))
    size = largest_entries(coefficients) * plan.flow.sum() + violation
    return float(np.divide(violation, size, out=np.zeros(len(size)), where=violation > 0).max())


def _excess_over_capacity(problem: Problem, plan: Plan) -> float:
    """Return the most by which an arc's flow exceeds its capacity, as a share of the total supply."""
    if problem.capacity is None:
        return 0.0
    excess = plan.flow - problem.capacity[plan.source, plan.target]
    return float(excess.max(initial=0) / (problem.supply.sum() or 1.0))
