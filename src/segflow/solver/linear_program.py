"""A linear program as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class LinearProgram:
    """Minimize ``cost @ x`` with ``row_lower <= matrix @ x <= row_upper`` and ``lower <= x <= upper``."""

    cost: np.ndarray
    matrix: sparse.csc_array
    row_lower: np.ndarray
    row_upper: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @cached_property
    def entry_columns(self) -> np.ndarray:
        """The column of each stored entry of the matrix."""
        return np.repeat(np.arange(len(self.cost)), np.diff(self.matrix.indptr))

    def scaled(self, rows: np.ndarray, columns: np.ndarray) -> "LinearProgram":
        """Multiply each row by ``rows``, and measure each variable in units of ``columns``."""
        matrix = self.matrix.copy()
        matrix.data *= rows[matrix.indices] * columns[self.entry_columns]
        row_bounds = self.row_lower * rows, self.row_upper * rows
        return LinearProgram(self.cost * columns, matrix, *row_bounds, self.lower / columns, self.upper / columns)

    def with_columns(self, cost: np.ndarray, matrix: sparse.csc_array, upper: np.ndarray) -> "LinearProgram":
        """Append variables that run from zero to ``upper``."""
        return replace(
            self,
            cost=np.concatenate([self.cost, cost]),
            matrix=sparse.hstack([self.matrix, matrix], format="csc"),
            lower=np.concatenate([self.lower, np.zeros(len(cost))]),
            upper=np.concatenate([self.upper, upper]),
        )
