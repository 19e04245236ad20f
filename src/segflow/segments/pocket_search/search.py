"""Search for pockets with the Apriori miner. Conditions are its items, and customers its baskets."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from segflow.segments.pocket_search.conditions import Condition
lazy from segflow.baskets import apriori  # it imports Numba

# Longer combinations are made of fewer conditions, the most promising by themselves, which bounds the candidates.
MAX_ITEMS_BY_LENGTH = {1: 5_000, 2: 1_000, 3: 150, 4: 60}
MAX_ROWS_TO_SEARCH = 25_000  # of the group, and of the others

_MIN_MEMBERS, _MIN_SHARE_OF_GROUP = 10, 0.01
_MIN_ODDS_RATIO = 2  # against the whole table
_PRICE_OF_CONDITION = 1.5  # in standard errors, which a further condition must add


class Search:
    """The frequent combinations among the group's members, and their counts among the others."""

    def __init__(self, conditions: list[Condition], is_member: np.ndarray, rows: np.ndarray, max_length: int) -> None:
        members, others = rows[is_member[rows]], rows[~is_member[rows]]
        sides = [np.sort(side[:MAX_ROWS_TO_SEARCH]) for side in (members, others)]
        self._row_weights = np.array([len(members), len(others)]) / np.maximum(list(map(len, sides)), 1)
        self._base_rate = len(members) / max(len(rows), 1)
        self._min_count = max(_MIN_MEMBERS, round(_MIN_SHARE_OF_GROUP * len(sides[0])))
        self._max_length = max_length
        self._conditions: list[Condition] = []
        if not conditions or len(members) < _MIN_MEMBERS or not len(others):
            return

        masks = [np.array([condition.holds(side) for condition in conditions]) for side in sides]
        counts = np.array([mask.sum(axis=1) for mask in masks])
        frequent = np.flatnonzero(counts[0] >= self._min_count)
        promising = frequent[
            np.argsort(-self._excess(counts[:, frequent]), kind="stable")[: MAX_ITEMS_BY_LENGTH[max_length]]
        ]
        items = promising[np.argsort(counts[0, promising], kind="stable")]  # the miner is fastest from the rarest up
        self._numbers = items
        self._conditions = [conditions[item] for item in items]
        self._masks = [mask[items] for mask in masks]

    def distinct_pockets(self, top: int) -> Iterator[list[Condition]]:
        """Yield the best combination, take its rows away, and go on with those that remain."""
        if not self._conditions:
            return
        members, others = self._masks
        levels = apriori.mine(_as_baskets(members), self._min_count, self._max_length)
        level_ends = np.cumsum([len(level) for level in levels])
        lengths = np.repeat(np.arange(len(levels)), np.diff(level_ends, prepend=0))
        counts = np.array(
            [np.concatenate([level.counts for level in levels]), apriori.recount(levels, _as_baskets(others))]
        )
        is_eligible = np.ones(len(lengths), bool)
        remaining = [np.ones(mask.shape[1], bool) for mask in self._masks]
        for _ in range(top):
            is_eligible &= (counts[0] >= self._min_count) & (
                self._rates(counts) >= rate_at_odds(self._base_rate, _MIN_ODDS_RATIO)
            )
            quality = np.where(is_eligible, self._excess(counts) - _PRICE_OF_CONDITION * lengths, 0)
            best = int(quality.argmax())
            if quality[best] <= 0:
                return
            level = levels[lengths[best]]
            items = level.items[best - level_ends[lengths[best]] + len(level)]
            yield [self._conditions[item] for item in items[np.argsort(self._numbers[items])]]
            for side, mask in enumerate(self._masks):
                covered = remaining[side] & mask[items].all(axis=0)
                counts[side] -= apriori.recount(levels, _as_baskets(mask.compress(covered, axis=1)))
                remaining[side] &= ~covered

    def _rates(self, counts: np.ndarray) -> np.ndarray:
        return self._row_weights[0] * counts[0] / np.maximum(self._row_weights @ counts, 1)

    def _excess(self, counts: np.ndarray) -> np.ndarray:
        """Return by how many standard errors each rate exceeds the base rate."""
        variance = self._base_rate * (1 - self._base_rate)
        return (self._rates(counts) - self._base_rate) * np.sqrt(self._row_weights @ counts / variance)


def _as_baskets(masks: np.ndarray) -> sparse.csc_array:
    """Turn a row for each condition into the miner's matrix, in which customers are baskets."""
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(masks, axis=1))]).astype(np.int32)
    customers = np.concatenate([np.flatnonzero(mask) for mask in masks], dtype=np.int32, casting="unsafe")
    return sparse.csc_array((np.ones(len(customers), bool), customers, starts), shape=masks.shape[::-1])


def rate_at_odds(base_rate: float, odds_ratio: float) -> float:
    """Return the rate whose odds are so many times those of the base rate."""
    return odds_ratio * base_rate / (1 - base_rate + odds_ratio * base_rate)
