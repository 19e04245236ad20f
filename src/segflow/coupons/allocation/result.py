"""The result of allocating coupons."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import pandas as pd
import pyomo.environ as pyo

from segflow.solver.stats import Stats
from segflow.support.display import Shown, View, records

# A printed result lists this many coupons, the most valuable ones.
_COUPONS_SHOWN = 10

_EXCESS_DIGITS = 5  # of a share that is printed as a percentage with three decimals


@dataclass(frozen=True, eq=False, repr=False)
class Allocation(Shown):
    """A feasible plan for printing coupons, and a bound on how far it is from the optimum.

    Attributes
    ----------
    assignments
        The chosen rows of ``candidates``.
    value, cost
        Their totals.
    max_cost
        What the plan costs if every coupon is redeemed, or None if the candidates have no such column.
    bound, gap
        No plan earns more than ``bound``. The relative ``gap`` is ``1 - value / bound``.
    shadow_prices
        What one more unit of ``"budget"``, or of ``"max_prints[coupon]"``, would earn if coupons could be divided.
        A price is NaN if the search ended before it was known.
    coupons
        For each coupon: ``prints``, ``value``, ``cost``, ``max_prints`` and its ``shadow_price``.
    budget
        The budget that was given, or None.
    stats
        The solver's iterations and times.
    withheld
        With a holdout: the rows that its customers would have got under the same limits for each receipt.
    """

    assignments: pd.DataFrame
    value: float
    cost: float
    max_cost: float | None
    bound: float
    gap: float
    shadow_prices: pd.Series
    coupons: pd.DataFrame
    budget: float | None
    stats: Stats
    _model: Callable[[], pyo.ConcreteModel] = field()
    withheld: pd.DataFrame | None = None

    @cached_property
    def model(self) -> pyo.ConcreteModel:
        """The whole problem in Pyomo, with the plan in ``give[basket, coupon]``. Add to it, and call :func:`solve`."""
        return self._model()

    def to_dict(self) -> dict[str, Any]:
        """Return the totals as plain values, ready for JSON."""
        return {
            "value": self.value,
            "cost": self.cost,
            "max_cost": self.max_cost,
            "assumptions": self.assignments.attrs.get("assumptions"),
            "budget": self.budget,
            "bound": self.bound,
            "gap": self.gap,
            "shadow_prices": records(self.shadow_prices.to_frame().T)[0],
            "coupons": records(self.coupons.reset_index()),
        }

    def view(self) -> View:
        """Describe the plan by its totals, its most valuable coupons, its gap and the price of its budget."""
        cost = f"{self.cost:,.2f}"
        if self.budget is not None:
            cost += f" of a budget of {self.budget:,.2f}"
        headline = f"{len(self.assignments):,} coupons, with an expected value of {self.value:,.2f} and cost of {cost}."
        if self.max_cost is not None:
            headline += f" If every one is redeemed, they cost {self.max_cost:,.2f}."

        printed = self.coupons[self.coupons["prints"] > 0].head(_COUPONS_SHOWN)
        names = ["name"] if "name" in printed else []
        rows = [
            (coupon, *totals[names].fillna(""), f"{totals.prints:,.0f}", f"{totals.value:,.2f}", f"{totals.cost:,.2f}")
            for coupon, totals in printed.iterrows()
        ]
        return View(headline, ("coupon", *names, "prints", "value", "cost"), rows, self._remarks())

    def _remarks(self) -> list[str]:
        remarks = []
        if self.value > 0:
            # Rounded up, so that the sentence stays true.
            excess = math.ceil((self.bound / self.value - 1) * 10**_EXCESS_DIGITS) / 10**_EXCESS_DIGITS
            remarks.append(f"No plan is more than {excess:.3%} better." if excess else "No plan is better.")
        elif self.bound > 0:
            remarks.append(f"No plan is worth more than {self.bound:,.2f}.")
        budget_price = self.shadow_prices["budget"]
        if budget_price > 0:
            remarks.append(f"One more unit of budget would earn {budget_price:.3g}.")
        if assumptions := self.assignments.attrs.get("assumptions"):
            remarks.append(assumptions)
        return remarks

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the model, whose rules cannot be pickled. It is built again on use."""
        return {item.name: getattr(self, item.name) for item in fields(self)}
