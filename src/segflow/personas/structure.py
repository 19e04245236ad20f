"""Are there distinct groups at all? Evidence from a mixture model, and from tables made to have none."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special
from scipy.spatial.distance import cdist

from segflow.personas.encoding import Feature, OneHot, Scale, encode
from segflow.personas.kmeans import Points, lloyd, nearest
from segflow.tables.kinds import Values

LEAD = 0.05
"""By how much the silhouette of distinct groups beats that of a table without any."""

_EM_STEPS = 8
_NULLS = 8
_DISCRETE = 30  # values


@dataclass(frozen=True)
class Evidence:
    """Sampled rows: all their coordinates, which of those are numbers, and the blocks that are categories."""

    places: np.ndarray
    numeric: np.ndarray
    blocks: list[slice]

    @classmethod
    def of(cls, features: list[Feature], values: Mapping[Hashable, Values], rows: np.ndarray) -> "Evidence":
        """Prefer complete rows: a number that is filled in with the mean would look like a group between groups."""
        complete = np.ones(len(rows), bool)
        for feature in features:
            cells = values[feature.column.name]
            complete &= ~np.isnan(cells[rows]) if isinstance(cells, np.ndarray) else True
        places = encode(features, values, rows[complete] if complete.mean() > 0.5 else rows)
        starts = np.cumsum([0] + [feature.width for feature in features])[:-1]
        numeric = [start for start, feature in zip(starts, features, strict=True) if isinstance(feature, Scale)]
        blocks = [
            slice(start, start + feature.width)
            for start, feature in zip(starts, features, strict=True)
            if isinstance(feature, OneHot)
        ]
        return cls(places, np.array([k for k in numeric if np.ptp(places[:, k])], int), blocks)

    def icl(self, centers: np.ndarray) -> float:
        """Return the integrated completed likelihood of a mixture that starts from the centers. Higher is better.

        Its groups share one covariance, and each has its own shares of every category.
        """
        n, k = len(self.places), len(centers)
        x = self.places[:, self.numeric]
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        # A whole number stands for the interval around it, or groups with one value each would be infinitely good.
        gaps = np.diff(np.sort(x, axis=0), axis=0)
        ridge = np.diag(gaps.min(axis=0, initial=np.inf, where=gaps > 0) ** 2 / 12 + 1e-6)
        hot = np.hstack([np.zeros((n, 0))] + [self.places[:, block] > 0 for block in self.blocks])
        widths = np.array([block.stop - block.start for block in self.blocks], int)
        levels = np.repeat(widths, widths)
        belief, moments = np.eye(k)[nearest(self.places, centers)[0]], x.T @ x
        for _ in range(_EM_STEPS if k > 1 else 1):
            sizes = belief.sum(axis=0) + 1e-9
            means = belief.T @ x / sizes[:, None]
            root = np.linalg.cholesky((moments - (means.T * sizes) @ means) / n + ridge)
            whiten = np.linalg.inv(root).T
            joint = (
                np.log(sizes / n) - np.log(np.diag(root)).sum() - cdist(x @ whiten, means @ whiten, "sqeuclidean") / 2
            )
            joint -= np.sum((whiten @ whiten.T) * ridge) / 2
            joint += hot @ np.log((belief.T @ hot + 0.5) / (sizes[:, None] + 0.5 * levels)).T
            belief = special.softmax(joint, axis=1)
        parameters = k * (1 + x.shape[1] + hot.shape[1] - len(self.blocks))
        return float(joint.max(axis=1).sum() - parameters * np.log(n) / 2)

    def leads_by(self, margin: float, centers: np.ndarray, random: np.random.Generator) -> bool:
        """Tell whether the silhouette beats, by a margin, that of tables like this one that hold no groups."""
        chance = 0.5 / np.sqrt(len(self.places))  # about how much a silhouette varies between samples of this size
        to_beat = silhouette(self.places, centers) - margin - chance
        nulls: list[float] = []
        while len(nulls) < _NULLS:
            null = self._null(random)
            points = Points.of(null, np.ones(len(null)))
            if len(points.places) < len(centers):  # so few values that any such table falls into these groups
                return False
            found = lloyd(points.places, points.weights, len(centers), 2, int(random.integers(2**31)), tol=1e-3)
            nulls.append(silhouette(null, found))
            if abs(np.mean(nulls) - to_beat) > 2 * chance / np.sqrt(len(nulls)):
                break
        return bool(np.mean(nulls) < to_beat)

    def _null(self, random: np.random.Generator) -> np.ndarray:
        """Keep the correlations of the numbers, give each a single peak, and shuffle every category."""
        n, null = len(self.places), self.places.copy()
        for block in self.blocks:
            null[:, block] = random.permutation(null[:, block])
        if len(self.numeric):
            x = self.places[:, self.numeric]
            normal = random.multivariate_normal(
                np.zeros(x.shape[1]), np.atleast_2d(np.corrcoef(x.T)), n, check_valid="ignore"
            )
            null[:, self.numeric] = np.column_stack(
                [_one_peak(cells, special.ndtr(z)) for cells, z in zip(x.T, normal.T, strict=True)]
            )
        return null


def silhouette(places: np.ndarray, centers: np.ndarray) -> float:
    """Return the mean silhouette, with the root mean square distance to a group in place of the mean distance.

    That follows from the centers and spreads alone, so it needs no distances between rows.
    """
    squares = cdist(places, centers, "sqeuclidean")
    rows, labels = np.arange(len(places)), squares.argmin(axis=1)
    sizes = np.bincount(labels, minlength=len(centers))
    reach = np.sqrt(squares + np.bincount(labels, squares[rows, labels], len(centers)) / np.maximum(sizes, 1))
    own = reach[rows, labels]
    reach[rows, labels] = np.inf
    other = reach.min(axis=1)
    return float(np.mean(np.where(sizes[labels] > 1, (other - own) / np.maximum(own, other), 0)))


def _one_peak(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Return quantiles of the single-peaked distribution that is closest to the values' histogram."""
    distinct, counts = np.unique(values, return_counts=True)
    steps = np.diff(distinct)
    discrete = len(distinct) <= _DISCRETE and steps.max() < 4 * steps.min()
    if not discrete:
        counts, edges = np.histogram(values, max(int(np.sqrt(len(values))), 5))
    top = int(counts.argmax())
    heights = np.concatenate(
        [
            optimize.isotonic_regression(counts[: top + 1]).x[:-1],
            optimize.isotonic_regression(counts[top:], increasing=False).x,
        ]
    )
    below = np.cumsum(heights) / heights.sum()
    if discrete:
        return distinct[np.minimum(np.searchsorted(below, quantiles), len(distinct) - 1)]
    return np.interp(quantiles, np.concatenate([[0], below]), edges)
