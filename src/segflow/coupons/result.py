"""The result of allocating coupons."""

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


@dataclass(frozen=True, eq=False, repr=False)
class Allocation(Shown):
    """A feasible plan for printing coupons, and a bound on how far it is from the optimum.

    Attributes
    ----------
    assignments
        The chosen rows of ``candidates``.
    value, cost
        Their totals.
    bound, gap
        No plan earns more than ``bound``. The relative ``gap`` is ``1 - value / bound``.
    shadow_prices
        What one more unit of ``"budget"``, or of ``"max_prints[coupon]"``, would earn if coupons could be divided.
    coupons
        For each coupon: ``prints``, ``value``, ``cost``, ``max_prints`` and its ``shadow_price``.
    budget
        The budget that was given, or None.
    stats
        The solver's iterations and times.
    """

    assignments: pd.DataFrame
    value: float
    cost: float
    bound: float
    gap: float
    shadow_prices: pd.Series
    coupons: pd.DataFrame
    budget: float | None
    stats: Stats
    _model: Callable[[], pyo.ConcreteModel] = field()

    @cached_property
    def model(self) -> pyo.ConcreteModel:
        """The whole problem in Pyomo, with the plan in ``give[basket, coupon]``. Add to it, and call :func:`solve`."""
        return self._model()

    def to_dict(self) -> dict[str, Any]:
        """Return the totals as plain values, ready for JSON."""
        return {
            "value": self.value,
            "cost": self.cost,
            "budget": self.budget,
            "bound": self.bound,
            "gap": self.gap,
            "shadow_prices": self.shadow_prices.to_dict(),
            "coupons": records(self.coupons.reset_index()),
        }

    def view(self) -> View:
        """Describe the plan by its totals, its most valuable coupons, its gap and the price of its budget."""
        cost = f"{self.cost:,.2f}"
        if self.budget is not None:
            cost += f" of a budget of {self.budget:,.2f}"
        headline = f"{len(self.assignments):,} coupons, with an expected value of {self.value:,.2f} and cost of {cost}."

        printed = self.coupons[self.coupons["prints"] > 0]
        rows = [
            (coupon, f"{totals.prints:,.0f}", f"{totals.value:,.2f}", f"{totals.cost:,.2f}")
            for coupon, totals in printed.head(_COUPONS_SHOWN).iterrows()
        ]

        remarks = [f"No plan is more than {self.gap:.3%} better."]
        budget_price = self.shadow_prices["budget"]
        if budget_price:
            remarks.append(f"One more unit of budget would earn {budget_price:.3g}.")
        return View(headline, ("coupon", "prints", "value", "cost"), rows, remarks)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the model, whose rules cannot be pickled. It is built again on use."""
        return {item.name: getattr(self, item.name) for item in fields(self)}
