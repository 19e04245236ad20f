"""Prove a program infeasible, and find a small set of its constraints that cannot hold together.

The proof is the elastic program, which may violate any row at a cost of 1 for each unit. If its certified optimum is
positive, its duals are a Farkas certificate, and the rows and bounds that they use are in conflict. HiGHS then reduces
that set to an irreducible infeasible subsystem (IIS), from which no member can be dropped.
"""

from dataclasses import dataclass, fields, replace

import highspy
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from segflow.errors import SolverError
from segflow.solver.highs.wrapper import HighsWrapper
from segflow.solver.lp import scaling
from segflow.solver.lp.certificate import LOCAL_TOLERANCE, ROUNDING, row_residuals
from segflow.solver.lp.linear_program import Columns, LinearProgram
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.mip.branch_and_bound import branch_and_bound
from segflow.solver.options import DUAL_SIMPLEX, PRIMAL_SIMPLEX
from segflow.solver.stats import Tracker

# Finding an IIS takes a solve for each row and each bound, so a larger set is left as it is.
_MOST_LP_WORK = 2 * 10**7  # rows and columns, times matrix entries
_MOST_MIP_MEMBERS = 300  # rows and columns
_MOST_NODES = 1_000  # of branch and bound, for each member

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
    return _reduced(program, conflict, tracker)


def find_integer_conflict(program: LinearProgram, integer: np.ndarray, tracker: Tracker) -> Conflict:
    """Return a conflict in an infeasible MIP whose linear relaxation is feasible."""
    everything = Conflict(
        rows=np.arange(program.row_count),
        lower_bounds=np.flatnonzero(np.isfinite(program.lower)),
        upper_bounds=np.flatnonzero(np.isfinite(program.upper)),
        integers=np.flatnonzero(integer),
    )
    if program.row_count + program.column_count > _MOST_MIP_MEMBERS:
        return everything
    # HiGHS reduces only linear programs. So this is the deletion filter: a member goes if the rest still conflict.
    conflict = everything
    for kind in (member.name for member in fields(Conflict)):
        for position in getattr(conflict, kind):
            without = replace(conflict, **{kind: np.setdiff1d(getattr(conflict, kind), [position])})
            if _is_proven(program, without, tracker):
                conflict = without
    return conflict


def _is_proven(program: LinearProgram, conflict: Conflict, tracker: Tracker) -> bool:
    """Tell whether a short search shows that the members of a conflict have no solution."""
    part, columns = _subsystem(program, conflict)
    if not part.column_count:
        return False
    try:
        branch_and_bound(part, np.isin(columns, conflict.integers), np.ones(len(columns)), tracker, nodes=_MOST_NODES)
    except SolverError as error:
        return error.status == "infeasible"
    return False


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


def _reduced(program: LinearProgram, conflict: Conflict, tracker: Tracker) -> Conflict:
    """Reduce a conflict by HiGHS. Now and then it cannot decide on a member, and another attempt on the rest can."""
    for strategy in _ATTEMPTS:
        part, columns = _subsystem(program, conflict)
        members = part.row_count + part.column_count
        if members * part.matrix.nnz > _MOST_LP_WORK or not part.column_count:
            break
        amounts = scaling.amount_scale(part)
        part = part.scaled(np.full(part.row_count, amounts), np.full(part.column_count, 1 / amounts))
        highs = HighsWrapper(part, tracker, {})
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
                integers=conflict.integers,
            )
        if is_irreducible:
            break
    return conflict
