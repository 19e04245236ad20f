"""Effective sample sizes: how many equally weighted rows would be as precise as a side's weighted rows are.

``counts`` has shape (3, 2, bins): the rows, weight and squared weight of each side in each bin.
"""

import numpy as np

from segflow.segments.counting.tally import ROWS, SQUARED_WEIGHT, WEIGHT

_EQUAL_WEIGHTS_TOLERANCE = 1e-9  # relative; equal weights make Kish's size the number of rows, up to rounding
_NEARLY_ONE = 1 - 1e-12  # a sum of all shares may fall short of 1 by rounding


def kish_size(weight: np.ndarray, squared_weight: np.ndarray) -> np.ndarray:
    """Return Kish's effective size, given the sum of the weights and the sum of their squares."""
    return weight**2 / squared_weight


def is_proper_share(share: np.ndarray) -> np.ndarray:
    """Tell which shares are neither none nor all. Only those vary from sample to sample."""
    return (share > 0) & (share < _NEARLY_ONE)


def effective_sizes(counts: np.ndarray, *, ordered: bool) -> np.ndarray:
    """Return the effective size of each side.

    That is Kish's size, or less where the heavy rows gather in a few bins, as revenue weights do on spend. The second
    size is the one at which a binomial share would vary as much as the weighted shares do, on average over the bins.
    For ``ordered`` bins, those are the cumulative shares.
    """
    rows = counts[ROWS].sum(axis=1)
    weight = counts[WEIGHT].sum(axis=1, keepdims=True)
    squares = counts[SQUARED_WEIGHT].sum(axis=1, keepdims=True)
    kish = kish_size(weight, squares).ravel()
    if np.allclose(kish, rows, rtol=_EQUAL_WEIGHTS_TOLERANCE):
        return rows

    inside = np.cumsum(counts, axis=-1) if ordered else counts
    pooled_share = kish @ (inside[WEIGHT] / weight) / kish.sum()
    varies = is_proper_share(pooled_share)
    if not varies.any():
        return kish

    share = pooled_share[varies]
    squares_inside = inside[SQUARED_WEIGHT][:, varies]
    squares_outside = squares - squares_inside
    variance = (squares_inside * (1 - share) ** 2 + squares_outside * share**2) / weight**2
    variance_of_one_row = share * (1 - share)
    binomial_size = 1 / (variance / variance_of_one_row).mean(axis=1)
    return np.maximum(np.minimum(kish, binomial_size), 1)


def effective_table(counts: np.ndarray, *, ordered: bool) -> np.ndarray:
    """Return the contingency table of sides by bins, with each side's weight scaled to its effective size."""
    scale = effective_sizes(counts, ordered=ordered) / counts[WEIGHT].sum(axis=1)
    return counts[WEIGHT] * scale[:, None]
