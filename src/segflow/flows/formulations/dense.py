"""The ``"transportation"`` formulation: one model with every arc."""

from functools import partial

from segflow.errors import SolverError
from segflow.flows.infeasibility import explain_transport, explained
from segflow.flows.problem import Answer, ModelRecipe, Problem, plan_of
from segflow.flows.template import Template
from segflow.models.arcs import Arcs
from segflow.solver.options import NETWORK_TUNING
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker


def solve(problem: Problem, tracker: Tracker) -> Answer:
    """Repeat the compiled Pyomo model's column for every arc, and solve."""
    with tracker.stage("build"):
        arcs, template = problem.arcs(), Template(problem)
        program = template.program(arcs)
    with explained(partial(_explain, problem, arcs, tracker)):
        optimum = RefiningSolver(program, tracker, NETWORK_TUNING).solve()

    with tracker.stage("plan"):
        recipe = ModelRecipe(partial(problem.model, arcs), optimum.x)
        duals = template.duals(optimum.duals)
        return Answer(optimum.objective, plan_of(arcs, optimum.x), duals, optimum.certificate, recipe)


def _explain(problem: Problem, arcs: Arcs, tracker: Tracker) -> SolverError:
    if problem.side is None:
        return explain_transport(problem, arcs, tracker)
    from segflow.flows.column_generation.phase_one import feasible_arcs  # it imports Numba

    feasible_arcs(problem, arcs, tracker)  # raises the error that names the conflict
    return SolverError("The side constraints can hold only to within rounding. Relax their bounds a little.")
