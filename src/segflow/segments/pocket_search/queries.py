"""Write a condition for ``DataFrame.query``.

How pandas compares a column depends on its type. So each wording is run, and the plainest one that selects exactly
the condition's rows is kept.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from segflow.columns.kinds import Column
from segflow.segments.pocket_search.conditions import Condition, Limit

_COMPARABLE_OBJECTS = ("decimal", "date", "datetime", "integer", "floating", "mixed-integer-float")
_PLAIN_VALUES = (str, int, float)


def can_be_queried(column: Column, cells: pd.Series) -> bool:
    """Tell whether pandas can compare a column as we read it. It cannot if a number or a date is held as text."""
    if column.kind in ("categorical", "ordered") or cells.dtype.kind in "iufM":
        return True
    return pd.api.types.infer_dtype(cells) in _COMPARABLE_OBJECTS


def query_of(condition: Condition, table: pd.DataFrame) -> str | None:
    """Return a query on the condition's column, or None if pandas has none that selects its rows."""
    cells, is_inside = table[condition.column], condition.holds(slice(None))
    name = _quoted(condition.column)
    if condition.limit is None:
        wordings = _listing_values(name, cells[is_inside])
    elif condition.limit.is_date:
        wordings = _comparing_dates(name, cells, condition.limit)
    else:
        wordings = _comparing_numbers(name, cells, condition.limit, is_inside)
    return next((query for query in wordings if _selects(query, cells.to_frame(), is_inside)), None)


def query_of_labels(table: pd.DataFrame, is_inside: np.ndarray) -> str | None:
    """Return a query that lists the labels of some rows, or None if the labels do not tell those rows apart."""
    name = "ilevel_0" if table.index.name is None else _quoted(table.index.name)
    query = f"{name}.astype('string').isin({sorted(table.index.get_level_values(0)[is_inside].astype('string'))!r})"
    return query if _selects(query, table[[]], is_inside) else None


def _quoted(name: object) -> str:
    return "`" + str(name).replace("`", "``") + "`"


def _selects(query: str, table: pd.DataFrame, is_inside: np.ndarray) -> bool:
    try:
        selected = table.eval(query)
    except SyntaxError, NameError, TypeError, ValueError, NotImplementedError:
        return False
    return np.array_equal(selected.to_numpy(bool, na_value=False), is_inside)


def _listing_values(name: str, selected: pd.Series) -> Iterator[str]:
    """List the values as the table spells them, and then as pandas writes them as text."""

    def any_of(terms: list[str]) -> str:
        terms = sorted(terms)
        if selected.isna().any():
            terms.append(f"{name}.isna()")
        return terms[0] if len(terms) == 1 else f"({' or '.join(terms)})"

    distinct = selected.dropna().drop_duplicates()
    if all(isinstance(value, _PLAIN_VALUES) for value in distinct.tolist()):
        yield any_of([f"{name} == {value!r}" for value in distinct.tolist()])
    if distinct.dtype.kind == "M":
        yield any_of([f"{name} >= {str(value)!r} and {name} <= {str(value)!r}" for value in distinct.tolist()])
    yield any_of([f"{name}.astype('string') == {text!r}" for text in distinct.astype("string").tolist()])


def _comparing_dates(name: str, cells: pd.Series, limit: Limit) -> Iterator[str]:
    start_of_day = limit.text
    if cells.dtype.kind == "M" and (zone := getattr(cells.dropna().iloc[0], "tzinfo", None)):
        # pandas compares a column that has a zone only with a time that has one.
        start_of_day = str(pd.Timestamp(limit.text).tz_localize(zone, ambiguous=True, nonexistent="shift_forward"))
    yield f"{name} {limit.sign} {start_of_day!r}"
    yield f"{name}.astype('datetime64[us]') {limit.sign} {limit.text!r}"


def _comparing_numbers(name: str, cells: pd.Series, limit: Limit, is_inside: np.ndarray) -> Iterator[str]:
    yield f"{name} {limit.sign} {limit.text}"
    yield f"{name}.astype('float64') {limit.sign} {limit.text}"
    # In single precision, a value that is written as the limit may lie just under it.
    floats = cells.astype("float64").to_numpy()
    least_above = np.nanmin(floats[is_inside if limit.sign == ">=" else ~is_inside])
    yield f"{name}.astype('float64') {limit.sign} {float(least_above)!r}"
