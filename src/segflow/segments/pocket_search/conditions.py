"""The conditions of which pockets are made, each as words and as a mask of rows."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from segflow.columns import dates
from segflow.columns.kinds import Column, Values
from segflow.columns.text import Levels, spell
from segflow.segments.wording.conditions import range_in_words

_TAIL = np.array([0.005, 0.01, 0.02, 0.05])
_QUANTILES = np.concatenate([_TAIL, np.arange(1, 10) / 10, 1 - _TAIL])
_MAX_SHARE = 0.93  # a limit that cuts off only a tail singles nobody out, and would slow the miner
_MAX_LEVELS = 30  # the commonest
_DIGITS = range(2, 17)

# A rounder limit may miss its quantile by this share of the rows, or of the tail beyond it.
_MAX_SHIFT, _MAX_SHIFT_OF_TAIL = 0.02, 0.2


class Limit(NamedTuple):
    """A number or a date as text, with the sign that compares a column with it."""

    sign: str
    text: str
    is_date: bool


class Condition(NamedTuple):
    """``holds`` takes the positions of some rows, and tells which of them meet the condition."""

    column: Hashable
    words: str
    holds: Callable[[Any], np.ndarray]
    limit: Limit | None = None  # None for a condition that lists values


def conditions_on(column: Column, values: Values, rows: np.ndarray) -> Iterator[Condition]:
    """Yield the conditions on one column. Only the values of some ``rows`` have a say in where the limits lie."""
    name = column.name
    codes = values.codes if isinstance(values, Levels) else values

    def condition(words: str, compare: np.ufunc, value: float, limit: Limit | None = None) -> Condition:
        return Condition(name, f"{name} {words}", partial(_compare, compare, codes, value), limit)

    is_missing = codes < 0 if isinstance(values, Levels) else np.isnan(codes)
    if is_missing.any():
        yield Condition(name, f"no value for {name}", is_missing.__getitem__)
    if isinstance(values, Levels):
        for level in np.argsort(-values.counts, kind="stable")[:_MAX_LEVELS].tolist():
            yield condition(f"= {values.names[level].as_py()}", np.equal, level)
    elif column.kind == "ordered":
        for cut in range(1, len(column.steps)):
            yield condition(f"up to {column.steps[cut - 1]}", np.less, cut)
            yield condition(f"from {column.steps[cut]} up", np.greater_equal, cut)
    else:
        is_date = column.kind == "date"
        for value, share_under in _limits(codes[rows], is_date=is_date):
            text = dates.written(value) if is_date else spell(value)
            shown = text if is_date or abs(value) < 10_000 else f"{value:,}".removesuffix(".0")
            under, over = range_in_words("", shown, is_date=is_date), range_in_words(shown, "", is_date=is_date)
            if share_under <= _MAX_SHARE:
                yield condition(under, np.less, value, Limit("<", text, is_date))
            if 1 - share_under <= _MAX_SHARE:
                yield condition(over, np.greater_equal, value, Limit(">=", text, is_date))


def _compare(compare: np.ufunc, values: np.ndarray, limit: float, rows: Any) -> np.ndarray:
    return compare(values[rows], limit)


def _limits(values: np.ndarray, *, is_date: bool) -> list[tuple[float, float]]:
    """Return a round limit near each quantile, and just past one that many rows share, with the share under it."""
    ranked = np.sort(values[np.isfinite(values)])
    rows = len(ranked)
    if not rows:
        return []

    def max_shift(rank: Any) -> Any:
        return np.minimum(_MAX_SHIFT * rows, _MAX_SHIFT_OF_TAIL * np.minimum(rank, rows - rank))

    quantiles = ranked[(_QUANTILES * rows).astype(int)]
    first_rank, next_rank = (np.searchsorted(ranked, quantiles, side) for side in ("left", "right"))
    is_shared = (next_rank - first_rank > max_shift(next_rank) + 1) & (next_rank < rows)
    limit_at_rank = {}
    for anchor in np.union1d(quantiles, ranked[next_rank[is_shared]]).tolist():
        rank = np.searchsorted(ranked, anchor)
        for rounded in [np.floor(anchor)] if is_date else (float(f"{anchor:.{digits}g}") for digits in _DIGITS):
            rounded_rank = int(np.searchsorted(ranked, rounded))
            if abs(rounded_rank - rank) <= max_shift(rank):
                break
        limit_at_rank[rounded_rank] = float(rounded)
    return [(limit, rank / rows) for rank, limit in limit_at_rank.items() if 0 < rank < rows]
