"""The cost of every arc, read a block at a time: from a matrix, or from points and a metric."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from segflow.errors import InputError, check_choice
from segflow.support.checks import LARGEST

METRICS = [
    "braycurtis",
    "canberra",
    "chebyshev",
    "cityblock",
    "correlation",
    "cosine",
    "dice",
    "euclidean",
    "hamming",
    "jaccard",
    "jensenshannon",
    "mahalanobis",
    "minkowski",
    "rogerstanimoto",
    "russellrao",
    "seuclidean",
    "sokalsneath",
    "sqeuclidean",
    "yule",
]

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
    metric: str
    parameters: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def between(cls, a: np.ndarray, b: np.ndarray, metric: str) -> "PointCosts":
        """Estimate the metric's parameters once, from all points, as ``cdist`` would."""
        check_choice("metric", metric, METRICS)
        parameters = {}
        if metric == "seuclidean":
            parameters["V"] = np.var(np.vstack([a, b]), axis=0, ddof=1)
        elif metric == "mahalanobis":
            covariance = np.atleast_2d(np.cov(np.vstack([a, b]).T))
            deviations = np.sqrt(np.diag(covariance))
            if not deviations.all() or np.linalg.matrix_rank(covariance / np.outer(deviations, deviations)) < len(
                deviations
            ):
                raise InputError("metric 'mahalanobis' needs coordinates that vary independently. Drop the others.")
            parameters["VI"] = np.linalg.inv(covariance).T.copy()
        return cls(np.array(a, order="C"), np.array(b, order="C"), metric, parameters)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.a), len(self.b)

    @property
    def transposed(self) -> "PointCosts":
        return replace(self, a=self.b, b=self.a)

    def subset(self, rows: np.ndarray, columns: np.ndarray) -> "PointCosts":
        return replace(self, a=self.a[rows], b=self.b[columns])

    def block_reader(self, columns: np.ndarray) -> BlockReader:
        """Return a function from a slice of rows to a new block, with the given columns."""
        targets = self.b[columns]
        return lambda rows: self._distances(self.a[rows], targets)

    def dense(self) -> np.ndarray:
        return self._distances(self.a, self.b)

    def pairs(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        # cdist has no paired form, and these must be the very numbers that the blocks hold.
        a, b = self.a[rows], self.b[columns]
        costs = np.empty(len(a))
        for start in range(0, len(a), _PAIRS_AT_ONCE):
            some = slice(start, start + _PAIRS_AT_ONCE)
            costs[some] = self._distances(a[some], b[some]).diagonal()
        return costs

    def source_coordinates(self) -> np.ndarray:
        """Give sources coordinates, so that similar ones are close."""
        return self.a

    def has_more_arcs(self, limit: int) -> bool:
        return len(self.a) * len(self.b) > limit

    def source_classes(self) -> np.ndarray:
        """Number the sources, with one number for those that are known to be interchangeable."""
        return np.unique(self.a, axis=0, return_inverse=True)[1].ravel()

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            block = cdist(a, b, self.metric, **self.parameters)
        if not block.max() <= LARGEST:
            raise InputError(
                f"metric {self.metric!r} gives no usable distance for some of the points, as happens with a zero "
                "vector, a constant coordinate or huge values. Drop those points, or choose another metric."
            )
        return block


Costs = MatrixCosts | PointCosts
