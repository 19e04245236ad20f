"""A second scaling of the numbers, for a table whose groups are narrow beside the distances between them.

Standardizing divides a column by its whole spread. A few distant groups inflate that, so that near groups merge while
the noise in another column is magnified, and k-means cuts across the groups. A column with clear peaks can be measured
in the spread within its peaks instead.
"""

from collections.abc import Hashable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from segflow.personas.customers import Customers
from segflow.personas.encoding import Feature, Scale

_MIN_ROWS = 100
_MAX_TIED_SHARE = 0.05  # the peaks of a column with more rows at one value are those of its rounding
_NEIGHBORS_IN_BIN = 0.03  # a bin of the histogram is as wide as this share of the rows typically is
_MAX_BINS = 20_000
_MIN_ROWS_AT_PEAK = 5
_VALLEY = 0.15  # between two peaks, the histogram falls below this share of the lower one
_MAX_PEAKS = 30
_MIN_CHANGE = 2  # the factor by which the scaling must change one column against another, to be worth a second fit
_PURE_SHARE = 0.9


class Peaks(NamedTuple):
    """The values that divide a column between its peaks, and the standard deviation within them."""

    valleys: np.ndarray
    deviation: float


def peaks_by_column(customers: Customers, rows: np.ndarray) -> dict[Hashable, Peaks]:
    """Return the peaks of the standardized columns that have several, in some rows."""
    found = {}
    for feature in customers.features:
        values = customers.values[feature.column.name]
        if isinstance(feature, Scale) and feature.spread and isinstance(values, np.ndarray):
            peaks = _peaks(np.sort(values[rows][np.isfinite(values[rows])]))
            if peaks is not None:
                found[feature.column.name] = peaks
    return found


def scaled_within_peaks(customers: Customers, peaks: dict[Hashable, Peaks]) -> list[Feature] | None:
    """Return the features with each peaked column in units of its peaks, or None if that changes little."""
    features, factors = [], []
    for feature in customers.features:
        factor = 1.0
        if feature.column.name in peaks and isinstance(feature, Scale):
            values = np.asarray(customers.values[feature.column.name])
            finite = values[np.isfinite(values)]
            feature = replace(feature, squash="", unit=1.0, center=float(finite.mean()), spread=float(finite.std()))
            factor = feature.spread / peaks[feature.column.name].deviation
        features.append(feature)
        factors.append(factor)
    if max(factors) < _MIN_CHANGE * min(factors):
        return None
    return [
        replace(feature, weight=feature.weight * (factor / min(factors)) ** 2)
        for feature, factor in zip(features, factors, strict=True)
    ]


def keeps_peaks_apart(customers: Customers, rows: np.ndarray, labels: np.ndarray, peaks: dict[Hashable, Peaks]) -> bool:
    """Tell whether each cluster lies nearly all within one peak of each column."""
    for name, (valleys, _) in peaks.items():
        values = np.asarray(customers.values[name])[rows]
        is_known = ~np.isnan(values)
        counts = np.zeros((labels.max() + 1, len(valleys) + 1))
        np.add.at(counts, (labels[is_known], np.searchsorted(valleys, values[is_known])), 1)
        if (counts.max(axis=1) < _PURE_SHARE * counts.sum(axis=1)).any():
            return False
    return True


def _peaks(ranked: np.ndarray) -> Peaks | None:
    """Find the peaks of a histogram that deep valleys divide."""
    if len(ranked) < _MIN_ROWS or np.unique(ranked, return_counts=True)[1].max() > _MAX_TIED_SHARE * len(ranked):
        return None
    neighbors = max(round(_NEIGHBORS_IN_BIN * len(ranked)), 4 * _MIN_ROWS_AT_PEAK)
    width = max(np.median(ranked[neighbors:] - ranked[:-neighbors]), np.ptp(ranked) / _MAX_BINS)
    counts = np.bincount(((ranked - ranked[0]) / width).astype(int))
    heights = np.convolve(counts, np.ones(3) / 3)  # entry i is centered on bin i - 1
    tops, properties = find_peaks(np.pad(heights, 1), height=_MIN_ROWS_AT_PEAK, prominence=0)
    is_clear = properties["prominences"] >= (1 - _VALLEY) * properties["peak_heights"]
    tops = tops[is_clear] - 1

    valleys = []
    for left, right in pairwise(tops):
        between = heights[left:right]
        if between.min() <= _VALLEY * heights[[left, right]].min():
            valleys.append(ranked[0] + width * (left - 0.5 + np.median(np.flatnonzero(between == between.min()))))
    if not 0 < len(valleys) < _MAX_PEAKS:
        return None
    parts = [part for part in np.split(ranked, np.searchsorted(ranked, valleys)) if len(part)]
    deviation = np.sqrt(sum(len(part) * part.var() for part in parts) / len(ranked))
    return Peaks(np.array(valleys), float(deviation)) if deviation else None
