"""Allocate coupons under a budget."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.encoding import labels
from segflow.coupons.choose import MAX_SLOTS
from segflow.coupons.lagrangian import ROUNDING, Market, Prices
from segflow.coupons.price_and_fix import Planner
from segflow.coupons.result import Allocation
from segflow.errors import InputError, check_count, listing
from segflow.models.inputs import total
from segflow.solver.compile import pyomo_lock, set_values
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.checks import numbers

MAX_CANDIDATES = 50_000_000


def allocate_coupons(
    candidates: pd.DataFrame,
    *,
    budget: float | None = None,
    max_prints: int | Mapping[Any, int] | None = None,
    slots: int = 1,
    options: SolverOptions | None = None,
) -> Allocation:
    """Choose the coupons that earn the most in all.

    The plan always keeps every limit, and comes with a bound on what any plan could earn. If a limit in ``options``
    stops the work early, you get the best plan so far, with a wider gap.

    Parameters
    ----------
    candidates
        A row for each coupon that a receipt could get: ``basket``, ``coupon``, ``value``, ``cost``.
        :func:`coupon_candidates` makes one from rules and offers.
    budget
        The most that the chosen rows may cost together.
    max_prints
        The most prints of each coupon: one number, or a mapping in which a coupon that is left out has no limit.
    slots
        The most coupons on one receipt.

    Examples
    --------
    >>> candidates = pd.DataFrame({"basket": [1, 1, 2], "coupon": ["jam", "tea", "tea"], "value": [5, 4, 3],
    ...                            "cost": [2, 1, 1]})
    >>> allocate_coupons(candidates, budget=2).assignments
       basket coupon  value  cost
    1       1    tea      4     1
    2       2    tea      3     1
    """
    tracker, needed = Tracker(options), ["basket", "coupon", "value", "cost"]
    if not isinstance(candidates, pd.DataFrame) or not set(needed) <= set(candidates):
        raise InputError(f"candidates must be a DataFrame with the columns {listing(needed)}.")
    if len(candidates) > MAX_CANDIDATES:
        raise InputError(f"candidates is past the limit of {MAX_CANDIDATES:,} rows. Keep fewer for each receipt.")
    check_count("slots", slots, most=MAX_SLOTS)
    money = np.inf if budget is None else numbers("budget", budget, allow_inf=True, signed=False)
    if np.ndim(money):
        raise InputError("budget must be one number.")
    value, cost = numbers("value", candidates["value"]), numbers("cost", candidates["cost"], signed=False)
    (receipt, receipts), (coupon, coupons) = pd.factorize(candidates["basket"]), pd.factorize(candidates["coupon"])
    keys = np.sort(receipt * len(coupons) + coupon)
    if min(receipt.min(initial=0), coupon.min(initial=0)) < 0 or (keys[1:] == keys[:-1]).any():
        raise InputError(
            "candidates must name a basket and a coupon in every row, and each pair once. Drop the others."
        )
    prints = _prints(max_prints, labels(coupons))

    order = np.argsort(receipt, kind="stable")
    whole = Market(
        receipt[order], coupon[order], value[order], cost[order], np.full(len(receipts), slots), prints, float(money)
    )
    useful, chosen = whole.value > 0, np.zeros(len(whole), bool)
    bound, prices = 0.0, Prices(0.0, np.zeros(len(coupons)))
    if useful.any():
        planner = Planner(whole.part(useful, whole.slots, prints, whole.budget), tracker)
        planner.run()
        chosen[useful], bound, prices = planner.chosen, planner.bound, planner.pricing.prices

    rows = np.sort(order[chosen])
    earned, spent = total(value[rows]), min(total(cost[rows]), whole.budget)
    bound = earned if bound <= earned * (1 + ROUNDING) else bound
    sums = {
        name: np.bincount(coupon[rows], amounts, len(coupons))
        for name, amounts in (("prints", None), ("value", value[rows]), ("cost", cost[rows]))
    }
    by_coupon = pd.DataFrame(
        {**sums, "max_prints": prints, "shadow_price": prices.prints}, pd.Index(coupons, name="coupon")
    )
    capped = {
        f"max_prints[{name}]": price
        for name, price, limit in zip(coupons, prices.prints, prints, strict=True)
        if limit < np.inf
    }
    return Allocation(
        assignments=candidates.take(rows),
        value=earned,
        cost=spent,
        bound=bound,
        gap=1 - earned / bound if bound else 0.0,
        shadow_prices=pd.Series({"budget": prices.budget, **capped}, name="shadow_price") + 0.0,
        coupons=by_coupon.sort_values("value", ascending=False, kind="stable"),
        budget=whole.budget if whole.budget < np.inf else None,
        stats=tracker.stats("coupon_allocation"),
        _model=partial(_whole_model, whole, receipts, coupons, chosen),
    )


def _prints(max_prints: Any, coupons: pd.Index) -> np.ndarray:
    if not isinstance(max_prints, Mapping | pd.Series):
        limits = numbers("max_prints", np.inf if max_prints is None else max_prints, allow_inf=True, signed=False)
        if limits.ndim:
            raise InputError("max_prints must be one number, or map each coupon to its number.")
        return np.full(len(coupons), np.floor(limits))
    given = dict(max_prints.items())
    # A limit that is meant for a coupon, but spelt or typed otherwise, must not go unnoticed.
    spellings = {str(name).strip().casefold() for name in coupons if name not in given}
    if astray := [name for name in given if name not in coupons and str(name).strip().casefold() in spellings]:
        raise InputError(f"max_prints names {listing(astray)}, which candidates spells or types differently.")
    numbers("max_prints", list(given.values()), allow_inf=True, signed=False)
    return np.floor(np.array([given.get(name, np.inf) for name in coupons], float))


def _whole_model(market: Market, receipts: pd.Index, coupons: pd.Index, chosen: np.ndarray) -> Any:
    with pyomo_lock():
        model = market.model(receipts=receipts, coupons=coupons)
    set_values(model.give.values(), chosen.astype(int))
    return model
