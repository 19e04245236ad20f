"""Generate rules from frequent itemsets, by moving one item after another from the antecedent to the consequent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from segflow.baskets.mining import FrequentItemsets

_BATCH = 50_000  # rules that are extended at once, which bounds the temporary arrays


class RuleCounts(NamedTuple):
    """The number of baskets that hold all the items of each rule, its antecedent, and its consequent."""

    itemset: np.ndarray
    antecedent: np.ndarray
    consequent: np.ndarray

    def lift(self, basket_count: int) -> np.ndarray:
        """Return the lift, by one division of whole numbers, so that a lift of exactly 1 is not rounded below it."""
        return self.itemset * basket_count / (self.antecedent * self.consequent)


@dataclass(frozen=True)
class Rules:
    """Rules whose antecedents have one size and whose consequents have one size.

    A rule's *itemset* is the union of its two sides. Each of the three is stored as a row in the level of its size.
    """

    antecedent_size: int
    consequent_size: int
    itemsets: np.ndarray
    antecedents: np.ndarray
    consequents: np.ndarray

    def __len__(self) -> int:
        return len(self.itemsets)

    def __getitem__(self, which: np.ndarray | slice) -> Rules:
        return replace(
            self,
            itemsets=self.itemsets[which],
            antecedents=self.antecedents[which],
            consequents=self.consequents[which],
        )

    @property
    def itemset_size(self) -> int:
        """The number of items on both sides together."""
        return self.antecedent_size + self.consequent_size

    def counts(self, frequent: FrequentItemsets) -> RuleCounts:
        """Look up the counts of the rules."""
        return RuleCounts(
            itemset=frequent.of_size(self.itemset_size).counts[self.itemsets],
            antecedent=frequent.of_size(self.antecedent_size).counts[self.antecedents],
            consequent=frequent.of_size(self.consequent_size).counts[self.consequents],
        )


@dataclass(frozen=True)
class RuleGenerator:
    """Make the rules that reach ``min_confidence``. ``may_be_consequent`` has a flag for each item."""

    frequent: FrequentItemsets
    min_confidence: float
    max_consequents: int | None
    may_be_consequent: np.ndarray

    def batches(self) -> Iterator[Rules]:
        """Yield every such rule once."""
        for level in self.frequent.levels[1:]:
            rows = np.arange(len(level))
            with_empty_consequent = Rules(
                antecedent_size=level.itemset_size,
                consequent_size=0,
                itemsets=rows,
                antecedents=rows,
                consequents=np.zeros_like(rows),
            )
            yield from self._descendants(with_empty_consequent)

    def _descendants(self, rules: Rules) -> Iterator[Rules]:
        """Yield the confident rules that come from moving items to the consequent, depth first.

        Moving an item can only lower the confidence, so a rule that falls short need not be extended.
        """
        if rules.antecedent_size == 1 or rules.consequent_size == self.max_consequents:
            return
        for start in range(0, len(rules), _BATCH):
            children = self._move_one_item(rules[start : start + _BATCH])
            yield children
            yield from self._descendants(children)

    def _move_one_item(self, rules: Rules) -> Rules:
        """Try each move. The arrays have a row for each rule, and a column for each item of its antecedent."""
        of_size = self.frequent.of_size
        items = of_size(rules.antecedent_size).items[rules.antecedents]
        new_antecedents = of_size(rules.antecedent_size).subsets[rules.antecedents]

        itemset_counts = of_size(rules.itemset_size).counts[rules.itemsets, None]
        confidence = itemset_counts / of_size(rules.antecedent_size - 1).counts[new_antecedents]
        can_move = (confidence >= self.min_confidence) & self.may_be_consequent[items]
        if rules.consequent_size:
            # Items join a consequent in ascending order, so that each rule is made once.
            can_move &= items > of_size(rules.consequent_size).last_items[rules.consequents, None]

        rule, position = np.nonzero(can_move)
        moved_items = items[rule, position]
        if rules.consequent_size:
            new_consequents = of_size(rules.consequent_size + 1).find(rules.consequents[rule], moved_items)
        else:
            new_consequents = moved_items  # an item's row in the first level is its number
        return Rules(
            antecedent_size=rules.antecedent_size - 1,
            consequent_size=rules.consequent_size + 1,
            itemsets=rules.itemsets[rule],
            antecedents=new_antecedents[rule, position],
            consequents=new_consequents,
        )


@dataclass(frozen=True)
class _Generalizations:
    """Rules with some items dropped from their antecedents. ``origins`` tells which rule each one comes from."""

    origins: np.ndarray
    itemset_size: int
    antecedent_size: int
    itemsets: np.ndarray
    antecedents: np.ndarray

    def __getitem__(self, which: np.ndarray) -> _Generalizations:
        return _Generalizations(
            self.origins[which], self.itemset_size, self.antecedent_size, self.itemsets[which], self.antecedents[which]
        )

    def without_item(self, frequent: FrequentItemsets, position: int) -> _Generalizations:
        """Drop the item at one position of each antecedent."""
        itemyes_level = frequent.of_size(self.itemset_size)
        antecedent_level = frequent.of_size(self.antecedent_size)
        dropped_items = antecedent_level.items[self.antecedents, position, None]
        position_in_itemset = (itemyes_level.items[self.itemsets] < dropped_items).sum(axis=1)
        return _Generalizations(
            origins=self.origins,
            itemset_size=self.itemset_size - 1,
            antecedent_size=self.antecedent_size - 1,
            itemsets=itemyes_level.subsets[self.itemsets, position_in_itemset],
            antecedents=antecedent_level.subsets[self.antecedents, position],
        )


def is_redundant(frequent: FrequentItemsets, rules: Rules) -> np.ndarray:
    """Tell which rules have a more general rule, with part of their antecedent, that is at least as confident."""
    counts = rules.counts(frequent)
    redundant = np.zeros(len(rules), bool)

    def search(current: _Generalizations, first_position: int) -> None:
        """Drop items from left to right, so that each part of an antecedent is tried once."""
        if current.antecedent_size == 1:
            return
        for position in range(first_position, current.antecedent_size):
            current = current[~redundant[current.origins]]
            origins = current.origins
            if not len(origins):
                return
            shorter = current.without_item(frequent, position)
            itemset_counts = frequent.of_size(shorter.itemset_size).counts[shorter.itemsets]
            antecedent_counts = frequent.of_size(shorter.antecedent_size).counts[shorter.antecedents]
            # The two confidences are cross-multiplied, so that the comparison is exact.
            as_confident = itemset_counts * counts.antecedent[origins] >= counts.itemset[origins] * antecedent_counts
            redundant[origins[as_confident]] = True
            search(shorter, position)

    unchanged = _Generalizations(
        np.arange(len(rules)), rules.itemset_size, rules.antecedent_size, rules.itemsets, rules.antecedents
    )
    search(unchanged, first_position=0)
    return redundant
