"""Apriori's inner loops, compiled by Numba.

Items are numbered from the rarest up, so an itemset's first item is its rarest. A *partner* of an item is an item with
a higher number in the same basket.

Lists of lists are stored as in a CSR matrix: list ``i`` of ``values`` is ``values[start[i] : start[i + 1]]``.

- ``tids`` and ``tids_start``: the baskets that hold each item, known as its tid-list (of transaction identifiers).
- ``contents`` and ``contents_start``: the items in each basket, in ascending order.
- ``partners`` and ``pairs_start``: the partners with which each item forms a frequent pair.
- ``bits`` and ``bits_start``: for each item, a bit set over its tid-list for each of those pairs, in 64-bit words.
"""

import numpy as np

from segflow.support.jit import kernel


@kernel
def count_pairs(
    tids_start: np.ndarray,
    tids: np.ndarray,
    contents_start: np.ndarray,
    contents: np.ndarray,
    start_item: int,
    stop_item: int,
    min_count: int,
    found: np.ndarray,
) -> int:
    """Count the partners of each item from ``start_item`` up to ``stop_item``, by a scan of its baskets.

    Write a row (item, partner, count) to ``found`` for each frequent pair. Return the number of rows, or -1 if they do
    not fit.
    """
    counts = np.zeros(len(tids_start), np.int32)
    seen = np.empty(len(tids_start), np.int32)  # the partners whose count is not zero
    found_count = 0
    for item in range(start_item, stop_item):
        seen_count = 0
        for basket in tids[tids_start[item] : tids_start[item + 1]]:
            # Read the basket from its end, down to the item itself.
            position = contents_start[basket + 1] - 1
            while contents[position] > item:
                partner = contents[position]
                # Always writing, and advancing only for a new partner, avoids a branch that is hard to predict.
                seen[seen_count] = partner
                seen_count += counts[partner] == 0
                counts[partner] += 1
                position -= 1
        for partner in seen[:seen_count]:
            if counts[partner] >= min_count:
                if found_count == len(found):
                    return -1
                found[found_count, 0] = item
                found[found_count, 1] = partner
                found[found_count, 2] = counts[partner]
                found_count += 1
            counts[partner] = 0
    return found_count


@kernel
def fill_bit_sets(
    tids_start: np.ndarray,
    tids: np.ndarray,
    contents_start: np.ndarray,
    contents: np.ndarray,
    start_item: int,
    stop_item: int,
    pairs_start: np.ndarray,
    partners: np.ndarray,
    bits_start: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Fill the bit sets of the pairs of each item from ``start_item`` up to ``stop_item``.

    Bit ``rank`` of a pair is set if basket number ``rank`` in the item's tid-list holds the partner too.
    """
    bit_set_of = np.full(len(tids_start), -1, np.int64)  # where each partner's bit set starts, or -1 if it has none
    for item in range(start_item, stop_item):
        first_pair, stop_pair = pairs_start[item], pairs_start[item + 1]
        if first_pair == stop_pair:
            continue
        _locate_bit_sets(item, tids_start, pairs_start, partners, bits_start, bit_set_of)

        for rank in range(tids_start[item + 1] - tids_start[item]):
            basket = tids[tids_start[item] + rank]
            position = contents_start[basket + 1] - 1
            word = rank >> 6  # rank // 64
            bit = np.uint64(1) << np.uint64(rank & 63)
            while contents[position] > item:
                if bit_set_of[contents[position]] >= 0:
                    bits[bit_set_of[contents[position]] + word] |= bit
                position -= 1

        for pair in range(first_pair, stop_pair):
            bit_set_of[partners[pair]] = -1


@kernel
def find_subsets(
    parents: np.ndarray,
    last_items: np.ndarray,
    level_subsets: np.ndarray,
    level_children_start: np.ndarray,
    level_last_items: np.ndarray,
    found: np.ndarray,
) -> None:
    """For each candidate, a parent in the level plus a last item, find the row of the subset without each item.

    Without its item ``j``, a candidate is a child of its parent's subset ``j``, with the same last item. Candidates and
    children are both in order, so each search goes on from where the previous one stopped. The first column of
    ``found`` is -1 where a subset is missing.
    """
    parent_size = level_subsets.shape[1]
    cursors = np.zeros(parent_size, np.int64)
    for candidate in range(len(parents)):
        parent = parents[candidate]
        if candidate == 0 or parent != parents[candidate - 1]:
            for dropped in range(parent_size):
                cursors[dropped] = level_children_start[level_subsets[parent, dropped]]
        found[candidate, parent_size] = parent
        for dropped in range(parent_size):
            row = cursors[dropped]
            stop = level_children_start[level_subsets[parent, dropped] + 1]
            while row < stop and level_last_items[row] < last_items[candidate]:
                row += 1
            cursors[dropped] = row
            found[candidate, dropped] = row
            if row == stop or level_last_items[row] != last_items[candidate]:
                found[candidate, 0] = -1
                break


@kernel
def count_candidates(
    level_items: np.ndarray,
    parents: np.ndarray,
    last_items: np.ndarray,
    tids_start: np.ndarray,
    pairs_start: np.ndarray,
    partners: np.ndarray,
    bits_start: np.ndarray,
    bits: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count each candidate: intersect the bit sets that pair its first item with each other one, and count the ones.

    Candidates are in order, so the intersections for the prefix that one shares with the previous one are reused.
    """
    parent_size = level_items.shape[1]
    first_item, words = -1, 0
    bit_set_of = np.zeros(len(tids_start), np.int64)  # where the bit set of each partner of the first item starts
    prefix_bits = np.empty((parent_size, 0), np.uint64)  # the baskets that hold the parent's first 1, 2, ... items
    for candidate in range(len(parents)):
        parent = parents[candidate]
        if candidate == 0 or parent != parents[candidate - 1]:
            reused = 1
            if level_items[parent, 0] != first_item:
                first_item = level_items[parent, 0]
                words = _locate_bit_sets(first_item, tids_start, pairs_start, partners, bits_start, bit_set_of)
                prefix_bits = np.full((parent_size, words), ~np.uint64(0), np.uint64)
            else:
                while level_items[parent, reused] == level_items[parents[candidate - 1], reused]:
                    reused += 1
            for position in range(reused, parent_size):
                shorter = prefix_bits[position - 1]
                longer = prefix_bits[position]
                item_bits = bits[bit_set_of[level_items[parent, position]] :]
                for word in range(words):
                    longer[word] = shorter[word] & item_bits[word]

        # An unsigned index spares Numba the test for a negative one.
        start = np.uint64(bit_set_of[last_items[candidate]])
        total = np.uint64(0)
        for word in range(words):
            total += _count_ones(prefix_bits[parent_size - 1, word] & bits[start + np.uint64(word)])
        counts[candidate] = total


@kernel
def count_customers(
    itemsets: np.ndarray,
    person_of_basket: np.ndarray,
    tids_start: np.ndarray,
    tids: np.ndarray,
    pairs_start: np.ndarray,
    partners: np.ndarray,
    bits_start: np.ndarray,
    bits: np.ndarray,
    found: np.ndarray,
) -> None:
    """Visit the baskets of each itemset. Write its number of people, and the most baskets of one, to ``found``."""
    first_item, words = -1, 0
    bit_set_of = np.zeros(len(tids_start), np.int64)
    last_itemset_of = np.full(len(person_of_basket), -1)  # by person
    baskets_of = np.zeros(len(person_of_basket), np.int64)  # by person, in that itemset
    for row in range(len(itemsets)):
        if itemsets[row, 0] != first_item:
            first_item = itemsets[row, 0]
            words = _locate_bit_sets(first_item, tids_start, pairs_start, partners, bits_start, bit_set_of)

        for word in range(words):
            holders = ~np.uint64(0)
            for position in range(1, itemsets.shape[1]):
                holders &= bits[bit_set_of[itemsets[row, position]] + word]
            while holders:
                below_lowest_bit = ~holders & (holders - np.uint64(1))
                holders &= holders - np.uint64(1)
                rank = 64 * word + np.int64(_count_ones(below_lowest_bit))
                person = person_of_basket[tids[tids_start[first_item] + rank]]
                if last_itemset_of[person] != row:
                    last_itemset_of[person] = row
                    baskets_of[person] = 0
                    found[row, 0] += 1
                baskets_of[person] += 1
                found[row, 1] = max(found[row, 1], baskets_of[person])


@kernel
def _locate_bit_sets(
    item: int,
    tids_start: np.ndarray,
    pairs_start: np.ndarray,
    partners: np.ndarray,
    bits_start: np.ndarray,
    bit_set_of: np.ndarray,
) -> int:
    """Write to ``bit_set_of`` where the bit set of each of an item's partners starts. Return the words in each."""
    words = (tids_start[item + 1] - tids_start[item] + 63) // 64
    for pair in range(pairs_start[item], pairs_start[item + 1]):
        bit_set_of[partners[pair]] = bits_start[item] + (pair - pairs_start[item]) * words
    return words


@kernel
def _count_ones(x: np.uint64) -> np.uint64:
    """Count the bits that are set. LLVM recognizes these lines as the processor's population count."""
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (x * np.uint64(0x0101010101010101)) >> np.uint64(56)
