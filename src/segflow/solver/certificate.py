"""Check an answer against the optimality conditions, without the solver's help."""

import math
from dataclasses import dataclass

import numpy as np

from segflow.solver.linear_program import LinearProgram

EPSILON = 2.0**-52

ROUNDING = 64 * EPSILON
"""A relative error that is put down to the rounding of the input."""

GOAL = 1e-10
"""The share of the objective that all violations together may be worth."""

LOCAL = 1e-9
"""The share of its own size by which one row or one reduced cost may be off."""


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
class Check:
    """The verdict on a primal and dual pair, and what refining it needs."""

    certificate: Certificate
    primal_ok: bool
    dual_ok: bool
    error: float  # estimated error of the objective, in its own units
    below: np.ndarray  # each row's lower bound minus its activity
    above: np.ndarray  # each row's upper bound minus its activity
    magnitude: np.ndarray  # the size of each row's terms
    violation: np.ndarray  # what each row is off by, if it counts
    reduced: np.ndarray
    worst_price: float  # the largest reduced cost or dual that has the wrong sign


def _split(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut floats into halves whose products are exact (Dekker)."""
    stretched = values * (2.0**27 + 1)
    high = stretched - (stretched - values)
    return high, values - high


def exact_sums(groups: np.ndarray, a: np.ndarray, b: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
    """Sum ``a * b`` by group in twice the precision: the exact leading part, the rest, and the sum of sizes."""
    terms = a * b
    magnitude = np.bincount(groups, np.abs(terms), size)
    # Rounding every term to one coarse grid makes the sum of the rounded terms exact (Rump, Ogita and Oishi).
    grid = np.ldexp(4.0, np.frexp(magnitude)[1])[groups]
    leading = (terms + grid) - grid
    rest = terms - leading
    if (np.abs(a) != 1).any():
        (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
        rest += ((a_high * b_high - terms) + a_high * b_low + a_low * b_high) + a_low * b_low
    return np.bincount(groups, leading, size), np.bincount(groups, rest, size), magnitude


def reduced_costs(program: LinearProgram, duals: np.ndarray) -> np.ndarray:
    """Return ``cost - matrix.T @ duals``, right to the last digits even where the duals dwarf it."""
    if not duals.any():
        return program.cost
    matrix = program.matrix
    leading, rest, _ = exact_sums(program.entry_columns, matrix.data, duals[matrix.indices], len(program.cost))
    return (program.cost - leading) - rest


def check(
    program: LinearProgram,
    x: np.ndarray,
    duals: np.ndarray,
    shifted_cost: np.ndarray,
    step: np.ndarray,
    refined: bool,
) -> Check:
    """Check ``x``, which is within its bounds, against the duals ``duals + step``.

    The duals come in two parts, with ``shifted_cost`` the reduced costs under the first, because one float cannot
    hold a dual of 1e12 to the precision of a cost of 1. Errors of rounding size in a row are excused only once the
    answer has been ``refined``: before that they may hide a small flow on a dear arc.
    """
    matrix, columns, sizes = program.matrix, program.entry_columns, np.abs(program.cost)
    leading, rest, magnitude = exact_sums(matrix.indices, matrix.data, x[columns], matrix.shape[0])
    below, above = (program.row_lower - leading) - rest, (program.row_upper - leading) - rest
    residual = np.maximum(np.maximum(below, -above), 0)
    magnitude = 2 * magnitude + residual
    violation = np.where(residual > ROUNDING * magnitude, residual, 0) if refined else residual

    y = duals + step
    correction = matrix.data * step[matrix.indices]
    reduced = shifted_cost - np.bincount(columns, correction, len(x))
    reach = float(np.abs(x).sum()) or 1.0
    cheapest = float(sizes.min(initial=np.inf, where=sizes > 0)) if sizes.any() else 0.0
    # An objective of zero has no digits to be right to, so each side has a floor, far below the least cost.
    spent = float(sizes @ np.abs(x))
    size = spent + EPSILON / GOAL * cheapest * reach

    # A price is wrong if its variable or row could still move the way that the price favors.
    room = np.where(reduced > 0, x - program.lower, program.upper - x) - ROUNDING * np.abs(x)
    row_room = np.where(y > 0, -below, above) - ROUNDING * magnitude
    row_room[program.row_lower == program.row_upper] = 0
    room = np.clip(np.concatenate([room, row_room]), 0, reach)
    price = np.where(room > 0, np.abs(np.concatenate([reduced, y])), 0)
    # Moves compete for the same total, so those that are all but unbounded count once, at the worst price.
    far = room == reach
    dual_error = float(price[~far] @ room[~far] + price.max(initial=0, where=far) * reach)
    price_size = sizes + np.bincount(columns, np.abs(matrix.data * y[matrix.indices]), len(x))
    dual_local = (price[: len(x)] <= LOCAL * (price_size + cheapest)).all()

    dearest, largest = float(sizes.max(initial=0)), float(magnitude.max(initial=0))
    primal_error = float(violation.sum()) * max(dearest, float(np.abs(y).max(initial=0)))
    primal_local = (violation <= LOCAL * (magnitude + 1e-12 * largest)).all()

    worst_price = float(price.max(initial=0))
    gap = (dual_error + float(np.abs(y) @ violation)) / size if size else 0.0
    infeasibility = max(_share(float(residual.max(initial=0)), largest), _share(worst_price, dearest))
    return Check(
        Certificate(gap, infeasibility),
        primal_ok=bool(primal_local) and primal_error <= GOAL * spent + 1e-40 * cheapest * reach,
        dual_ok=not size or (bool(dual_local) and dual_error <= GOAL * size),
        error=dual_error + primal_error,
        below=below,
        above=above,
        magnitude=magnitude,
        violation=violation,
        reduced=reduced,
        worst_price=worst_price,
    )


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def exact_dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return ``a @ b`` with one rounding of the sum, the same on every machine."""
    terms = a * b
    return math.fsum(terms[terms != 0].tolist())
