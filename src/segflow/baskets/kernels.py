"""Apriori's inner loops. Items are numbered from the rarest up, so that an itemset's first item is its rarest."""

import numpy as np

from segflow.support.jit import kernel


@kernel
def count_pairs(
    holders_start: np.ndarray,
    holders: np.ndarray,
    contents_start: np.ndarray,
    contents: np.ndarray,
    first: int,
    last: int,
    min_count: int,
    found: np.ndarray,
) -> int:
    """Count the partners of the items ``first`` to ``last`` in each one's own baskets.

    Writes (item, partner, count) for the frequent pairs. Returns how many there are, or -1 if ``found`` is full.
    """
    tally, met = np.zeros(len(holders_start), np.int32), np.empty(len(holders_start), np.int32)
    size = 0
    for item in range(first, last):
        partners = 0
        for basket in holders[holders_start[item] : holders_start[item + 1]]:
            at = contents_start[basket + 1] - 1
            while contents[at] > item:
                other = contents[at]
                met[partners] = other
                partners += tally[other] == 0
                tally[other] += 1
                at -= 1
        for other in met[:partners]:
            if tally[other] >= min_count:
                if size == len(found):
                    return -1
                found[size, 0], found[size, 1], found[size, 2] = item, other, tally[other]
                size += 1
            tally[other] = 0
    return size


@kernel
def mark_pairs(
    holders_start: np.ndarray,
    holders: np.ndarray,
    contents_start: np.ndarray,
    contents: np.ndarray,
    pairs_start: np.ndarray,
    partner: np.ndarray,
    first: int,
    last: int,
    bits_start: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Give each pair a bit set over the baskets of its first item: which of them hold the partner too."""
    row_of = np.full(len(holders_start), -1, np.int64)
    for item in range(first, last):
        low, high = pairs_start[item], pairs_start[item + 1]
        if low == high:
            continue
        words = (holders_start[item + 1] - holders_start[item] + 63) // 64
        for pair in range(low, high):
            row_of[partner[pair]] = bits_start[item] + (pair - low) * words
        for place in range(holders_start[item + 1] - holders_start[item]):
            at = contents_start[holders[holders_start[item] + place] + 1] - 1
            word, bit = place >> 6, np.uint64(1) << np.uint64(place & 63)
            while contents[at] > item:
                if row_of[contents[at]] >= 0:
                    bits[row_of[contents[at]] + word] |= bit
                at -= 1
        for pair in range(low, high):
            row_of[partner[pair]] = -1


@kernel
def find_subsets(
    prefix: np.ndarray,
    item: np.ndarray,
    subsets: np.ndarray,
    children_start: np.ndarray,
    last_item: np.ndarray,
    found: np.ndarray,
) -> None:
    """For each candidate, an itemset ``prefix`` plus an ``item``, look up the subset that lacks each of its items.

    Candidates are in order, and so are the itemsets, so each lookup goes on from the last. The first column of
    ``found`` is -1 where a subset is missing.
    """
    size = subsets.shape[1]
    at = np.zeros(size, np.int64)
    for k in range(len(prefix)):
        row = prefix[k]
        if k == 0 or row != prefix[k - 1]:
            for j in range(size):
                at[j] = children_start[subsets[row, j]]
        found[k, size] = row
        for j in range(size):
            place, end = at[j], children_start[subsets[row, j] + 1]
            while place < end and last_item[place] < item[k]:
                place += 1
            at[j] = found[k, j] = place
            if place == end or last_item[place] != item[k]:
                found[k, 0] = -1
                break


@kernel
def count_candidates(
    itemsets: np.ndarray,
    prefix: np.ndarray,
    item: np.ndarray,
    holders_start: np.ndarray,
    pairs_start: np.ndarray,
    partner: np.ndarray,
    bits_start: np.ndarray,
    bits: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count each candidate: intersect the bit sets of its first item with every other, and count the ones."""
    size, first, words = itemsets.shape[1], -1, 0
    row_of = np.zeros(len(holders_start), np.int64)
    shared = np.empty((size, 0), np.uint64)  # the baskets that hold the prefix's first 1, 2, ... items
    for k in range(len(prefix)):
        row = prefix[k]
        if k == 0 or row != prefix[k - 1]:
            same = 1
            if itemsets[row, 0] != first:
                first = itemsets[row, 0]
                words = (holders_start[first + 1] - holders_start[first] + 63) // 64
                for pair in range(pairs_start[first], pairs_start[first + 1]):
                    row_of[partner[pair]] = bits_start[first] + (pair - pairs_start[first]) * words
                shared = np.full((size, words), ~np.uint64(0), np.uint64)
            else:
                while itemsets[row, same] == itemsets[prefix[k - 1], same]:
                    same += 1
            for j in range(same, size):
                before, now, other = shared[j - 1], shared[j], bits[row_of[itemsets[row, j]] :]
                for w in range(words):
                    now[w] = before[w] & other[w]
        start, total = np.uint64(row_of[item[k]]), np.uint64(0)
        for w in range(words):
            # LLVM recognizes these four lines as the processor's population count.
            x = shared[size - 1, w] & bits[start + np.uint64(w)]
            x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
            x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
            x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
            total += (x * np.uint64(0x0101010101010101)) >> np.uint64(56)
        counts[k] = total
