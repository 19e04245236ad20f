"""Find small combinations of conditions in which a group is far more common.

Half of the rows find the pockets, with the Apriori miner and conditions as its items. The other half confirm them.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from segflow.columns.kinds import Column, Values, check_kinds, classify
from segflow.columns.names import check_table
from segflow.columns.text import Levels
from segflow.errors import InputError, check_count
from segflow.segments.counting.counts import select_columns
from segflow.segments.counting.grouping import Groups, group_of_rows, row_values
from segflow.segments.pocket_search.conditions import Condition, conditions_on
from segflow.segments.pocket_search.queries import can_be_queried, query_of, query_of_labels
from segflow.segments.pocket_search.search import MAX_ITEMS_BY_LENGTH, MAX_ROWS_TO_SEARCH, Search, rate_at_odds
from segflow.support import partitions
from segflow.support.display import View, percent
from segflow.support.level import LEVEL
from segflow.support.notes import notes_on
from segflow.support.threads import LONG, each

COLUMNS = ("conditions", "query", "size", "rate", "rate_low", "base_rate", "added_size", "added_rate")

_MIN_CONFIRMED_ODDS_RATIO = 1.5  # against the whole table
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # that of Fibonacci hashing


def pockets(
    table: pd.DataFrame,
    by: Any,
    group: Hashable,
    *,
    max_conditions: int = 2,
    top: int = 10,
    columns: Iterable[Hashable] | None = None,
    kinds: Mapping[Any, Any] | None = None,
) -> pd.DataFrame:
    """Find up to ``top`` distinct pockets of customers in which the ``group`` of the column ``by`` is far more common.

    The result has a row for each pocket: its ``conditions`` in words, a ``query`` for ``DataFrame.query``, its
    ``size``, the group's ``rate`` in it, a lower 95% bound ``rate_low`` from the rows that did not find it, and the
    group's ``base_rate`` in the whole table. Pockets may overlap: ``added_size`` and ``added_rate`` are of the rows
    that are in no earlier one. ``columns`` and ``kinds`` are as in :func:`compare`.

    Examples
    --------
    >>> table = pd.DataFrame({"plan": ["monthly", "yearly"] * 300, "years": np.arange(600) // 120})
    >>> table["left"] = (table.plan == "monthly") & (table.years < 1)
    >>> pockets(table, "left", True)[["conditions", "size", "rate"]]
                             conditions  size  rate
    0  plan = monthly and years under 1    60   1.0
    """
    check_count("max_conditions", max_conditions, most=max(MAX_ITEMS_BY_LENGTH))
    check_count("top", top, most=100)
    partitions.check_column_name("by", by, table)
    total_rows = len(table) if partitions.is_dask(table) else 0
    table = check_table("table", partitions.in_memory("table", table))
    notes = notes_on(table)
    if total_rows > len(table):
        notes.append(f"Pockets are from a seeded sample of {len(table):,} of the {total_rows:,} rows.")

    by_column, labels = row_values("by", by, table)
    groups = Groups.of("group" if labels.name is None else labels.name, labels)
    position, group_of_row = groups.find(group, "group"), group_of_rows(labels, groups.keys)
    is_member, is_known = group_of_row == position, group_of_row >= 0
    known = np.flatnonzero(is_known)
    if len(known) < len(table):
        notes.append(f"Left out: rows with no {groups.by} ({len(table) - len(known):,}).")

    used = [by_column, groups.by] if groups.by in table and labels.equals(table[groups.by]) else [by_column]
    classified = _classified(table, select_columns(list(table), columns, used), kinds, notes)
    finding, confirming = _halves(known, is_member, [values for _, values in classified])
    searched = finding[:MAX_ROWS_TO_SEARCH]
    conditions = [condition for column, values in classified for condition in conditions_on(column, values, searched)]
    candidates = list(Search(conditions, is_member, finding, max_conditions).distinct_pockets(top))

    rows, is_new = [], np.ones(len(table), bool)
    base_rate = float(is_member[known].mean())
    for pocket, is_inside, rate_low in _confirmed(candidates, is_member, confirming, base_rate):
        inside, added = is_member[is_inside & is_known], is_member[is_inside & is_new & is_known]
        size, added_size = np.count_nonzero(is_inside), np.count_nonzero(is_inside & is_new)
        is_new &= ~is_inside
        words = " and ".join(condition.words for condition in pocket)
        query = _query(pocket, is_inside, table, notes)
        rate = inside.mean()
        rows.append((words, query, size, rate, min(rate_low, rate), base_rate, added_size, added.mean()))
    types = dict.fromkeys(COLUMNS[2:], float) | {"size": int, "added_size": int}
    result = pd.DataFrame(rows, columns=COLUMNS).astype(types)
    result.attrs = {"group": f"{groups.by} = {groups.labels[position]}", "base_rate": base_rate, "notes": notes}
    return result


def pockets_view(found: pd.DataFrame) -> View:
    """Describe a table of pockets for printing."""
    group = found.attrs.get("group", "the group")
    if found.empty:
        return View(f"No pocket was found in which {group} is far more common.", (), [])
    rows = [
        (f"{row.size:,}", percent(row.rate), percent(row.rate_low), pocket_words(row)) for row in found.itertuples()
    ]
    headline = f"Pockets in which {group} is far more common than its overall {percent(found['base_rate'].iloc[0])}"
    return View(headline, ("customers", "rate", "at least", "pocket"), rows)


def pocket_words(row: Any) -> str:
    """Give a pocket's conditions, and what it adds if it overlaps those above it."""
    if getattr(row, "added_size", row.size) == row.size:  # the caller may have dropped the column
        return row.conditions
    return f"{row.conditions} (adds {row.added_size:,} to those above, at {percent(row.added_rate)})"


def _classified(
    table: pd.DataFrame, names: list[Hashable], kinds: Any, notes: list[str]
) -> list[tuple[Column, Values]]:
    """Read the columns that can be part of a pocket, and note those that cannot."""
    given = check_kinds(kinds, table.columns)
    usable = []
    classified = each(lambda name: classify(name, table[name], given.get(name)), names, threaded=len(table) > LONG)
    for column, values in classified:
        if column.reason is not None:
            notes.append(f"Skipped {column.name} ({column.reason.value}).")
        elif can_be_queried(column, table[column.name]):
            usable.append((column, values))
        else:
            notes.append(f"Skipped {column.name} (a query cannot compare it: convert it to numbers or dates).")
    return usable


def _halves(rows: np.ndarray, is_member: np.ndarray, columns: list[Values]) -> list[np.ndarray]:
    """Split rows at random. They are first sorted by a hash of their values, so that their order has no say."""
    hashes = is_member * _HASH_FACTOR
    for values in columns:
        bits = values.codes if isinstance(values, Levels) else values
        hashes += bits.view(np.uint64) if bits.dtype == float else bits.astype(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _HASH_FACTOR
    return np.array_split(np.random.default_rng(0).permutation(rows[np.argsort(hashes[rows])]), 2)


def _confirmed(
    candidates: list[list[Condition]], is_member: np.ndarray, confirming: np.ndarray, base_rate: float
) -> Iterator[tuple[list[Condition], np.ndarray, float]]:
    """Keep the pockets whose fresh rows, outside the pockets kept before, show a high rate beyond chance.

    Each comes with the mask of its rows, and Clopper and Pearson's lower bound on its rate.
    """
    fresh = confirming
    for pocket in candidates:
        is_inside = np.logical_and.reduce([condition.holds(slice(None)) for condition in pocket])
        new = is_member[fresh[is_inside[fresh]]]
        p_value = special.bdtrc(new.sum() - 1, len(new), base_rate) if new.any() else 1
        if p_value * len(candidates) > LEVEL or new.mean() < rate_at_odds(base_rate, _MIN_CONFIRMED_ODDS_RATIO):
            continue
        fresh = fresh[~is_inside[fresh]]
        held_out = is_member[confirming[is_inside[confirming]]]
        yield pocket, is_inside, special.betaincinv(held_out.sum(), len(held_out) - held_out.sum() + 1, LEVEL)


def _query(pocket: list[Condition], is_inside: np.ndarray, table: pd.DataFrame, notes: list[str]) -> str:
    """Write a pocket's query. pandas cannot name a column that has a line break, so the rows are then listed."""
    queries = [query_of(condition, table) for condition in pocket]
    if all(queries):
        return " and ".join(map(str, queries))
    name = pocket[queries.index(None)].column
    if (listed := query_of_labels(table, is_inside)) is None:
        raise InputError(f"A pandas query cannot refer to the column {name!r}. Rename it, or reset the table's index.")
    note = f"A pandas query cannot refer to {name!r}, so it lists this table's rows. Rename it to query other tables."
    if note not in notes:
        notes.append(note)
    return listed
