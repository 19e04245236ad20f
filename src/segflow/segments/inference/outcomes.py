"""Test an attribute's mean or rate. A change in it can matter, although the two profiles lie close together."""

from typing import NamedTuple

import numpy as np
from scipy import special

from segflow.columns.text import MISSING
from segflow.segments.counting.tally import WEIGHT
from segflow.segments.inference.changes import sizes_of
from segflow.segments.inference.rare_levels import level_p_values
from segflow.segments.inference.significance import category_p_value
from segflow.segments.scoring.profile import BASELINE, SEGMENT, Profile

LARGE_CHANGE = 0.1
"""A mean or a rate that changes by this share, beyond noise, makes its attribute somewhat different."""

_ROUNDING = 1e-9
_NEAR_ZERO = 0.1  # standard deviations: of a mean that is no farther from zero, values of both signs allow no ratio


class Outcome(NamedTuple):
    """The test of a mean, or of the rate of a ``level``."""

    p_value: float
    is_large: bool
    level: int | None = None


def outcome_of(profile: Profile, permutations: int) -> Outcome | None:
    """Test the mean of a number, the rarer of two levels, or else the level that changes most clearly."""
    if profile.kind == "numeric":
        return _of_mean(profile)
    if not profile.is_categorical:
        return None
    known = np.flatnonzero(np.array(profile.levels, object) != MISSING)
    counts = profile.counts[..., known]
    if len(known) == 2 and not profile.is_missingness and counts[WEIGHT].any(axis=1).all():
        rates = counts[WEIGHT] / counts[WEIGHT].sum(axis=1, keepdims=True)
        rarer = int(rates[BASELINE].argmin())
        return Outcome(category_p_value(counts, permutations), _is_large(rates[:, rarer]), int(known[rarer]))
    p_values = level_p_values(profile.counts)
    level = int(p_values.argmin())
    return Outcome(min(p_values[level] * len(p_values), 1), True, level) if p_values[level] < 1 else None


def _of_mean(profile: Profile) -> Outcome | None:
    """Welch's test, with the pooled variance where that is larger: a small side often misses its long tail."""
    means, errors, sizes = profile.bins.side_means, profile.bins.side_errors, sizes_of(profile.counts.sum(axis=-1))
    if not (errors < np.sqrt(np.finfo(float).max / sizes.sum())).all() or sizes.min() < 2:
        return None
    variances = errors**2 * sizes * sizes / (sizes - 1)
    pooled = np.average(variances, weights=sizes)
    error = np.sqrt(max((variances / sizes).sum(), (pooled / sizes).sum()))
    if error <= _ROUNDING * np.abs(means).max():
        return None
    p_value = 2 * special.stdtr(sizes.min() - 1, -abs(means[SEGMENT] - means[BASELINE]) / error)
    has_ratio = profile.bins.low[0] >= 0 or abs(means[BASELINE]) > _NEAR_ZERO * np.sqrt(variances[BASELINE])
    return Outcome(float(p_value), bool(has_ratio) and _is_large(means))


def _is_large(means: np.ndarray) -> bool:
    return bool(abs(means[SEGMENT] - means[BASELINE]) > (LARGE_CHANGE - _ROUNDING) * abs(means[BASELINE]))
