"""The ``"transportation"`` formulation: one model with every arc."""

from functools import partial

import numpy as np

from segflow.flows.problem import Problem, Routing, Solved
from segflow.flows.shortfall import explaining, transport_shortfall
from segflow.solver.meter import Meter
from segflow.solver.options import NETWORK_TUNING
from segflow.solver.program import build_and_compile, spread
from segflow.solver.session import Session


def route(problem: Problem, meter: Meter) -> Routing:
    """Solve the whole problem at once."""
    with meter.stage("build"):
        arcs = problem.arcs()
        meter.seconds_left(len(arcs))
    with explaining(partial(transport_shortfall, problem, arcs, meter)):
        model, compiled = build_and_compile(partial(problem.model, arcs), meter)
        answer = Session(compiled.program, meter, NETWORK_TUNING).solve()
    with meter.stage("plan"):
        flows = spread(answer.x, compiled.variables, model.flow.values())
        duals = partial(spread, answer.duals, compiled.constraints)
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
