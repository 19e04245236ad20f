"""Find a rare level whose share changes by a large factor. A score misses it, because few customers are involved."""

import numpy as np
from scipy import special

from segflow.segments.counting.tally import ROWS, SQUARED_WEIGHT, WEIGHT
from segflow.segments.inference.effective_size import kish_size

# A change is large from this factor, if the larger share is at least this and the level has this many rows.
_FACTOR, _MIN_SHARE, _MIN_ROWS = 1.5, 0.005, 10


def level_p_values(counts: np.ndarray) -> np.ndarray:
    """Return for each level of a category the p-value of its change, or 1 if the change is not large.

    If the sides do not differ, a level's rows divide between them by a binomial law.
    """
    totals = counts.sum(axis=-1, keepdims=True)
    shares = counts[WEIGHT] / totals[WEIGHT]
    larger, smaller = shares.max(axis=0), shares.min(axis=0)
    is_large = (larger >= np.maximum(_FACTOR * smaller, _MIN_SHARE)) & (counts[ROWS].sum(axis=0) >= _MIN_ROWS)
    inside, shares = counts[..., is_large], shares[:, is_large]

    # A level of heavy rows holds fewer independent observations than its weight suggests.
    has_rows = inside[SQUARED_WEIGHT] > 0
    size_in_level = np.divide(
        totals[WEIGHT] * inside[WEIGHT], inside[SQUARED_WEIGHT], out=np.full(shares.shape, np.inf), where=has_rows
    )
    sizes = np.minimum(kish_size(totals[WEIGHT], totals[SQUARED_WEIGHT]), size_in_level)

    columns, higher, observed = np.arange(shares.shape[1]), shares.argmax(axis=0), shares * sizes
    chance = sizes[higher, columns] / sizes.sum(axis=0)
    at_least_as_many = special.betainc(observed[higher, columns], observed[1 - higher, columns] + 1, chance)
    p_values = np.ones(len(is_large))
    p_values[is_large] = np.minimum(2 * at_least_as_many, 1)
    return p_values
