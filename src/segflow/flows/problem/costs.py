"""The cost of every arc, read a block at a time: from a matrix, or from points and a metric."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from segflow.flows.problem.arc_values import SparseValues
from segflow.flows.problem.metrics import Metric, NamedMetric, metric_for
from segflow.models.arcs import Arcs
from segflow.models.inputs import MAX_ARCS, arcs_of_matrix
lazy from segflow.flows.problem.distance_kernel import distances  # it imports Numba, which small problems do without

_LANDMARKS = 4  # nodes whose costs serve as the coordinates of the other side of a matrix
_READ_AT_ONCE = 2**17  # entries of a matrix


@dataclass(frozen=True)
class MatrixCosts:
    """Costs in a matrix, where ``inf`` means that there is no arc."""

    matrix: np.ndarray
    known_arcs: int = 0  # it has at least this many

    def detached(self) -> MatrixCosts:
        """Return costs that a result may keep, whatever the caller does to the array later.

        A result reads them only to build the whole model. If that is past the size limit, a copy would be wasted.
        """
        if self.has_more_arcs(MAX_ARCS):
            return MatrixCosts(np.ascontiguousarray(self.matrix), known_arcs=MAX_ARCS + 1)
        return MatrixCosts(np.array(self.matrix, order="C"))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def subset(self, rows: np.ndarray, columns: np.ndarray) -> MatrixCosts:
        part, step = np.empty((len(rows), len(columns))), max(_READ_AT_ONCE // self.shape[1], 1)
        for start in range(0, len(rows), step):  # several times as fast as indexing by both at once
            part[start : start + step] = self.block(rows[start : start + step]).take(columns, axis=1)
        return MatrixCosts(part)

    def part(self, rows: np.ndarray, columns: np.ndarray) -> MatrixPart:
        """Keep some sources and targets without a copy, for a single pass over their arcs."""
        return MatrixPart(self.matrix, rows, columns)

    def block(self, rows: np.ndarray) -> np.ndarray:
        """Return a new array of the costs from some sources to all targets."""
        return self.matrix.take(rows, axis=0)

    def dense(self) -> np.ndarray:
        return self.matrix

    def arcs(self) -> Arcs:
        return arcs_of_matrix(self.matrix)

    def pairs(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.matrix[rows, columns]

    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """Place the sources and the targets so that similar ones are close: at their costs to a few nodes across."""
        n, m = self.shape
        of_sources = self.matrix[:, np.linspace(0, m - 1, _LANDMARKS).astype(int)]
        of_targets = self.matrix[np.linspace(0, n - 1, _LANDMARKS).astype(int)].T
        return np.where(of_sources < np.inf, of_sources, 0), np.where(of_targets < np.inf, of_targets, 0)

    def has_more_arcs(self, limit: int) -> bool:
        if self.matrix.size <= limit:
            return False
        if self.known_arcs > limit:
            return True
        count, step = 0, max(_READ_AT_ONCE // self.shape[1], 1)
        for start in range(0, self.shape[0], step):
            count += int(np.count_nonzero(self.matrix[start : start + step] < np.inf))
            if count > limit:
                return True
        return False

    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """Number the sources and the targets, with one number for those that are known to be interchangeable."""
        return np.arange(self.shape[0]), np.arange(self.shape[1])


@dataclass(frozen=True)
class MatrixPart:
    """Some rows and columns of a matrix, which can be priced."""

    matrix: np.ndarray
    rows: np.ndarray
    columns: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), len(self.columns)

    def block(self, rows: np.ndarray) -> np.ndarray:
        """Return a new array of the costs from some sources to all targets."""
        block = self.matrix.take(self.rows[rows], axis=0)
        return block if len(self.columns) == block.shape[1] else block.take(self.columns, axis=1)

    def pairs(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.matrix[self.rows[rows], self.columns[columns]]


@dataclass(frozen=True)
class PointCosts:
    """Distances from the points ``a`` to the points ``b``, computed when they are needed."""

    a: np.ndarray
    b: np.ndarray
    metric: Metric

    @classmethod
    def between(cls, a: np.ndarray, b: np.ndarray, metric: Any, power: float = 1.0) -> PointCosts:
        """Check the metric, and copy the points."""
        return cls(np.array(a, order="C"), np.array(b, order="C"), metric_for(a, b, metric, power))

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.a), len(self.b)

    @cached_property
    def _b_by_dimension(self) -> np.ndarray:
        return np.ascontiguousarray(self.b.T)

    def subset(self, rows: np.ndarray, columns: np.ndarray) -> PointCosts:
        return replace(self, a=self.a[rows], b=self.b[columns])

    part = subset

    def block(self, rows: np.ndarray) -> np.ndarray:
        """Return a new array of the costs from some sources to all targets."""
        norm = self.metric.norm if isinstance(self.metric, NamedMetric) else None
        if norm is None:
            return self.metric(self.a[rows], self.b)

        block = np.empty((len(rows), len(self.b)))
        distances(self.a[rows], self._b_by_dimension, norm.squares, norm.takes_root, block)
        return block

    def dense(self) -> np.ndarray:
        return self.metric(self.a, self.b)

    def arcs(self) -> Arcs:
        return arcs_of_matrix(self.dense())

    def pairs(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.metric.paired(self.a.take(rows, axis=0), self.b.take(columns, axis=0))

    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """Place the sources and the targets so that similar ones are close."""
        return self.a, self.b

    def has_more_arcs(self, limit: int) -> bool:
        return len(self.a) * len(self.b) > limit

    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """Number the sources and the targets, with one number for those that are known to be interchangeable."""
        return _number_equal_points(self.a), _number_equal_points(self.b)

    def power_on_a_line(self) -> float | None:
        """Return ``p`` if the points are numbers and the cost is ``|x - y| ** p``."""
        if self.a.shape[1] == 1 and isinstance(self.metric, NamedMetric):
            return self.metric.power_on_a_line()
        return None

    def is_cityblock(self) -> bool:
        """Tell whether the cost is the sum of the absolute differences of the coordinates."""
        return self.power_on_a_line() == 1 or self.metric == NamedMetric("cityblock", 1.0)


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


def _number_equal_points(points: np.ndarray) -> np.ndarray:
    first_coordinates = np.sort(points[:, 0])
    if (first_coordinates[1:] != first_coordinates[:-1]).all():  # the usual case, and far quicker to tell
        return np.arange(len(points))
    return np.unique(points, axis=0, return_inverse=True)[1].ravel()
