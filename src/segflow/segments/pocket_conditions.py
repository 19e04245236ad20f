"""The conditions of which pockets are made, each as words, as a pandas query and as a mask of rows."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.columns import dates
from segflow.columns.kinds import Column, Values
from segflow.columns.text import Levels

_DECILES = np.arange(1, 10) / 10
_MAX_LEVELS = 30  # the commonest
_MAX_SHIFT = 0.02  # the share of rows by which a rounder limit may miss its decile
_DIGITS = range(2, 17)


class Condition(NamedTuple):
    """``holds`` takes the positions of some rows, and tells which of them meet the condition."""

    column: Hashable
    words: str
    query: Callable[[], str]
    holds: Callable[[Any], np.ndarray]


def can_be_queried(column: Column, cells: pd.Series) -> bool:
    """Tell whether pandas can compare a column as we read it. It cannot if a number or a date is held as text."""
    return column.kind in ("categorical", "ordered") or cells.dtype.kind in "iufM"


def conditions_on(column: Column, values: Values, cells: pd.Series, rows: np.ndarray) -> Iterator[Condition]:
    """Yield the conditions on one column. Only the values of some ``rows`` have a say in where the limits lie."""
    name = column.name
    quoted = "`" + str(name).replace("`", "``") + "`"

    def by_value(words: str, holds: Callable[[Any], np.ndarray]) -> Condition:
        return Condition(name, words, partial(_query_of_values, quoted, cells, holds), holds)

    codes = values.codes if isinstance(values, Levels) else values
    is_missing = codes < 0 if isinstance(values, Levels) else np.isnan(codes)
    if is_missing.any():
        yield by_value(f"no value for {name}", is_missing.__getitem__)
    if isinstance(values, Levels):
        for level in np.argsort(-values.counts, kind="stable")[:_MAX_LEVELS].tolist():
            yield by_value(f"{name} = {values.names[level].as_py()}", partial(_compare, np.equal, codes, level))
    elif column.kind == "ordered":
        for cut in range(1, len(column.steps)):
            yield by_value(f"{name} up to {column.steps[cut - 1]}", partial(_compare, np.less, codes, cut))
            yield by_value(f"{name} from {column.steps[cut]} up", partial(_compare, np.greater_equal, codes, cut))
    else:
        is_date = column.kind == "date"
        for limit in _limits(codes[rows], is_date=is_date):
            text = f"{dates.stamps(np.array([limit]))[0]:%Y-%m-%d}" if is_date else f"{limit:.16g}"
            literal = _date_literal(text, cells) if is_date else text
            shown = text if is_date or abs(limit) < 10_000 else f"{limit:,.16g}"
            under, over = ("before {}", "on or after {}") if is_date else ("under {}", "of {} or more")
            for words, sign, compare in ((under, "<", np.less), (over, ">=", np.greater_equal)):
                query = partial(str, f"{quoted} {sign} {literal}")
                yield Condition(name, f"{name} {words.format(shown)}", query, partial(_compare, compare, codes, limit))


def _date_literal(day: str, cells: pd.Series) -> str:
    """Quote the start of a day. pandas compares a column that has a zone only with a time that has one."""
    if cells.dt.tz is None:
        return repr(day)
    return repr(str(pd.Timestamp(day).tz_localize(cells.dt.tz, ambiguous=True, nonexistent="shift_forward")))


def _compare(compare: Any, values: np.ndarray, limit: float, rows: Any) -> np.ndarray:
    return compare(values[rows], limit)


def _limits(values: np.ndarray, *, is_date: bool) -> list[float]:
    """Return a round limit near each decile, and just past it if many rows share its value."""
    ranked = np.sort(values[np.isfinite(values)])
    if not len(ranked):
        return []
    deciles = ranked[(_DECILES * len(ranked)).astype(int)]
    next_rank = np.searchsorted(ranked, deciles, side="right")
    is_shared = (next_rank - np.searchsorted(ranked, deciles) > _MAX_SHIFT * len(ranked)) & (next_rank < len(ranked))
    limit_at_rank = {}
    for anchor in np.union1d(deciles, ranked[next_rank[is_shared]]).tolist():
        rounded = [np.floor(anchor)] if is_date else [float(f"{anchor:.{digits}g}") for digits in _DIGITS]
        ranks = np.searchsorted(ranked, rounded)
        roundest = int((np.abs(ranks - np.searchsorted(ranked, anchor)) <= _MAX_SHIFT * len(ranked)).argmax())
        limit_at_rank[int(ranks[roundest])] = float(rounded[roundest])
    return [limit for rank, limit in limit_at_rank.items() if 0 < rank < len(ranked)]


def _query_of_values(quoted: str, cells: pd.Series, holds: Callable[[Any], np.ndarray]) -> str:
    """Write a query that lists the values as the table spells them."""
    selected = cells[holds(slice(None))]
    is_date = cells.dtype.kind == "M"
    literals = [repr(str(value) if is_date else value) for value in selected.dropna().drop_duplicates().tolist()]
    terms = [f"{quoted} == {literal}" for literal in literals]
    if selected.isna().any():
        terms.append(f"{quoted}.isna()")
    return terms[0] if len(terms) == 1 else f"({' or '.join(terms)})"
