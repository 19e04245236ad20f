"""Find small combinations of conditions in which a group is far more common.

Half of the rows find the pockets, with the Apriori miner and conditions as its items. The other half confirm them.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from segflow.columns.kinds import check_kinds, classify
from segflow.columns.names import check_table
from segflow.errors import check_count
from segflow.segments.counting.counts import select_columns
from segflow.segments.counting.grouping import Groups, group_of_rows, row_values
from segflow.segments.inference.significance import LEVEL
from segflow.segments.pocket_conditions import Condition, can_be_queried, conditions_on
from segflow.support import partitions
from segflow.support.display import View, percent
from segflow.support.notes import notes_on
from segflow.support.threads import LONG, each
lazy from segflow.baskets import apriori  # it imports Numba

COLUMNS = ("conditions", "query", "size", "rate", "rate_low", "base_rate")

# Longer combinations are made of fewer conditions, the most promising by themselves, which bounds the candidates.
_MAX_ITEMS_BY_LENGTH = {1: 5_000, 2: 1_000, 3: 150, 4: 60}
_MAX_ROWS_TO_SEARCH = 25_000  # of the group, and of the others
_MIN_MEMBERS, _MIN_SHARE_OF_GROUP = 10, 0.01
_MIN_ODDS_RATIO, _MIN_CONFIRMED_ODDS_RATIO = 2, 1.5  # against the whole table
_PRICE_OF_CONDITION = 1.5  # in standard errors, which a further condition must add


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
    group's ``base_rate`` in the whole table. ``columns`` and ``kinds`` are as in :func:`compare`.

    Examples
    --------
    >>> table = pd.DataFrame({"plan": ["monthly", "yearly"] * 300, "years": np.arange(600) // 120})
    >>> table["left"] = (table.plan == "monthly") & (table.years < 1)
    >>> pockets(table, "left", True)[["conditions", "size", "rate"]]
                             conditions  size  rate
    0  plan = monthly and years under 1    60   1.0
    """
    check_count("max_conditions", max_conditions, most=max(_MAX_ITEMS_BY_LENGTH))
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
    is_member = group_of_row == position
    known = np.flatnonzero(group_of_row >= 0)
    if len(known) < len(table):
        notes.append(f"Left out: rows with no {groups.by} ({len(table) - len(known):,}).")
    finding, confirming = np.array_split(np.random.default_rng(0).permutation(known), 2)

    used = [by_column, groups.by] if groups.by in table and labels.equals(table[groups.by]) else [by_column]
    conditions = _conditions(table, select_columns(list(table), columns, used), kinds, finding, notes)
    candidates = _Search(conditions, is_member, finding, max_conditions).distinct_pockets(top)
    rows = _confirmed(list(candidates), is_member, confirming, known)
    result = pd.DataFrame(rows, columns=COLUMNS).astype({"size": int} | dict.fromkeys(COLUMNS[3:], float))
    result.attrs = {
        "group": f"{groups.by} = {groups.labels[position]}",
        "base_rate": float(is_member[known].mean()),
        "notes": notes,
    }
    return result


def pockets_view(found: pd.DataFrame) -> View:
    """Describe a table of pockets for printing."""
    group = found.attrs.get("group", "the group")
    if found.empty:
        return View(f"No pocket was found in which {group} is far more common.", (), [])
    rows = [(f"{row.size:,}", percent(row.rate), percent(row.rate_low), row.conditions) for row in found.itertuples()]
    headline = f"Pockets in which {group} is far more common than its overall {percent(found['base_rate'].iloc[0])}"
    return View(headline, ("customers", "rate", "at least", "pocket"), rows)


def _conditions(
    table: pd.DataFrame, names: list[Hashable], kinds: Any, rows: np.ndarray, notes: list[str]
) -> list[Condition]:
    given = check_kinds(kinds, table.columns)
    conditions: list[Condition] = []
    classified = each(lambda name: classify(name, table[name], given.get(name)), names, threaded=len(table) > LONG)
    for column, values in classified:
        cells = table[column.name]
        if column.reason is not None:
            notes.append(f"Skipped {column.name} ({column.reason.value}).")
        elif can_be_queried(column, cells):
            conditions += conditions_on(column, values, cells, rows[:_MAX_ROWS_TO_SEARCH])
        else:
            notes.append(f"Skipped {column.name} (a query cannot compare it: convert it to numbers or dates).")
    return conditions


class _Search:
    """The frequent combinations among the group's members, and their counts among the others."""

    def __init__(self, conditions: list[Condition], is_member: np.ndarray, rows: np.ndarray, max_length: int) -> None:
        members, others = rows[is_member[rows]], rows[~is_member[rows]]
        sides = [np.sort(side[:_MAX_ROWS_TO_SEARCH]) for side in (members, others)]
        self._row_weights = np.array([len(members), len(others)]) / np.maximum(list(map(len, sides)), 1)
        self._base_rate = len(members) / max(len(rows), 1)
        self._min_count = max(_MIN_MEMBERS, round(_MIN_SHARE_OF_GROUP * len(sides[0])))
        self._max_length = max_length
        self._conditions: list[Condition] = []
        if not conditions or len(members) < _MIN_MEMBERS or not len(others):
            return

        masks = [np.array([condition.holds(side) for condition in conditions]) for side in sides]
        counts = np.array([mask.sum(axis=1) for mask in masks])
        frequent = np.flatnonzero(counts[0] >= self._min_count)
        promising = frequent[
            np.argsort(-self._excess(counts[:, frequent]), kind="stable")[: _MAX_ITEMS_BY_LENGTH[max_length]]
        ]
        items = promising[np.argsort(counts[0, promising], kind="stable")]  # the miner is fastest from the rarest up
        self._numbers = items
        self._conditions = [conditions[item] for item in items]
        self._masks = [mask[items] for mask in masks]

    def distinct_pockets(self, top: int) -> Iterator[list[Condition]]:
        """Yield the best combination, take its rows away, and go on with those that remain."""

        if not self._conditions:
            return
        members, others = self._masks
        levels = apriori.mine(_as_baskets(members), self._min_count, self._max_length)
        level_ends = np.cumsum([len(level) for level in levels])
        lengths = np.repeat(np.arange(len(levels)), np.diff(level_ends, prepend=0))
        counts = np.array(
            [np.concatenate([level.counts for level in levels]), apriori.recount(levels, _as_baskets(others))]
        )
        is_eligible = self._rates(counts) >= _rate_at_odds(self._base_rate, _MIN_ODDS_RATIO)
        remaining = [np.ones(mask.shape[1], bool) for mask in self._masks]
        for _ in range(top):
            is_eligible &= (counts[0] >= self._min_count) & (
                self._rates(counts) >= _rate_at_odds(self._base_rate, _MIN_ODDS_RATIO)
            )
            quality = np.where(is_eligible, self._excess(counts) - _PRICE_OF_CONDITION * lengths, 0)
            best = int(quality.argmax())
            if quality[best] <= 0:
                return
            level = levels[lengths[best]]
            items = level.items[best - level_ends[lengths[best]] + len(level)]
            yield [self._conditions[item] for item in items[np.argsort(self._numbers[items])]]
            for side, mask in enumerate(self._masks):
                covered = remaining[side] & mask[items].all(axis=0)
                counts[side] -= apriori.recount(levels, _as_baskets(mask.compress(covered, axis=1)))
                remaining[side] &= ~covered

    def _rates(self, counts: np.ndarray) -> np.ndarray:
        return self._row_weights[0] * counts[0] / np.maximum(self._row_weights @ counts, 1)

    def _excess(self, counts: np.ndarray) -> np.ndarray:
        """Return by how many standard errors each rate exceeds the base rate."""
        variance = self._base_rate * (1 - self._base_rate)
        return (self._rates(counts) - self._base_rate) * np.sqrt(self._row_weights @ counts / variance)


def _as_baskets(masks: np.ndarray) -> sparse.csc_array:
    """Turn a row for each condition into the miner's matrix, in which customers are baskets."""
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(masks, axis=1))]).astype(np.int32)
    customers = np.concatenate([np.flatnonzero(mask) for mask in masks], dtype=np.int32, casting="unsafe")
    return sparse.csc_array((np.ones(len(customers), bool), customers, starts), shape=masks.shape[::-1])


def _rate_at_odds(base_rate: float, odds_ratio: float) -> float:
    return odds_ratio * base_rate / (1 - base_rate + odds_ratio * base_rate)


def _confirmed(
    candidates: list[list[Condition]], is_member: np.ndarray, confirming: np.ndarray, known: np.ndarray
) -> list[tuple[Any, ...]]:
    """Keep the pockets whose fresh rows, outside the pockets kept before, show a high rate beyond chance."""
    base_rate = float(is_member[known].mean())
    fresh, rows = confirming, []
    for pocket in candidates:
        is_inside = np.logical_and.reduce([condition.holds(slice(None)) for condition in pocket])
        new = is_member[fresh[is_inside[fresh]]]
        p_value = special.bdtrc(new.sum() - 1, len(new), base_rate) if new.any() else 1
        if p_value * len(candidates) > LEVEL or new.mean() < _rate_at_odds(base_rate, _MIN_CONFIRMED_ODDS_RATIO):
            continue
        fresh = fresh[~is_inside[fresh]]
        held_out, inside = (is_member[part[is_inside[part]]] for part in (confirming, known))
        rate_low = special.betaincinv(held_out.sum(), len(held_out) - held_out.sum() + 1, LEVEL)  # Clopper and Pearson
        words = " and ".join(condition.words for condition in pocket)
        query = " and ".join(condition.query() for condition in pocket)
        rows.append((words, query, len(inside), inside.mean(), min(rate_low, inside.mean()), base_rate))
    return rows
