"""The cost of every arc, read a block at a time: from a matrix, or from points and a metric."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from segflow.flows.arc_values import SparseValues
from segflow.flows.metrics import Metric, NamedMetric, metric_for
from segflow.models.arcs import Arcs
from segflow.models.inputs import arcs_of_matrix

BlockReader = Callable[[slice], np.ndarray]

_LANDMARKS = 6  # targets whose costs serve as the coordinates of a matrix's sources
_COUNTED_AT_ONCE = 2**20  # entries of a matrix
_PAIRS_AT_ONCE = 64


@dataclass(frozen=True)
class MatrixCosts:
    """Costs in a matrix, where ``inf`` means that there is no arc."""

    matrix: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    @cached_property
    def transposed(self) -> "MatrixCosts":
        return MatrixCosts(np.ascontiguousarray(self.matrix.T))

    def subset(self, rows: np.ndarray, columns: np.ndarray) -> "MatrixCosts":
        return MatrixCosts(self.matrix[np.ix_(rows, columns)])

    def block_reader(self, columns: np.ndarray) -> BlockReader:
        """Return a function from a slice of rows to a new block, with the given columns."""
        return lambda rows: self.matrix[rows].take(columns, axis=1)

    def dense(self) -> np.ndarray:
        return self.matrix

    def arcs(self) -> Arcs:
        return arcs_of_matrix(self.matrix)

    def pairs(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.matrix[rows, columns]

    def source_coordinates(self) -> np.ndarray:
        """Give sources coordinates, so that similar ones are close: their costs to a few targets."""
        sample = self.matrix[:, np.linspace(0, self.shape[1] - 1, _LANDMARKS).astype(int)]
        return np.where(np.isfinite(sample), sample, 0)

    def has_more_arcs(self, limit: int) -> bool:
        count = 0
        for rows in np.array_split(self.matrix, self.matrix.size // _COUNTED_AT_ONCE + 1):
            count += int(np.count_nonzero(rows < np.inf))
            if count > limit:
                return True
        return False

    def source_classes(self) -> np.ndarray:
        """Number the sources, with one number for those that are known to be interchangeable."""
        return np.arange(self.shape[0])


@dataclass(frozen=True)
class PointCosts:
    """Distances from the points ``a`` to the points ``b``, computed when they are needed."""

    a: np.ndarray
    b: np.ndarray
    metric: Metric

    @classmethod
    def between(cls, a: np.ndarray, b: np.ndarray, metric: Any, power: float = 1.0) -> "PointCosts":
        """Check the metric, and copy the points."""
        return cls(np.array(a, order="C"), np.array(b, order="C"), metric_for(a, b, metric, power))

    def is_metric(self, *names: str, power: float = 1.0) -> bool:
        """Tell whether the cost is one of these metrics of SciPy's, to this power."""
        return isinstance(self.metric, NamedMetric) and self.metric.name in names and self.metric.power == power

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.a), len(self.b)

    @property
    def transposed(self) -> "PointCosts":
        return PointCosts(self.b, self.a, self.metric.reversed())

    def subset(self, rows: np.ndarray, columns: np.ndarray) -> "PointCosts":
        return replace(self, a=self.a[rows], b=self.b[columns])

    def block_reader(self, columns: np.ndarray) -> BlockReader:
        """Return a function from a slice of rows to a new block, with the given columns."""
        targets = self.b[columns]
        return lambda rows: self.metric(self.a[rows], targets)

    def dense(self) -> np.ndarray:
        return self.metric(self.a, self.b)

    def arcs(self) -> Arcs:
        return arcs_of_matrix(self.dense())

    def pairs(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        # cdist has no paired form, and these must be the very numbers that the blocks hold.
        a, b = self.a[rows], self.b[columns]
        costs = np.empty(len(a))
        for start in range(0, len(a), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            costs[some] = self.metric(a[some], b[some]).diagonal()
        return costs

    def source_coordinates(self) -> np.ndarray:
        """Give sources coordinates, so that similar ones are close."""
        return self.a

    def has_more_arcs(self, limit: int) -> bool:
        return len(self.a) * len(self.b) > limit

    def source_classes(self) -> np.ndarray:
        """Number the sources, with one number for those that are known to be interchangeable."""
        return np.unique(self.a, axis=0, return_inverse=True)[1].ravel()


@dataclass(frozen=True)
class SparseCosts:
    """The costs of a few arcs among many pairs. They are always solved as one model, so they are never priced."""

    listed: SparseValues

    def arcs(self) -> Arcs:
        return Arcs(self.listed.tail, self.listed.head, self.listed.values)

    def pairs(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.listed[rows, columns]

    def has_more_arcs(self, limit: int) -> bool:
        return len(self.listed.values) > limit


Costs = MatrixCosts | PointCosts
"""Costs that can be read a block at a time."""
