"""The silhouette of a clustering, and its test against null tables.

A null table is a random table that resembles the sample, but holds no clusters.
"""

import numpy as np
from scipy import optimize, special
from scipy.spatial.distance import cdist

from segflow.personas.kmeans import ROUGH_TOLERANCE, Points, kmeans_plus_plus
from segflow.personas.sample import MixedRows

# Between samples of n rows, a silhouette varies by about this number over the square root of n.
_SAMPLING_ERROR = 0.5

# Null tables are drawn until their mean is this many standard errors from the threshold, or there are enough.
_DECISIVE_ERRORS = 2
_MAX_NULL_TABLES = 8
_STARTS_ON_NULL_TABLE = 2

# A column with few values at fairly even steps is discrete, such as a rating. Its null column keeps those values.
_MAX_DISCRETE_VALUES = 30
_MAX_STEP_RATIO = 4

# Fewer bins than this would not show the shape of a distribution.
_MIN_HISTOGRAM_BINS = 5


def mean_silhouette(coordinates: np.ndarray, centers: np.ndarray) -> float:
    """Return the mean silhouette, with the root mean square distance to a cluster in place of the mean distance.

    That follows from the clusters' centers and variances alone, so it needs no distances between rows.
    """
    k = len(centers)
    rows = np.arange(len(coordinates))
    squared_distances = cdist(coordinates, centers, "sqeuclidean")
    labels = squared_distances.argmin(axis=1)
    sizes = np.bincount(labels, minlength=k)
    variances = np.bincount(labels, squared_distances[rows, labels], minlength=k) / np.maximum(sizes, 1)

    distances = np.sqrt(squared_distances + variances)
    to_own = distances[rows, labels]
    distances[rows, labels] = np.inf
    to_nearest_other = distances.min(axis=1)

    silhouettes = (to_nearest_other - to_own) / np.maximum(to_own, to_nearest_other)
    has_company = sizes[labels] > 1  # by convention, a row that is alone in its cluster scores 0
    return float(np.mean(np.where(has_company, silhouettes, 0)))


def beats_null_tables(rows: MixedRows, centers: np.ndarray, margin: float, random: np.random.Generator) -> bool:
    """Tell whether the silhouette exceeds that of null tables by ``margin`` plus its own sampling error."""
    k = len(centers)
    sampling_error = _SAMPLING_ERROR / np.sqrt(len(rows))
    threshold = mean_silhouette(rows.coordinates, centers) - margin - sampling_error
    null_silhouettes: list[float] = []
    for _ in range(_MAX_NULL_TABLES):
        table = _null_table(rows, random)
        points = Points.merged(table, np.ones(len(table)))
        if len(points) < k:  # there are so few values that any such table falls into these clusters
            return False
        null_centers = kmeans_plus_plus(points, k, starts=_STARTS_ON_NULL_TABLE, random=random, tol=ROUGH_TOLERANCE)
        null_silhouettes.append(mean_silhouette(table, null_centers))
        decisive_gap = _DECISIVE_ERRORS * sampling_error / np.sqrt(len(null_silhouettes))
        if abs(np.mean(null_silhouettes) - threshold) > decisive_gap:
            break
    return bool(np.mean(null_silhouettes) < threshold)


def _null_table(rows: MixedRows, random: np.random.Generator) -> np.ndarray:
    """Shuffle each categorical column on its own, and replace the numbers by ones that have a single peak."""
    table = rows.coordinates.copy()
    for block in rows.one_hot_blocks:
        table[:, block] = random.permutation(table[:, block])
    if len(rows.numeric_axes):
        table[:, rows.numeric_axes] = _unimodal_copy(rows.numbers(), random)
    return table


def _unimodal_copy(numbers: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Draw from a Gaussian copula that has the correlations of the numbers, and unimodal margins close to theirs."""
    rows, columns = numbers.shape
    correlations = np.atleast_2d(np.corrcoef(numbers.T))
    normal = random.multivariate_normal(np.zeros(columns), correlations, rows, check_valid="ignore")
    margins = [
        _unimodal_quantiles(values, special.ndtr(scores)) for values, scores in zip(numbers.T, normal.T, strict=True)
    ]
    return np.column_stack(margins)


def _unimodal_quantiles(values: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return quantiles of the unimodal distribution that is closest to the histogram of the values."""
    distinct, counts = np.unique(values, return_counts=True)
    steps = np.diff(distinct)
    is_discrete = len(distinct) <= _MAX_DISCRETE_VALUES and steps.max() < _MAX_STEP_RATIO * steps.min()
    if is_discrete:
        positions = np.searchsorted(_unimodal_cdf(counts), probabilities)
        return distinct[np.minimum(positions, len(distinct) - 1)]
    bins = max(int(np.sqrt(len(values))), _MIN_HISTOGRAM_BINS)
    counts, edges = np.histogram(values, bins)
    return np.interp(probabilities, np.concatenate([[0], _unimodal_cdf(counts)]), edges)


def _unimodal_cdf(counts: np.ndarray) -> np.ndarray:
    """Make the counts rise to their mode and fall after it, by isotonic regression. Return the cumulative shares."""
    mode = int(counts.argmax())
    rising = optimize.isotonic_regression(counts[: mode + 1]).x
    falling = optimize.isotonic_regression(counts[mode:], increasing=False).x
    heights = np.concatenate([rising[:-1], falling])
    return np.cumsum(heights) / heights.sum()
