"""Write itemsets as sorted tuples of labels.

On dense data this takes about as long as the mining. Adding one label to a shorter tuple is faster than collecting all
the labels, so each itemset is built from its *prefix*: the itemset without the label that sorts last.
"""

from typing import NamedTuple

import numpy as np

from segflow.baskets.levels import Level
from segflow.baskets.mining import FrequentItemsets


class _Split(NamedTuple):
    """For each itemset of a level: the row of its prefix in the level below, and the item whose label sorts last."""

    prefixes: np.ndarray
    final_items: np.ndarray


def as_tuples(frequent: FrequentItemsets, rows_by_level: list[np.ndarray]) -> np.ndarray:
    """Return the tuples of some distinct rows of the first levels, level after level and in the order given."""
    splits = _splits(frequent.levels[: len(rows_by_level)], frequent.label_ranks)
    needed_rows = _with_prefixes(rows_by_level, splits)

    # The tuples are made in their final order, since moving them afterwards takes a third as long again.
    level_ends = np.cumsum([len(rows) for rows in needed_rows])
    all_tuples = np.empty(level_ends[-1], object)
    tuples = np.split(all_tuples, level_ends[:-1])  # views
    singles = np.fromiter(zip(frequent.items.tolist()), object, len(frequent.items))
    tuples[0][:] = singles[needed_rows[0]]
    for level in range(1, len(splits)):
        rows, rows_below = needed_rows[level], needed_rows[level - 1]
        position_below = np.empty(len(frequent.levels[level - 1]), np.int64)
        position_below[rows_below] = np.arange(len(rows_below))
        prefixes = tuples[level - 1].take(position_below.take(splits[level].prefixes.take(rows)))
        np.add(prefixes, singles.take(splits[level].final_items.take(rows)), out=tuples[level])

    if len(all_tuples) == sum(map(len, rows_by_level)):
        return all_tuples
    return np.concatenate([made[: len(rows)] for made, rows in zip(tuples, rows_by_level, strict=True)])


def _with_prefixes(rows_by_level: list[np.ndarray], splits: list[_Split]) -> list[np.ndarray]:
    """Append to each level's rows those that are needed only as prefixes."""
    needed_rows = list(rows_by_level)
    for level in reversed(range(len(splits) - 1)):
        is_missing = np.zeros(len(splits[level].prefixes), bool)
        is_missing[splits[level + 1].prefixes.take(needed_rows[level + 1])] = True
        is_missing[rows_by_level[level]] = False
        needed_rows[level] = np.concatenate([rows_by_level[level], np.flatnonzero(is_missing)])
    return needed_rows


def _splits(levels: list[Level], label_ranks: np.ndarray) -> list[_Split]:
    """Split the itemsets of every level. The final item of an itemset is its own last item, or else its parent's."""
    splits = [_Split(levels[0].parents, levels[0].last_items)]
    positions = np.zeros(len(levels[0]), np.int64)  # of the final item, within each itemset
    for level in levels[1:]:
        size = level.itemset_size
        of_parent = splits[-1].final_items.take(level.parents)
        is_last = label_ranks.take(level.last_items) > label_ranks.take(of_parent)
        positions = np.where(is_last, size - 1, positions.take(level.parents))
        prefixes = level.subsets.take(np.arange(len(level)) * size + positions)
        splits.append(_Split(prefixes, np.where(is_last, level.last_items, of_parent)))
    return splits
