"""Which coupons to print, under limits on receipts, prints and money."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from segflow.errors import InputError
from segflow.models import inputs
from segflow.models.arcs import Arcs
from segflow.models.components import arc_set, grouped, inner_product, node_set, parameter, total
from segflow.support.checks import numbers


def coupon_allocation(
    receipt: ArrayLike,
    coupon: ArrayLike,
    value: ArrayLike,
    cost: ArrayLike,
    *,
    slots: ArrayLike = 1,
    max_prints: ArrayLike = np.inf,
    budget: float | None = None,
    receipts: Iterable[Hashable] | None = None,
    coupons: Iterable[Hashable] | None = None,
    mutable: bool = True,
) -> pyo.ConcreteModel:
    """Build the allocation model.

    ::

        maximize    sum of value[r, c] * give[r, c]
        subject to  sum over c of give[r, c] <= slots[r]         for each receipt r
                    sum over r of give[r, c] <= max_prints[c]    for each coupon c
                    sum of cost[r, c] * give[r, c] <= budget
                    give[r, c] is 0 or 1

    Parameters
    ----------
    receipt, coupon, value, cost
        For each candidate: the positions of its receipt and its coupon, and what printing it earns and costs.
    slots, max_prints
        One number, or one for each receipt or coupon. ``inf`` is no limit.
    receipts, coupons
        Labels to index the model by, in place of 0, 1, 2, ...

    mutable
        Whether the parameters can be changed between solves. Without that, the model is quicker to build.

    Examples
    --------
    >>> model = coupon_allocation([0, 0, 1], [0, 1, 1], value=[5, 4, 3], cost=[2, 1, 1], budget=2)
    >>> print(model.within_budget.expr)
    cost[0,0]*give[0,0] + cost[0,1]*give[0,1] + cost[1,1]*give[1,1]  <=  budget
    """
    value, cost = numbers("value", value), numbers("cost", cost)
    inputs.check_size(value.size, "sf.allocate_coupons solves larger problems without the whole model.")
    receipt, receipts = _checked_positions("receipt", receipt, receipts, slots)
    coupon, coupons = _checked_positions("coupon", coupon, coupons, max_prints)
    if value.ndim != 1 or not receipt.shape == coupon.shape == value.shape == cost.shape:
        raise InputError("receipt, coupon, value and cost must be equally long, with one entry for each candidate.")
    candidates = Arcs(receipt, coupon, cost).keys(receipts, coupons)
    if candidates and len(candidates[0]) > 2:
        raise InputError("receipt and coupon must list each candidate once. Drop the repeats.")

    model = pyo.ConcreteModel("coupon_allocation")

    # Sets
    model.RECEIPTS = node_set(receipts, "receipt", doc="receipts r")
    model.COUPONS = node_set(coupons, "coupon", doc="coupons c")
    model.CANDIDATES = arc_set(candidates, doc="candidates (r, c)", index_names=("receipt", "coupon"))

    # Parameters
    slots = inputs.limits("slots", slots, (len(receipts),))
    max_prints = inputs.limits("max_prints", max_prints, (len(coupons),))
    model.value = parameter(model.CANDIDATES, value, mutable=mutable)
    model.cost = parameter(model.CANDIDATES, cost, mutable=mutable)
    model.slots = parameter(model.RECEIPTS, slots, mutable=mutable)
    model.max_prints = parameter(model.COUPONS, max_prints, mutable=mutable)
    if budget is not None:
        model.budget = pyo.Param(initialize=float(numbers("budget", budget)), mutable=True)

    # Variables
    model.give = pyo.Var(model.CANDIDATES, domain=pyo.Binary, doc="1 if receipt r gets coupon c")
    on_receipt = grouped(model.give, receipt, receipts)
    of_coupon = grouped(model.give, coupon, coupons)

    # Objective
    model.total_value = pyo.Objective(expr=inner_product(model.value, model.give), sense=pyo.maximize)

    # Constraints. Where the limits cannot be changed, those that cannot bind are left out.
    @model.Constraint(model.RECEIPTS)
    def within_slots(m: Any, r: Hashable) -> Any:
        if not mutable and len(on_receipt[r]) <= m.slots[r]:
            return pyo.Constraint.Skip
        return total(on_receipt[r]) <= m.slots[r]

    @model.Constraint(model.COUPONS)
    def within_prints(m: Any, c: Hashable) -> Any:
        if not mutable and (not of_coupon[c] or m.max_prints[c] == np.inf):
            return pyo.Constraint.Skip
        return total(of_coupon[c]) <= m.max_prints[c]

    if budget is not None:
        model.within_budget = pyo.Constraint(expr=inner_product(model.cost, model.give) <= model.budget)

    return model


def _checked_positions(name: str, given: Any, labels: Any, limits: Any) -> tuple[np.ndarray, list[Hashable]]:
    """Return each candidate's position among the receipts or the coupons, and the names of those."""
    positions = numbers(name, given, signed=False)
    if labels is not None:
        labels = list(labels)
        count = len(labels)
    elif np.ndim(limits):
        count = len(limits)
    else:
        count = int(positions.max(initial=-1)) + 1
    if not inputs.are_positions(positions, count):
        raise InputError(f"{name} must hold a position below {count} for each candidate.")
    return positions.astype(np.intp), inputs.node_names(f"{name}s", labels, count)
