"""The days that invoice lines cover. They are judged by where the lines lie, so that a mistyped date has no say."""

import numpy as np
import pandas as pd

# Lines at either end are strays if they are this few, and the days out to them are this empty compared with the rest.
_MAX_STRAY_SHARE = 0.02
_MAX_STRAY_DENSITY = 0.02

# A stretch is empty only if it is longer than a week, and than twice the longest pause among the other lines.
_SHORTEST_GAP, _GAP_FACTOR = 7, 2


def busy_span(lines_by_day: pd.Series) -> tuple[float, float]:
    """Return the first and the last day without the strays. With no lines, they are infinite and in the wrong order."""
    if lines_by_day.empty:
        return np.inf, -np.inf
    lines_by_day = lines_by_day.sort_index()
    days, lines = lines_by_day.index.to_numpy(float), lines_by_day.to_numpy()
    shares = np.cumsum(lines) / lines.sum()
    first, last = np.searchsorted(shares, _MAX_STRAY_SHARE, side="right"), np.searchsorted(shares, 1 - _MAX_STRAY_SHARE)
    thin_rate = _MAX_STRAY_DENSITY * lines.sum() / (days[last] - days[first] + 1)
    gap = max(_SHORTEST_GAP, _GAP_FACTOR * np.diff(days[first : last + 1]).max(initial=0))

    def edge(days_outward: np.ndarray, lines_outward: np.ndarray) -> float:
        lines_beyond = lines_outward.sum() - np.cumsum(lines_outward)
        empty_days_beyond = np.abs(days_outward[-1] - days_outward) - lines_beyond / thin_rate
        return float(days_outward[empty_days_beyond.argmax() if empty_days_beyond.max() > gap else -1])

    return edge(days[first::-1], lines[first::-1]), edge(days[last:], lines[last:])
