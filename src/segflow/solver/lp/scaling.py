"""Scale a linear program by powers of two, which change no digit of any number.

HiGHS's tolerances are absolute, about 1e-7, so the size of the numbers decides what it can see.
"""

import math

import numpy as np

from segflow.solver.lp.linear_program import LinearProgram

TYPICAL_COST = 2.0**7
"""The size to which costs are scaled."""

_MAX_EXPONENT = 900  # keeps a factor, and the numbers that it scales, within the range of floats
_BEYOND_ANY_EXPONENT = 2000
_EQUILIBRATION_PASSES = 3

_TOTAL_AMOUNT = 2.0**22  # at this size, HiGHS's tolerance is just above the rounding error of the total
_TYPICAL_BOUND = 2.0**10
_LARGEST_COST = 2.0**27
_LARGEST_SHIFTED_COST = 2.0**18  # its rounding error stays far below HiGHS's tolerance


def scale_factor(size: float, target: float) -> float:
    """Return the power of two that takes ``size`` to about ``target``."""
    if not 0 < size < math.inf:
        return 1.0
    exponent = math.frexp(target)[1] - math.frexp(size)[1]
    return math.ldexp(1.0, max(-_MAX_EXPONENT, min(_MAX_EXPONENT, exponent)))


def median_size(values: np.ndarray) -> float:
    """Return the median absolute value of those that are finite and not zero, or zero if there are none."""
    sizes = np.abs(values[(values != 0) & np.isfinite(values)])
    if not len(sizes):
        return 0.0
    middle = len(sizes) // 2
    return float(np.partition(sizes, middle)[middle])


def geometric_scale(groups: np.ndarray, sizes: np.ndarray, group_count: int) -> np.ndarray:
    """Return for each group the power of two that puts 1 midway between its least and its greatest size."""
    exponents = np.frexp(sizes)[1] - 1
    lowest = np.full(group_count, _BEYOND_ANY_EXPONENT, exponents.dtype)  # ufunc.at is slow on mixed types
    highest = np.full(group_count, -_BEYOND_ANY_EXPONENT, exponents.dtype)
    np.minimum.at(lowest, groups, exponents)
    np.maximum.at(highest, groups, exponents)
    return np.ldexp(1.0, -((lowest + highest) // 2))


def equilibrate(program: LinearProgram) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column factors that bring the matrix's entries near 1."""
    sizes = np.abs(program.matrix.data)
    row_scale, column_scale = np.ones(program.row_count), np.ones(program.column_count)
    if (sizes == 1).all():  # a network
        return row_scale, column_scale
    rows, columns = program.entry_rows, program.entry_columns
    for _ in range(_EQUILIBRATION_PASSES):
        row_scale = geometric_scale(rows, sizes * column_scale[columns], program.row_count)
        column_scale = geometric_scale(columns, sizes * row_scale[rows], program.column_count)
    return row_scale, column_scale


def amount_scale(program: LinearProgram) -> float:
    """Return the factor for all bounds. It goes by the amounts that the bounds force, if they force any."""
    lower = np.concatenate([program.row_lower, program.lower])
    upper = np.concatenate([program.row_upper, program.upper])
    forced_total = float(np.abs(np.clip(0, lower, upper)).sum())
    if forced_total:
        return scale_factor(forced_total, _TOTAL_AMOUNT)
    return scale_factor(median_size(np.concatenate([lower, upper])), _TYPICAL_BOUND)


def cost_scale(cost: np.ndarray) -> float:
    """Return the factor that makes ordinary costs visible to HiGHS, and keeps the largest within its range."""
    for_typical = scale_factor(median_size(cost), TYPICAL_COST)
    for_largest = scale_factor(float(np.abs(cost).max(initial=0)), _LARGEST_COST)
    return min(for_typical, for_largest)


def reduced_cost_scale(reduced: np.ndarray, cost: np.ndarray) -> float:
    """Return the factor for costs that are shifted by good duals. Among ties, what is left of them is only rounding."""
    for_typical = scale_factor(median_size(reduced), TYPICAL_COST)
    return min(for_typical, scale_factor(median_size(cost), _LARGEST_SHIFTED_COST))
