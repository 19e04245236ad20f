"""Solve an allocation: price first, fix the choices that are clear, and give HiGHS the rest.

The whole binary model is out of reach for a large retailer, but at the right prices nearly every receipt's choice is
plain. So the model is solved on the close calls alone, which improves the prices, until the plan meets the bound.
"""

import numpy as np
from scipy import optimize

from segflow.coupons.lagrangian import Market, Prices, Pricing
from segflow.errors import SolverError
from segflow.solver.compile import build_and_compile, values_for
from segflow.solver.mip import branch_and_bound
from segflow.solver.options import NETWORK_TUNING
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker

CLOSE_ENOUGH = 2e-4
"""The gap at which a problem that is too large to solve exactly counts as solved."""

_RELAXED = 8_000  # candidates in one linear program
_EXACT = 400  # candidates in one binary program
_WIDENING = (1, 2, 4, 8, 8, 8)  # of each further linear program: ties can leave many calls equally close
_NODES = 60_000  # times candidates, in one binary program


class Planner:
    """The best plan and the best bound so far. Both are valid at every step, so a limit can stop the work anywhere."""

    def __init__(self, market: Market, tracker: Tracker) -> None:
        self.market, self.tracker = market, tracker
        self.chosen = np.zeros(len(market), bool)
        self.pricing = market.priced(Prices(0.0, np.zeros(len(market.prints))))
        self.bound = self.pricing.bound

    @property
    def value(self) -> float:
        return float(self.market.value[self.chosen].sum())

    def run(self) -> None:
        """Improve both for as long as it pays, and as the solver's limits allow."""
        try:
            self._improve()
        except SolverError:  # a limit was reached
            self._offer(self.pricing.wanted, self.pricing)

    def _improve(self) -> None:
        market = self.market
        if len(market) <= _RELAXED:
            self._relax(np.ones(len(market), bool))
        else:
            self._descend()
            pricing = self.pricing
            self._offer(pricing.wanted, pricing)
            for widening in _WIDENING:
                pricing = self._relax(self._closest(pricing, widening * _RELAXED))
                if self.value >= self.bound * (1 - CLOSE_ENOUGH):
                    return
        # A candidate whose regret is above the gap is decided. If few are not, they can be solved exactly.
        undecided = self.pricing.regret <= self.pricing.bound - self.value + 1e-9 * self.bound
        if self.value < self.bound * (1 - 1e-12) and undecided.sum() <= _EXACT:
            self.bound = min(self.bound, max(self._branch(undecided, self.pricing.wanted), self.value))
        elif self.value < self.bound * (1 - CLOSE_ENOUGH):
            self._branch(self._closest(self.pricing, _EXACT), self.chosen)

    def _closest(self, pricing: Pricing, count: int) -> np.ndarray:
        """Mark the candidates where the plan goes most against the prices, and then the closest calls."""
        doubt = np.where(self.chosen == pricing.wanted, pricing.regret, -pricing.regret)
        doubt += 1e-9 * self.market.value.mean() * np.random.default_rng(self.tracker.pricing_rounds).random(len(doubt))
        free = np.zeros(len(doubt), bool)
        free[np.argpartition(doubt, min(count, len(doubt)) - 1)[:count]] = True
        touched = np.bincount(self.market.receipt[free], minlength=len(self.market.slots)) > 0
        # To take a coupon a receipt may have to give up the one that it has.
        return free | (touched[self.market.receipt] & self.chosen)

    def _descend(self) -> None:
        """Lower the bound by L-BFGS. Over many receipts it is nearly smooth in the prices, with the slack as slope."""
        market, worth = self.market, float(self.market.value.mean())
        limited = np.isfinite(np.append(market.budget, market.prints))
        use = np.append(np.sum(market.cost**2), np.bincount(market.coupon, minlength=len(market.prints)))
        unit = worth / np.sqrt(np.where(use > 0, use, 1))

        def bound(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            prices = scaled * unit
            pricing = self._price(Prices(float(prices[0]), prices[1:]))
            _, prints, budget = market.left_by(pricing.wanted)
            return pricing.bound / worth, np.where(limited, np.append(budget, prints), 0) * unit / worth

        if limited.any():
            ranges, steps = optimize.Bounds(0, np.where(limited, np.inf, 0)), {"maxfun": 40, "maxcor": 30, "ftol": 1e-7}
            optimize.minimize(bound, np.zeros(len(unit)), jac=True, bounds=ranges, method="L-BFGS-B", options=steps)

    def _linear(self, part: Market) -> tuple[np.ndarray, Prices]:
        model, compiled = build_and_compile(part.model, self.tracker)
        answer = RefiningSolver(compiled.program, self.tracker, NETWORK_TUNING).solve()
        capped = dict(model.within_prints.items())
        rows = [capped.get(coupon) for coupon in model.COUPONS] + [model.component("within_budget")]
        prices = np.maximum(-values_for(answer.duals, compiled.constraints, rows), 0)
        return values_for(answer.x, compiled.variables, model.give.values()), Prices(float(prices[-1]), prices[:-1])

    def _relax(self, free: np.ndarray) -> Pricing:
        """Solve the linear program of the free candidates, with the others as the plan has them, and round it."""
        fixed = self.chosen & ~free
        shares, prices = self._linear(self.market.part(free, *self.market.left_by(fixed)))
        fixed[free] = shares > 1 - 1e-9
        pricing = self._price(prices)
        self._offer(fixed, pricing)
        return pricing

    def _branch(self, free: np.ndarray, others: np.ndarray) -> float:
        """Solve the binary program of the free candidates. Return the most that any plan with the ``others`` earns."""
        fixed = others & ~free
        part = self.market.part(free, *self.market.left_by(fixed))
        model, compiled = build_and_compile(part.model, self.tracker)
        x, least = branch_and_bound(
            compiled.program, compiled.integer, np.ones(len(part)), self.tracker, nodes=_NODES // len(part) + 1
        )
        most = float(self.market.value[fixed].sum()) - least
        fixed[free] = values_for(x, compiled.variables, model.give.values()) > 0.5
        self._offer(fixed, self.pricing)
        return most

    def _price(self, prices: Prices) -> Pricing:
        with self.tracker.stage("price"):
            self.tracker.pricing_rounds += 1
            pricing = self.market.priced(prices)
        if pricing.bound < self.pricing.bound:
            self.pricing, self.bound = pricing, min(self.bound, pricing.bound)
        return pricing

    def _offer(self, proposal: np.ndarray, pricing: Pricing) -> None:
        """Keep as much of a proposal as the limits allow, fill what is left, and take the result if it is better."""
        market, first = self.market, np.flatnonzero(proposal)
        plan = market.filled(np.zeros(len(market), bool), first[np.argsort(-pricing.regret[first], kind="stable")])
        slots, prints, _ = market.left_by(plan)
        rest = np.flatnonzero((slots[market.receipt] >= 1) & (prints[market.coupon] >= 1) & ~plan)
        plan = market.filled(plan, rest[np.argsort(-pricing.net[rest], kind="stable")])
        if market.value[plan].sum() > self.value:
            self.chosen = plan
