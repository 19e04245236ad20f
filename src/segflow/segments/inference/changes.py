"""Each side's mean or rate, and the relative change from the baseline to the segment with its 95% interval."""

from typing import NamedTuple

import numpy as np

from segflow.columns.text import MISSING
from segflow.segments.counting.tally import SQUARED_WEIGHT, WEIGHT
from segflow.segments.inference.effective_size import kish_size
from segflow.segments.scoring.profile import Profile

_Z = 1.959964  # of a two-sided 95% interval
_MAX_RELATIVE_ERROR = 0.5  # a baseline whose mean is known less well than this could be zero, and gives no ratio
_CONTINUITY = 0.5  # added to a count of zero, which has no logarithm
_FLAG_LEVELS = ({"0", "1"}, {"false", "true"}, {"no", "yes"}, {"n", "y"})
_SET_LEVELS = ("1", "true", "yes", "y")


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
    return _with_interval(means, means[0] / means[1], float(np.hypot(*(errors / means))))


def flag_level(profile: Profile) -> int | None:
    """Return the level that says yes, if a category is a flag: 0 and 1, false and true, or no and yes."""
    if profile.is_missingness:
        return 0
    keys = [level.lower() for level in profile.levels]
    if set(keys) - {MISSING} not in _FLAG_LEVELS:
        return None
    return next(position for position, key in enumerate(keys) if key in _SET_LEVELS)


def change_of_rate(inside: np.ndarray, totals: np.ndarray) -> Change:
    """Compare two rates by Katz's interval. Both arguments hold each side's rows, weight and squared weight."""
    rates = inside[WEIGHT] / totals[WEIGHT]
    if not rates[1]:
        return Change(*rates.tolist())
    sizes = kish_size(totals[WEIGHT], totals[SQUARED_WEIGHT])
    if not rates[0]:
        corrected = _CONTINUITY / sizes[0] / rates[1]
        error = np.sqrt(1 / _CONTINUITY + (1 - rates[1]) / (rates[1] * sizes[1]))
        return Change(0.0, float(rates[1]), -1.0, -1.0, float(corrected * np.exp(_Z * error) - 1))
    squares_outside = totals[SQUARED_WEIGHT] - inside[SQUARED_WEIGHT]
    variances = (inside[SQUARED_WEIGHT] * (1 - rates) ** 2 + squares_outside * rates**2) / totals[WEIGHT] ** 2
    return _with_interval(rates, rates[0] / rates[1], float(np.sqrt(np.abs(variances / rates**2).sum())))


def _with_interval(means: np.ndarray, ratio: float, error_of_logarithm: float) -> Change:
    spread = np.exp(_Z * error_of_logarithm)
    return Change(*map(float, (*means, ratio - 1, ratio / spread - 1, ratio * spread - 1)))
