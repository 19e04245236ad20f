"""Prove a program infeasible, and find a small set of its constraints that cannot hold together.

The proof is the elastic program, which may violate any row at a cost of 1 for each unit. If its certified optimum is
positive, its duals are a Farkas certificate, and the rows and bounds that they use are in conflict. HiGHS then reduces
that set to an irreducible infeasible subsystem (IIS), from which no member can be dropped.
"""

from dataclasses import dataclass, replace

import highspy
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from segflow.errors import SolverError
from segflow.solver import scaling
from segflow.solver.certificate import LOCAL_TOLERANCE, ROUNDING, row_residuals
from segflow.solver.highs import HighsWrapper
from segflow.solver.linear_program import Columns, LinearProgram
from segflow.solver.options import DUAL_SIMPLEX, PRIMAL_SIMPLEX
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker

# Finding an IIS takes a solve for each row and each bound, so a larger set is left as it is.
_MOST_LP_WORK = 2 * 10**7  # rows and columns, times matrix entries
_MOST_MIP_MEMBERS = 300  # rows and columns

_IIS_OPTIONS = {"iis_strategy": int(highspy.IisStrategy.kIisStrategyIrreducible), "solver": "choose"}
_ATTEMPTS = (DUAL_SIMPLEX, PRIMAL_SIMPLEX, DUAL_SIMPLEX)
_BOXED = int(highspy.IisBoundStatus.kIisBoundStatusBoxed)
_USES_LOWER = (int(highspy.IisBoundStatus.kIisBoundStatusLower), _BOXED)
_USES_UPPER = (int(highspy.IisBoundStatus.kIisBoundStatusUpper), _BOXED)


@dataclass(frozen=True)
class Conflict:
    """The positions of rows, of variables' lower and upper bounds, and of integer variables that cannot all hold."""

    rows: np.ndarray
    lower_bounds: np.ndarray
    upper_bounds: np.ndarray
    integers: np.ndarray


def find_conflict(program: LinearProgram, tracker: Tracker) -> Conflict | None:
    """Return a conflict in a linear program, or None if the program is feasible to within rounding."""
    row_scale, column_scale = scaling.equilibrate(program)
    program = program.scaled(row_scale, column_scale)
    multipliers = _farkas_multipliers(program, tracker)
    if multipliers is None:
        return None
    combination = program.matrix.T @ multipliers
    is_used = np.abs(combination) > LOCAL_TOLERANCE * (abs(program.matrix.T) @ np.abs(multipliers))
    conflict = Conflict(
        rows=np.flatnonzero(multipliers),
        lower_bounds=np.flatnonzero(is_used & (combination < 0)),
        upper_bounds=np.flatnonzero(is_used & (combination > 0)),
        integers=np.zeros(0, int),
    )
    return _reduced(program, None, conflict, tracker)


def find_integer_conflict(program: LinearProgram, integer: np.ndarray, tracker: Tracker) -> Conflict:
    """Return a conflict in an infeasible MIP whose linear relaxation is feasible."""
    everything = Conflict(
        rows=np.arange(program.row_count),
        lower_bounds=np.flatnonzero(np.isfinite(program.lower)),
        upper_bounds=np.flatnonzero(np.isfinite(program.upper)),
        integers=np.flatnonzero(integer),
    )
    return _reduced(program, integer, everything, tracker)


def _farkas_multipliers(program: LinearProgram, tracker: Tracker) -> np.ndarray | None:
    """Solve the elastic program. Return the duals of one group of linked rows that it must violate, if any."""
    identity = sparse.eye_array(program.row_count, format="csc")
    may_fall_short, may_exceed = np.isfinite(program.row_lower), np.isfinite(program.row_upper)
    violations = sparse.hstack([identity[:, may_fall_short], -identity[:, may_exceed]], format="csc")
    count = violations.shape[1]
    without_costs = replace(program, cost=np.zeros(program.column_count))
    elastic = without_costs.with_columns(Columns(np.ones(count), violations, np.full(count, np.inf)))
    optimum = RefiningSolver(elastic, tracker).solve()

    rows = row_residuals(program, optimum.x[: program.column_count], excuse_rounding=True)
    if optimum.objective <= ROUNDING * float(np.abs(optimum.duals) @ rows.magnitude):
        return None
    # Rows that share no variable, even through other rows, are in separate conflicts. One is enough.
    used = np.flatnonzero(optimum.duals)
    pattern = abs(program.matrix.tocsr()[used])
    group = connected_components(sparse.block_array([[None, pattern], [pattern.T, None]]))[1][: len(used)]
    chosen = used[group == group[rows.residual[used].argmax()]]
    multipliers = np.zeros(program.row_count)
    multipliers[chosen] = optimum.duals[chosen]
    return multipliers


def _subsystem(program: LinearProgram, conflict: Conflict) -> tuple[LinearProgram, np.ndarray]:
    """Return the program of a conflict's rows and bounds alone, and the positions of its columns."""
    matrix = program.matrix.tocsr()[conflict.rows].tocsc()
    columns = np.flatnonzero(np.diff(matrix.indptr))
    part = LinearProgram(
        cost=np.zeros(len(columns)),
        matrix=matrix[:, columns],
        row_lower=program.row_lower[conflict.rows],
        row_upper=program.row_upper[conflict.rows],
        lower=np.where(np.isin(columns, conflict.lower_bounds), program.lower[columns], -np.inf),
        upper=np.where(np.isin(columns, conflict.upper_bounds), program.upper[columns], np.inf),
    )
    return part, columns


def _reduced(program: LinearProgram, integer: np.ndarray | None, conflict: Conflict, tracker: Tracker) -> Conflict:
    """Reduce a conflict by HiGHS. Now and then it cannot decide on a member, and another attempt on the rest can."""
    for strategy in _ATTEMPTS:
        part, columns = _subsystem(program, conflict)
        members = part.row_count + part.column_count
        if integer is None:
            is_small = members * part.matrix.nnz <= _MOST_LP_WORK
            amounts = scaling.amount_scale(part)
            part = part.scaled(np.full(part.row_count, amounts), np.full(part.column_count, 1 / amounts))
        else:
            is_small = members <= _MOST_MIP_MEMBERS
        if not is_small or not part.column_count:
            break
        highs = HighsWrapper(part, tracker, {}, None if integer is None else integer[columns])
        highs.set_options({**_IIS_OPTIONS, "simplex_strategy": strategy})
        try:
            iis, is_irreducible = highs.infeasible_subsystem()
        except SolverError:  # a limit was reached, and the larger set is a conflict all the same
            break
        if iis is not None:
            kept = columns[np.array(iis.col_index_, int)]
            conflict = Conflict(
                rows=conflict.rows[np.array(iis.row_index_, int)],
                lower_bounds=kept[np.isin(iis.col_bound_, _USES_LOWER)],
                upper_bounds=kept[np.isin(iis.col_bound_, _USES_UPPER)],
                integers=np.intersect1d(conflict.integers, kept),
            )
        if is_irreducible:
            break
    return conflict
