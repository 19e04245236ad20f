"""Each side's mean or rate, and the relative change from the baseline to the segment with its 95% interval."""

from typing import NamedTuple

import numpy as np

from segflow.columns.text import MISSING, yes_level
from segflow.segments.counting.tally import SQUARED_WEIGHT, WEIGHT
from segflow.segments.inference.effective_size import kish_size
from segflow.segments.scoring.profile import Profile

_Z = 1.959964  # of a two-sided 95% interval
_MAX_RELATIVE_ERROR = 0.5  # a baseline whose mean is known less well than this could be zero, and gives no ratio
_SMALL_SIDE = 1_000


class Change(NamedTuple):
    """The means of the segment and the baseline, and their ratio less 1. What is not defined is NaN."""

    mean_a: float = np.nan
    mean_b: float = np.nan
    change: float = np.nan
    change_low: float = np.nan
    change_high: float = np.nan


def change_of(profile: Profile) -> Change:
    """Compare the means of a number, or the rates of a flag. A date has means, in days since 1970, but no ratio."""
    if profile.is_categorical:
        level = flag_level(profile)
        if level is None:
            return Change()
        is_known = [name != MISSING for name in profile.levels]
        known = profile.counts[..., is_known].sum(axis=-1)
        return change_of_rate(profile.counts[..., level], known) if known.all() else Change()
    if profile.kind not in ("numeric", "date"):
        return Change()
    means, errors = profile.bins.side_means, profile.bins.side_errors
    has_ratio = profile.kind == "numeric" and (means > 0).all() and errors[1] < _MAX_RELATIVE_ERROR * means[1]
    if not has_ratio:
        return Change(*means.tolist())
    # A small side often misses its long tail, so it is taken to vary at least as much as the large side does.
    sizes = sizes_of(profile.counts.sum(axis=-1))
    variation = errors / means * np.sqrt(sizes)
    if sizes.min() < _SMALL_SIDE:
        variation = np.maximum(variation, variation[sizes.argmax()])
    margin = _Z * float(np.hypot(*(variation / np.sqrt(sizes))))
    return _with_interval(means, margin, margin)


def flag_level(profile: Profile) -> int | None:
    """Return the level that says yes, if a category is a flag: 0 and 1, false and true, or no and yes."""
    if profile.is_missingness:
        return 0
    keys = [level.lower() for level in profile.levels]
    yes = yes_level([key for key in keys if key != MISSING])
    return None if yes is None else keys.index(yes)


def change_of_rate(inside: np.ndarray, totals: np.ndarray) -> Change:
    """Compare two rates. Both arguments hold each side's rows, weight and squared weight.

    The interval joins Wilson's score interval of each rate, by Zou and Donner's method of variance estimates recovery.
    """
    rates = inside[WEIGHT] / totals[WEIGHT]
    if not rates[1]:
        return Change(*rates.tolist())
    squares_outside = totals[SQUARED_WEIGHT] - inside[SQUARED_WEIGHT]
    variances = (inside[SQUARED_WEIGHT] * (1 - rates) ** 2 + squares_outside * rates**2) / totals[WEIGHT] ** 2
    binomial = rates * (1 - rates)
    sizes = np.divide(binomial, variances, out=sizes_of(totals), where=(binomial > 0) & (variances > 0))
    spread = _Z * np.sqrt(np.abs(binomial) / sizes + (_Z / 2 / sizes) ** 2)
    low, high = (rates + _Z**2 / 2 / sizes + np.outer([-1, 1], spread)) / (1 + _Z**2 / sizes)
    if not rates[0]:
        return Change(0.0, float(rates[1]), -1.0, -1.0, float(high[0] / low[1] - 1))
    down, up = np.log(rates / low), np.log(high / rates)
    return _with_interval(rates, np.hypot(down[0], up[1]), np.hypot(up[0], down[1]))


def sizes_of(totals: np.ndarray) -> np.ndarray:
    """Return each side's effective size, from its rows, weight and squared weight."""
    return kish_size(totals[WEIGHT], totals[SQUARED_WEIGHT])


def _with_interval(means: np.ndarray, down: float, up: float) -> Change:
    """Take the distances from the ratio to the ends of its interval as logarithms."""
    ratio = means[0] / means[1]
    return Change(*map(float, (*means, ratio - 1, ratio * np.exp(-down) - 1, ratio * np.exp(up) - 1)))
