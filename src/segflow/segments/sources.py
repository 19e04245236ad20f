"""Take the census of two tables, or of one table's groups."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError, left_out, listing
from segflow.segments.census import Cells, Census, select, take_census
from segflow.segments.grouping import Groups, row_values, weights_of
from segflow.segments.tally import Rows
from segflow.tables.names import check_table, similar_column


@dataclass(frozen=True)
class Request:
    """What to count, as the caller gave it."""

    columns: Any = None
    kinds: Any = None
    bins: Any = 20
    weights: Any = None
    joint: Any = None

    def census(self, cells: Cells, available: list[Hashable], used: list[Hashable], rows: Rows) -> Census:
        names = select(available, self.columns, used)
        return take_census(cells, available, names, rows, self.kinds, self.bins, self.joint)


def census_of_two(a: Any, b: Any, request: Request) -> Census:
    """Count two tables as the groups 0 and 1, on the columns that they share."""
    a, b = check_table("a", a), check_table("b", b)
    in_b = {name: name if name in b else similar_column([c for c in b if c not in a], name) for name in a}
    lone = {name: "only in the segment" for name, twin in in_b.items() if twin is None}
    lone |= {name: "only in the baseline" for name in b if name not in in_b.values()}
    if all(twin is None for twin in in_b.values()):
        raise InputError(f"a and b have no column in common: a has {listing(a)}, and b has {listing(b)}.")
    given = request.weights
    if pd.api.types.is_list_like(given) and len(given) != 2:
        raise InputError("weights must name a column of both tables, or be a pair of arrays, one for each.")
    (column, a_weights), (_, b_weights) = map(
        weights_of, given if pd.api.types.is_list_like(given) else [given] * 2, (a, b)
    )
    weights = None
    if a_weights is not None or b_weights is not None:
        weights = np.concatenate(
            [np.ones(len(side)) if w is None else w for side, w in ((a, a_weights), (b, b_weights))]
        )
    rows = Rows.of(np.repeat(np.arange(2, dtype=np.int16), [len(a), len(b)]), 2, weights)

    available = list(dict.fromkeys([*in_b, *lone]))
    asked = select(available, request.columns, [column])
    shared = [name for name in asked if name not in lone]

    def cells(name: Hashable) -> pd.Series:
        if name in lone:
            raise InputError(f"Column {name!r} is {lone[name]}, so it cannot be compared.")
        return _stacked(name, a[name], b[in_b[name]])

    census = take_census(cells, available, shared, rows, request.kinds, request.bins, request.joint)
    census.skipped |= {name: lone[name] for name in asked if name in lone}
    census.notes[:0] = [*a.attrs.get("notes", ()), *b.attrs.get("notes", ())]
    return census


def census_of_groups(table: Any, by: Any, request: Request) -> tuple[Census, Hashable, Groups]:
    """Count a table by group. Return the census, the name of the grouping and the groups."""
    table = check_table("table", table)
    column, labels = row_values("by", by, table)
    name = "group" if labels.name is None else labels.name
    groups = Groups.of(name, labels)
    group = groups.of_rows(labels)
    weight_column, weights = weights_of(request.weights, table)
    # A Series that is one of the table's columns is the grouping column just the same.
    used = [column, weight_column, *([name] if column is None and name in table and labels.equals(table[name]) else [])]
    census = request.census(table.__getitem__, list(table), used, Rows.of(group, len(groups.labels), weights))
    ungrouped = int(np.count_nonzero(group < 0))
    census.notes[:0] = [*table.attrs.get("notes", ()), *left_out(ungrouped, f"rows with no {name}")]
    return census, name, groups


def _stacked(name: Hashable, a: pd.Series, b: pd.Series) -> pd.Series:
    """Put one column of both tables end to end, in a type that keeps what either knows."""
    orders = sorted(
        (side.dtype for side in (a, b) if isinstance(side.dtype, pd.CategoricalDtype) and side.dtype.ordered),
        key=lambda dtype: -len(dtype.categories),
    )
    if orders and a.dtype != b.dtype:
        places = orders[0].categories.get_indexer(orders[-1].categories)
        if (np.diff(places, prepend=-1) <= 0).any() or not all(
            side.dropna().isin(orders[0].categories).all() for side in (a, b)
        ):
            raise InputError(f"Column {name!r} has other ordered levels in a than in b. Give both the same categories.")
        a, b = a.astype(object).astype(orders[0]), b.astype(object).astype(orders[0])
    elif a.dtype != b.dtype:
        kinds = {a.dtype.kind, b.dtype.kind}
        if kinds & set("Mm") and len(kinds & set("biufMm")) > 1:
            raise InputError(f"Column {name!r} is {a.dtype} in a but {b.dtype} in b. Convert one of them.")
        if kinds <= set("biuf") and kinds != {"b"}:
            a, b = (pd.Series(side.to_numpy(float, na_value=np.nan)) for side in (a, b))
        elif kinds == {"M"}:
            a, b = (pd.to_datetime(side, utc=True).astype("datetime64[us, UTC]") for side in (a, b))
        elif all(isinstance(side.dtype, pd.CategoricalDtype) for side in (a, b)):
            return pd.concat([a.astype(object), b.astype(object)], ignore_index=True).astype("category")
        else:
            a, b = a.astype(object), b.astype(object)
    return pd.concat([a, b], ignore_index=True)
