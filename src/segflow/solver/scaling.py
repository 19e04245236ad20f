"""Scale by powers of two, which change no digit of any number."""

import math

import numpy as np

from segflow.solver.linear_program import LinearProgram


def scale_factor(size: float, target: float) -> float:
    """Return the power of two that takes ``size`` to about ``target``."""
    if not 0 < size < math.inf:
        return 1.0
    return math.ldexp(1.0, max(-900, min(900, math.frexp(target)[1] - math.frexp(size)[1])))


def typical(values: np.ndarray) -> float:
    """Return the median size of the values that are finite and not zero."""
    sizes = np.abs(values[(values != 0) & np.isfinite(values)])
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) if len(sizes) else 0.0


def centering(groups: np.ndarray, sizes: np.ndarray, count: int) -> np.ndarray:
    """Return for each group the power of two that puts 1 midway between its least and greatest size."""
    exponents = np.frexp(sizes)[1] - 1
    low, high = np.full(count, 2000), np.full(count, -2000)
    np.minimum.at(low, groups, exponents)
    np.maximum.at(high, groups, exponents)
    return np.ldexp(1.0, -((low + high) // 2))


def equilibrate(program: LinearProgram) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column factors that bring the matrix's entries near 1. A network needs none."""
    matrix, sizes = program.matrix, np.abs(program.matrix.data)
    rows, columns = np.ones(matrix.shape[0]), np.ones(matrix.shape[1])
    for _ in range(0 if (sizes == 1).all() else 3):
        rows = centering(matrix.indices, sizes * columns[program.entry_columns], len(rows))
        columns = centering(program.entry_columns, sizes * rows[matrix.indices], len(columns))
    return rows, columns


def amount_zoom(program: LinearProgram) -> float:
    """Return the factor for all bounds that puts HiGHS's absolute tolerance just above the rounding of their total."""
    lower = np.concatenate([program.row_lower, program.lower])
    upper = np.concatenate([program.row_upper, program.upper])
    forced = float(np.abs(np.clip(0, lower, upper)).sum())
    return scale_factor(forced, 2.0**22) if forced else scale_factor(typical(np.concatenate([lower, upper])), 2.0**10)


def cost_zoom(cost: np.ndarray) -> float:
    """Return the factor that makes ordinary costs visible to HiGHS, and keeps the largest within its range."""
    return min(scale_factor(typical(cost), 2.0**7), scale_factor(float(np.abs(cost).max(initial=0)), 2.0**27))
