"""The allocation problem as arrays.

A *candidate* is one coupon that one receipt could get. A *plan* is a boolean array that marks the chosen candidates.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pyomo.environ as pyo

from segflow import models

ROUNDING_TOLERANCE = 1e-12
"""The relative difference up to which two sums of money count as equal. In floats, 0.1 + 0.2 is more than 0.3."""


@dataclass(frozen=True)
class Limits:
    """The right-hand sides of the constraints. ``inf`` means no limit.

    Attributes
    ----------
    slots
        The most coupons on each receipt.
    prints
        The most prints of each coupon.
    budget
        The most that a plan may cost.
    """

    slots: np.ndarray
    prints: np.ndarray
    budget: float


@dataclass(frozen=True)
class AllocationProblem:
    """The candidates, sorted by receipt, and the limits. Every receipt has at least one candidate.

    Attributes
    ----------
    receipt, coupon
        The position of each candidate's receipt and of its coupon.
    value, cost
        What printing each candidate earns and costs.
    """

    receipt: np.ndarray
    coupon: np.ndarray
    value: np.ndarray
    cost: np.ndarray
    limits: Limits

    @property
    def n_candidates(self) -> int:
        return len(self.value)

    @property
    def n_receipts(self) -> int:
        return len(self.limits.slots)

    @property
    def n_coupons(self) -> int:
        return len(self.limits.prints)

    @property
    def budget_or_none(self) -> float | None:
        """The budget as the public functions write it, with None for no limit."""
        return self.limits.budget if self.limits.budget < np.inf else None

    def empty_plan(self) -> np.ndarray:
        """Return the plan that prints nothing, which is always feasible."""
        return np.zeros(self.n_candidates, bool)

    def value_of(self, plan: np.ndarray) -> float:
        """Return the objective value of a plan."""
        return float(self.value[plan].sum())

    def slack(self, plan: np.ndarray) -> Limits:
        """Return what a plan leaves of each limit. It is negative where the plan breaks the limit."""
        return Limits(
            slots=self.limits.slots - np.bincount(self.receipt[plan], minlength=self.n_receipts),
            prints=self.limits.prints - np.bincount(self.coupon[plan], minlength=self.n_coupons),
            budget=self.limits.budget - float(self.cost[plan].sum()),
        )

    def subproblem(self, free: np.ndarray, limits: Limits) -> AllocationProblem:
        """Return the problem of the ``free`` candidates alone, under the given limits.

        Receipts without a free candidate are dropped. Coupons keep their positions, so that their prices carry over.
        """
        kept_receipts, receipt = np.unique(self.receipt[free], return_inverse=True)
        # Rounding can leave a spent budget just below zero, which would make the subproblem infeasible.
        limits = replace(limits, slots=limits.slots[kept_receipts], budget=max(limits.budget, 0.0))
        return AllocationProblem(receipt, self.coupon[free], self.value[free], self.cost[free], limits)

    def sample(self, size: int) -> AllocationProblem:
        """Return evenly spaced receipts with at most about ``size`` candidates, under their share of the limits."""
        step = self.n_candidates // size + 1
        limits = replace(self.limits, prints=self.limits.prints / step, budget=self.limits.budget / step)
        return self.subproblem(self.receipt % step == 0, limits)

    def build_model(
        self,
        receipts: Iterable[Hashable] | None = None,
        coupons: Iterable[Hashable] | None = None,
        *,
        mutable: bool = False,
    ) -> pyo.ConcreteModel:
        """Build the Pyomo model. It is indexed by the given labels, or else by position."""
        return models.coupon_allocation(
            self.receipt,
            self.coupon,
            self.value,
            self.cost,
            slots=self.limits.slots,
            max_prints=self.limits.prints,
            budget=self.budget_or_none,
            receipts=receipts,
            coupons=coupons,
            mutable=mutable,
        )
