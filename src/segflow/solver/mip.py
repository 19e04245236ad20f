"""Solve a mixed-integer program (MIP)."""

from dataclasses import replace

import numpy as np

from segflow.errors import SolverError
from segflow.solver import scaling
from segflow.solver.certificate import LOCAL_TOLERANCE, Certificate, Optimum
from segflow.solver.exact_arithmetic import exact_dot
from segflow.solver.highs import HighsWrapper
from segflow.solver.linear_program import LinearProgram
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker

_TUNING = {"mip_rel_gap": 0.0, "mip_abs_gap": 0.0, "mip_feasibility_tolerance": 1e-9, "infinite_cost": np.inf}
_GAP_OPTIONS = {"mip_rel_gap", "mip_abs_gap"}
_LARGEST_GAP = 10 * LOCAL_TOLERANCE  # unless the caller asks for another
_TYPICAL_VALUE = 2.0**4  # of a continuous variable, after scaling
_TYPICAL_COST = 2.0**14

_FAILED_CHECK = "The integer answer failed its check. Tighten any very large coefficient or bound in the model."


def solve_mip(program: LinearProgram, integer: np.ndarray, tracker: Tracker) -> Optimum:
    """Return the optimum of the linear relaxation if it is whole, and that of branch and bound if not.

    In the second case the integers are fixed and the rest is solved again, which certifies that the answer is
    feasible and gives the duals. The gap is then against HiGHS's bound, which no outside check can repeat.
    """
    relaxation = RefiningSolver(program, tracker).solve()
    if (relaxation.x[integer] == np.round(relaxation.x[integer])).all():
        return relaxation

    x, bound = branch_and_bound(program, integer, relaxation.x, tracker)
    optimum = _solve_with_integers_fixed(program, integer, np.round(x), tracker)
    size = exact_dot(np.abs(program.cost), np.abs(optimum.x)) or scaling.median_size(program.cost) or 1.0
    gap = abs(optimum.objective - max(bound, relaxation.objective)) / size
    if gap > _LARGEST_GAP and not _GAP_OPTIONS & set(tracker.options.highs):
        raise SolverError(_FAILED_CHECK)
    return replace(optimum, certificate=Certificate(gap, optimum.certificate.infeasibility))


def branch_and_bound(
    program: LinearProgram, integer: np.ndarray, sizes: np.ndarray, tracker: Tracker, nodes: int | None = None
) -> tuple[np.ndarray, float]:
    """Return HiGHS's best point and its lower bound, both unchecked. After ``nodes`` nodes, the best so far will do.

    Integers keep their unit. ``sizes`` is a point that shows the size of the other variables, and which costs matter.
    """
    continuous_unit = 1 / scaling.scale_factor(scaling.median_size(sizes[~integer]), _TYPICAL_VALUE)
    column_scale = np.where(integer, 1.0, continuous_unit)
    entry_sizes = np.abs(program.matrix.data) * column_scale[program.entry_columns]
    scaled = program.scaled(scaling.geometric_scale(program.entry_rows, entry_sizes, program.row_count), column_scale)
    typical_cost = scaling.median_size(scaled.cost[sizes != 0]) or scaling.median_size(scaled.cost)
    cost_scale = scaling.scale_factor(typical_cost, _TYPICAL_COST)

    tuning = _TUNING if nodes is None else {**_TUNING, "mip_max_nodes": nodes}
    with tracker.stage("handoff"):
        highs = HighsWrapper(replace(scaled, cost=scaled.cost * cost_scale), tracker, tuning, integer)
    highs.set_options({"solver": "choose"})  # any other choice would drop the integrality
    try:
        x = highs.run()[0]
    except SolverError as error:
        incumbent = highs.native.getSolution()
        if nodes is None or error.status != "iteration_limit" or not incumbent.value_valid:
            raise
        x = np.array(incumbent.col_value)
    return x * column_scale, highs.native.getInfo().mip_dual_bound / cost_scale


def _solve_with_integers_fixed(program: LinearProgram, integer: np.ndarray, x: np.ndarray, tracker: Tracker) -> Optimum:
    fixed = replace(program, lower=np.where(integer, x, program.lower), upper=np.where(integer, x, program.upper))
    try:
        return RefiningSolver(fixed, tracker).solve()
    except SolverError as error:
        if error.status == "infeasible":
            raise SolverError(_FAILED_CHECK) from None
        raise
