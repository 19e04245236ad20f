"""Sensitivity analysis: how far one cost or one right-hand side can move before the optimal basis changes."""

from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np
import pandas as pd

from segflow.errors import SolverError
from segflow.solver.certificate import Optimum
from segflow.solver.compile import CompiledModel, names_of
from segflow.solver.refinement import RefiningSolver, Units

_LARGEST_DRIFT = 1e-7  # the share of the objective by which HiGHS's unrefined optimum may differ from the certified one


@dataclass(frozen=True, eq=False)
class Ranging:
    """How far one number can move before the optimal basis changes.

    Attributes
    ----------
    costs
        For each variable: its ``cost``, and the ``lower`` and ``upper`` end of the range that keeps the plan optimal.
    constraints
        For each constraint: its ``bound``, and the ``lower`` and ``upper`` end of the range in which its dual holds.
    """

    costs: pd.DataFrame
    constraints: pd.DataFrame


def ranging_of(solver: RefiningSolver, compiled: CompiledModel, optimum: Optimum) -> Ranging:
    """Return HiGHS's ranges for the program that ``solver`` has just solved, in the model's units."""
    units = solver.solve_unshifted()
    highs = solver.highs.native
    status, ranges = highs.getRanging()
    drift = abs(highs.getObjectiveValue() * units.objective - optimum.objective)
    gross_objective = float(np.abs(compiled.program.cost) @ np.abs(optimum.x))
    if status != highspy.HighsStatus.kOk or drift > _LARGEST_DRIFT * gross_objective + optimum.error:
        raise SolverError("HiGHS cannot range this problem: its numbers span too many orders of magnitude.")
    has_slack = np.array([state == highspy.HighsBasisStatus.kBasic for state in highs.getBasis().row_status], bool)
    return Ranging(_cost_ranges(ranges, units, compiled), _bound_ranges(ranges, units, compiled, optimum.x, has_slack))


def _cost_ranges(ranges: Any, units: Units, compiled: CompiledModel) -> pd.DataFrame:
    program = compiled.program
    ends = np.array([ranges.col_cost_dn.value_, ranges.col_cost_up.value_])[:, : program.column_count]
    lower, upper = np.sort(compiled.sense * ends * units.objective / units.variables, axis=0)
    columns = {"cost": compiled.sense * program.cost, "lower": lower, "upper": upper}
    return pd.DataFrame(columns, names_of(compiled.variables))


def _bound_ranges(
    ranges: Any, units: Units, compiled: CompiledModel, x: np.ndarray, has_slack: np.ndarray
) -> pd.DataFrame:
    program = compiled.program
    has_lower, has_upper = np.isfinite(program.row_lower), np.isfinite(program.row_upper)
    lower, upper = np.array([ranges.row_bound_dn.value_, ranges.row_bound_up.value_]) * units.rows
    # For a row with slack HiGHS ranges the activity. Its bound can move as far as the activity, and away forever.
    activity = program.matrix @ x
    lower = np.where(has_slack, np.where(has_upper, activity, -np.inf), lower)
    upper = np.where(has_slack, np.where(has_lower, activity, np.inf), upper)
    bound = np.where(has_upper, program.row_upper, program.row_lower)
    return pd.DataFrame({"bound": bound, "lower": lower, "upper": upper}, names_of(compiled.constraints))
