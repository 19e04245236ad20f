"""From baskets and thresholds to frequent itemsets, in memory or over the partitions of a Dask DataFrame.

Partitions are mined by the Partition algorithm of Savasere and others. An itemset that is frequent among all baskets
is frequent in at least one partition, relative to that partition's size. So each partition is mined by itself, and
the union of the results is then counted in all of them. Baskets in memory are one partition.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.baskets import apriori
from segflow.baskets.customers import Spread, count_customers, merge_spreads
from segflow.baskets.encoding import as_baskets_with_customers
from segflow.baskets.levels import Level, keep_frequent, union
from segflow.baskets.partitions import limit_partitions, partition_by_basket, partition_by_customer
from segflow.baskets.thresholds import Thresholds
from segflow.errors import InputError, listing
from segflow.retail.purchases import Baskets, labels
from segflow.support.notes import left_out, merge_notes
from segflow.support.partitions import each_part, summed

# In a partition whose share of the minimum count is 1 or 2, nearly any itemset would be a candidate.
_MIN_COUNT_PER_PARTITION = 20

_Encode = Callable[[Any], Baskets]


@dataclass(frozen=True)
class FrequentItemsets:
    """The frequent itemsets, in which items are numbered from the rarest up.

    Attributes
    ----------
    items
        The label of each item.
    label_ranks
        The position of each item when the labels are sorted.
    spreads
        How the itemsets of each size are spread over the customers, if that was asked for and they are known.
    """

    levels: list[Level]
    items: pd.Index
    label_ranks: np.ndarray
    basket_count: int
    min_count: int
    notes: list[str]
    spreads: dict[int, Spread] | None = None

    def of_size(self, size: int) -> Level:
        """Return the itemsets that have ``size`` items."""
        return self.levels[size - 1]

    def attrs(self) -> dict[str, Any]:
        """Return the ``attrs`` of a table that is made from these itemsets."""
        return {"baskets": self.basket_count, "min_count": self.min_count, "notes": list(self.notes)}


class _ItemCounts(NamedTuple):
    """What the first pass over the baskets finds."""

    basket_count: int
    counts: pd.Series  # the number of baskets that hold each item, by label
    notes: list[str]


def mine_itemsets(
    baskets: Any,
    basket: Hashable,
    item: Hashable,
    thresholds: Thresholds,
    consequents: pd.Index | None = None,
    *,
    by_customer: bool = False,
    customer: Hashable = None,
) -> FrequentItemsets:
    """Find the frequent itemsets. With ``consequents``, only those that rules for them need are sure to be found."""
    if by_customer:
        partitions = partition_by_customer(baskets, basket, item, customer)
    else:
        partitions = partition_by_basket(baskets, basket, item)
    encode = partial(_encode, basket, item, customer, thresholds.max_basket)

    # First pass: count the single items.
    basket_count, item_counts, notes = _add_up(each_part(partitions, partial(_count_items, encode)))
    if consequents is not None:
        _check_consequents(consequents, item_counts)
    min_count = thresholds.min_count_among(basket_count)
    items, label_ranks = _rarest_first(item_counts[item_counts >= min_count])

    # Second pass: mine each partition.
    partitions = limit_partitions(partitions, max(min_count // _MIN_COUNT_PER_PARTITION, 1))
    mine = partial(_mine_partition, encode, items, min_count, basket_count, thresholds.max_length, consequents)
    levels_by_partition = each_part(partitions, mine)
    is_one_partition = len(levels_by_partition) == 1
    levels = levels_by_partition[0] if is_one_partition else union(levels_by_partition)

    # Third pass, if the counts so far are from only some of the baskets: count in all of them.
    if not is_one_partition or consequents is not None:
        counts = summed(partitions, partial(_recount_partition, encode, items, levels))
        levels = keep_frequent(levels, counts, min_count)

    # Last pass, if it is asked for: count the customers.
    spreads = None
    if by_customer:
        spreads_by_partition = each_part(partitions, partial(_count_customers, encode, items, levels))
        known = [part for part in spreads_by_partition if part is not None]
        spreads = merge_spreads(known) if known else None
    return FrequentItemsets(levels, items, label_ranks, basket_count, min_count, notes, spreads)


def _encode(basket: Hashable, item: Hashable, customer: Hashable, max_basket: int | None, partition: Any) -> Baskets:
    """Return the baskets of a partition that are to be mined."""
    baskets = as_baskets_with_customers(partition, basket, item, customer)
    if max_basket is None:
        return baskets
    small = baskets.take(np.flatnonzero(baskets.sizes <= max_basket))
    notes = left_out(len(baskets) - len(small), f"from the mining, baskets of over {max_basket} items")
    return replace(small, notes=baskets.notes + notes)


def _count_items(encode: _Encode, partition: Any) -> _ItemCounts:
    baskets = encode(partition)
    return _ItemCounts(len(baskets), pd.Series(baskets.item_counts, baskets.items), baskets.notes)


def _add_up(parts: list[_ItemCounts]) -> _ItemCounts:
    if len(parts) == 1:
        return parts[0]
    codes, items = pd.factorize(np.concatenate([part.counts.index.to_numpy(object) for part in parts]))
    totals = np.bincount(codes, weights=np.concatenate([part.counts for part in parts]), minlength=len(items))
    return _ItemCounts(
        basket_count=sum(part.basket_count for part in parts),
        counts=pd.Series(totals.astype(int), labels(items)),
        notes=merge_notes([part.notes for part in parts]),
    )


def _check_consequents(consequents: pd.Index, item_counts: pd.Series) -> None:
    unknown = set(consequents) - set(item_counts.index[item_counts > 0])
    if unknown:
        raise InputError(
            f"consequents names items that no basket holds: {listing(sorted(unknown, key=str))}. "
            "Check their spelling and type."
        )


def _rarest_first(item_counts: pd.Series) -> tuple[pd.Index, np.ndarray]:
    """Return the labels from the rarest item up, and the position of each when the labels are sorted.

    Ties go by label, so that the result does not depend on the order of the lines.
    """
    by_label = _label_order(item_counts.index.tolist())
    label_ranks = np.argsort(item_counts.to_numpy()[by_label], kind="stable").astype(np.int32)
    items = labels(item_counts.index[by_label[label_ranks]].tolist())
    return items, label_ranks


def _label_order(items: list[Any]) -> np.ndarray:
    """Return the positions that sort labels of any types."""
    are_comparable = len(set(map(type, items))) == 1 and isinstance(items[0], int | str)
    keys = items if are_comparable else [_mixed_type_key(label) for label in items]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), int)


def _mixed_type_key(label: Any) -> tuple[int, Any]:
    """Sort numbers first, then text, and then all else by how it prints."""
    if isinstance(label, Real):
        return 0, label
    if isinstance(label, str):
        return 1, label
    return 2, repr(label)


def _mine_partition(
    encode: _Encode,
    items: pd.Index,
    min_count: int,
    basket_count: int,
    max_length: int | None,
    consequents: pd.Index | None,
    partition: Any,
) -> list[Level]:
    """Return the itemsets that reach the partition's share of ``min_count``."""
    matrix = encode(partition).matrix_for(items)
    share_rounded_up = -(-min_count * matrix.shape[0] // max(basket_count, 1))
    if consequents is not None:
        # Every basket that holds all the items of a rule holds its consequent, so no other basket need be mined.
        consequent_columns = matrix[:, np.flatnonzero(items.isin(consequents))]
        matrix = matrix[np.unique(consequent_columns.indices)]
    return apriori.mine(matrix, max(share_rounded_up, 1), max_length)


def _recount_partition(encode: _Encode, items: pd.Index, levels: list[Level], partition: Any) -> np.ndarray:
    return apriori.recount(levels, encode(partition).matrix_for(items))


def _count_customers(encode: _Encode, items: pd.Index, levels: list[Level], partition: Any) -> dict[int, Spread] | None:
    baskets = encode(partition)
    return None if baskets.customers is None else count_customers(levels, baskets.matrix_for(items), baskets.people)
