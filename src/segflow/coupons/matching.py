"""Find the best rules that apply to each receipt.

A rule applies if the receipt holds all of its antecedent and does not hold its coupon. Rules are numbered from the
best down, so a lower number is a better rule. Lists of lists are stored as in a CSR matrix: list ``i`` of ``values``
is ``values[start[i] : start[i + 1]]``.
"""

from itertools import chain

import numpy as np
import pandas as pd

from segflow.support.jit import kernel
from segflow.support.threads import each
from segflow.tables.purchases import Baskets, labels

NO_RULE = -1

_BATCH = 5_000  # receipts that a thread takes at a time


class RuleMatcher:
    """An inverted index from items to rules, for a table with ``antecedents`` and ``coupon`` that is ranked best first.

    Each rule is listed under one item of its antecedent, its *key*, so a receipt is tested only against the rules of
    its own items. A rule with an empty antecedent is listed under an extra key, which every receipt is taken to hold.
    """

    def __init__(self, ranked: pd.DataFrame) -> None:
        coupons, antecedents = ranked["coupon"].tolist(), ranked["antecedents"].tolist()
        codes, self.items = pd.factorize(labels(chain(coupons, chain.from_iterable(antecedents))))
        self._coupons = codes[: len(coupons)]
        self._antecedents = codes[len(coupons) :]
        sizes = np.fromiter(map(len, antecedents), np.int64, len(antecedents))
        self._antecedents_start = np.concatenate([[0], np.cumsum(sizes)])

        key_count = len(self.items) + 1
        keys = self._choose_keys(has_antecedent=sizes > 0)
        self._rules_by_key = np.argsort(keys, kind="stable")
        self._rules_start = np.searchsorted(keys[self._rules_by_key], np.arange(key_count + 1))

    def best_rules(self, receipts: Baskets, slots: int) -> np.ndarray:
        """Return the number of the rule, or ``NO_RULE``, for each receipt (a row) and each slot (a column)."""
        matrix = receipts.matrix_for(self.items).tocsr()
        contents_start = matrix.indptr.astype(np.int64)
        contents = matrix.indices.astype(np.int64)

        # No coupon is given twice, so there is no use for more slots than coupons.
        usable_slots = max(min(slots, len(np.unique(self._coupons))), 1)
        empty_slot = len(self._coupons)  # a number that is worse than every rule
        best = np.full((len(receipts), usable_slots), empty_slot)

        def match_batch(start: int) -> None:
            stop = start + _BATCH
            _match(
                contents_start[start : stop + 1],
                contents,
                self._rules_start,
                self._rules_by_key,
                self._antecedents_start,
                self._antecedents,
                self._coupons,
                best[start:stop],
            )

        each(match_batch, range(0, len(receipts), _BATCH))
        return np.where(best < empty_slot, best, NO_RULE)

    def _choose_keys(self, has_antecedent: np.ndarray) -> np.ndarray:
        """Give each rule the item of its antecedent that is in the fewest antecedents, which keeps the lists short."""
        item_count = len(self.items)
        keys = np.full(len(self._coupons), item_count)  # the extra key
        if has_antecedent.any():
            # With the frequency and the item packed into one number, the minimum also tells whose it is.
            frequencies = np.bincount(self._antecedents, minlength=item_count)
            packed = frequencies[self._antecedents] * item_count + self._antecedents
            rarest = np.minimum.reduceat(packed, self._antecedents_start[:-1][has_antecedent])
            keys[has_antecedent] = rarest % item_count
        return keys


@kernel
def _match(
    contents_start: np.ndarray,
    contents: np.ndarray,
    rules_start: np.ndarray,
    rules_by_key: np.ndarray,
    antecedents_start: np.ndarray,
    antecedents: np.ndarray,
    coupons: np.ndarray,
    best_by_receipt: np.ndarray,
) -> None:
    """Fill each receipt's row of ``best_by_receipt`` with its best rules for distinct coupons, in order."""
    extra_key = len(rules_start) - 2
    last_slot = best_by_receipt.shape[1] - 1
    last_seen_on = np.full(extra_key + 1, -1)  # the latest receipt that holds each item
    for receipt in range(len(best_by_receipt)):
        best = best_by_receipt[receipt]
        start, stop = contents_start[receipt], contents_start[receipt + 1]
        for position in range(start, stop):
            last_seen_on[contents[position]] = receipt

        for position in range(start, stop + 1):
            key = contents[position] if position < stop else extra_key
            for rule in rules_by_key[rules_start[key] : rules_start[key + 1]]:
                if rule >= best[last_slot]:
                    break  # the rest of this list is worse still
                applies = last_seen_on[coupons[rule]] != receipt
                for entry in range(antecedents_start[rule], antecedents_start[rule + 1]):
                    applies = applies and last_seen_on[antecedents[entry]] == receipt
                if not applies:
                    continue

                # The rule competes for the slot that has the same coupon, or else the first empty one, or the last.
                slot = 0
                while slot < last_slot and best[slot] < len(coupons) and coupons[best[slot]] != coupons[rule]:
                    slot += 1
                if rule < best[slot]:
                    # It then moves up to its place, as in an insertion sort.
                    while slot > 0 and best[slot - 1] > rule:
                        best[slot] = best[slot - 1]
                        slot -= 1
                    best[slot] = rule
