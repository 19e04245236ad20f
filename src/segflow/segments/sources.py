"""Take the census of two tables, or of one table's groups."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError, listing
from segflow.segments.counts import Counts, select, take_census
from segflow.segments.grouping import MAX_GROUPS, Groups, check_group_count, row_values, weights_of
from segflow.segments.settings import Request
from segflow.segments.tally import Rows
from segflow.support.notes import left_out
from segflow.support.partitions import SAMPLE, each_part, is_dask, sample, stacked, summed
from segflow.tables.names import check_table, find_column, similar_column
from segflow.tables.text import Levels, Text


def census_of_two(a: Any, b: Any, request: Request) -> Counts:
    """Count two tables as the groups 0 and 1, on the columns that they share."""
    if not (is_dask(a) or is_dask(b)):
        return _census_of_two(check_table("a", a), check_table("b", b), request)
    _check_named("weights", request.weights)
    some_a, some_b = (
        check_table(name, sample(name, side) if is_dask(side) else side) for name, side in (("a", a), ("b", b))
    )
    blank = _census_of_two(some_a, some_b, request).blank()
    first, second = (summed(side, partial(_recount, blank, request.weights, 2, k)) for k, side in enumerate((a, b)))
    return first + second


def _census_of_two(a: pd.DataFrame, b: pd.DataFrame, request: Request) -> Counts:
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


def census_of_groups(table: Any, by: Any, request: Request) -> tuple[Counts, Hashable, Groups]:
    """Count a table by group. Return the census, the name of the grouping and the groups."""
    if not is_dask(table):
        return _census_of_groups(check_table("table", table), by, request)
    if hasattr(by, "__dask_graph__"):
        table, by = table.assign(**{by.name or "group": by}), by.name or "group"
    _check_named("by", by)
    _check_named("weights", request.weights)
    by = find_column(table.columns, by, "by")
    sampled, ungrouped = _sample_of_groups(table, by)
    census, name, groups = _census_of_groups(check_table("table", sampled), by, request)
    census = summed(table, partial(_recount, census.blank(), request.weights, len(groups.labels), (by, groups)))
    return replace(census, notes=left_out(ungrouped, f"rows with no {name}") + census.notes), name, groups


def _census_of_groups(table: pd.DataFrame, by: Any, request: Request) -> tuple[Counts, Hashable, Groups]:
    column, labels = row_values("by", by, table)
    name = "group" if labels.name is None else labels.name
    groups = Groups.of(name, labels)
    group = groups.of_rows(labels)
    weight_column, weights = weights_of(request.weights, table)
    # A Series that is one of the table's columns is the grouping column just the same.
    used = [column, weight_column, *([name] if column is None and name in table and labels.equals(table[name]) else [])]
    census = take_census(
        table.__getitem__,
        list(table),
        select(list(table), request.columns, used),
        Rows.of(group, len(groups.labels), weights),
        request.kinds,
        request.bins,
        request.joint,
    )
    ungrouped = int(np.count_nonzero(group < 0))
    census.notes[:0] = [*table.attrs.get("notes", ()), *left_out(ungrouped, f"rows with no {name}")]
    return census, name, groups


def _check_named(name: str, given: Any) -> None:
    if pd.api.types.is_list_like(given) or hasattr(given, "__dask_graph__"):
        raise InputError(f"{name} must name a column when a table is a Dask DataFrame.")


def _recount(
    blank: Counts, weights: Any, count: int, group: int | tuple[Hashable, Groups], part: pd.DataFrame
) -> Counts:
    """Count one partition, whose rows are all in one group or have theirs in a column."""
    codes = np.full(len(part), group) if isinstance(group, int) else group[1].of_rows(part[group[0]])
    return blank.recount(
        lambda name: part[find_column(part, name)], Rows.of(codes, count, weights_of(weights, part)[1])
    )


def _sample_of_groups(table: Any, by: Hashable) -> tuple[pd.DataFrame, int]:
    """Draw equally from every group, so that a small one has its say in the bins. Also count the rows without one."""
    found = each_part(table[[by]], _group_sizes)
    sizes = pd.concat([part[0] for part in found]).groupby(level=0).sum()
    check_group_count(by, len(sizes))
    chances = pd.Series(1.0, sizes.index) if sizes.sum() <= SAMPLE else SAMPLE / len(sizes) / sizes
    return stacked(each_part(table, partial(_draw, by, chances), range(table.npartitions))), sum(
        part[1] for part in found
    )


def _group_sizes(part: pd.DataFrame) -> tuple[pd.Series, int]:
    levels = Levels.of(Text.of(part.iloc[:, 0]))
    return pd.Series(levels.counts, levels.keys.to_pylist()).head(10 * MAX_GROUPS), int(
        np.count_nonzero(levels.codes < 0)
    )


def _draw(by: Hashable, chances: pd.Series, part: pd.DataFrame, position: int) -> pd.DataFrame:
    chance = np.append(chances, 0)[Groups([], chances.index.tolist()).of_rows(part[by])]
    return part[np.random.default_rng([0, position]).random(len(part)) < chance]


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
