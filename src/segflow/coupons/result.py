"""The answer to "which coupons, under these limits?"."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import pandas as pd
import pyomo.environ as pyo

from segflow.solver.stats import Stats
from segflow.support.display import Shown, View, records


@dataclass(frozen=True, eq=False, repr=False)
class Allocation(Shown):
    """A plan that keeps every limit, and how far from the best it can be.

    Attributes
    ----------
    assignments
        The chosen rows of ``candidates``.
    value, cost
        Their totals.
    bound, gap
        No plan earns more than ``bound``. ``gap`` is the share of it that this plan falls short by.
    shadow_prices
        What one more unit of ``"budget"``, or of ``"max_prints[coupon]"``, would earn if coupons could be divided.
    coupons
        For each coupon: ``prints``, ``value``, ``cost``, ``max_prints`` and its ``shadow_price``.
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
        totals = {name: getattr(self, name) for name in ("value", "cost", "budget", "bound", "gap")}
        return {**totals, "shadow_prices": self.shadow_prices.to_dict(), "coupons": records(self.coupons.reset_index())}

    def view(self) -> View:
        spent = f"{self.cost:,.2f}" + ("" if self.budget is None else f" of a budget of {self.budget:,.2f}")
        headline = (
            f"{len(self.assignments):,} coupons, with an expected value of {self.value:,.2f} and cost of {spent}."
        )
        top = self.coupons[self.coupons["prints"] > 0].head(10)
        rows = [(name, f"{row.prints:,.0f}", f"{row.value:,.2f}", f"{row.cost:,.2f}") for name, row in top.iterrows()]
        remarks = [f"No plan is more than {self.gap:.3%} better."]
        if self.shadow_prices["budget"]:
            remarks.append(f"One more unit of budget would earn {self.shadow_prices['budget']:.3g}.")
        return View(headline, ("coupon", "prints", "value", "cost"), rows, remarks)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the model, whose rules cannot be pickled. It is built again on use."""
        return {item.name: getattr(self, item.name) for item in fields(self)}
