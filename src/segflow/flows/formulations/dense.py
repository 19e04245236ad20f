"""The ``"transportation"`` and ``"template"`` formulations: one model with every arc."""

from functools import partial

import numpy as np

from segflow.errors import SolverError
from segflow.flows.empty_nodes import among, with_marginal_duals
from segflow.flows.formulations.template import Template
from segflow.flows.infeasibility import explain_transport, explained
from segflow.flows.problem.definition import Answer, Duals, ModelRecipe, Problem, plan_of
from segflow.models.arcs import Arcs
from segflow.solver.compile import build_and_compile, values_for
from segflow.solver.lp.certificate import Optimum
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.options import NETWORK_TUNING
from segflow.solver.stats import Tracker
lazy from segflow.flows.column_generation.phase_one import feasible_arcs  # it imports Numba


def solve(problem: Problem, tracker: Tracker, *, builds_model: bool) -> Answer:
    """Build and compile the whole Pyomo model, or else repeat its compiled column for every arc, and solve."""
    with tracker.stage("build"):
        arcs = problem.arcs()
    with explained(partial(_explain, problem, arcs, tracker)):
        try:
            optimum, flows, duals = (_by_whole_model if builds_model else _by_template)(problem, arcs, tracker)
        except SolverError as error:
            if error.status != "failed" or problem.side is None:
                raise
            # HiGHS can break down on side constraints that cannot hold, without saying so. Phase 1 tells.
            raise SolverError(str(error), "infeasible") from None

    with tracker.stage("plan"):
        recipe = ModelRecipe(partial(problem.model, arcs), flows)
        duals = with_marginal_duals(problem, duals, partial(among, arcs))
        return Answer(optimum.objective, plan_of(arcs, flows), duals, optimum.certificate, recipe)


def _by_template(problem: Problem, arcs: Arcs, tracker: Tracker) -> tuple[Optimum, np.ndarray, Duals]:
    with tracker.stage("build"):
        template = Template(problem)
        program = template.program(arcs)
    optimum = RefiningSolver(program, tracker, NETWORK_TUNING).solve()
    return optimum, optimum.x, template.duals(optimum.duals)


def _by_whole_model(problem: Problem, arcs: Arcs, tracker: Tracker) -> tuple[Optimum, np.ndarray, Duals]:
    tracker.check_deadline(arcs_to_build=len(arcs))
    model, compiled = build_and_compile(partial(problem.model, arcs, mutable=False), tracker)
    optimum = RefiningSolver(compiled.program, tracker, NETWORK_TUNING).solve()
    template = Template(problem)
    constraints = [member for name in template.rows for member in model.component(name).values()]
    duals = template.duals(values_for(optimum.duals, compiled.constraints, constraints))
    return optimum, values_for(optimum.x, compiled.variables, model.flow.values()), duals


def _explain(problem: Problem, arcs: Arcs, tracker: Tracker) -> SolverError:
    if problem.side is None:
        return explain_transport(problem, arcs, tracker)

    feasible_arcs(problem, arcs, tracker)  # raises the error that names the conflict
    return SolverError("The side constraints can hold only to within rounding. Relax their bounds a little.")
