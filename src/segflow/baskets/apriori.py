"""Apriori, level by level: join, prune, count."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from segflow.baskets import kernels
from segflow.baskets.counting import Counter, batches, waves
from segflow.errors import InputError
from segflow.support.threads import each

MAX_ITEMSETS = 5_000_000

_BATCH = 400_000  # candidates


@dataclass(frozen=True)
class Level:
    """The itemsets of one size, in order. ``subsets[:, j]`` is the row in the level below that lacks item ``j``."""

    items: np.ndarray
    subsets: np.ndarray
    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def parents(self) -> np.ndarray:
        """Each itemset without its last item."""
        return np.ascontiguousarray(self.subsets[:, -1])

    @cached_property
    def last(self) -> np.ndarray:
        return np.ascontiguousarray(self.items[:, -1])

    @cached_property
    def children_start(self) -> np.ndarray:
        """Where the itemsets with each parent start."""
        return np.concatenate([[0], np.cumsum(np.bincount(self.parents, minlength=self.subsets.max(initial=0) + 1))])

    @cached_property
    def _keys(self) -> np.ndarray:
        return self.parents.astype(np.int64) << 32 | self.last

    def find(self, parent: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Return the rows of the itemsets that extend ``parent`` by ``item``. They must exist."""
        return np.searchsorted(self._keys, parent.astype(np.int64) << 32 | item)


def mine(matrix: sparse.csc_array, min_count: int, max_length: int | None) -> list[Level]:
    """Return the frequent itemsets. The matrix has a column for each item, best from the rarest up."""
    counter = Counter(matrix)
    levels = [_singles(counter.singles)]
    if max_length == 1:
        return levels
    # Nearly all pairs of frequent items are candidates, so those that occur are counted without being listed first.
    pairs = counter.frequent_pairs(min_count, MAX_ITEMSETS)
    if pairs is None:
        raise _too_many(min_count, 2)
    levels.append(Level(pairs[:, :2].copy(), pairs[:, 1::-1].copy(), pairs[:, 2].astype(np.int64)))
    counter.use_pairs(pairs)
    while len(levels[-1]) and len(levels) != max_length:
        levels.append(_next_level(levels[-1], counter, min_count, MAX_ITEMSETS - sum(map(len, levels))))
    return [level for level in levels if len(level)] or levels[:1]


def join(level: Level, later: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """Extend each itemset by the last item of each ``later`` one that differs from it in that item alone."""
    counts, rows = later[start:stop], np.arange(start, stop)
    sibling = np.arange(counts.sum()) + np.repeat(rows + 1 - (np.cumsum(counts) - counts), counts)
    return np.repeat(rows, counts), level.last[sibling]


def prune(level: Level, prefix: np.ndarray, item: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which candidates have only frequent subsets, and all candidates' subsets."""
    subsets = np.empty((len(prefix), level.items.shape[1] + 1), np.int32)
    kernels.find_subsets(prefix, item, level.subsets, level.children_start, level.last, subsets)
    return np.flatnonzero(subsets[:, 0] >= 0), subsets


def _grow(level: Level, later: np.ndarray, counter: Counter, min_count: int, job: tuple[int, int]) -> Level:
    prefix, item = join(level, later, *job)
    kept, subsets = prune(level, prefix, item)
    counts = counter.count(level.items, prefix[kept], item[kept])
    kept, counts = kept[counts >= min_count], counts[counts >= min_count]
    return Level(
        np.column_stack([level.items.take(prefix[kept], axis=0), item[kept]]), subsets.take(kept, axis=0), counts
    )


def _next_level(level: Level, counter: Counter, min_count: int, room: int) -> Level:
    later = level.children_start[level.parents + 1] - np.arange(len(level)) - 1
    parts: list[Level] = []
    for zone in counter.zones():
        start, stop = np.searchsorted(level.items[:, 0], zone)
        size = min(max(later[start:stop].sum() / 1.99, 20_000), _BATCH)
        for wave in waves([(start + low, start + high) for low, high in batches(later[start:stop], size)]):
            parts += each(partial(_grow, level, later, counter, min_count), wave)
            if sum(map(len, parts)) > room:
                raise _too_many(min_count, level.items.shape[1] + 1)
    items, subsets, counts = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("items", "subsets", "counts")
    )
    return Level(items, subsets, counts)


def linked(itemsets: list[np.ndarray], counts: list[np.ndarray]) -> list[Level]:
    """Make levels of itemsets that are in order, with every item and every subset of each among them."""
    levels = [_singles(counts[0])]
    for items, count in zip(itemsets[1:], counts[1:], strict=True):
        prefix = items[:, 0].astype(np.int64)
        for size in range(1, len(levels)):
            prefix = levels[size].find(prefix, items[:, size])
        subsets = items[:, ::-1].copy() if len(levels) == 1 else prune(levels[-1], prefix, items[:, -1].copy())[1]
        levels.append(Level(items, subsets, count))
    return [level for level in levels if len(level)] or levels[:1]


def recount(levels: list[Level], matrix: sparse.csc_array) -> np.ndarray:
    """Count given itemsets in other baskets. Returns all levels' counts end to end."""
    counter = Counter(matrix)
    found: list[list[np.ndarray]] = [[counter.singles], *([] for _ in levels[1:])]
    if len(levels) > 1:
        counter.use_pairs(levels[1].items)
        for zone in counter.zones():
            for below, level, counts in zip(levels, levels[1:], found[1:], strict=False):
                rows = slice(*np.searchsorted(level.items[:, 0], zone))
                counts.append(counter.count(below.items, level.parents[rows].astype(np.int64), level.last[rows]))
    return np.concatenate([part for level in found for part in level])


def frequent_only(levels: list[Level], counts: np.ndarray, min_count: int) -> list[Level]:
    """Give the levels their recounted ``counts``, and drop the itemsets that are not frequent."""
    parts = np.split(counts, np.cumsum([len(level) for level in levels])[:-1])
    kept = [part >= (min_count if k else 0) for k, part in enumerate(parts)]
    return linked(
        [level.items[rows] for level, rows in zip(levels, kept, strict=True)],
        [part[rows] for part, rows in zip(parts, kept, strict=True)],
    )


def _singles(counts: np.ndarray) -> Level:
    return Level(np.arange(len(counts), dtype=np.int32)[:, None], np.zeros((len(counts), 1), np.int32), counts)


def _too_many(min_count: int, size: int) -> InputError:
    return InputError(
        f"A minimum count of {min_count:,} gives more than the limit of {MAX_ITEMSETS:,} itemsets, by length {size}. "
        f"Raise min_support or min_count, set max_length to {size - 1} or less, or leave out large baskets with "
        "max_basket."
    )
