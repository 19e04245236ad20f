"""Sensitivity analysis: how far one cost or one right-hand side can move before the optimal basis changes."""

from dataclasses import dataclass, replace
from typing import Any

import highspy
import numpy as np

from segflow.errors import SolverError
from segflow.solver.highs.wrapper import HighsWrapper
from segflow.solver.lp import scaling
from segflow.solver.lp.certificate import LOCAL_TOLERANCE, ROUNDING, row_residuals
from segflow.solver.lp.linear_program import LinearProgram
from segflow.solver.options import METHODS
from segflow.solver.stats import Tracker

_LARGEST_DRIFT = 1e-7  # the share of the objective by which the basis's solution may differ from the given one
_BASIC = highspy.HighsBasisStatus.kBasic


@dataclass(frozen=True)
class Ranges:
    """The lower and the upper end of the range of each cost, and of each row's bound."""

    cost_lower: np.ndarray
    cost_upper: np.ndarray
    bound_lower: np.ndarray
    bound_upper: np.ndarray


def ranges_at(program: LinearProgram, x: np.ndarray, duals: np.ndarray, tracker: Tracker) -> Ranges:
    """Return ranges in which the optimal solution ``x`` stays optimal, and in which the ``duals`` hold.

    HiGHS ranges a basis, and where the optimum is not unique its own may belong to another solution. So it is first
    led to a basis of this one.
    """
    if not program.matrix.count_nonzero():  # HiGHS then needs no basis, and has none to range
        is_fixed, bound = program.lower == program.upper, right_hand_sides(program)
        may_fall, may_rise = is_fixed | (x == program.upper), is_fixed | (x == program.lower)
        return Ranges(np.where(may_fall, -np.inf, 0.0), np.where(may_rise, np.inf, 0.0), bound, bound)
    row_scale, column_scale = scaling.equilibrate(program)
    amounts = scaling.amount_scale(program.scaled(row_scale, column_scale))
    row_scale, column_scale = row_scale * amounts, column_scale / amounts
    scaled = program.scaled(row_scale, column_scale)
    cost_scale = scaling.cost_scale(scaled.cost)
    scaled = replace(scaled, cost=scaled.cost * cost_scale)
    ranges = _scaled_ranges(scaled, x / column_scale, duals * cost_scale / row_scale, tracker)
    cost_unit = 1 / (cost_scale * column_scale)
    return Ranges(
        ranges.cost_lower * cost_unit,
        ranges.cost_upper * cost_unit,
        ranges.bound_lower / row_scale,
        ranges.bound_upper / row_scale,
    )


def _scaled_ranges(program: LinearProgram, x: np.ndarray, duals: np.ndarray, tracker: Tracker) -> Ranges:
    highs = HighsWrapper(replace(program, cost=_distance_from_face(program, x)), tracker, {})
    highs.set_options(METHODS["dual"])
    highs.run()
    # From an optimal vertex, the primal simplex method changes the basis but never the solution.
    highs.set_costs(program.cost)
    highs.set_options({**METHODS["primal"], "presolve": "off", "primal_simplex_bound_perturbation_multiplier": 0.0})
    vertex, vertex_duals = highs.run()
    status, found = highs.native.getRanging()
    drift = abs(program.cost @ (vertex - x))
    if status != highspy.HighsStatus.kOk or drift > _LARGEST_DRIFT * float(np.abs(program.cost) @ np.abs(x)):
        raise SolverError("HiGHS cannot range this problem: its numbers span too many orders of magnitude.")

    basis = highs.native.getBasis()
    has_slack = np.array([status == _BASIC for status in basis.row_status], bool)
    cost_lower = np.array(found.col_cost_dn.value_)[: program.column_count]
    cost_upper = np.array(found.col_cost_up.value_)[: program.column_count]
    bound_lower, bound_upper = _bound_ranges(program, found, vertex, has_slack)

    # Between tied vertices, the least change in the cost of a variable that tells them apart ends the tie.
    is_tied = np.abs(vertex - x) > LOCAL_TOLERANCE * np.abs(x).max(initial=0)
    if is_tied.any():
        is_tied |= _varies_on_face(program, x, highs.native, basis)
    # Where the duals are not unique, the basis's range is for its own. The given ones are sure only at the bound.
    has_other_dual = np.abs(vertex_duals - duals) > _LARGEST_DRIFT * np.abs(program.cost).max(initial=0)
    bound = right_hand_sides(program)
    is_fixed = program.lower == program.upper
    return Ranges(
        np.where(is_fixed, -np.inf, np.where(is_tied, program.cost, cost_lower)),
        np.where(is_fixed, np.inf, np.where(is_tied, program.cost, cost_upper)),
        np.where(has_other_dual, bound, bound_lower),
        np.where(has_other_dual, bound, bound_upper),
    )


def right_hand_sides(program: LinearProgram) -> np.ndarray:
    """Return each row's bound, in a program whose rows are equalities or have only one."""
    return np.where(np.isfinite(program.row_upper), program.row_upper, program.row_lower)


def _tight_sides(program: LinearProgram, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return for each variable, and for each row: 1 at its lower bound, -1 at its upper, and 0 at neither or both."""
    rows = row_residuals(program, x, excuse_rounding=True)
    row_tolerance = LOCAL_TOLERANCE * rows.magnitude
    row_side = (np.abs(rows.to_lower) <= row_tolerance) * 1.0 - (np.abs(rows.to_upper) <= row_tolerance)
    tolerance = ROUNDING * np.abs(x)
    return (x - program.lower <= tolerance) * 1.0 - (program.upper - x <= tolerance), row_side


def _distance_from_face(program: LinearProgram, x: np.ndarray) -> np.ndarray:
    """Return costs that are least exactly where the bounds and rows that are tight at ``x`` are tight."""
    variable_side, row_side = _tight_sides(program, x)
    return variable_side + program.matrix.T @ row_side


def _varies_on_face(program: LinearProgram, x: np.ndarray, native: Any, basis: Any) -> np.ndarray:
    """Tell which variables move when the nonbasic ones that ``x`` has between their bounds are moved at random."""
    variable_side, _ = _tight_sides(program, x)
    is_nonbasic = np.array([status != _BASIC for status in basis.col_status], bool)
    is_loose = is_nonbasic & (variable_side == 0) & (program.lower < program.upper)
    move = np.where(is_loose, np.random.default_rng(0).uniform(1, 2, len(x)), 0)
    basic_move, basic = native.getBasisSolve(program.matrix @ move)[1], native.getBasicVariables()[1]
    is_variable = basic >= 0  # HiGHS numbers a basic row -1 - row
    move[basic[is_variable]] = basic_move[is_variable]
    return np.abs(move) > LOCAL_TOLERANCE


def _bound_ranges(
    program: LinearProgram, found: Any, x: np.ndarray, has_slack: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For a row with slack HiGHS ranges the activity. Its bound can move as far as the activity, and away forever."""
    activity = program.matrix @ x
    lowest_slack_bound = np.where(np.isfinite(program.row_upper), activity, -np.inf)
    highest_slack_bound = np.where(np.isfinite(program.row_lower), activity, np.inf)
    lower = np.where(has_slack, lowest_slack_bound, found.row_bound_dn.value_)
    upper = np.where(has_slack, highest_slack_bound, found.row_bound_up.value_)
    return lower, upper
