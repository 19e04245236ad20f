"""The ``"columns"`` formulation: solve on a short list of arcs, price all others, and add those that improve."""

from functools import partial

import numpy as np

from segflow.flows.column_generation.feasible_arcs import initial_feasible_arcs
from segflow.flows.column_generation.master import Master
from segflow.flows.column_generation.pricing import c_transform, cheapest_arcs
from segflow.flows.column_generation.warm_start import WarmStart, warm_start
from segflow.flows.infeasibility import explain_transport, explained
from segflow.flows.problem import Answer, Duals, ModelRecipe, Problem, plan_of
from segflow.models.arcs import Arcs, concatenate, union
from segflow.models.inputs import check_size
from segflow.solver.certificate import OBJECTIVE_TOLERANCE, ROUNDING, Certificate
from segflow.solver.exact_arithmetic import EPSILON, exact_dot
from segflow.solver.options import METHODS, NETWORK_TUNING
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker

_ADDED_ARCS = 4  # the most that a source adds in one round
_DUAL_ROUNDING = 4 * EPSILON


def solve(problem: Problem, tracker: Tracker) -> Answer:
    """Generate columns until the duals are feasible on every arc."""
    with tracker.stage("seed"):
        start = warm_start(problem, tracker)
        corner, artificial = initial_feasible_arcs(problem)
        listed = problem.with_bounds(union(start.arcs, corner, problem.required_arcs()))
    master = Master(problem)
    solver = _load(master, concatenate(artificial, listed), start, problem, tracker)

    while True:
        with explained(partial(explain_transport, problem, listed, tracker)):  # lower bounds may exceed an amount
            optimum = solver.solve()
        duals = master.duals(optimum.duals)
        gross_cost = exact_dot(np.abs(np.concatenate([artificial.cost, listed.cost])), optimum.x)
        with tracker.stage("price"):
            tracker.pricing_rounds += 1
            candidates, improving = _price(problem, duals, listed, gross_cost, tracker)
        if not len(improving):
            break
        check_size(len(optimum.x) + len(improving), "Merge nodes, or bring the costs closer together in size.")
        solver.add_columns(master.columns(improving))
        listed = concatenate(listed, improving)
        # The plan stays feasible, so the primal simplex method can go on from it.
        solver.highs.set_options(METHODS["dual" if tracker.options.method == "dual" else "primal"])

    artificial_flows, flows = np.split(optimum.x, [len(artificial)])
    lighter_end = np.minimum(problem.supply[artificial.tail], problem.demand[artificial.head])
    if (artificial_flows > ROUNDING * lighter_end).any():
        raise explain_transport(problem, listed, tracker)
    certificate = _certify_all_arcs(optimum.certificate, problem, duals, listed, candidates, gross_cost)
    recipe = ModelRecipe(partial(problem.model, listed), flows, is_restricted=problem.costs.has_more_arcs(len(listed)))
    return Answer(exact_dot(listed.cost, flows), plan_of(listed, flows), duals, certificate, recipe)


def _load(master: Master, arcs: Arcs, start: WarmStart, problem: Problem, tracker: Tracker) -> RefiningSolver:
    """Give HiGHS the first restricted master problem, and the duals to start from."""
    with tracker.stage("build"):
        program = master.program(arcs)
    perturbed = start.perturbed(arcs)
    guess = None
    if start.demand_duals is not None:
        supply_duals = c_transform(perturbed, start.demand_duals, len(problem.supply))
        guess = master.row_duals(Duals(supply_duals, start.demand_duals))
    solver = RefiningSolver(program, tracker, NETWORK_TUNING, guess)
    if start.perturbation:
        solver.break_ties(perturbed.cost - arcs.cost)
    return solver


def _price(problem: Problem, duals: Duals, listed: Arcs, gross_cost: float, tracker: Tracker) -> tuple[Arcs, Arcs]:
    """Return each source's best unlisted arcs, and those among them whose reduced cost is negative."""
    # The duals are rounded up, so that an arc whose reduced cost is lost in their rounding is listed too.
    u = duals.supply + duals.mass + _DUAL_ROUNDING * (np.abs(duals.supply) + abs(duals.mass))
    v = duals.demand + _DUAL_ROUNDING * np.abs(duals.demand)
    candidates = cheapest_arcs(problem.costs, v, _ADDED_ARCS, tracker, skip=listed)
    reduced_costs = candidates.cost - u[candidates.tail] - v[candidates.head]

    cost_sizes = np.abs(np.concatenate([listed.cost, candidates.cost]))
    smallest_cost = float(cost_sizes.min(initial=cost_sizes.max(initial=0), where=cost_sizes > 0))
    tolerance = OBJECTIVE_TOLERANCE * gross_cost / (problem.total_flow or 1.0) + ROUNDING * smallest_cost
    return candidates, problem.with_bounds(candidates[reduced_costs < -tolerance])


def _certify_all_arcs(
    on_listed: Certificate, problem: Problem, duals: Duals, listed: Arcs, candidates: Arcs, gross_cost: float
) -> Certificate:
    """Widen the master problem's certificate by the most that the unlisted arcs could save."""
    reduced_costs = candidates.cost - duals.supply[candidates.tail] - duals.mass - duals.demand[candidates.head]
    violation = abs(float(reduced_costs.min(initial=0)))
    largest_cost = float(np.abs(listed.cost).max(initial=0)) or 1.0
    further_gap = violation * problem.total_flow / gross_cost if gross_cost else 0.0
    return Certificate(on_listed.gap + further_gap, max(on_listed.infeasibility, violation / largest_cost))
