"""How many customers stand behind an itemset. One household's weekly habit fills many baskets, but is no rule."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy import sparse

from segflow.baskets.counting import BasketIndex, CandidateCounter
from segflow.baskets.levels import Level
from segflow.baskets.thresholds import MOST_AUTO_CUSTOMERS
from segflow.errors import InputError, check_count
from segflow.support.threads import each

_BATCH = 20_000  # itemsets that a thread takes at a time


class Spread(NamedTuple):
    """For each itemset of a level: its number of customers, and the most baskets that one of them supplies."""

    customers: np.ndarray
    most_from_one: np.ndarray


@dataclass(frozen=True)
class CustomerThresholds:
    """The arguments ``min_customers`` and ``max_customer_share`` of :func:`association_rules`, checked."""

    min_customers: int | str
    max_share: float

    def __post_init__(self) -> None:
        if self.min_customers != "auto":
            check_count('min_customers, unless it is "auto",', self.min_customers)
        if not (isinstance(self.max_share, Real) and 0 < self.max_share <= 1):
            raise InputError(f"max_customer_share must be a share above 0 and at most 1, not {self.max_share!r}.")

    def least(self, min_count: int) -> int:
        """Return the least number of customers behind a rule that needs ``min_count`` baskets."""
        if self.min_customers == "auto":
            return min(ceil(min_count / 2), MOST_AUTO_CUSTOMERS)
        return int(self.min_customers)

    def are_met(self, level: Level, spread: Spread | None, min_count: int) -> np.ndarray:
        """Tell which itemsets pass. Without a ``spread``, each basket is another person's."""
        if spread is None:
            return level.counts >= self.least(min_count)
        return (spread.customers >= self.least(min_count)) & (spread.most_from_one / level.counts <= self.max_share)


def count_customers(levels: list[Level], matrix: sparse.csc_array, person_of_basket: np.ndarray) -> dict[int, Spread]:
    """Return the spread of the itemsets of each size from 2 up."""
    if len(levels) == 1:
        return {}
    counter = CandidateCounter(BasketIndex(matrix), pairs=levels[1])
    found = {level.itemset_size: np.zeros((len(level), 2), np.int64) for level in levels[1:]}

    def count_batch(level: Level, stop: int, start: int) -> None:
        rows = slice(start, min(start + _BATCH, stop))
        counter.count_customers(level.items[rows], person_of_basket, found[level.itemset_size][rows])

    for first_items in counter.blocks():
        for level in levels[1:]:
            rows = level.rows_starting_with(first_items)
            each(partial(count_batch, level, rows.stop), range(rows.start, rows.stop, _BATCH))
    return {size: Spread(*counts.T) for size, counts in found.items()}


def merge_spreads(parts: list[dict[int, Spread]]) -> dict[int, Spread]:
    """Join the spreads of partitions that have no customer in common."""
    return {
        size: Spread(
            customers=np.sum([part[size].customers for part in parts], axis=0),
            most_from_one=np.max([part[size].most_from_one for part in parts], axis=0),
        )
        for size in parts[0]
    }
