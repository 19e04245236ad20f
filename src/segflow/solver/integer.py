"""Solve a program with integer variables."""

from dataclasses import replace

import numpy as np

from segflow.errors import SolverError
from segflow.solver import scaling
from segflow.solver.certificate import LOCAL, Certificate, dot
from segflow.solver.engine import Engine
from segflow.solver.meter import Meter
from segflow.solver.program import Program
from segflow.solver.session import Answer, Session


def solve_integer(program: Program, integer: np.ndarray, meter: Meter) -> Answer:
    """Return the relaxation's optimum if it is whole, and branch and bound's if not.

    In the second case the integers are fixed and the rest is solved again, which certifies that the answer is
    feasible and gives the duals. The gap is then against HiGHS's bound, which no outside check can repeat.
    """
    relaxed = Session(program, meter).solve()
    if (relaxed.x[integer] == np.round(relaxed.x[integer])).all():
        return relaxed

    # Integers keep their unit. The relaxation shows the size of the other variables and of the costs that matter.
    columns = np.where(integer, 1.0, 1 / scaling.zoom(scaling.typical(relaxed.x[~integer]), 2.0**4))
    matrix = program.matrix
    rows = scaling.centering(matrix.indices, np.abs(matrix.data) * columns[program.entry_columns], matrix.shape[0])
    scaled = program.scaled(rows, columns)
    in_use = scaling.typical(scaled.cost[relaxed.x != 0]) or scaling.typical(scaled.cost)
    zoom = scaling.zoom(in_use, 2.0**14)
    tuning = {
        "mip_rel_gap": 0.0,
        "mip_abs_gap": 0.0,
        "mip_feasibility_tolerance": 1e-9,
        "infinite_cost": np.inf,
    }
    with meter.stage("handoff"):
        engine = Engine(replace(scaled, cost=scaled.cost * zoom), meter, tuning, integer)
    engine.set_options({"solver": "choose"})  # any other choice would drop the integrality
    whole = np.round(engine.run()[0])
    bound = max(engine.highs.getInfo().mip_dual_bound / zoom, relaxed.objective)

    fixed = replace(
        program, lower=np.where(integer, whole, program.lower), upper=np.where(integer, whole, program.upper)
    )
    doubt = "The integer answer failed its check. Tighten any very large coefficient or bound in the model."
    try:
        answer = Session(fixed, meter).solve()
    except SolverError as error:
        raise (SolverError(doubt) if error.status == "infeasible" else error) from None
    size = dot(np.abs(program.cost), np.abs(answer.x)) or in_use or 1.0
    gap = abs(answer.objective - bound) / size
    if gap > 10 * LOCAL and not {"mip_rel_gap", "mip_abs_gap"} & set(meter.options.highs):
        raise SolverError(doubt)
    return replace(answer, certificate=Certificate(gap, answer.certificate.infeasibility))
