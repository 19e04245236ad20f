"""The ``"transportation"`` formulation: one model with every arc."""

from functools import partial

import numpy as np

from segflow.flows.infeasibility import explaining, transport_shortfall
from segflow.flows.problem import Problem, Routing, Solved
from segflow.solver.compile import build_and_compile, values_for
from segflow.solver.options import NETWORK_TUNING
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker


def route(problem: Problem, tracker: Tracker) -> Routing:
    """Solve the whole problem at once."""
    with tracker.stage("build"):
        arcs = problem.arcs()
        tracker.seconds_left(len(arcs))
    with explaining(partial(transport_shortfall, problem, arcs, tracker)):
        model, compiled = build_and_compile(partial(problem.model, arcs), tracker)
        answer = RefiningSolver(compiled.program, tracker, NETWORK_TUNING).solve()
    with tracker.stage("plan"):
        flows = values_for(answer.x, compiled.variables, model.flow.values())
        duals = partial(values_for, answer.duals, compiled.constraints)
        used = np.flatnonzero(flows)
        return Routing(
            answer.objective,
            (arcs.tail[used], arcs.head[used], flows[used]),
            duals(model.supply_balance.values()),
            duals(model.demand_balance.values()),
            0.0 if problem.mass is None else float(duals([model.total_flow])[0]),
            answer.certificate,
            Solved(problem.model, flows),
        )
