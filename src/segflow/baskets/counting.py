"""Count itemsets in baskets."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from segflow.baskets import kernels
from segflow.support.threads import cores, each

_WORDS = 2**24  # of bit sets that are held at once, unless the lines themselves take more


def batches(work: np.ndarray, size: float) -> list[tuple[int, int]]:
    """Cut a list of jobs into runs of about ``size`` work."""
    done = np.cumsum(work)
    cuts = np.searchsorted(done, np.arange(size, done[-1] if len(done) else 0, size), side="right")
    return list(pairwise(np.unique(np.concatenate([[0], cuts, [len(work)]])).tolist()))


def waves(jobs: list[tuple[int, int]]) -> Iterator[list[tuple[int, int]]]:
    """Hand out a few jobs at a time, so that limits and Ctrl-C are seen between them."""
    return (jobs[start : start + 2 * cores()] for start in range(0, len(jobs), 2 * cores()))


class Counter:
    """Baskets by item and items by basket. The matrix has a column for each item, from the rarest up."""

    def __init__(self, matrix: sparse.csc_array) -> None:
        by_basket = matrix.tocsr()
        self.singles = np.diff(matrix.indptr).astype(np.int64)
        arrays = (
            (matrix.indptr, np.int64),
            (matrix.indices, np.int32),
            (by_basket.indptr, np.int64),
            (by_basket.indices, np.int32),
        )
        self._lists = tuple(array.astype(dtype, copy=False) for array, dtype in arrays)
        sizes = np.diff(by_basket.indptr)
        self._work = self.singles * float(sizes @ sizes.astype(float)) / max(matrix.nnz, 1) / 2 + 1

    def frequent_pairs(self, min_count: int, limit: int) -> np.ndarray | None:
        """Return (item, partner, count) for the frequent pairs in order, or None if there are more than ``limit``."""

        def scan(job: tuple[int, int]) -> np.ndarray | None:
            room = np.empty((min(limit, (job[1] - job[0]) * len(self.singles)), 3), np.int32)
            size = kernels.count_pairs(*self._lists, *job, min_count, room)
            return None if size < 0 else room[np.argsort(room[:size, 0].astype(np.int64) << 32 | room[:size, 1])]

        found = [np.zeros((0, 3), np.int32)]
        for wave in waves(self._jobs(0, len(self.singles))):
            for part in each(scan, wave):
                if part is None or sum(map(len, found)) + len(part) > limit:
                    return None
                found.append(part)
        return np.concatenate(found)

    def use_pairs(self, pairs: np.ndarray) -> None:
        """Prepare to count the itemsets that are made of these pairs."""
        self._pairs = np.searchsorted(pairs[:, 0], np.arange(len(self.singles) + 1)), np.ascontiguousarray(pairs[:, 1])
        words = np.diff(self._pairs[0]) * ((self.singles + 63) // 64)
        self._bits_start = np.concatenate([[0], np.cumsum(words)])
        self._zones = batches(words, self._memory())
        self._held: tuple[tuple[int, int], np.ndarray] | None = None

    def zones(self) -> Iterator[tuple[int, int]]:
        """Yield ranges of first items, with their bit sets ready. Nearly always there is one, and it is kept."""
        for first, last in self._zones:
            if self._held is None or self._held[0] != (first, last):
                self._held = (first, last), np.zeros(self._bits_start[last] - self._bits_start[first], np.uint64)
                each(
                    lambda job: kernels.mark_pairs(*self._lists, *self._pairs, *job, *self._bits()),
                    self._jobs(first, last),
                )
            yield first, last

    def count(self, itemsets: np.ndarray, prefix: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Count the candidates ``itemsets[prefix]`` plus ``item``, which are in order and in the current zone."""
        counts = np.empty(len(prefix), np.int64)
        kernels.count_candidates(itemsets, prefix, item, self._lists[0], *self._pairs, *self._bits(), counts)
        return counts

    def _memory(self) -> int:
        return max(_WORDS, len(self._lists[1]))

    def _bits(self) -> tuple[np.ndarray, np.ndarray]:
        assert self._held is not None
        return self._bits_start - self._bits_start[self._held[0][0]], self._held[1]

    def _jobs(self, first: int, last: int) -> list[tuple[int, int]]:
        work = self._work[first:last]
        return [(first + low, first + high) for low, high in batches(work, np.clip(work.sum() / 7.9, 1e6, 1e8))]
