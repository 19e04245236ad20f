"""The shifted and magnified copy of a linear program that HiGHS is given in each round of refinement.

It has the same matrix as the program, so HiGHS keeps its basis. Its bounds come from a :class:`PrimalShift`, and its
costs from a :class:`DualShift`.
"""

from dataclasses import dataclass, replace

import numpy as np

from segflow.solver.lp import scaling
from segflow.solver.lp.certificate import LOCAL_TOLERANCE, RowResiduals, ShiftedCosts, Verdict
from segflow.solver.lp.linear_program import LinearProgram

_MAGNIFIED_VIOLATION = 2.0**10  # the size to which the sum of the rows' violations is scaled
_TRUST_RADIUS = 2.0**26  # a magnified bound beyond this is cut off, since HiGHS would lose the small ones beside it
_LARGEST_BOUND = 1e200  # the same before any shift, only to avoid overflow

_MAGNIFIED_DUAL_VIOLATION = 2.0**4  # the size to which the worst wrong reduced cost is scaled
_LARGEST_COST = 2.0**27  # a magnified cost beyond this is cut off: it forbids its variable just as well
_PINNING_DUAL = 2.0**20  # a tight inequality with a magnified dual beyond this is treated as an equality


@dataclass(frozen=True)
class PrimalShift:
    """HiGHS solves for ``(x - origin) * scale``. Without an origin, that is the whole program."""

    origin: np.ndarray | None
    scale: float
    row_lower: np.ndarray  # relative to the rows' activity at the origin, and not yet scaled
    row_upper: np.ndarray
    row_magnitude: np.ndarray

    @classmethod
    def none(cls, program: LinearProgram) -> PrimalShift:
        """Show HiGHS the whole program."""
        forced_activity = np.clip(0, program.row_lower, program.row_upper)
        scale = scaling.amount_scale(program)
        return cls(None, scale, program.row_lower, program.row_upper, 2 * np.abs(forced_activity))

    @classmethod
    def to_repair(cls, x: np.ndarray, rows: RowResiduals) -> PrimalShift:
        """Ask for the step from ``x`` that repairs the violated rows, and leaves the others as they are."""
        excused_residual = np.where(rows.violation > 0, 0, np.clip(0, rows.to_lower, rows.to_upper))
        scale = scaling.scale_factor(float(rows.violation.sum()), _MAGNIFIED_VIOLATION)
        return cls(x, scale, rows.to_lower - excused_residual, rows.to_upper - excused_residual, rows.magnitude)

    def variable_bounds(self, program: LinearProgram) -> tuple[np.ndarray, np.ndarray]:
        """Return the variables' bounds for HiGHS."""
        origin = 0.0 if self.origin is None else self.origin
        return self.magnified(program.lower - origin), self.magnified(program.upper - origin)

    def magnified(self, bounds: np.ndarray) -> np.ndarray:
        """Scale bounds that are already shifted."""
        limit = (_LARGEST_BOUND if self.origin is None else _TRUST_RADIUS) / self.scale
        return np.where(np.isinf(bounds), bounds, np.clip(bounds, -limit, limit) * self.scale)

    def restored(self, step: np.ndarray, program: LinearProgram) -> np.ndarray:
        """Turn HiGHS's solution into one of the program."""
        origin = 0.0 if self.origin is None else self.origin
        return np.clip(origin + step / self.scale, program.lower, program.upper)

    def may_cut_off(self, x: np.ndarray) -> bool:
        """Tell whether ``x`` is so far from the origin that a better solution may lie beyond the trust radius."""
        return self.origin is not None and bool(np.abs(x - self.origin).max() * self.scale > _TRUST_RADIUS / 4)


@dataclass(frozen=True)
class DualShift:
    """HiGHS minimizes ``(cost - matrix.T @ duals) * scale``, for the duals in ``shifted``.

    Subtracting multiples of equality rows from the costs moves no optimum. That is not so for an inequality, so one
    that takes part is ``pinned``: to its lower bound (1) or to its upper bound (-1).
    """

    shifted: ShiftedCosts
    scale: float
    pinned: np.ndarray

    @classmethod
    def starting_from(cls, program: LinearProgram, duals: np.ndarray | None = None) -> DualShift:
        """Shift by a guess at the duals of the equality rows, or not at all."""
        not_pinned = np.zeros(program.row_count)
        if duals is None:
            return cls(ShiftedCosts.under(program, not_pinned), scaling.cost_scale(program.cost), not_pinned)
        shifted = ShiftedCosts.under(program, duals)
        return cls(shifted, scaling.reduced_cost_scale(shifted.leading, program.cost), not_pinned)

    @classmethod
    def to_repair(cls, program: LinearProgram, duals: np.ndarray, verdict: Verdict) -> DualShift:
        """Shift by duals that are nearly right, and magnify the reduced costs that are still wrong."""
        rows = verdict.rows
        scale = scaling.scale_factor(verdict.worst_dual_violation, _MAGNIFIED_DUAL_VIOLATION)
        slack = np.abs(np.where(duals > 0, rows.to_lower, rows.to_upper))
        is_tight = slack <= LOCAL_TOLERANCE * rows.magnitude
        is_pinned = ~program.is_equality & is_tight & (np.abs(duals) * scale > _PINNING_DUAL)
        shift = np.where(program.is_equality | is_pinned, duals, 0)
        return cls(ShiftedCosts.under(program, shift), scale, np.where(is_pinned, np.sign(duals), 0))

    def extended_to(self, program: LinearProgram) -> DualShift:
        """Apply the same shift to a program that has more columns."""
        return replace(self, shifted=ShiftedCosts.under(program, self.shifted.duals))

    def costs(self) -> np.ndarray:
        """Return the costs for HiGHS."""
        limit = _LARGEST_COST / self.scale
        return np.clip(self.shifted.leading, -limit, limit) * self.scale
