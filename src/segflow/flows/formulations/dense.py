"""The ``"transportation"`` formulation: one model with every arc."""

from functools import partial

from segflow.flows.infeasibility import explain_transport, explained
from segflow.flows.problem import Answer, Duals, ModelRecipe, Problem, plan_of
from segflow.solver.compile import build_and_compile, values_for
from segflow.solver.options import NETWORK_TUNING
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker


def solve(problem: Problem, tracker: Tracker) -> Answer:
    """Build the whole Pyomo model, compile it, and solve it."""
    with tracker.stage("build"):
        arcs = problem.arcs()
        tracker.check_deadline(arcs_to_build=len(arcs))
    with explained(partial(explain_transport, problem, arcs, tracker)):
        model, compiled = build_and_compile(partial(problem.model, arcs, mutable=False), tracker)
        optimum = RefiningSolver(compiled.program, tracker, NETWORK_TUNING).solve()

    with tracker.stage("plan"):
        flows = values_for(optimum.x, compiled.variables, model.flow.values())
        duals_of = partial(values_for, optimum.duals, compiled.constraints)
        duals = Duals(
            supply=duals_of(model.supply_balance.values()),
            demand=duals_of(model.demand_balance.values()),
            mass=float(duals_of([model.component("total_flow")])[0]),
        )
        recipe = ModelRecipe(partial(problem.model, arcs), flows)
        return Answer(optimum.objective, plan_of(arcs, flows), duals, optimum.certificate, recipe)
