"""Which coupons to print, under limits on receipts, prints and money."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike
from pyomo.core.expr import LinearExpression

from segflow.errors import InputError
from segflow.models import inputs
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

    Examples
    --------
    >>> model = coupon_allocation([0, 0, 1], [0, 1, 1], value=[5, 4, 3], cost=[2, 1, 1], budget=2)
    >>> print(model.within_budget.expr)
    2.0*give[0,0] + give[0,1] + give[1,1]  <=  budget
    """
    value, cost = numbers("value", value), numbers("cost", cost)
    inputs.check_size(value.size, "sf.allocate_coupons solves larger problems without the whole model.")
    receipts, receipt, slots = _side("receipt", receipt, receipts, "slots", slots, value.shape)
    coupons, coupon, max_prints = _side("coupon", coupon, coupons, "max_prints", max_prints, cost.shape)
    pairs = inputs.Arcs(receipt, coupon, cost).keys(receipts, coupons)
    if len(receipt) != len(coupon) or (pairs and len(pairs[0]) > 2):
        raise InputError("receipt, coupon, value and cost must be equally long, and list each candidate once.")

    model = pyo.ConcreteModel("coupon_allocation")
    model.RECEIPTS = pyo.Set(initialize=receipts, doc="receipts r")
    model.COUPONS = pyo.Set(initialize=coupons, doc="coupons c")
    model.CANDIDATES = pyo.Set(initialize=pairs, dimen=2, doc="candidates (r, c)")

    model.give = pyo.Var(model.CANDIDATES, domain=pyo.Binary, doc="1 if receipt r gets coupon c")
    gives = list(model.give.values())
    on_receipt: dict[Hashable, list[Any]] = {r: [] for r in receipts}
    of_coupon: dict[Hashable, list[Any]] = {c: [] for c in coupons}
    for (r, c), give in zip(pairs, gives, strict=True):
        on_receipt[r].append(give)
        of_coupon[c].append(give)
    slots_of, prints_of = inputs.keyed(receipts, slots), inputs.keyed(coupons, max_prints)

    model.total_value = pyo.Objective(
        expr=LinearExpression(linear_coefs=value.tolist(), linear_vars=gives), sense=pyo.maximize
    )

    @model.Constraint(model.RECEIPTS)
    def within_slots(m: Any, r: Hashable) -> Any:
        return (
            LinearExpression(on_receipt[r]) <= slots_of[r] if len(on_receipt[r]) > slots_of[r] else pyo.Constraint.Skip
        )

    @model.Constraint(model.COUPONS)
    def within_prints(m: Any, c: Hashable) -> Any:
        return (
            LinearExpression(of_coupon[c]) <= prints_of[c]
            if of_coupon[c] and prints_of[c] < np.inf
            else pyo.Constraint.Skip
        )

    if budget is not None:
        model.budget = pyo.Param(initialize=float(numbers("budget", budget)), mutable=True)
        model.within_budget = pyo.Constraint(
            expr=LinearExpression(linear_coefs=cost.tolist(), linear_vars=gives) <= model.budget
        )

    return model


def _side(
    name: str, given: Any, labels: Any, limit_name: str, limit: Any, shape: tuple[int, ...]
) -> tuple[list[Hashable], np.ndarray, np.ndarray]:
    """Return the names of the receipts or the coupons, each candidate's position among them, and their limits."""
    positions = numbers(name, given, signed=False)
    labels = None if labels is None else list(labels)
    count = len(labels) if labels is not None else len(limit) if np.ndim(limit) else int(positions.max(initial=-1)) + 1
    if positions.shape != shape or len(shape) != 1 or (positions % 1).any() or (positions >= count).any():
        raise InputError(f"{name} must hold a position below {count} for each candidate.")
    return (
        inputs.node_names(f"{name}s", labels, count),
        positions.astype(np.intp),
        inputs.for_each_arc(limit_name, limit, (count,), signed=False),
    )
