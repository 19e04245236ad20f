"""From baskets and thresholds to frequent itemsets, in memory or over the partitions of a Dask DataFrame."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets import apriori
from segflow.baskets.apriori import Level
from segflow.baskets.encoding import Baskets, as_baskets, labels, long_columns
from segflow.errors import InputError, check_count, listing
from segflow.support.notes import left_out, worded
from segflow.support.partitions import each_part, is_dask, summed
from segflow.tables.roles import role_column

DEFAULT_MIN_COUNT = 20


@dataclass(frozen=True)
class Threshold:
    """What makes an itemset frequent."""

    min_support: float | None
    min_count: int | None
    max_length: int | None
    max_basket: int | None = None

    def __post_init__(self) -> None:
        if self.min_support is not None and not (isinstance(self.min_support, Real) and 0 < self.min_support <= 1):
            raise InputError(
                f"min_support must be a share above 0 and at most 1, not {self.min_support!r}. "
                "For a number of baskets, use min_count."
            )
        for name in ("min_count", "max_length", "max_basket"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))

    def count(self, baskets: int) -> int:
        """Return the least count that is frequent, found by division: 0.28 * 25 is above 7, but 7 / 25 is 0.28."""
        if self.min_support is None:
            return int(self.min_count or DEFAULT_MIN_COUNT)
        least = max(int(self.min_support * baskets) - 1, 1)
        while baskets and least / baskets < self.min_support:
            least += 1
        return max(least, int(self.min_count or 1))


@dataclass(frozen=True)
class Frequent:
    """Frequent itemsets, and the label of each item number."""

    levels: list[Level]
    items: pd.Index
    label_rank: np.ndarray  # each item's place when the labels are sorted
    baskets: int
    min_count: int
    notes: list[str]

    def tuples(self, size: int, rows: np.ndarray | slice) -> np.ndarray:
        """Return some itemsets of one size as sorted tuples of labels."""
        ranks = np.sort(self.label_rank[self.levels[size - 1].items[rows]], axis=1)
        by_rank = self.items.to_numpy()[np.argsort(self.label_rank)]
        return np.fromiter(zip(*(by_rank[column].tolist() for column in ranks.T), strict=True), object, len(ranks))

    def about(self) -> dict[str, Any]:
        """Return what a result's ``attrs`` hold."""
        return {"baskets": self.baskets, "min_count": self.min_count, "notes": worded(self.notes)}


def frequent(
    given: Any, basket: Hashable, item: Hashable, threshold: Threshold, wanted: pd.Index | None = None
) -> Frequent:
    """Find the frequent itemsets. With ``wanted`` items, only those that their rules need are sure to be found."""
    table: Any = whole_baskets(given, basket, item) if is_dask(given) else as_baskets(given, basket, item)
    read = partial(_read, basket, item, threshold.max_basket)
    surveys = each_part(table, partial(_survey, read))
    baskets, counts = sum(survey[0] for survey in surveys), surveys[0][1]
    if len(surveys) > 1:
        codes, known = pd.factorize(np.concatenate([survey[1].index.to_numpy(object) for survey in surveys]))
        counts = pd.Series(
            np.bincount(codes, np.concatenate([survey[1] for survey in surveys]), len(known)).astype(int), labels(known)
        )
    if wanted is not None and (unknown := set(wanted) - set(counts.index[counts > 0])):
        raise InputError(
            f"consequents names items that no basket holds: {listing(sorted(unknown, key=str))}. "
            "Check their spelling and type."
        )
    min_count = threshold.count(baskets)
    counts = counts[counts >= min_count]
    by_label = _sorted(counts.index.tolist())
    label_rank = np.argsort(counts.to_numpy()[by_label], kind="stable").astype(np.int32)
    items = labels(counts.index[by_label[label_rank]].tolist())

    most_parts = max(min_count // DEFAULT_MIN_COUNT, 1)
    if is_dask(table) and table.npartitions > most_parts:
        # In a partition whose share of the count is 1 or 2, nearly any itemset would be a candidate.
        table = table.repartition(npartitions=most_parts)
    found = each_part(table, partial(_mine_part, read, items, min_count, baskets, threshold.max_length, wanted))
    levels = found[0] if len(found) == 1 else _union(found)
    if len(found) > 1 or wanted is not None:
        levels = apriori.frequent_only(levels, summed(table, partial(_recount_part, read, items, levels)), min_count)
    notes = (
        surveys[0][2]
        if len(surveys) == 1
        else sorted({note.split(" (")[0].rstrip(".") + "." for survey in surveys for note in worded(survey[2])})
    )
    return Frequent(levels, items, label_rank, baskets, min_count, notes)


def whole_baskets(table: Any, basket: Hashable, item: Hashable) -> Any:
    """Bring the lines of each basket of a Dask DataFrame into one partition."""
    columns = long_columns(table, basket, item)
    if columns is None:
        return table
    quantity = role_column([name for name in table.columns if name not in columns], "quantity", None)
    table = table[[*columns] if quantity is None else [*columns, quantity]]
    # Lines go where their basket's name sends them, so names that are read as one must be spelt as one.
    key = table[columns[0]]
    key = key if key.dtype.kind in "iu" else key.astype(str).str.strip()
    return table.assign(_basket_key=key).shuffle("_basket_key").drop(columns="_basket_key")


def _read(basket: Hashable, item: Hashable, max_basket: int | None, part: Any) -> Baskets:
    found = as_baskets(part, basket, item)
    if max_basket is None:
        return found
    small = np.flatnonzero(found.sizes <= max_basket)
    said = left_out(len(found) - len(small), f"from the mining, baskets of over {max_basket} items")
    return replace(found.take(small), notes=found.notes + said)


def _survey(read: Any, part: Any) -> tuple[int, pd.Series, list[str]]:
    found: Baskets = read(part)
    return len(found), pd.Series(found.counts, found.items), found.notes


def _sorted(items: list[Any]) -> np.ndarray:
    """Order labels of any types: numbers, then text, then the rest by how they print."""

    def key(k: int) -> tuple[int, Any]:
        label = items[k]
        if isinstance(label, str):
            return 1, label
        return (0, label) if isinstance(label, Real) else (2, repr(label))

    alike = len(set(map(type, items))) == 1 and isinstance(items[0], int | str)
    return np.array(sorted(range(len(items)), key=items.__getitem__ if alike else key), int)


def _mine_part(
    read: Any, items: pd.Index, min_count: int, baskets: int, max_length: int | None, wanted: Any, part: Any
) -> list[Level]:
    """An itemset that is frequent in all is, in some part, frequent for that part's size (Savasere and others)."""
    matrix = read(part).on(items)
    local_count = max(-(-min_count * matrix.shape[0] // max(baskets, 1)), 1)
    if wanted is not None:  # a rule's whole itemset is found among the baskets that hold its consequent
        matrix = matrix[np.unique(matrix[:, np.flatnonzero(items.isin(wanted))].indices)]
    return apriori.mine(matrix, local_count, max_length)


def _recount_part(read: Any, items: pd.Index, levels: list[Level], part: Any) -> np.ndarray:
    return apriori.recount(levels, read(part).on(items))


def _union(found: list[list[Level]]) -> list[Level]:
    itemsets = []
    for same_size in zip_longest(*found):
        rows = np.concatenate([level.items for level in same_size if level is not None])
        rows = rows[np.lexsort(rows.T[::-1])]
        itemsets.append(rows[np.diff(rows, axis=0, prepend=-1).any(axis=1)])
    return apriori.linked(itemsets, [np.zeros(len(rows), np.int64) for rows in itemsets])
