"""Find the best rules that apply to each receipt."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.encoding import Baskets, labels
from segflow.support.jit import kernel
from segflow.support.threads import each

_BATCH = 5_000  # receipts


class Matcher:
    """Rules, best first, each filed under the one of its antecedents that the fewest rules have."""

    def __init__(self, antecedents: Sequence[Any], coupons: Sequence[Any]) -> None:
        codes, items = pd.factorize(labels(chain(coupons, chain.from_iterable(antecedents))))
        self.items, self.coupon, self.needs = items, codes[: len(coupons)], codes[len(coupons) :]
        lengths = np.fromiter(map(len, antecedents), np.int64, len(coupons))
        self.needs_start = np.concatenate([[0], np.cumsum(lengths)])
        rarity = np.bincount(self.needs, minlength=len(items))[self.needs] * (len(items) + 1) + self.needs
        key = np.full(len(coupons), len(items))  # a rule that needs nothing is filed under an item on every receipt
        key[lengths > 0] = (
            np.minimum.reduceat(rarity, self.needs_start[:-1][lengths > 0]) % (len(items) + 1) if len(rarity) else 0
        )
        self.filed = np.argsort(key, kind="stable")
        self.filed_start = np.searchsorted(key[self.filed], np.arange(len(items) + 2))

    def best(self, receipts: Baskets, slots: int) -> np.ndarray:
        """Return for each receipt and slot a rule's position, or -1."""
        matrix = receipts.on(self.items).tocsr()
        starts, contents = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        none = len(self.coupon)
        found = np.full((len(receipts), max(min(slots, len(np.unique(self.coupon))), 1)), none)
        rules = self.filed_start, self.filed, self.needs_start, self.needs, self.coupon
        each(
            lambda k: _match(starts[k : k + _BATCH + 1], contents, *rules, found[k : k + _BATCH]),
            range(0, len(found), _BATCH),
        )
        return np.where(found < none, found, -1)


@kernel
def _match(
    starts: np.ndarray,
    contents: np.ndarray,
    filed_start: np.ndarray,
    filed: np.ndarray,
    needs_start: np.ndarray,
    needs: np.ndarray,
    coupon: np.ndarray,
    found: np.ndarray,
) -> None:
    """Keep each receipt's best rules in order. A file is read only as far as its rules could still get a slot."""
    everywhere, slots = len(filed_start) - 2, found.shape[1]
    seen_on = np.full(everywhere + 1, -1)
    for receipt in range(len(found)):
        best = found[receipt]
        for at in range(starts[receipt], starts[receipt + 1]):
            seen_on[contents[at]] = receipt
        for at in range(starts[receipt], starts[receipt + 1] + 1):
            item = contents[at] if at < starts[receipt + 1] else everywhere
            for rule in filed[filed_start[item] : filed_start[item + 1]]:
                if rule >= best[slots - 1]:
                    break
                applies = seen_on[coupon[rule]] != receipt
                for need in range(needs_start[rule], needs_start[rule + 1]):
                    applies = applies and seen_on[needs[need]] == receipt
                if not applies:
                    continue
                # The rule takes the slot of a worse one for the same coupon, or else the last.
                slot = 0
                while slot < slots - 1 and best[slot] < len(coupon) and coupon[best[slot]] != coupon[rule]:
                    slot += 1
                if rule < best[slot]:
                    while slot > 0 and best[slot - 1] > rule:
                        best[slot] = best[slot - 1]
                        slot -= 1
                    best[slot] = rule
