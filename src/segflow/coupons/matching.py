"""Find the best rules that apply to each receipt.

A rule applies if the receipt holds all of its antecedent and does not hold its coupon. Rules are numbered from the
best down, so a lower number is a better rule. Lists of lists are stored as in a CSR matrix: list ``i`` of ``values``
is ``values[start[i] : start[i + 1]]``.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from segflow.baskets.counting import batches
from segflow.coupons.repeats import Quota
from segflow.retail.purchases import Baskets, labels
from segflow.support.jit import kernel
from segflow.support.threads import each

NO_RULE = -1

_BATCH = 5_000  # receipts that a thread takes at a time


class _RuleIndex(NamedTuple):
    """The ranked rules as arrays: those that are listed under each key, and the items and the coupon of each."""

    rules_start: np.ndarray
    rules_by_key: np.ndarray
    antecedents_start: np.ndarray
    antecedents: np.ndarray
    coupons: np.ndarray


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
        rules_start, rules_by_key = _grouped(keys, key_count)
        self._index = _RuleIndex(rules_start, rules_by_key, self._antecedents_start, self._antecedents, self._coupons)

    def best_rules(self, receipts: Baskets, slots: int, quota: Quota | None = None) -> np.ndarray:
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
            _match(contents_start[start : stop + 1], contents, self._index, best[start:stop])

        if quota is None:
            each(match_batch, range(0, len(receipts), _BATCH))
        else:
            self._deal(contents_start, contents, quota, best)
        return np.where(best < empty_slot, best, NO_RULE)

    def _deal(self, contents_start: np.ndarray, contents: np.ndarray, quota: Quota, best: np.ndarray) -> None:
        """Fill ``best`` person by person, within the quota."""
        person_count = quota.used.shape[0]
        receipts_start, receipts_by_person = _grouped(quota.person_of_receipt, person_count)
        used_start, used_coupons = quota.used.indptr.astype(np.int64), quota.used.indices.astype(np.int64)

        def match_batch(people: range) -> None:
            starts = slice(people.start, people.stop + 1)
            receipts = receipts_start[starts], receipts_by_person
            used = used_start[starts], used_coupons, quota.used.data
            _match_within_quota(contents_start, contents, self._index, *receipts, *used, quota.most, best)

        each(match_batch, batches(np.diff(receipts_start), _BATCH))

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


def _grouped(groups: np.ndarray, group_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions in each group, in order, as a list of lists: its starts and its values."""
    order = np.argsort(groups, kind="stable")
    return np.searchsorted(groups[order], np.arange(group_count + 1)), order


@kernel
def _match(contents_start: np.ndarray, contents: np.ndarray, index: _RuleIndex, best_by_receipt: np.ndarray) -> None:
    """Fill each receipt's row of ``best_by_receipt`` with its best rules for distinct coupons, in order."""
    key_count = len(index.rules_start) - 1
    last_seen_on = np.full(key_count, -1)
    allowance = np.ones(key_count, np.int64)
    for receipt in range(len(best_by_receipt)):
        items = contents[contents_start[receipt] : contents_start[receipt + 1]]
        _match_receipt(receipt, items, index, last_seen_on, allowance, best_by_receipt[receipt])


@kernel
def _match_within_quota(
    contents_start: np.ndarray,
    contents: np.ndarray,
    index: _RuleIndex,
    receipts_start: np.ndarray,
    receipts_by_person: np.ndarray,
    used_start: np.ndarray,
    used_coupons: np.ndarray,
    used_times: np.ndarray,
    most: int,
    best_by_receipt: np.ndarray,
) -> None:
    """Fill ``best_by_receipt`` as :func:`_match` does, but give no person a coupon more than ``most`` times.

    All receipts of a person get their first coupon before any gets its second, so that the first does not take all.
    """
    key_count = len(index.rules_start) - 1
    last_seen_on = np.full(key_count, -1)
    allowance = np.full(key_count, most)
    coupons = index.coupons
    for person in range(len(receipts_start) - 1):
        used = slice(used_start[person], used_start[person + 1])
        allowance[used_coupons[used]] -= used_times[used]
        receipts = receipts_by_person[receipts_start[person] : receipts_start[person + 1]]
        for slot in range(best_by_receipt.shape[1]):
            for receipt in receipts:
                best = best_by_receipt[receipt]
                if slot and best[slot - 1] == len(coupons):
                    continue  # it has run out of rules
                items = contents[contents_start[receipt] : contents_start[receipt + 1]]
                already_on_it = coupons[best[:slot]]
                allowance[already_on_it] -= most  # barred for this search
                _match_receipt(receipt, items, index, last_seen_on, allowance, best[slot : slot + 1])
                allowance[already_on_it] += most
                if best[slot] < len(coupons):
                    allowance[coupons[best[slot]]] -= 1

        allowance[used_coupons[used]] = most
        for receipt in receipts:
            for rule in best_by_receipt[receipt]:
                if rule < len(coupons):
                    allowance[coupons[rule]] = most


@kernel
def _match_receipt(
    receipt: int,
    items: np.ndarray,
    index: _RuleIndex,
    last_seen_on: np.ndarray,
    allowance: np.ndarray,
    best: np.ndarray,
) -> None:
    """Fill ``best`` with one receipt's best rules for distinct coupons whose ``allowance`` is positive.

    ``last_seen_on`` holds, for each item, the latest receipt that had it.
    """
    rules_start, rules_by_key, antecedents_start, antecedents, coupons = index
    extra_key = len(rules_start) - 2
    last_slot = len(best) - 1
    for item in items:
        last_seen_on[item] = receipt

    for position in range(len(items) + 1):
        key = items[position] if position < len(items) else extra_key
        for rule in rules_by_key[rules_start[key] : rules_start[key + 1]]:
            if rule >= best[last_slot]:
                break  # the rest of this list is worse still
            applies = last_seen_on[coupons[rule]] != receipt
            for entry in range(antecedents_start[rule], antecedents_start[rule + 1]):
                applies = applies and last_seen_on[antecedents[entry]] == receipt
            if not applies or allowance[coupons[rule]] <= 0:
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
