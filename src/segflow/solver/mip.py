"""Solve a program with integer variables."""

from dataclasses import replace

import numpy as np

from segflow.errors import SolverError
from segflow.solver import scaling
from segflow.solver.certificate import LOCAL, Certificate, exact_dot
from segflow.solver.highs import HighsWrapper
from segflow.solver.linear_program import LinearProgram
from segflow.solver.refinement import Optimum, RefiningSolver
from segflow.solver.stats import Tracker


def solve_integer(program: LinearProgram, integer: np.ndarray, tracker: Tracker) -> Optimum:
    """Return the relaxation's optimum if it is whole, and branch and bound's if not.

    In the second case the integers are fixed and the rest is solved again, which certifies that the answer is
    feasible and gives the duals. The gap is then against HiGHS's bound, which no outside check can repeat.
    """
    relaxed = RefiningSolver(program, tracker).solve()
    if (relaxed.x[integer] == np.round(relaxed.x[integer])).all():
        return relaxed

    x, bound = branch_and_bound(program, integer, relaxed.x, tracker)
    whole, bound = np.round(x), max(bound, relaxed.objective)
    fixed = replace(
        program, lower=np.where(integer, whole, program.lower), upper=np.where(integer, whole, program.upper)
    )
    doubt = "The integer answer failed its check. Tighten any very large coefficient or bound in the model."
    try:
        answer = RefiningSolver(fixed, tracker).solve()
    except SolverError as error:
        raise (SolverError(doubt) if error.status == "infeasible" else error) from None
    size = exact_dot(np.abs(program.cost), np.abs(answer.x)) or scaling.typical(program.cost) or 1.0
    gap = abs(answer.objective - bound) / size
    if gap > 10 * LOCAL and not {"mip_rel_gap", "mip_abs_gap"} & set(tracker.options.highs):
        raise SolverError(doubt)
    return replace(answer, certificate=Certificate(gap, answer.certificate.infeasibility))


def branch_and_bound(
    program: LinearProgram, integer: np.ndarray, sizes: np.ndarray, tracker: Tracker, nodes: int | None = None
) -> tuple[np.ndarray, float]:
    """Return HiGHS's best point and its lower bound, both unchecked. After ``nodes`` nodes, the best so far will do.

    Integers keep their unit. ``sizes`` is a point that shows the size of the other variables, and which costs matter.
    """
    columns = np.where(integer, 1.0, 1 / scaling.scale_factor(scaling.typical(sizes[~integer]), 2.0**4))
    matrix = program.matrix
    rows = scaling.centering(matrix.indices, np.abs(matrix.data) * columns[program.entry_columns], matrix.shape[0])
    scaled = program.scaled(rows, columns)
    scale_factor = scaling.scale_factor(
        scaling.typical(scaled.cost[sizes != 0]) or scaling.typical(scaled.cost), 2.0**14
    )
    tuning = {"mip_rel_gap": 0.0, "mip_abs_gap": 0.0, "mip_feasibility_tolerance": 1e-9, "infinite_cost": np.inf}
    if nodes is not None:
        tuning["mip_max_nodes"] = nodes
    with tracker.stage("handoff"):
        engine = HighsWrapper(replace(scaled, cost=scaled.cost * scale_factor), tracker, tuning, integer)
    engine.set_options({"solver": "choose"})  # any other choice would drop the integrality
    try:
        x = engine.run()[0]
    except SolverError as error:
        if nodes is None or error.status != "iteration_limit" or not engine.highs.getSolution().value_valid:
            raise
        x = np.array(engine.highs.getSolution().col_value)
    return x * columns, engine.highs.getInfo().mip_dual_bound / scale_factor
