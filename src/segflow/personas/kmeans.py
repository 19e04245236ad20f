"""k-means, by scikit-learn, and how well its answer survives the bootstrap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

_POLISHED = 2  # bootstrap answers that are tried as starts on the whole sample


@dataclass(frozen=True)
class Points:
    """Distinct encoded rows, with the number of customers at each and their total weight."""

    places: np.ndarray
    counts: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, weights: np.ndarray) -> "Points":
        """Merge equal rows. The order of the rows then no longer matters."""
        # One generic projection tells rows apart, and orders them in a way that their last digits do not affect.
        keys = (rows * np.random.default_rng(0).uniform(1, 2, rows.shape[1])).sum(axis=1)
        _, first, inverse, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        return cls(rows[first], counts, np.bincount(inverse, weights))

    def resampled(self, random: np.random.Generator) -> "Points":
        """Draw as many customers again, with replacement."""
        counts = random.multinomial(self.counts.sum(), self.counts / self.counts.sum())
        drawn = counts > 0
        return Points(self.places[drawn], counts[drawn], (self.weights * counts / self.counts)[drawn])


@dataclass(frozen=True)
class Fit:
    """Centers, the nearest one for each point, and the weighted sum of squared distances."""

    centers: np.ndarray
    labels: np.ndarray
    inertia: float

    @classmethod
    def at(cls, centers: np.ndarray, places: np.ndarray, weights: np.ndarray) -> "Fit":
        labels, squares = nearest(places, centers)
        return cls(centers, labels, float(np.sum(squares * weights)))


@dataclass(frozen=True)
class Stability:
    """What the bootstrap does to a fit. For all three, 1 means nothing at all."""

    ratio: float  # between / total sum of squares of the pooled centers, grouped by persona
    rand: float  # mean adjusted Rand index
    error: float  # the standard error of that mean
    jaccard: np.ndarray  # of each persona with its best match


def nearest(places: np.ndarray, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest center and the squared distance. A row's answer does not depend on the other rows."""
    squares = cdist(places, centers, "sqeuclidean")
    labels = squares.argmin(axis=1)
    return labels, squares[np.arange(len(labels)), labels]


def lloyd(
    places: np.ndarray, weights: np.ndarray, start: np.ndarray | int, starts: int = 1, seed: int = 0, **limits: Any
) -> np.ndarray:
    """Run k-means from given centers, or from ``starts`` seedings of ``start`` centers. Return the centers."""
    k, init = (start, "k-means++") if isinstance(start, int) else (len(start), start)
    model = KMeans(k, init=init, n_init=starts, random_state=seed, **limits).fit(places, sample_weight=weights)
    # scikit-learn adds up on several threads, in no fixed order. Means of its labels are the same on every run.
    members = sparse.csc_array((weights, model.labels_, np.arange(len(weights) + 1)), shape=(k, len(weights)))
    held = members.sum(axis=1)[:, None]
    return np.divide(members @ places, held, out=model.cluster_centers_.copy(), where=held > 0)


def refits(points: Points, k: int, resamples: int, random: np.random.Generator) -> list[np.ndarray]:
    """Return the centers of fits to resamples, each from fresh starts. More centers need more starts."""
    found = []
    for _ in range(resamples):
        drawn = points.resampled(random)
        drawn = drawn if len(drawn.places) >= k else points
        found.append(lloyd(drawn.places, drawn.weights, k, 1 + k // 3, int(random.integers(2**31)), tol=1e-3))
    return found


def best_fit(points: Points, k: int, candidates: list[np.ndarray], random: np.random.Generator) -> Fit:
    """Return the best of fresh starts, of which a small table gets many, and of the most promising candidates."""
    places, weights = points.places, points.weights
    promising = sorted((Fit.at(centers, places, weights) for centers in candidates), key=lambda fit: fit.inertia)
    found = [lloyd(places, weights, fit.centers, tol=0) for fit in promising[:_POLISHED]]
    fresh = min(30_000 // places.size, 50)
    if fresh:
        found.append(lloyd(places, weights, k, fresh, int(random.integers(2**31)), tol=0))
    return min((Fit.at(centers, places, weights) for centers in found), key=lambda fit: fit.inertia)


def stability(points: Points, fit: Fit, found: list[np.ndarray]) -> Stability:
    """Compare the refits with the fit."""
    k, pooled, rands, jaccards = len(fit.centers), [], [], []
    for centers in found:
        pooled.append(centers[linear_sum_assignment(cdist(fit.centers, centers, "sqeuclidean"))[1]])
        cells = fit.labels * k + nearest(points.places, centers)[0]
        both = np.bincount(cells, points.weights, k * k).reshape(k, k) * (points.counts.sum() / points.weights.sum())
        either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
        jaccards.append((both / np.maximum(either, 1e-300)).max(axis=1))
        rands.append(adjusted_rand(both))
    centers = np.array(pooled)
    within, total = centers.var(axis=0).sum() / k, centers.reshape(-1, centers.shape[2]).var(axis=0).sum()
    return Stability(
        float(1 - within / total),
        float(np.mean(rands)),
        float(np.std(rands, ddof=1) / np.sqrt(len(rands))),
        np.mean(jaccards, axis=0),
    )


def adjusted_rand(table: np.ndarray) -> float:
    """Return the adjusted Rand index of a contingency table. scikit-learn's takes no weights."""
    both, rows, columns, every = (
        (part * (part - 1)).sum() for part in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    expected = rows * columns / every
    room = (rows + columns) / 2 - expected
    return float((both - expected) / room) if room > 1e-9 else 1.0
