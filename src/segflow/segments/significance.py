"""Can sampling noise explain a difference?

The test is a permutation test on the binned counts. Where the counts are large, its limit takes its place.
Every function takes ``counts`` of shape (3, 2, bins): rows, weight and squared weight of each side.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

LEVEL = 0.05

_ENOUGH = 20  # permutations as extreme as the data, after which the p-value is known well enough


def effective_sizes(counts: np.ndarray, *, ordered: bool = False) -> np.ndarray:
    """Return how many equally weighted rows would be as precise as each side is.

    That is Kish's size, or less where the heavy rows gather in a few bins, as revenue weights do on spend.
    """
    weight, squares = counts[1].sum(axis=1, keepdims=True), counts[2].sum(axis=1, keepdims=True)
    kish = (weight**2 / squares).ravel()
    if np.allclose(kish, counts[0].sum(axis=1), rtol=1e-9):
        return counts[0].sum(axis=1)
    inside = (np.cumsum(counts, axis=-1) if ordered else counts)[1:]
    share = kish @ (inside[0] / weight) / kish.sum()
    varies = (share > 0) & (share < 1 - 1e-12)
    if not varies.any():
        return kish
    share, squares_in = share[varies], inside[1][:, varies]
    variance = (squares_in * (1 - share) ** 2 + (squares - squares_in) * share**2) / weight**2
    return np.maximum(np.minimum(kish, 1 / (variance / (share * (1 - share))).mean(axis=1)), 1)


def _effective_table(counts: np.ndarray, *, ordered: bool) -> np.ndarray:
    return counts[1] * (effective_sizes(counts, ordered=ordered) / counts[1].sum(axis=1))[:, None]


def line_p(counts: np.ndarray, gaps: np.ndarray, draws: int) -> float:
    """Test the Earth Mover's Distance between bins that are ``gaps`` apart."""
    table = _effective_table(counts, ordered=True)
    sizes, below = table.sum(axis=1), np.cumsum(table.sum(axis=0))[:-1] / table.sum()
    varies = (below > 0) & (below < 1 - 1e-12) & (gaps > 0)
    if not varies.any():
        return 1.0

    def statistic(first: np.ndarray, pooled: np.ndarray) -> np.ndarray:
        expected = pooled / pooled.sum()
        return np.abs(np.cumsum(first / first.sum(axis=-1, keepdims=True) - expected, axis=-1)[..., :-1]) @ gaps

    spread = np.sqrt(below * (1 - below))[varies]
    if sizes.min() * np.average(spread**2, weights=gaps[varies] * spread) < 25:
        return _permutation_p(table, statistic, draws)
    observed = float(statistic(table[0], table.sum(axis=0))) / np.sqrt(sizes[1] / sizes[0] / (sizes.sum() - 1))
    return _bridge_p(below[varies], gaps[varies], observed)


def _bridge_p(below: np.ndarray, gaps: np.ndarray, observed: float) -> float:
    """Return the chance that a Brownian bridge has this much area, by importance sampling on fixed draws."""
    covariance = np.minimum.outer(below, below) - np.outer(below, below)
    deviation = np.sqrt(gaps @ covariance @ gaps)
    tilt = observed / deviation
    if tilt > 8:  # so far out, a large area means a bridge on one side of zero
        return float(2 * special.ndtr(-tilt))
    walk = np.cumsum(_normals(len(below) + 1) * np.sqrt(np.diff(below, prepend=0, append=1)), axis=1)
    bridge = walk[:, :-1] - below * walk[:, -1:] + tilt * (covariance @ gaps) / deviation
    weight = np.exp(tilt**2 / 2) / np.cosh(tilt * (bridge @ gaps) / deviation)
    return min(float(np.mean(weight * (np.abs(bridge) @ gaps >= observed))), 1.0)


@cache
def _normals(columns: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(2000 if columns < 50 else 500, columns))


def category_p(counts: np.ndarray, draws: int) -> float:
    """Test Pearson's chi-squared."""
    table = _effective_table(counts, ordered=False)
    # Levels too rare to be expected even once in ten such segments would each count as a surprise.
    expected = table.sum(axis=0) * table.sum(axis=1).min() / table.sum()
    table = np.column_stack([table[:, expected >= 0.1], table[:, expected < 0.1].sum(axis=1)])
    table = table[:, table.any(axis=0)]
    sizes, pooled, total, levels = table.sum(axis=1), table.sum(axis=0), table.sum(), table.shape[1]
    if levels < 2:
        return 1.0

    def statistic(first: np.ndarray, pooled: np.ndarray) -> np.ndarray:
        expected = pooled / pooled.sum()
        return ((first / first.sum(axis=-1, keepdims=True) - expected) ** 2 / np.maximum(expected, 1e-300)).sum(axis=-1)

    if levels <= 200 and pooled.min() * sizes.min() / total < 10:
        return _permutation_p(table, statistic, draws)
    # A chi-squared distribution with the exact mean and variance under permutation (Haldane).
    pearson = float(statistic(table[0], pooled)) * total * sizes[0] / sizes[1]
    mean = (levels - 1) * total / (total - 1)
    free = (levels - 1) * (total - levels) / (total - 1), (total - 2) / (total - 1)
    uneven = [
        total * ((1 / np.maximum(margin, 1)).sum() - len(margin) ** 2 / total) / (total - 2)
        for margin in (pooled, sizes)
    ]
    variance = (
        2 * total / (total - 3) * (free[0] - uneven[0]) * (free[1] - uneven[1])
        + total**2 / (total - 1) * uneven[0] * uneven[1]
    )
    return float(special.gammaincc(mean**2 / variance, pearson * mean / variance)) if variance > 1e-9 else 1.0


def _permutation_p(table: np.ndarray, statistic: Callable[[np.ndarray, np.ndarray], np.ndarray], draws: int) -> float:
    """Deal the rows anew, at most ``draws`` times, until enough deals are as extreme (Besag and Clifford)."""
    table = table[np.argsort(table.sum(axis=1), kind="stable")]
    observed = statistic(table[0], table.sum(axis=0)) * (1 - 1e-9)
    pooled = np.diff(np.round(np.cumsum(table.sum(axis=0))), prepend=0).astype(np.int64)
    size = int(np.clip(round(table[0].sum()), 1, pooled.sum()))
    random, dealt, extreme = np.random.default_rng(0), 0, 0
    while extreme < _ENOUGH and dealt < draws:
        batch = min(max(200, 2 * dealt), draws - dealt)
        extreme += int(
            np.count_nonzero(statistic(random.multivariate_hypergeometric(pooled, size, batch), pooled) >= observed)
        )
        dealt += batch
    return (extreme + 1) / (dealt + 1)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjust p-values for being many, so that the chance of any false alarm stays at the level."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def too_small(sizes: np.ndarray, tests: int) -> bool:
    """Tell whether a score of 0.2 on one numeric attribute would be missed more than one time in five."""
    deviation = np.sqrt((1 / sizes).sum() / 3)
    return bool((special.ndtri(1 - LEVEL / 2 / max(tests, 1)) + special.ndtri(0.8)) * deviation > 0.2)
