"""A linear program as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Columns:
    """Variables to append to a linear program. Each runs from zero to ``upper``."""

    cost: np.ndarray
    matrix: sparse.csc_array
    upper: np.ndarray


@dataclass(frozen=True)
class LinearProgram:
    """Minimize ``cost @ x`` with ``row_lower <= matrix @ x <= row_upper`` and ``lower <= x <= upper``."""

    cost: np.ndarray
    matrix: sparse.csc_array
    row_lower: np.ndarray
    row_upper: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @property
    def row_count(self) -> int:
        return len(self.row_lower)

    @property
    def column_count(self) -> int:
        return len(self.cost)

    @property
    def entry_rows(self) -> np.ndarray:
        """The row of each stored entry of the matrix."""
        return self.matrix.indices

    @cached_property
    def entry_columns(self) -> np.ndarray:
        """The column of each stored entry of the matrix."""
        return np.repeat(np.arange(self.column_count), np.diff(self.matrix.indptr))

    @property
    def is_equality(self) -> np.ndarray:
        """Which rows are equalities."""
        return self.row_lower == self.row_upper

    def scaled(self, row_scale: np.ndarray, column_scale: np.ndarray) -> LinearProgram:
        """Multiply each row by ``row_scale``, and measure each variable in units of ``column_scale``."""
        if (row_scale == 1).all() and (column_scale == 1).all():
            return self
        matrix = self.matrix.copy()
        matrix.data *= row_scale[self.entry_rows] * column_scale[self.entry_columns]
        return LinearProgram(
            cost=self.cost * column_scale,
            matrix=matrix,
            row_lower=self.row_lower * row_scale,
            row_upper=self.row_upper * row_scale,
            lower=self.lower / column_scale,
            upper=self.upper / column_scale,
        )

    def with_columns(self, columns: Columns) -> LinearProgram:
        """Append variables."""
        return replace(
            self,
            cost=np.concatenate([self.cost, columns.cost]),
            matrix=sparse.hstack([self.matrix, columns.matrix], format="csc"),
            lower=np.concatenate([self.lower, np.zeros(len(columns.cost))]),
            upper=np.concatenate([self.upper, columns.upper]),
        )
