"""Bootstrap stability: how well a clustering comes back when the customers are resampled."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from segflow.personas.kmeans import ROUGH_TOLERANCE, Clustering, Points, kmeans_plus_plus, nearest_centers

# With more centers k-means has more local optima, so a resample gets one more start for each three of them.
_CENTERS_PER_EXTRA_START = 3

# Two empty clusters have an empty union. Their Jaccard index is then 0, not 0 / 0.
_SMALLEST_UNION = 1e-300

# An adjusted Rand index with a smaller denominator is 0 / 0 but for rounding: both partitions are trivial.
_SMALLEST_RAND_RANGE = 1e-9


@dataclass(frozen=True)
class Stability:
    """How closely the fits to resamples agree with a clustering. For each index, 1 means that nothing changes."""

    center_ratio: float  # between / total sum of squares of the resamples' centers, grouped by cluster
    adjusted_rand: float  # the mean over the resamples
    jaccard: np.ndarray  # of each cluster with its best match, averaged over the resamples


def fit_resamples(points: Points, k: int, resamples: int, random: np.random.Generator) -> list[np.ndarray]:
    """Run k-means from fresh starts on each of some bootstrap resamples, and return the centers of each."""
    starts = 1 + k // _CENTERS_PER_EXTRA_START
    fits = []
    for _ in range(resamples):
        resample = _resample(points, random)
        if len(resample) < k:  # too few distinct points are left for k clusters
            resample = points
        fits.append(kmeans_plus_plus(resample, k, starts=starts, random=random, tol=ROUGH_TOLERANCE))
    return fits


def measure_stability(points: Points, clustering: Clustering, bootstrap_centers: list[np.ndarray]) -> Stability:
    """Compare a clustering of the points with the centers that were fitted to their resamples."""
    tables = [_contingency_table(points, clustering.labels, centers) for centers in bootstrap_centers]
    rand_indices = [adjusted_rand(table) for table in tables]
    return Stability(
        center_ratio=_center_ratio(clustering.centers, bootstrap_centers),
        adjusted_rand=float(np.mean(rand_indices)),
        jaccard=np.mean([_best_jaccard(table) for table in tables], axis=0),
    )


def adjusted_rand(table: np.ndarray) -> float:
    """Return the adjusted Rand index of a contingency table. scikit-learn's function takes no weights."""
    together_in_both = _ordered_pairs(table)
    together_in_first = _ordered_pairs(table.sum(axis=1))
    together_in_second = _ordered_pairs(table.sum(axis=0))
    expected = together_in_first * together_in_second / _ordered_pairs(table.sum())
    maximum = (together_in_first + together_in_second) / 2
    if maximum - expected > _SMALLEST_RAND_RANGE:
        return float((together_in_both - expected) / (maximum - expected))
    return 1.0


def _ordered_pairs(sizes: np.ndarray) -> float:
    """Count the ordered pairs of customers within groups of these sizes."""
    return (sizes * (sizes - 1)).sum()


def _resample(points: Points, random: np.random.Generator) -> Points:
    """Draw as many customers again, with replacement."""
    customers = points.counts.sum()
    counts = random.multinomial(customers, points.counts / customers)
    weights = points.weights * counts / points.counts
    drawn = counts > 0
    return Points(points.coordinates[drawn], counts[drawn], weights[drawn])


def _contingency_table(points: Points, labels: np.ndarray, other_centers: np.ndarray) -> np.ndarray:
    """Cross-tabulate the labels with those of other centers. The weights are scaled to add up to the customers."""
    k = len(other_centers)
    other_labels = nearest_centers(points.coordinates, other_centers).labels
    table = np.bincount(labels * k + other_labels, points.weights, minlength=k * k).reshape(k, k)
    return table * (points.counts.sum() / points.weights.sum())


def _best_jaccard(table: np.ndarray) -> np.ndarray:
    """Return the Jaccard index of each row's cluster with the column's cluster that it overlaps best."""
    union = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
    return (table / np.maximum(union, _SMALLEST_UNION)).max(axis=1)


def _center_ratio(centers: np.ndarray, bootstrap_centers: list[np.ndarray]) -> float:
    """Return the share of the bootstrap centers' variance that lies between the clusters, not within them."""
    matched = np.array([_in_order_of(centers, other) for other in bootstrap_centers])
    _, k, dimensions = matched.shape
    within = matched.var(axis=0).sum() / k
    total = matched.reshape(-1, dimensions).var(axis=0).sum()
    return float(1 - within / total)


def _in_order_of(centers: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Reorder the ``other`` centers to match ``centers`` one to one, at the least total squared distance."""
    _, matches = linear_sum_assignment(cdist(centers, other, "sqeuclidean"))
    return other[matches]
