"""Weighted k-means, by scikit-learn, with centers that are the same on every run."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

# Enough for a fit that is only compared with others, and is never reported.
ROUGH_TOLERANCE = 1e-3

# How many of the known starts are run to convergence. The others are too far behind to win.
_PROMISING_STARTS = 2

# Fresh starts are cheap on a small table, so it gets as many as fit this budget of rows times coordinates.
_CELLS_FOR_FRESH_STARTS = 30_000
_MAX_FRESH_STARTS = 50


@dataclass(frozen=True)
class Points:
    """Distinct encoded rows, with the number of customers at each and their total weight."""

    coordinates: np.ndarray
    counts: np.ndarray
    weights: np.ndarray

    @classmethod
    def merged(cls, rows: np.ndarray, weights: np.ndarray) -> Points:
        """Merge equal rows into one point each. The order of the rows then no longer matters."""
        # One generic projection tells rows apart, and orders them in a way that their last digits do not affect.
        direction = np.random.default_rng(0).uniform(1, 2, rows.shape[1])
        projections = (rows * direction).sum(axis=1)
        _, first_rows, point_of_row, counts = np.unique(
            projections, return_index=True, return_inverse=True, return_counts=True
        )
        return cls(rows[first_rows], counts, np.bincount(point_of_row, weights))

    def __len__(self) -> int:
        return len(self.coordinates)


class Nearest(NamedTuple):
    """Each row's nearest center, and its squared distance to that center."""

    labels: np.ndarray
    squared_distances: np.ndarray

    def inertia(self, weights: np.ndarray) -> float:
        """Return the weighted sum of squared distances, which is what k-means minimizes."""
        return float(np.sum(self.squared_distances * weights))


def nearest_centers(coordinates: np.ndarray, centers: np.ndarray) -> Nearest:
    """Find each row's nearest center. A row's answer does not depend on the other rows."""
    squared_distances = cdist(coordinates, centers, "sqeuclidean")
    labels = squared_distances.argmin(axis=1)
    return Nearest(labels, squared_distances[np.arange(len(labels)), labels])


@dataclass(frozen=True)
class Clustering:
    """Centers, the nearest one for each row, and the inertia."""

    centers: np.ndarray
    labels: np.ndarray
    inertia: float

    @classmethod
    def around(cls, centers: np.ndarray, coordinates: np.ndarray, weights: np.ndarray) -> Clustering:
        """Assign the rows to the centers, which stay where they are."""
        nearest = nearest_centers(coordinates, centers)
        return cls(centers, nearest.labels, nearest.inertia(weights))


def tightest(choices: Iterable[np.ndarray], coordinates: np.ndarray, weights: np.ndarray) -> Clustering:
    """Of several sets of centers, return the clustering with the least inertia."""
    clusterings = (Clustering.around(centers, coordinates, weights) for centers in choices)
    return min(clusterings, key=lambda clustering: clustering.inertia)


def lloyd(coordinates: np.ndarray, weights: np.ndarray, start: np.ndarray, **options: Any) -> np.ndarray:
    """Run Lloyd's algorithm from the centers ``start``, and return its centers. ``options`` go to ``KMeans``."""
    model = KMeans(len(start), init=start, n_init=1, random_state=0, **options)
    return _fit_centers(model, coordinates, weights)


def kmeans_plus_plus(points: Points, k: int, *, starts: int, random: np.random.Generator, tol: float) -> np.ndarray:
    """Run k-means from ``starts`` random k-means++ seedings, and return the centers of the best run."""
    seed = int(random.integers(2**31))
    model = KMeans(k, init="k-means++", n_init=starts, random_state=seed, tol=tol)
    return _fit_centers(model, points.coordinates, points.weights)


def best_clustering(points: Points, k: int, known_starts: list[np.ndarray], random: np.random.Generator) -> Clustering:
    """Run k-means to convergence from the most promising known starts and from fresh ones, and keep the best."""
    coordinates, weights = points.coordinates, points.weights
    ranked = sorted(known_starts, key=lambda start: Clustering.around(start, coordinates, weights).inertia)
    converged = [lloyd(coordinates, weights, start, tol=0) for start in ranked[:_PROMISING_STARTS]]
    fresh_starts = min(_CELLS_FOR_FRESH_STARTS // coordinates.size, _MAX_FRESH_STARTS)
    if fresh_starts:
        converged.append(kmeans_plus_plus(points, k, starts=fresh_starts, random=random, tol=0))
    return tightest(converged, coordinates, weights)


def _fit_centers(model: KMeans, coordinates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit the model, and return the weighted mean of each cluster. An empty cluster keeps the model's center.

    scikit-learn adds up its centers on several threads, in no fixed order, so their last digits vary. Means that are
    taken again from its labels are the same on every run.
    """
    model.fit(coordinates, sample_weight=weights)
    rows = len(weights)
    membership = sparse.csc_array((weights, model.labels_, np.arange(rows + 1)), shape=(model.n_clusters, rows))
    cluster_weights = membership.sum(axis=1)[:, None]
    sums = membership @ coordinates
    return np.divide(sums, cluster_weights, out=model.cluster_centers_.copy(), where=cluster_weights > 0)
