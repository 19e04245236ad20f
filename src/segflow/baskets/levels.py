"""Itemsets stored level by level. Level k holds the itemsets of k items, and is at index k - 1 of a list of levels.

Items are numbers. The items of an itemset are in ascending order, and the itemsets of a level in lexicographic order.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from segflow.baskets import kernels


@dataclass(frozen=True)
class Level:
    """The itemsets of one size, with a row for each.

    The *parent* of an itemset is the itemset without its last item. Itemsets with the same parent are *siblings*.

    Attributes
    ----------
    items
        The items of each itemset.
    subsets
        ``subsets[row, j]`` is the row, in the level below, of the itemset without its item at position ``j``.
    counts
        The number of baskets that hold each itemset.
    """

    items: np.ndarray
    subsets: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.items)

    @property
    def itemset_size(self) -> int:
        """The number of items in each itemset."""
        return self.items.shape[1]

    @cached_property
    def parents(self) -> np.ndarray:
        """The row of each itemset's parent in the level below."""
        return np.ascontiguousarray(self.subsets[:, -1])

    @cached_property
    def last_items(self) -> np.ndarray:
        """The last item of each itemset."""
        return np.ascontiguousarray(self.items[:, -1])

    @cached_property
    def children_start(self) -> np.ndarray:
        """The itemsets with parent ``p`` are the rows from ``children_start[p]`` up to ``children_start[p + 1]``."""
        children = np.bincount(self.parents, minlength=self.subsets.max(initial=0) + 1)
        return np.concatenate([[0], np.cumsum(children)])

    @cached_property
    def _keys(self) -> np.ndarray:
        return sort_key(self.parents, self.last_items)

    def find(self, parents: np.ndarray, last_items: np.ndarray) -> np.ndarray:
        """Return the rows of the itemsets with these parents and last items. They must exist."""
        return np.searchsorted(self._keys, sort_key(parents, last_items))

    def rows_starting_with(self, items: range) -> slice:
        """Return the rows of the itemsets whose first item is in a range."""
        start, stop = np.searchsorted(self.items[:, 0], (items.start, items.stop))
        return slice(start, stop)

    def subsets_of_extensions(self, parents: np.ndarray, last_items: np.ndarray) -> np.ndarray:
        """Return ``subsets`` for the itemsets that extend the rows ``parents`` of this level by ``last_items``.

        The extensions must be in order. The first column is -1 for one that has a subset that is not in this level.
        """
        subsets = np.empty((len(parents), self.itemset_size + 1), np.int32)
        kernels.find_subsets(parents, last_items, self.subsets, self.children_start, self.last_items, subsets)
        return subsets


def sort_key(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    """Pack two 32-bit numbers into one, which sorts by ``major`` and then by ``minor``."""
    return major.astype(np.int64, copy=False) << 32 | minor


def level_of_items(counts: np.ndarray) -> Level:
    """Return the first level, in which row ``i`` is item ``i``. The only subset of each is the empty set."""
    items = np.arange(len(counts), dtype=np.int32)[:, None]
    return Level(items, np.zeros((len(counts), 1), np.int32), counts)


def level_of_pairs(items: np.ndarray, counts: np.ndarray) -> Level:
    """Return the second level. A pair without one of its items is the other item."""
    return Level(items, items[:, ::-1].copy(), counts)


def without_empty(levels: list[Level]) -> list[Level]:
    """Drop the levels that have no itemsets, but always keep the first."""
    return [level for level in levels if len(level)] or levels[:1]


def union(levels_by_partition: list[list[Level]]) -> list[Level]:
    """Return the itemsets that occur in any of the partitions, with counts of zero."""
    itemsets = []
    for same_size in zip_longest(*levels_by_partition):
        items = np.concatenate([level.items for level in same_size if level is not None])
        items = items[np.lexsort(items.T[::-1])]
        differs_from_previous = np.diff(items, axis=0, prepend=-1).any(axis=1)
        itemsets.append(items[differs_from_previous])
    return _build_levels(itemsets, [np.zeros(len(items), np.int64) for items in itemsets])


def keep_frequent(levels: list[Level], all_counts: np.ndarray, min_count: int) -> list[Level]:
    """Give the itemsets new counts, which are listed level after level, and drop those below ``min_count``."""
    level_ends = np.cumsum([len(level) for level in levels])
    counts_by_level = np.split(all_counts, level_ends[:-1])

    # Every single item stays, because its row is its number.
    kept_items, kept_counts = [levels[0].items], [counts_by_level[0]]
    for level, counts in zip(levels[1:], counts_by_level[1:], strict=True):
        is_frequent = counts >= min_count
        kept_items.append(level.items[is_frequent])
        kept_counts.append(counts[is_frequent])
    return _build_levels(kept_items, kept_counts)


def _build_levels(items_by_level: list[np.ndarray], counts_by_level: list[np.ndarray]) -> list[Level]:
    """Link itemsets to their subsets. They must be in order, with every item and every subset of each among them."""
    levels = [level_of_items(counts_by_level[0])]
    if len(items_by_level) > 1:
        levels.append(level_of_pairs(items_by_level[1], counts_by_level[1]))
    for items, counts in zip(items_by_level[2:], counts_by_level[2:], strict=True):
        # Follow each itemset's prefixes up through the levels, from its first item to its parent.
        prefixes = items[:, 0].astype(np.int64)
        for position in range(1, len(levels)):
            prefixes = levels[position].find(prefixes, items[:, position])
        subsets = levels[-1].subsets_of_extensions(prefixes, items[:, -1].copy())
        levels.append(Level(items, subsets, counts))
    return without_empty(levels)
