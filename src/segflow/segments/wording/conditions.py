"""Word a run of a number's cells as a condition, such as "tenure under 18", that holds for exactly the rows counted."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from segflow.segments.counting.tally import WEIGHT
from segflow.segments.scoring.bins import Bins
from segflow.segments.scoring.profile import Cells

_FEWEST_DIGITS, _MOST_DIGITS = 2, 17

# A rounder limit may take in or leave out this much of a side, or of a tail.
_MAX_SHIFT_OF_SHARE = 0.005
_MAX_SHIFT_OF_TAIL = 0.1


class Condition(NamedTuple):
    """A condition in words, and each side's counts under it.

    A round limit may fall inside a cell. ``possible_counts`` then holds the extremes between which the truth lies.
    """

    words: str
    possible_counts: list[np.ndarray]


class _Limit(NamedTuple):
    text: str
    cuts: tuple[int, ...]  # the number of cells that lie below it: one, or the least and the most


def conditions(bins: Bins, cells: Cells, start: int, stop: int) -> Iterator[Condition]:
    """Yield wordings of the cells from ``start`` up to ``stop``, with the roundest limits first. The last is exact."""
    exact = [cells.counts[..., start:stop].sum(axis=-1)]
    if bins.kind == "ordered":
        first, last = int(cells.low[start]), int(cells.high[stop - 1])
        yield Condition(f"{bins.attribute} {'=' if first == last else 'from'} {bins.name(first, last)}", exact)
        return
    if cells.low[start] == cells.high[stop - 1] and not cells.is_private(start):
        yield Condition(f"{bins.attribute} = {bins.exactly(cells.low[start])}", exact)
        return
    if (start, stop) == (1, len(cells)) and cells.low[0] == cells.high[0] and not cells.is_private(0):
        above = "after" if bins.kind == "date" else "over"
        yield Condition(f"{bins.attribute} {above} {bins.exactly(cells.low[0])}", exact)
        return

    for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1):
        lower, upper = (_roundest_limit(bins, cells, cut, digits) for cut in (start, stop))
        words = range_in_words(lower.text, upper.text, is_date=bins.kind == "date")
        counts = [cells.counts[..., first:last].sum(axis=-1) for first, last in product(lower.cuts, upper.cuts)]
        yield Condition(f"{bins.attribute} {words}", counts)


def _roundest_limit(bins: Bins, cells: Cells, cut: int, least_digits: int) -> _Limit:
    """Return a limit near the start of a cell. It has no text at either end of the cells."""
    if cut in (0, len(cells)):
        return _Limit("", (cut,))
    weights = cells.counts[WEIGHT]
    share_below = weights[:, :cut].sum(axis=1) / weights.sum(axis=1)
    tail = np.minimum(share_below, 1 - share_below).max()
    max_shift = min(_MAX_SHIFT_OF_SHARE, _MAX_SHIFT_OF_TAIL * tail) * weights.sum(axis=1)

    anchors = [cells.edges[cut], cells.low[cut]] if bins.user_defined else [cells.low[cut]]
    for anchor, digits in product(anchors, range(least_digits, _MOST_DIGITS)):
        value, text = bins.rounded(anchor, digits)
        cuts = int(np.searchsorted(cells.high, value)), int(np.searchsorted(cells.low, value))
        shifted = weights[:, min(cut, *cuts) : max(cut, *cuts)].sum(axis=1)
        is_users_edge = value == anchor and cuts == (cut, cut)
        if is_users_edge or (not bins.user_defined and (shifted <= max_shift).all()):
            return _Limit(text, tuple(set(cuts)))
    return _Limit(bins.exactly(cells.low[cut]), (cut,))


def range_in_words(lower: str, upper: str, *, is_date: bool) -> str:
    """Word the values from ``lower`` up to, but without, ``upper``. Either may be empty."""
    if not lower:
        return f"before {upper}" if is_date else f"under {upper}"
    if not upper:
        return f"on or after {lower}" if is_date else f"of {lower} or more"
    return f"on or after {lower} and before {upper}" if is_date else f"of at least {lower} and under {upper}"
