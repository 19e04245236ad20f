"""The Lagrangian relaxation of the allocation problem, and its dual.

Only the budget and the print limits couple the receipts. Once those constraints move into the objective, each with a
price (its Lagrange multiplier), every receipt simply takes its candidates of the highest positive reduced cost::

    reduced_cost[r, c] = value[r, c] - budget_price * cost[r, c] - print_price[c]

At any prices of zero or more, the optimum of this relaxation is an upper bound on the value of every feasible plan.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize

from segflow.coupons.allocation.problem import AllocationProblem, Limits
from segflow.solver.lp.exact_arithmetic import exact_dot

# Rough prices will do, because linear programs improve them afterwards.
_LBFGS_OPTIONS = {"maxcor": 30, "ftol": 1e-7}


@dataclass(frozen=True)
class Prices:
    """The Lagrange multipliers: the price of one unit of budget, and of one print of each coupon."""

    budget: float
    prints: np.ndarray

    @classmethod
    def zero(cls, n_coupons: int) -> Prices:
        """Return the prices at which the budget and the print limits are ignored."""
        return cls(budget=0.0, prints=np.zeros(n_coupons))

    @classmethod
    def unknown(cls, limits: Limits) -> Prices:
        """Return NaN for each limit that is set. Where there is no limit, the price is known to be zero."""
        return cls(np.nan if limits.budget < np.inf else 0.0, np.where(limits.prints < np.inf, np.nan, 0.0))


@dataclass(frozen=True)
class Relaxation:
    """The solved Lagrangian relaxation at one set of prices.

    Attributes
    ----------
    bound
        Its optimal value. No feasible plan earns more.
    reduced_cost
        Each candidate's value, less the price of the budget and the print that it uses.
    plan
        Its optimal plan, which respects the slots but may break the budget and the print limits.
    penalty
        For each candidate, how far the bound falls if the candidate is forced the other way than in ``plan``.
        A small penalty marks a choice that is nearly a tie.
    """

    prices: Prices
    bound: float
    reduced_cost: np.ndarray
    plan: np.ndarray
    penalty: np.ndarray


class _ReceiptChoices(NamedTuple):
    """The candidates that the receipts take, and the two reduced costs at the margin of each receipt's choice."""

    plan: np.ndarray
    worst_taken: np.ndarray  # zero if the receipt has an empty slot
    best_rejected: np.ndarray  # at least zero, since a slot may stay empty


def solve_relaxation(problem: AllocationProblem, prices: Prices) -> Relaxation:
    """Solve the Lagrangian relaxation at the given prices."""
    reduced_cost = problem.value - prices.budget * problem.cost - prices.prints[problem.coupon]
    choices = _choose_for_each_receipt(problem, reduced_cost)
    # A candidate that is forced out gives way to the best rejected one. One that is forced in replaces the worst taken.
    penalty = np.where(
        choices.plan,
        reduced_cost - choices.best_rejected[problem.receipt],
        choices.worst_taken[problem.receipt] - reduced_cost,
    )
    bound = float(reduced_cost[choices.plan].sum()) + _price_of_limits(problem, prices)
    return Relaxation(prices, bound, reduced_cost, choices.plan, penalty)


def _choose_for_each_receipt(problem: AllocationProblem, reduced_cost: np.ndarray) -> _ReceiptChoices:
    """Fill the first slot of every receipt with its best candidate, then the second slot, and so on."""
    receipt, slots = problem.receipt, problem.limits.slots
    receipt_starts = np.searchsorted(receipt, np.arange(problem.n_receipts))
    plan = problem.empty_plan()
    worst_taken = np.zeros(problem.n_receipts)
    remaining = reduced_cost.copy()  # -inf once a candidate is taken

    for slot in range(1, int(slots.max()) + 1):
        best = np.maximum.reduceat(remaining, receipt_starts)
        has_slot = slots >= slot
        tied_for_best = np.flatnonzero((remaining == best[receipt]) & (remaining > 0) & has_slot[receipt])
        if not len(tied_for_best):
            break
        is_first_on_receipt = np.diff(receipt[tied_for_best], prepend=-1) > 0
        taken = tied_for_best[is_first_on_receipt]
        plan[taken] = True
        remaining[taken] = -np.inf
        worst_taken = np.where(slots == slot, np.maximum(best, 0), worst_taken)

    best_rejected = np.maximum(np.maximum.reduceat(remaining, receipt_starts), 0)
    return _ReceiptChoices(plan, worst_taken, best_rejected)


def _price_of_limits(problem: AllocationProblem, prices: Prices) -> float:
    """Return the sum of price times limit. Limits without a price are skipped, because they may be infinite."""
    priced_prints = np.where(prices.prints > 0, problem.limits.prints, 0)
    price = exact_dot(prices.prints, priced_prints)
    if prices.budget:
        price += prices.budget * problem.limits.budget
    return price


def minimize_bound(
    problem: AllocationProblem, evaluate: Callable[[Prices], Relaxation], start: Prices, evaluations: int
) -> Relaxation:
    """Search for the prices with the lowest bound (the Lagrangian dual) by L-BFGS.

    The bound is piecewise linear in the prices, with the slack of the relaxed constraints as a subgradient. Over many
    receipts the pieces are so small that a quasi-Newton method works well.

    ``evaluate`` solves the relaxation at each point of the search, about ``evaluations`` times at most. The one with
    the lowest bound is returned.
    """
    # Each vector here has the budget first, and then the coupons.
    has_limit = np.isfinite(np.append(problem.limits.budget, problem.limits.prints))
    if not has_limit.any():
        return evaluate(start)
    best: Relaxation | None = None
    mean_value = float(problem.value.mean())
    price_unit = mean_value / _row_norms(problem)  # scaled so that the bound curves about alike in every direction

    def scaled_bound_and_subgradient(scaled_prices: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best
        prices = scaled_prices * price_unit
        relaxation = evaluate(Prices(budget=float(prices[0]), prints=prices[1:]))
        if best is None or relaxation.bound < best.bound:
            best = relaxation
        slack = problem.slack(relaxation.plan)
        subgradient = np.where(has_limit, np.append(slack.budget, slack.prints), 0)
        return relaxation.bound / mean_value, subgradient * price_unit / mean_value

    highest_price = np.where(has_limit, np.inf, 0)
    optimize.minimize(
        scaled_bound_and_subgradient,
        x0=np.append(start.budget, start.prints) / price_unit,
        jac=True,
        bounds=optimize.Bounds(0, highest_price),
        method="L-BFGS-B",
        options=_LBFGS_OPTIONS | {"maxfun": evaluations},
    )
    assert best is not None  # the search evaluates its starting point
    return best


def _row_norms(problem: AllocationProblem) -> np.ndarray:
    """Return the Euclidean norm of the budget's row and of each print limit's row, or 1 for a row of zeros."""
    candidates_per_coupon = np.bincount(problem.coupon, minlength=problem.n_coupons)
    squared_norms = np.append(np.sum(problem.cost**2), candidates_per_coupon)
    return np.sqrt(np.where(squared_norms > 0, squared_norms, 1))
