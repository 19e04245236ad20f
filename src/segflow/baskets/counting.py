"""Support counting: pairs by a scan of each item's baskets, and longer itemsets by intersecting bit sets.

This module prepares the arrays for the loops in :mod:`kernels`, and divides the work among threads.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import sparse

from segflow.baskets import kernels
from segflow.baskets.levels import Level, level_of_pairs, sort_key
from segflow.support.threads import cores, each

_WORD_BITS = 64
_MAX_WORDS = 2**24  # 128 MB of bit sets are held at once, unless the baskets themselves are larger

# A scan is cut into batches, whose work is measured in items read. A small batch is not worth a thread, and a large
# one keeps Ctrl-C waiting.
_MIN_SCAN_BATCH = 1e6
_MAX_SCAN_BATCH = 1e8
_BATCHES_PER_SCAN = 7.9  # eight, with a margin so that rounding leaves no tiny ninth

_BATCHES_PER_THREAD = 2  # in one wave, so that a thread that finishes early has another to take


def batches(work: np.ndarray, batch_size: float, offset: int = 0) -> list[range]:
    """Cut a sequence of tasks, numbered from ``offset``, into ranges that each hold about ``batch_size`` of work."""
    work_done = np.cumsum(work)
    total = work_done[-1] if len(work) else 0
    cuts = np.searchsorted(work_done, np.arange(batch_size, total, batch_size), side="right")
    bounds = np.unique(np.concatenate([[0], cuts, [len(work)]])) + offset
    return [range(start, stop) for start, stop in pairwise(bounds.tolist())]


def waves(all_batches: list[range]) -> Iterator[list[range]]:
    """Yield a few batches at a time, so that limits and Ctrl-C are noticed between them."""
    wave_size = _BATCHES_PER_THREAD * cores()
    for start in range(0, len(all_batches), wave_size):
        yield all_batches[start : start + wave_size]


class BasketIndex:
    """The baskets that hold each item (its tid-list), and the items in each basket."""

    def __init__(self, matrix: sparse.csc_array) -> None:
        by_basket = matrix.tocsr()
        # The types are fixed so that Numba compiles each kernel once.
        self.tids_start = matrix.indptr.astype(np.int64, copy=False)
        self.tids = matrix.indices.astype(np.int32, copy=False)
        self.contents_start = by_basket.indptr.astype(np.int64, copy=False)
        self.contents = by_basket.indices.astype(np.int32, copy=False)
        self.item_counts = np.diff(self.tids_start)

        # A scan for an item reads about half of each basket that holds it.
        sizes = np.diff(by_basket.indptr)
        mean_size_per_purchase = float(sizes @ sizes.astype(float)) / max(matrix.nnz, 1)
        self._scan_work = self.item_counts * mean_size_per_purchase / 2 + 1

    @property
    def items(self) -> range:
        """The numbers of all items."""
        return range(len(self.item_counts))

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The first four arguments of the kernels that scan baskets."""
        return self.tids_start, self.tids, self.contents_start, self.contents

    def scan_batches(self, items: range) -> list[range]:
        """Cut a range of items into batches that take about equally long to scan."""
        work = self._scan_work[items.start : items.stop]
        batch_size = np.clip(work.sum() / _BATCHES_PER_SCAN, _MIN_SCAN_BATCH, _MAX_SCAN_BATCH)
        return batches(work, batch_size, offset=items.start)

    def frequent_pairs(self, min_count: int, limit: int) -> Level | None:
        """Return the level of frequent pairs, or None if there are more than ``limit``."""
        scan = partial(self._scan_for_pairs, min_count, limit)
        parts = [np.zeros((0, 3), np.int32)]
        for wave in waves(self.scan_batches(self.items)):
            for part in each(scan, wave):
                if part is None or sum(map(len, parts)) + len(part) > limit:
                    return None
                parts.append(part)
        found = np.concatenate(parts)
        return level_of_pairs(items=found[:, :2].copy(), counts=found[:, 2].astype(np.int64))

    def _scan_for_pairs(self, min_count: int, limit: int, items: range) -> np.ndarray | None:
        """Return sorted rows (item, partner, count) for the frequent pairs of some items, or None if too many."""
        capacity = min(limit, len(items) * len(self.items))
        found = np.empty((capacity, 3), np.int32)
        pair_count = kernels.count_pairs(*self.arrays, items.start, items.stop, min_count, found)
        if pair_count < 0:
            return None
        first_items, partners = found[:pair_count, 0], found[:pair_count, 1]
        return found[np.argsort(sort_key(first_items, partners))]


class CandidateCounter:
    """Count itemsets that are made of frequent pairs.

    Each pair has a bit set over the baskets of its first item, which tells which of them hold the partner too. To
    bound the memory, the bit sets are built for one *block*, a range of first items, at a time.
    """

    def __init__(self, index: BasketIndex, pairs: Level) -> None:
        self._index = index
        self._pairs_start = np.searchsorted(pairs.items[:, 0], np.arange(len(index.items) + 1))
        self._partners = pairs.last_items

        words_per_pair = (index.item_counts + _WORD_BITS - 1) // _WORD_BITS
        words_per_item = np.diff(self._pairs_start) * words_per_pair
        self._words_before = np.concatenate([[0], np.cumsum(words_per_item)])
        self._blocks = batches(words_per_item, self._words_per_block())

        self._loaded_block: range | None = None
        self._bits = np.zeros(0, np.uint64)
        self._bits_start = self._words_before

    def blocks(self) -> Iterator[range]:
        """Yield each block when its bit sets are ready. There is nearly always just one, which is built only once."""
        for block in self._blocks:
            if block != self._loaded_block:
                self._load(block)
            yield block

    def count(self, level: Level, parents: np.ndarray, last_items: np.ndarray) -> np.ndarray:
        """Count the itemsets that extend the rows ``parents`` of a level by ``last_items``.

        They must be in order, and start with an item of the current block.
        """
        counts = np.empty(len(parents), np.int64)
        kernels.count_candidates(level.items, parents, last_items, self._index.tids_start, *self._bit_sets, counts)
        return counts

    def count_customers(self, itemsets: np.ndarray, person_of_basket: np.ndarray, found: np.ndarray) -> None:
        """Run :func:`kernels.count_customers` on itemsets that start with an item of the current block."""
        index = self._index
        kernels.count_customers(itemsets, person_of_basket, index.tids_start, index.tids, *self._bit_sets, found)

    @property
    def _bit_sets(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self._pairs_start, self._partners, self._bits_start, self._bits

    def _words_per_block(self) -> int:
        return max(_MAX_WORDS, len(self._index.tids))

    def _load(self, block: range) -> None:
        self._loaded_block = block
        self._bits_start = self._words_before - self._words_before[block.start]
        self._bits = np.zeros(self._bits_start[block.stop], np.uint64)
        each(self._fill_bit_sets, self._index.scan_batches(block))

    def _fill_bit_sets(self, items: range) -> None:
        kernels.fill_bit_sets(*self._index.arrays, items.start, items.stop, *self._bit_sets)
