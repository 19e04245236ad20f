"""The Apriori algorithm, level by level: join frequent itemsets into candidates, prune them, and count the rest.

The matrices here have a row for each basket and a column for each item. Counting is fastest when the columns go from
the rarest item up.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from segflow.baskets.counting import BasketIndex, CandidateCounter, batches, waves
from segflow.baskets.levels import Level, level_of_items, without_empty
from segflow.errors import InputError
from segflow.support.threads import each

MAX_ITEMSETS = 5_000_000

# The candidates of a level are made in batches. A small batch is not worth a thread, and a large one takes memory.
_MIN_BATCH = 20_000
_MAX_BATCH = 400_000
_BATCHES_PER_LEVEL = 1.99  # two, with a margin so that rounding leaves no tiny third


class TooManyItemsets(InputError):
    """The limit was passed at the itemsets of some size."""

    def __init__(self, min_count: int, size: int) -> None:
        super().__init__(min_count, size)  # as arguments, so that a Dask worker can send the error back
        self.cause = f"A minimum count of {min_count:,} gives more than the limit of {MAX_ITEMSETS:,} itemsets"
        self.size = size

    def __str__(self) -> str:
        return (
            f"{self.cause}, by length {self.size}. Raise min_support or min_count, set max_length to {self.size - 1} "
            "or less, or leave out large baskets with max_basket."
        )


class Candidates(NamedTuple):
    """Itemsets that may be frequent. Each is a row of the current level, its parent, extended by one last item."""

    parents: np.ndarray
    last_items: np.ndarray


def mine(matrix: sparse.csc_array, min_count: int, max_length: int | None) -> list[Level]:
    """Return the itemsets that at least ``min_count`` baskets hold. The first level holds every item."""
    index = BasketIndex(matrix)
    levels = [level_of_items(index.item_counts)]
    if max_length == 1:
        return levels

    # Nearly all pairs of frequent items are candidates, so those that occur are counted without being listed first.
    pairs = index.frequent_pairs(min_count, MAX_ITEMSETS)
    if pairs is None:
        raise TooManyItemsets(min_count, size=2)
    levels.append(pairs)

    counter = CandidateCounter(index, pairs)
    while len(levels[-1]) and len(levels) != max_length:
        limit = MAX_ITEMSETS - sum(map(len, levels))
        levels.append(_next_level(levels[-1], counter, min_count, limit))
    return without_empty(levels)


def join(level: Level, later_siblings: np.ndarray, rows: range) -> Candidates:
    """Extend each itemset in ``rows`` by the last item of each later sibling, which differs only in that item.

    ``later_siblings`` holds their number for each itemset of the level. They are the rows that directly follow it.
    """
    own_rows = np.arange(rows.start, rows.stop)
    extensions = later_siblings[rows.start : rows.stop]
    first_candidate = np.cumsum(extensions) - extensions
    first_sibling = own_rows + 1
    # From an itemset's first candidate on, the candidates and the siblings advance together.
    siblings = np.arange(extensions.sum()) + np.repeat(first_sibling - first_candidate, extensions)
    return Candidates(np.repeat(own_rows, extensions), level.last_items[siblings])


def prune(level: Level, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the candidates whose subsets are all frequent, and the subsets of every candidate."""
    subsets = level.subsets_of_extensions(candidates.parents, candidates.last_items)
    return np.flatnonzero(subsets[:, 0] >= 0), subsets


def recount(levels: list[Level], matrix: sparse.csc_array) -> np.ndarray:
    """Count known itemsets in other baskets. Return the counts in one array, level after level."""
    index = BasketIndex(matrix)
    if len(levels) == 1:
        return index.item_counts

    counter = CandidateCounter(index, pairs=levels[1])
    counts_by_level: list[list[np.ndarray]] = [[] for _ in levels[1:]]
    for first_items in counter.blocks():
        for below, level, counts in zip(levels[:-1], levels[1:], counts_by_level, strict=True):
            rows = level.rows_starting_with(first_items)
            counts.append(counter.count(below, level.parents[rows].astype(np.int64), level.last_items[rows]))
    return np.concatenate([index.item_counts, *(block for counts in counts_by_level for block in counts)])


def _next_level(level: Level, counter: CandidateCounter, min_count: int, limit: int) -> Level:
    """Return the frequent itemsets that have one more item. More than ``limit`` of them is an error."""
    siblings_end = level.children_start[level.parents + 1]
    later_siblings = siblings_end - np.arange(len(level)) - 1
    extend = partial(_frequent_extensions, level, later_siblings, counter, min_count)

    parts: list[Level] = []
    for first_items in counter.blocks():
        rows = level.rows_starting_with(first_items)
        candidate_count = later_siblings[rows].sum()
        batch_size = min(max(candidate_count / _BATCHES_PER_LEVEL, _MIN_BATCH), _MAX_BATCH)
        for wave in waves(batches(later_siblings[rows], batch_size, offset=rows.start)):
            parts += each(extend, wave)
            if sum(map(len, parts)) > limit:
                raise TooManyItemsets(min_count, size=level.itemset_size + 1)
    return Level(
        items=np.concatenate([part.items for part in parts]),
        subsets=np.concatenate([part.subsets for part in parts]),
        counts=np.concatenate([part.counts for part in parts]),
    )


def _frequent_extensions(
    level: Level, later_siblings: np.ndarray, counter: CandidateCounter, min_count: int, rows: range
) -> Level:
    """Join, prune and count for one batch of a level's rows."""
    candidates = join(level, later_siblings, rows)
    survivors, subsets = prune(level, candidates)
    counts = counter.count(level, candidates.parents[survivors], candidates.last_items[survivors])

    is_frequent = counts >= min_count
    frequent = survivors[is_frequent]
    parent_items = level.items.take(candidates.parents[frequent], axis=0)
    items = np.column_stack([parent_items, candidates.last_items[frequent]])
    return Level(items, subsets.take(frequent, axis=0), counts[is_frequent])
