"""Find a rate or a tail that changes by a large factor. A score misses these, because few customers are involved.

An *event* is a set of rows: those with one level of a category, or those beyond a cut in the tail of a number.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from segflow.segments.counting.tally import ROWS, SQUARED_WEIGHT, WEIGHT
from segflow.segments.inference.effective_size import kish_size
from segflow.segments.scoring.profile import Profile

_TAIL_SHARES = np.array([0.1, 0.05, 0.025, 0.01, 0.005])  # of both sides, pooled
_MIN_ROWS = 10  # in an event, so that no few outliers make one
_MAX_RARE_SHARE = 0.5


class _Large(NamedTuple):
    """What counts as a large change: the factor between the two shares, and how much the larger one must be."""

    factor: float
    share: float


# A flag or a point mass is one outcome. Levels and tails are many, and a slight shift changes a far tail a lot.
_OF_OUTCOME = _Large(4 / 3, 0.001)
_OF_LEVEL = _Large(1.5, 0.005)
_OF_TAIL = _Large(2, 0.005)


class Event(NamedTuple):
    """The bins of a category, or the cells of a number, from ``start`` up to ``stop``. ``p_value`` allows for the
    search among all of the attribute's events."""

    start: int
    stop: int
    p_value: float


def largest_event(profile: Profile) -> Event | None:
    """Return the best established of the events that change by a large factor, or None if none does."""
    if profile.is_joint:
        return None
    if profile.is_categorical:
        counts = profile.counts
        starts = np.arange(counts.shape[-1])
        stops = starts + 1
        is_outcome = len(starts) == 2 and not profile.is_missingness
        rules = np.array([_OF_OUTCOME if is_outcome else _OF_LEVEL] * len(starts))
    else:
        counts = profile.cells().counts
        starts, stops, rules = _tails(counts, has_point_mass=profile.kind != "ordered")
    if not len(starts):
        return None
    running = np.concatenate([np.zeros((*counts.shape[:2], 1)), np.cumsum(counts, axis=-1)], axis=-1)
    inside = np.maximum(running[..., stops] - running[..., starts], 0)
    p_values = _p_values_of_large_changes(inside, running[..., -1:], _Large(*rules.T))
    best = int(p_values.argmin())
    if p_values[best] >= 1:
        return None
    return Event(int(starts[best]), int(stops[best]), min(float(p_values[best]) * len(starts), 1.0))


def level_p_values(counts: np.ndarray) -> np.ndarray:
    """Return for each level of a category the p-value of its change, or 1 if the change is not large."""
    return _p_values_of_large_changes(counts, counts.sum(axis=-1, keepdims=True), _OF_LEVEL)


def _tails(counts: np.ndarray, has_point_mass: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the first and the last cell of each tail, and what counts as large there."""
    pooled = (counts[WEIGHT] / counts[WEIGHT].sum(axis=1, keepdims=True)).mean(axis=0)
    cells = len(pooled)
    below = np.cumsum(pooled)
    rule_of = {(0, int(stop)): _OF_TAIL for stop in np.searchsorted(below, _TAIL_SHARES) + 1}
    rule_of |= {(int(start), cells): _OF_TAIL for start in np.searchsorted(below, 1 - _TAIL_SHARES)}
    largest = int(pooled.argmax())
    if has_point_mass and pooled[largest] > _MAX_RARE_SHARE:  # such as a spend of zero, beside which any is an outcome
        rule_of |= {(0, largest): _OF_OUTCOME, (largest + 1, cells): _OF_OUTCOME}
    proper = [(start, stop) for start, stop in rule_of if 0 < stop - start < cells]
    starts, stops = np.array(proper, int).reshape(-1, 2).T
    return starts, stops, np.array([rule_of[tail] for tail in proper])


def _p_values_of_large_changes(inside: np.ndarray, totals: np.ndarray, large: _Large) -> np.ndarray:
    """Test each event by how its rows divide between the sides, which is binomial if the sides do not differ."""
    shares = inside[WEIGHT] / totals[WEIGHT]
    larger, smaller = shares.max(axis=0), shares.min(axis=0)
    is_large = (larger >= large.factor * smaller) & (larger >= large.share) & (smaller < _MAX_RARE_SHARE)
    is_large &= inside[ROWS].sum(axis=0) >= _MIN_ROWS
    p_values = np.ones(len(is_large))
    if not is_large.any():
        return p_values

    inside, shares = inside[..., is_large], shares[:, is_large]
    sizes = np.broadcast_to(kish_size(totals[WEIGHT], totals[SQUARED_WEIGHT]), shares.shape)
    # An event of heavy rows holds fewer independent observations than its weight suggests.
    has_rows = inside[SQUARED_WEIGHT] > 0
    size_in_event = totals[WEIGHT] * inside[WEIGHT] / np.where(has_rows, inside[SQUARED_WEIGHT], 1)
    sizes = np.where(has_rows, np.minimum(sizes, size_in_event), sizes)

    columns, higher = np.arange(shares.shape[1]), shares.argmax(axis=0)
    observed = shares * sizes
    chance = sizes[higher, columns] / sizes.sum(axis=0)
    at_least_as_many = special.betainc(observed[higher, columns], observed[1 - higher, columns] + 1, chance)
    p_values[is_large] = np.minimum(2 * at_least_as_many, 1)
    return p_values
