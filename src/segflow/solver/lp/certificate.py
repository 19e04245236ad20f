"""Check an answer against the optimality conditions of linear programming, without the solver's help.

A primal and dual pair is optimal if the primal solution keeps every row (primal feasibility), and no reduced cost or
dual favors a move for which there is still room (dual feasibility and complementary slackness). Each condition is
checked twice: every violation must be small beside its own row or column, and all of them together must be worth
next to nothing in the objective.
"""

from dataclasses import dataclass

import numpy as np

from segflow.solver.lp.exact_arithmetic import EPSILON, exact_sums, two_difference
from segflow.solver.lp.linear_program import LinearProgram

ROUNDING = 64 * EPSILON
"""A relative error that is put down to the rounding of the input."""

OBJECTIVE_TOLERANCE = 1e-10
"""The share of the objective that all violations together may be worth."""

LOCAL_TOLERANCE = 1e-9
"""The share of its own size by which one row or one reduced cost may be off."""

_SMALLEST_ROW = 1e-12  # a row counts as having at least this share of the largest row's size
_NEGLIGIBLE = 1e-40  # the share of the cheapest cost that a primal error may be worth where the objective is zero


@dataclass(frozen=True)
class Certificate:
    """The evidence that an answer is optimal. Both figures are relative, and zero is perfect.

    Attributes
    ----------
    gap
        How far the objective can be from the bound that the duals prove, as a share of the objective.
    infeasibility
        The worst violation of a constraint as a share of the largest one, or of a dual constraint as a share of
        the largest cost.
    """

    gap: float
    infeasibility: float


@dataclass(frozen=True)
class Optimum:
    """A certified optimum, in the program's own units. ``error`` estimates how far ``objective`` is off."""

    objective: float
    x: np.ndarray
    duals: np.ndarray
    reduced_costs: np.ndarray
    certificate: Certificate
    error: float


@dataclass(frozen=True)
class RowResiduals:
    """Where the activity of each row, ``matrix @ x``, stands against the row's bounds."""

    to_lower: np.ndarray  # the lower bound minus the activity
    to_upper: np.ndarray  # the upper bound minus the activity
    magnitude: np.ndarray  # the size of the row's terms
    residual: np.ndarray  # how far the activity is outside the bounds
    violation: np.ndarray  # the residual, or zero where rounding excuses it


@dataclass(frozen=True)
class Verdict:
    """The outcome of a check, with what refinement needs to correct a failed one."""

    certificate: Certificate
    primal_ok: bool
    dual_ok: bool
    error: float  # the estimated error of the objective, in its own units
    rows: RowResiduals
    reduced_costs: np.ndarray
    worst_dual_violation: float


@dataclass(frozen=True)
class _Scales:
    """The sizes that violations are measured against."""

    cost_sizes: np.ndarray
    smallest_cost: float  # of those that are not zero
    largest_cost: float
    total_amount: float  # the sum of |x|, which also bounds how far any one move is taken to go
    gross_objective: float  # the objective without cancellation between its terms

    @classmethod
    def of(cls, program: LinearProgram, x: np.ndarray) -> _Scales:
        cost_sizes, amounts = np.abs(program.cost), np.abs(x)
        largest = float(cost_sizes.max(initial=0))
        smallest = float(cost_sizes.min(initial=largest, where=cost_sizes > 0))
        return cls(cost_sizes, smallest, largest, float(amounts.sum()) or 1.0, float(cost_sizes @ amounts))

    @property
    def objective(self) -> float:
        """An objective of zero has no digits to be right to, so it gets a floor far below the smallest cost."""
        return self.gross_objective + EPSILON / OBJECTIVE_TOLERANCE * self.smallest_cost * self.total_amount


@dataclass(frozen=True)
class ShiftedCosts:
    """The reduced costs under some duals, in twice the working precision: each is ``leading + trailing``.

    Where the duals dwarf a cost, the cost survives in ``trailing`` alone.
    """

    duals: np.ndarray
    leading: np.ndarray
    trailing: np.ndarray

    @classmethod
    def under(cls, program: LinearProgram, duals: np.ndarray) -> ShiftedCosts:
        """Compute ``cost - matrix.T @ duals``."""
        if not duals.any():
            return cls(duals, program.cost, np.zeros(program.column_count))
        priced = exact_sums(program.entry_columns, program.matrix.data, duals[program.entry_rows], program.column_count)
        price, price_error = two_difference(priced.leading, -priced.trailing)
        rough, rough_error = two_difference(program.cost, price)
        return cls(duals, *two_difference(rough, price_error - rough_error))


def check(
    program: LinearProgram, x: np.ndarray, shifted: ShiftedCosts, dual_step: np.ndarray, refined: bool
) -> Verdict:
    """Check ``x``, which is within its bounds, against the duals ``shifted.duals + dual_step``.

    The duals come in two parts because one float cannot hold a dual of 1e12 to the precision of a cost of 1.
    Residuals of rounding size are excused only once the answer has been ``refined``: before that they may hide a small
    flow on an expensive arc.
    """
    scales = _Scales.of(program, x)
    duals = shifted.duals + dual_step
    step_prices = _column_sums(program, program.matrix.data * dual_step[program.entry_rows])
    reduced = (shifted.leading - step_prices) + shifted.trailing

    rows = row_residuals(program, x, excuse_rounding=refined)
    largest_row = float(rows.magnitude.max(initial=0))
    primal_error = float(rows.violation.sum()) * max(scales.largest_cost, float(np.abs(duals).max(initial=0)))
    allowed_primal_error = (
        OBJECTIVE_TOLERANCE * scales.gross_objective + _NEGLIGIBLE * scales.smallest_cost * scales.total_amount
    )
    each_row_holds = (rows.violation <= LOCAL_TOLERANCE * (rows.magnitude + _SMALLEST_ROW * largest_row)).all()
    primal_ok = bool(each_row_holds) and primal_error <= allowed_primal_error

    room = np.clip(_room_to_improve(program, x, reduced, duals, rows), 0, scales.total_amount)
    dual_violation = np.where(room > 0, np.abs(np.concatenate([reduced, duals])), 0)
    dual_error = _possible_gain(dual_violation, room, scales.total_amount)
    column_sizes = scales.cost_sizes + _column_sums(program, np.abs(program.matrix.data * duals[program.entry_rows]))
    allowed_dual_violation = LOCAL_TOLERANCE * (column_sizes + scales.smallest_cost)
    each_column_holds = (dual_violation[: program.column_count] <= allowed_dual_violation).all()
    has_objective = scales.objective > 0
    dual_ok = not has_objective or (bool(each_column_holds) and dual_error <= OBJECTIVE_TOLERANCE * scales.objective)

    worst_dual_violation = float(dual_violation.max(initial=0))
    gap = _share(dual_error + float(np.abs(duals) @ rows.violation), scales.objective)
    primal_infeasibility = _share(float(rows.residual.max(initial=0)), largest_row)
    # A price on a bound that is all but reached is a matter of complementary slackness, which the gap covers.
    has_real_room = room > LOCAL_TOLERANCE * np.concatenate([np.abs(x), rows.magnitude])
    dual_infeasibility = _share(float(dual_violation.max(initial=0, where=has_real_room)), scales.largest_cost)
    certificate = Certificate(gap, max(primal_infeasibility, dual_infeasibility))
    return Verdict(certificate, primal_ok, dual_ok, dual_error + primal_error, rows, reduced, worst_dual_violation)


def row_residuals(program: LinearProgram, x: np.ndarray, *, excuse_rounding: bool) -> RowResiduals:
    """Compare each row's activity with its bounds, in twice the working precision."""
    activity = exact_sums(program.entry_rows, program.matrix.data, x[program.entry_columns], program.row_count)
    to_lower = activity.subtracted_from(program.row_lower)
    to_upper = activity.subtracted_from(program.row_upper)
    residual = np.maximum(np.maximum(to_lower, -to_upper), 0)
    magnitude = 2 * activity.magnitude + residual  # the terms, and a bound of about their size
    violation = np.where(residual > ROUNDING * magnitude, residual, 0) if excuse_rounding else residual
    return RowResiduals(to_lower, to_upper, magnitude, residual, violation)


def _room_to_improve(
    program: LinearProgram, x: np.ndarray, reduced: np.ndarray, duals: np.ndarray, rows: RowResiduals
) -> np.ndarray:
    """Return how far each variable, and then each row, could still move the way that its price favors."""
    variable_room = np.where(reduced > 0, x - program.lower, program.upper - x) - ROUNDING * np.abs(x)
    row_room = np.where(duals > 0, -rows.to_lower, rows.to_upper) - ROUNDING * rows.magnitude
    row_room[program.is_equality] = 0
    return np.concatenate([variable_room, row_room])


def _possible_gain(prices: np.ndarray, room: np.ndarray, total_amount: float) -> float:
    """Return what the favored moves could save.

    Moves compete for the same total amount, so those that could each take all of it count once, at the best price.
    """
    takes_all = room == total_amount
    limited_gain = prices[~takes_all] @ room[~takes_all]
    return float(limited_gain + prices.max(initial=0, where=takes_all) * total_amount)


def _column_sums(program: LinearProgram, entries: np.ndarray) -> np.ndarray:
    return np.bincount(program.entry_columns, entries, program.column_count)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
