"""An allocation problem as arrays, and what prices on its limits say about it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from segflow import models
from segflow.solver.exact_arithmetic import exact_dot

ROUNDING = 1e-12
"""The share by which costs that add up to the budget on paper may pass it in floats."""


@dataclass(frozen=True)
class Prices:
    """What one more unit of budget, and one more print of each coupon, would earn."""

    budget: float
    prints: np.ndarray


@dataclass(frozen=True)
class Pricing:
    """Each candidate's value net of the prices, and the upper bound that follows.

    ``regret`` is the least that a plan loses against the bound if it decides a candidate otherwise than ``wanted``.
    """

    prices: Prices
    bound: float
    net: np.ndarray
    wanted: np.ndarray
    regret: np.ndarray


@dataclass(frozen=True)
class Market:
    """Candidates, sorted by receipt, and the limits."""

    receipt: np.ndarray
    coupon: np.ndarray
    value: np.ndarray
    cost: np.ndarray
    slots: np.ndarray
    prints: np.ndarray
    budget: float

    def __len__(self) -> int:
        return len(self.value)

    def model(self, **labels: Any) -> Any:
        budget = self.budget if self.budget < np.inf else None
        return models.coupon_allocation(
            self.receipt,
            self.coupon,
            self.value,
            self.cost,
            slots=self.slots,
            max_prints=self.prints,
            budget=budget,
            **labels,
        )

    def left_by(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the slots, the prints and the budget that a plan leaves."""
        slots = self.slots - np.bincount(self.receipt[chosen], minlength=len(self.slots))
        prints = self.prints - np.bincount(self.coupon[chosen], minlength=len(self.prints))
        return slots, prints, self.budget - float(self.cost[chosen].sum())

    def part(self, free: np.ndarray, slots: np.ndarray, prints: np.ndarray, budget: float) -> "Market":
        """Return the problem of some candidates alone, under the given limits."""
        receipts, receipt = np.unique(self.receipt[free], return_inverse=True)
        return Market(
            receipt, self.coupon[free], self.value[free], self.cost[free], slots[receipts], prints, max(budget, 0.0)
        )

    def priced(self, prices: Prices) -> Pricing:
        """Let each receipt take its best coupons at these prices. No plan can earn more (the Lagrangian bound)."""
        net = self.value - prices.budget * self.cost - prices.prints[self.coupon]
        starts = np.searchsorted(self.receipt, np.arange(len(self.slots)))
        wanted, open_ = np.zeros(len(self), bool), net.copy()
        worst_in = np.zeros(len(self.slots))  # what a candidate must beat: nothing while a slot is empty
        for slot in range(1, int(self.slots.max()) + 1):
            best = np.maximum.reduceat(open_, starts)
            tops = np.flatnonzero((open_ == best[self.receipt]) & (open_ > 0) & (self.slots >= slot)[self.receipt])
            if not len(tops):
                break
            tops = tops[np.diff(self.receipt[tops], prepend=-1) > 0]
            wanted[tops], open_[tops] = True, -np.inf
            worst_in = np.where(self.slots == slot, np.maximum(best, 0), worst_in)
        best_out = np.maximum(np.maximum.reduceat(open_, starts), 0)
        regret = np.where(wanted, net - best_out[self.receipt], worst_in[self.receipt] - net)
        paid = exact_dot(prices.prints, np.where(prices.prints > 0, self.prints, 0)) + (
            prices.budget and prices.budget * self.budget
        )
        return Pricing(prices, float(net[wanted].sum()) + paid, net, wanted, regret)

    def filled(self, chosen: np.ndarray, offered: np.ndarray) -> np.ndarray:
        """Add the ``offered`` candidates to a plan, in their order, as far as every limit allows."""
        chosen = chosen.copy()
        while True:
            slots, prints, budget = self.left_by(chosen)
            budget += ROUNDING * self.budget
            fits = (
                (slots[self.receipt[offered]] >= 1)
                & (prints[self.coupon[offered]] >= 1)
                & (self.cost[offered] <= budget)
            )
            offered = taken = offered[fits & ~chosen[offered]]
            if not len(offered):
                return chosen
            for groups, room in ((self.receipt, slots), (self.coupon, prints)):
                taken = taken[_rank_within(groups[taken]) < room[groups[taken]]]
            chosen[taken[np.cumsum(self.cost[taken]) <= budget]] = True


def _rank_within(groups: np.ndarray) -> np.ndarray:
    """Number the members of each group in their order."""
    positions = np.arange(len(groups))
    order = np.sort(groups.astype(np.int64) << 32 | positions) & 0xFFFFFFFF
    rank = np.empty(len(groups), np.int64)
    rank[order] = positions - np.maximum.accumulate(np.where(np.diff(groups[order], prepend=-1) > 0, positions, 0))
    return rank
