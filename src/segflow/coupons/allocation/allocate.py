"""Allocate coupons under a budget: check the input, solve the allocation problem, and put the labels back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from segflow.coupons.allocation.lagrangian import Prices
from segflow.coupons.allocation.price_and_fix import BoundedPlan, price_and_fix
from segflow.coupons.allocation.problem import ROUNDING_TOLERANCE, AllocationProblem, Limits
from segflow.coupons.allocation.result import Allocation
from segflow.coupons.choose import MAX_SLOTS
from segflow.coupons.holdout import Holdout
from segflow.errors import InputError, check_count, listing
from segflow.models.inputs import total
from segflow.retail.purchases import labels
from segflow.retail.spellings import spelling_keys
from segflow.solver.compile import pyomo_lock, set_values
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.checks import numbers

MAX_CANDIDATES = 50_000_000

_CANDIDATE_COLUMNS = ["basket", "coupon", "value", "cost"]


@dataclass(frozen=True)
class _Candidates:
    """The caller's table as checked arrays, in the order of its rows.

    ``receipt`` and ``coupon`` hold positions in ``receipt_labels`` and ``coupon_labels``.
    """

    table: pd.DataFrame
    receipt: np.ndarray
    coupon: np.ndarray
    value: np.ndarray
    cost: np.ndarray
    receipt_labels: pd.Index
    coupon_labels: pd.Index


def allocate_coupons(
    candidates: pd.DataFrame,
    *,
    budget: float | None = None,
    max_prints: int | Mapping[Any, int] | None = None,
    slots: int = 1,
    holdout: float | None = None,
    seed: int = 0,
    options: SolverOptions | None = None,
) -> Allocation:
    """Choose the coupons with the highest total value, within a budget and limits on prints and receipts.

    The plan is always feasible, and comes with an upper bound on what any plan could earn.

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
    holdout, seed
        The share of customers who get no coupon, as in :func:`choose_coupons`. The others share the whole budget.
    options
        Options for the solver. If a time or iteration limit stops the work early, the result is the best plan so far,
        with a wider gap.

    Examples
    --------
    >>> candidates = pd.DataFrame({"basket": [1, 1, 2], "coupon": ["jam", "tea", "tea"], "value": [5, 4, 3],
    ...                            "cost": [2, 1, 1]})
    >>> allocate_coupons(candidates, budget=2).assignments
       basket coupon  value  cost
    1       1    tea      4     1
    2       2    tea      3     1
    """
    tracker = Tracker(options)
    _check_columns_and_size(candidates)
    check_count("slots", slots, most=MAX_SLOTS)
    budget = _checked_budget(budget)
    if holdout is None:
        return _allocate(candidates, budget, max_prints, slots, tracker)

    is_held_out = Holdout(holdout, seed).rows(candidates)
    treated, held_out = candidates[~is_held_out], candidates[is_held_out]
    allocation = _allocate(treated, budget, max_prints, slots, tracker)
    # The holdout gets the same limits for each receipt, so that the two groups are selected alike.
    scale = held_out["basket"].nunique() / max(treated["basket"].nunique(), 1)
    withheld = _allocate(held_out, budget, max_prints, slots, tracker, scale).assignments
    return replace(allocation, withheld=withheld)


def _allocate(
    candidates: pd.DataFrame, budget: float, max_prints: Any, slots: int, tracker: Tracker, scale: float = 1.0
) -> Allocation:
    """Solve the problem, with the budget and the print limits multiplied by ``scale``."""
    encoded = _encode(candidates)
    limits = Limits(
        slots=np.full(len(encoded.receipt_labels), slots),
        prints=np.round(_print_limits(max_prints, labels(encoded.coupon_labels)) * scale),
        budget=budget * scale,
    )

    by_receipt = np.argsort(encoded.receipt, kind="stable")
    problem = AllocationProblem(
        receipt=encoded.receipt[by_receipt],
        coupon=encoded.coupon[by_receipt],
        value=encoded.value[by_receipt],
        cost=encoded.cost[by_receipt],
        limits=limits,
    )
    solution = price_and_fix(problem, tracker)
    chosen_rows = np.sort(by_receipt[solution.plan])
    return _allocation(encoded, chosen_rows, problem, solution, tracker)


def _check_columns_and_size(candidates: Any) -> None:
    if not isinstance(candidates, pd.DataFrame) or not set(_CANDIDATE_COLUMNS) <= set(candidates):
        raise InputError(f"candidates must be a DataFrame with the columns {listing(_CANDIDATE_COLUMNS)}.")
    if len(candidates) > MAX_CANDIDATES:
        raise InputError(f"candidates is past the limit of {MAX_CANDIDATES:,} rows. Keep fewer for each receipt.")


def _checked_budget(budget: Any) -> float:
    """Return the budget as a float, which is ``inf`` if there is none."""
    if budget is None:
        return np.inf
    amount = numbers("budget", budget, allow_inf=True, signed=False)
    if amount.ndim:
        raise InputError("budget must be one number.")
    return float(amount)


def _encode(table: pd.DataFrame) -> _Candidates:
    """Check the rows of the table of candidates, and number its receipts and its coupons."""
    value = numbers("value", table["value"])
    cost = numbers("cost", table["cost"], signed=False)
    receipt, receipt_labels = pd.factorize(table["basket"])
    coupon, coupon_labels = pd.factorize(table["coupon"])

    has_missing_label = receipt.min(initial=0) < 0 or coupon.min(initial=0) < 0  # factorize numbers those -1
    pairs = np.sort(receipt * len(coupon_labels) + coupon)
    has_repeated_pair = (pairs[1:] == pairs[:-1]).any()
    if has_missing_label or has_repeated_pair:
        raise InputError(
            "candidates must name a basket and a coupon in every row, and each pair once. Drop the others."
        )
    return _Candidates(table, receipt, coupon, value, cost, receipt_labels, coupon_labels)


def _print_limits(max_prints: Any, coupons: pd.Index) -> np.ndarray:
    """Return the most prints of each coupon: a whole number, or ``inf``."""
    if max_prints is None:
        return np.full(len(coupons), np.inf)

    if isinstance(max_prints, Mapping | pd.Series):
        limit_of = dict(max_prints.items())
        _check_spelling(limit_of, coupons)
        numbers("max_prints", list(limit_of.values()), allow_inf=True, signed=False)
        limits = np.array([limit_of.get(coupon, np.inf) for coupon in coupons], float)
        return np.floor(limits)

    limit = numbers("max_prints", max_prints, allow_inf=True, signed=False)
    if limit.ndim:
        raise InputError("max_prints must be one number, or map each coupon to its number.")
    return np.full(len(coupons), np.floor(limit))


def _check_spelling(limit_of: dict[Any, Any], coupons: pd.Index) -> None:
    """Refuse a limit that would miss its coupon only because of case, spaces or type, such as "7" for 7."""
    without_limit = spelling_keys(coupon for coupon in coupons if coupon not in limit_of)
    unused = labels(label for label in limit_of if label not in coupons)
    misspelled = unused[spelling_keys(unused).isin(without_limit)]
    if len(misspelled):
        raise InputError(f"max_prints names {listing(misspelled)}, which candidates spells or types differently.")


def _allocation(
    candidates: _Candidates,
    chosen_rows: np.ndarray,
    problem: AllocationProblem,
    solution: BoundedPlan,
    tracker: Tracker,
) -> Allocation:
    """Describe the solution in the caller's labels."""
    limits = problem.limits
    value = total(candidates.value[chosen_rows])
    # Rounding alone must not show as a cost over the budget, or as a gap.
    cost = min(total(candidates.cost[chosen_rows]), limits.budget)
    is_optimal = solution.bound <= value * (1 + ROUNDING_TOLERANCE)
    bound = value if is_optimal else solution.bound
    assignments = candidates.table.take(chosen_rows)
    assignments.attrs.pop("are_candidates", None)
    return Allocation(
        assignments=assignments,
        value=value,
        cost=cost,
        max_cost=total(numbers("max_cost", assignments["max_cost"])) if "max_cost" in assignments else None,
        bound=bound,
        gap=1 - value / bound if bound else 0.0,
        shadow_prices=_shadow_prices(candidates.coupon_labels, limits, solution.prices),
        coupons=_totals_by_coupon(candidates, chosen_rows, limits, solution.prices),
        budget=problem.budget_or_none,
        stats=tracker.stats("coupon_allocation"),
        _model=partial(_whole_model, problem, candidates.receipt_labels, candidates.coupon_labels, solution.plan),
    )


def _shadow_prices(coupons: pd.Index, limits: Limits, prices: Prices) -> pd.Series:
    """Return the price of the budget, and of each print limit that was given."""
    price_of = {"budget": prices.budget}
    for coupon, price, limit in zip(coupons, prices.prints, limits.prints, strict=True):
        if limit < np.inf:
            price_of[f"max_prints[{coupon}]"] = price
    return pd.Series(price_of, name="shadow_price") + 0.0  # adding zero turns -0.0 into 0.0


def _totals_by_coupon(candidates: _Candidates, chosen_rows: np.ndarray, limits: Limits, prices: Prices) -> pd.DataFrame:
    """Return a row for each coupon, from the highest total value down."""
    printed = candidates.coupon[chosen_rows]
    n_coupons = len(candidates.coupon_labels)
    totals = pd.DataFrame(
        {
            "prints": np.bincount(printed, minlength=n_coupons),
            "value": np.bincount(printed, weights=candidates.value[chosen_rows], minlength=n_coupons),
            "cost": np.bincount(printed, weights=candidates.cost[chosen_rows], minlength=n_coupons),
            "max_prints": limits.prints,
            "shadow_price": prices.prints,
        },
        index=pd.Index(candidates.coupon_labels, name="coupon"),
    )
    if "name" in candidates.table:
        totals["name"] = candidates.table["name"].groupby(candidates.coupon).first().to_numpy()
    return totals.sort_values("value", ascending=False, kind="stable")


def _whole_model(
    problem: AllocationProblem, receipts: pd.Index, coupons: pd.Index, plan: np.ndarray
) -> pyo.ConcreteModel:
    """Build the Pyomo model of all candidates under the caller's labels, with the plan in its variables."""
    with pyomo_lock():
        model = problem.build_model(receipts, coupons, mutable=True)
    set_values(model.give.values(), plan.astype(int))
    return model
