"""Solve an allocation problem by price and fix.

The whole binary program is out of reach for a large retailer, but at good prices nearly every receipt's choice is
clear. The method fixes those choices, and gives HiGHS only the *core*: the candidates that are still in doubt.

1. Find prices by minimizing the Lagrangian bound, and build a first plan from them greedily.
2. Solve the LP relaxation of the core. Its duals are new prices, and its rounded solution is a new plan. Repeat with a
   larger core until the gap is small.
3. Solve a small core by branch and bound.

Under many ties, steps 1 and 2 are first guided by perturbed problems. A problem that is small enough skips step 1, and
is its own core in step 2.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from segflow.coupons.allocation.greedy import plain_greedy_plans, repair_and_fill
from segflow.coupons.allocation.lagrangian import Prices, Relaxation, minimize_bound, solve_relaxation
from segflow.coupons.allocation.perturbation import has_many_ties, perturbations
from segflow.coupons.allocation.problem import ROUNDING_TOLERANCE, AllocationProblem
from segflow.errors import SolverError
from segflow.solver.compile import build_and_compile, values_for
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.mip.branch_and_bound import branch_and_bound
from segflow.solver.options import NETWORK_TUNING
from segflow.solver.stats import Tracker

GAP_TOLERANCE = 2e-4
"""The relative gap at which a problem that is too large to solve exactly counts as solved."""

# The number of candidates in the core of a linear program, and of a binary program.
_LP_CORE_SIZE = 8_000
_MIP_CORE_SIZE = 400

# The core of each successive linear program, in multiples of its first size. It grows because ties can leave many
# candidates equally in doubt.
_LP_CORE_GROWTH = (1, 2, 4, 8, 8, 8)

# Branch and bound may use this many nodes divided by the size of its core, since larger cores have slower nodes.
_NODES_TIMES_CANDIDATES = 60_000

# A variable of a linear program that is this close to 1 counts as 1.
_INTEGRALITY_TOLERANCE = 1e-9

# A penalty must exceed the gap by this share of the bound before its candidate is fixed, to allow for rounding.
_FIXING_TOLERANCE = 1e-9

# Random noise of this share of the mean value breaks ties, so that each round draws other tied candidates.
_TIE_BREAKING_NOISE = 1e-9

# The first prices come from a sample of so many candidates, on which the bound may be evaluated more often.
_SAMPLE_CANDIDATES = 80_000
_SAMPLE_EVALUATIONS = 150
_EVALUATIONS = 40


class BoundedPlan(NamedTuple):
    """A feasible plan, an upper bound on the value of any plan, and the prices of the best Lagrangian relaxation."""

    plan: np.ndarray
    bound: float
    prices: Prices


def price_and_fix(problem: AllocationProblem, tracker: Tracker) -> BoundedPlan:
    """Return the best plan and the best bound that are found within the time and iteration limits."""
    plan = problem.empty_plan()
    profitable = problem.value > 0  # no other candidate can improve a plan
    if not profitable.any():
        return BoundedPlan(plan, bound=0.0, prices=Prices.zero(problem.n_coupons))

    search = _Search(problem.subproblem(profitable, problem.limits), tracker)
    search.run()
    plan[profitable] = search.incumbent
    prices = search.best_relaxation.prices if search.prices_are_known else Prices.unknown(problem.limits)
    return BoundedPlan(plan, search.bound, prices)


class _Search:
    """The state of price and fix. It is valid at every step, so a time or iteration limit can stop the work anywhere.

    Attributes
    ----------
    incumbent, incumbent_value
        The best feasible plan so far, and what it earns.
    best_relaxation
        The Lagrangian relaxation with the lowest bound so far.
    bound
        The lowest upper bound so far: that of ``best_relaxation``, unless branch and bound has proved a lower one.
    best_fractional_value
        The highest value so far of a solution of the LP relaxation.
    """

    def __init__(self, problem: AllocationProblem, tracker: Tracker) -> None:
        self.problem = problem
        self.tracker = tracker
        self.incumbent = problem.empty_plan()
        self.incumbent_value = 0.0
        self.best_relaxation = solve_relaxation(problem, Prices.zero(problem.n_coupons))
        self.bound = self.best_relaxation.bound
        self.best_fractional_value = 0.0

    @property
    def prices_are_known(self) -> bool:
        """Whether the best prices solve the dual of the LP relaxation: their bound meets a solution of that LP."""
        return self.best_fractional_value >= self.best_relaxation.bound * (1 - GAP_TOLERANCE)

    def run(self) -> None:
        """Improve the incumbent and the bound."""
        try:
            if self.problem.n_candidates <= _LP_CORE_SIZE:
                self._solve_core_lp(core=np.ones(self.problem.n_candidates, bool))
                self._finish_by_branch_and_bound()
            else:
                self._solve_large_problem()
        except SolverError as error:
            if not error.is_limit:
                raise
            self._update_incumbent(self.best_relaxation.plan, self.best_relaxation)

    def _solve_large_problem(self) -> None:
        is_tied = has_many_ties(self.problem)
        if is_tied:
            relaxation, kept_in_core = self._solve_perturbed_problems()
        else:
            relaxation = minimize_bound(self.problem, self._price, self._rough_prices(self.problem), _EVALUATIONS)
            kept_in_core = self.problem.empty_plan()
            self._update_incumbent(relaxation.plan, relaxation)
        for growth in _LP_CORE_GROWTH:
            if self.prices_are_known and self._gap_is_within(GAP_TOLERANCE):
                break
            core = kept_in_core | self._select_core(relaxation, growth * _LP_CORE_SIZE)
            relaxation = self._solve_core_lp(core)
        if not self._gap_is_within(GAP_TOLERANCE):
            self._finish_by_branch_and_bound()
        if is_tied and not self._gap_is_within(ROUNDING_TOLERANCE):
            for plan in plain_greedy_plans(self.problem):  # under ties, one of these may be the optimum itself
                self._keep_if_better(plan)

    def _solve_perturbed_problems(self) -> tuple[Relaxation, np.ndarray]:
        """Let perturbed problems propose the plans and the cores. Return the last LP's relaxation, and all cores."""
        prices, relaxation = None, self.best_relaxation
        cores = self.problem.empty_plan()
        for perturbed in perturbations(self.problem):
            start = prices or self._rough_prices(perturbed)
            guide = minimize_bound(perturbed, partial(self._relax, perturbed), start, _EVALUATIONS)
            prices = guide.prices
            self._update_incumbent(guide.plan, guide)
            cores |= self._select_core(guide, _LP_CORE_SIZE)
            relaxation = self._solve_core_lp(cores)
            if self._gap_is_within(GAP_TOLERANCE):
                break
        return relaxation, cores

    def _rough_prices(self, problem: AllocationProblem) -> Prices:
        """Return prices to start from: the best for a sample of the receipts."""
        zero = Prices.zero(problem.n_coupons)
        sample = problem.sample(_SAMPLE_CANDIDATES)
        return minimize_bound(sample, partial(self._relax, sample), zero, _SAMPLE_EVALUATIONS).prices

    def _finish_by_branch_and_bound(self) -> None:
        """Close the gap if few candidates are undecided. Otherwise, look for a better plan near the incumbent."""
        if self._gap_is_within(ROUNDING_TOLERANCE):
            return
        # Reduced-cost fixing: a plan that goes against the relaxation on a candidate whose penalty exceeds the gap
        # is worse than the incumbent. So a bound on the undecided candidates holds for the whole problem.
        relaxation = self.best_relaxation
        gap = relaxation.bound - self.incumbent_value
        undecided = relaxation.penalty <= gap + _FIXING_TOLERANCE * self.bound
        if undecided.sum() <= _MIP_CORE_SIZE:
            core_bound = self._solve_core_mip(undecided, fixed_as=relaxation.plan)
            self.bound = min(self.bound, max(core_bound, self.incumbent_value))
        elif not self._gap_is_within(GAP_TOLERANCE):
            # This core leaves out some undecided candidates, so its bound says nothing about the whole problem.
            core = self._with_rivals(self._select_core(relaxation, _MIP_CORE_SIZE))
            self._solve_core_mip(core, fixed_as=self.incumbent)

    def _gap_is_within(self, tolerance: float) -> bool:
        return self.incumbent_value >= self.bound * (1 - tolerance)

    def _select_core(self, relaxation: Relaxation, size: int) -> np.ndarray:
        """Mark the ``size`` candidates that are most in doubt.

        First come the candidates on which the incumbent goes against the relaxation, from the largest penalty down.
        Then come those on which the two agree, from the smallest penalty up.
        """
        problem = self.problem
        agrees = self.incumbent == relaxation.plan
        certainty = np.where(agrees, relaxation.penalty, -relaxation.penalty)
        random = np.random.default_rng(self.tracker.pricing_rounds)
        certainty += _TIE_BREAKING_NOISE * problem.value.mean() * random.random(problem.n_candidates)

        size = min(size, problem.n_candidates)
        in_doubt = np.zeros(problem.n_candidates, bool)
        in_doubt[np.argpartition(certainty, size - 1)[:size]] = True

        # Each coupon needs a print to give up and one to add, or the core would say nothing about its price.
        groups = 2 * problem.coupon + self.incumbent
        least_certainty = np.full(2 * problem.n_coupons, np.inf)
        np.minimum.at(least_certainty, groups, certainty)
        in_doubt |= certainty == least_certainty[groups]
        return in_doubt

    def _with_rivals(self, core: np.ndarray) -> np.ndarray:
        """Add what the incumbent has on the core's receipts, which may have to give up one coupon to take another."""
        problem = self.problem
        is_receipt_in_core = np.bincount(problem.receipt[core], minlength=problem.n_receipts) > 0
        return core | (is_receipt_in_core[problem.receipt] & self.incumbent)

    def _solve_core_lp(self, core: np.ndarray) -> Relaxation:
        """Solve the LP relaxation of the core, with the other candidates fixed as in the incumbent, and round it down.

        Return the Lagrangian relaxation of the whole problem at the LP's duals.
        """
        core = self._with_rivals(core)
        plan = self.incumbent & ~core
        subproblem = self.problem.subproblem(core, self.problem.slack(plan))
        fractions, prices = _solve_lp(subproblem, self.tracker)
        fractional_value = self.problem.value_of(plan) + float(np.sum(subproblem.value * fractions))
        self.best_fractional_value = max(self.best_fractional_value, fractional_value)
        plan[core] = fractions > 1 - _INTEGRALITY_TOLERANCE
        relaxation = self._price(prices)
        self._update_incumbent(plan, relaxation)
        return relaxation

    def _solve_core_mip(self, core: np.ndarray, fixed_as: np.ndarray) -> float:
        """Solve the binary program of the core, with the other candidates fixed as in the plan ``fixed_as``.

        Return an upper bound on the value of any plan that has them fixed in that way.
        """
        plan = fixed_as & ~core
        fixed_value = self.problem.value_of(plan)
        subproblem = self.problem.subproblem(core, self.problem.slack(plan))
        core_plan, core_bound = _solve_mip(subproblem, self.tracker)
        plan[core] = core_plan
        self._update_incumbent(plan, self.best_relaxation)
        return fixed_value + core_bound

    def _price(self, prices: Prices) -> Relaxation:
        """Solve the Lagrangian relaxation at these prices, and keep it if its bound is the lowest so far."""
        relaxation = self._relax(self.problem, prices)
        if relaxation.bound < self.best_relaxation.bound:
            self.best_relaxation = relaxation
            self.bound = min(self.bound, relaxation.bound)
        return relaxation

    def _relax(self, problem: AllocationProblem, prices: Prices) -> Relaxation:
        with self.tracker.stage("price"):
            self.tracker.pricing_rounds += 1
            return solve_relaxation(problem, prices)

    def _update_incumbent(self, proposal: np.ndarray, relaxation: Relaxation) -> None:
        """Make a proposal feasible, and keep the result if it earns more than the incumbent."""
        self._keep_if_better(repair_and_fill(self.problem, proposal, relaxation))

    def _keep_if_better(self, plan: np.ndarray) -> None:
        value = self.problem.value_of(plan)
        if value > self.incumbent_value:
            self.incumbent = plan
            self.incumbent_value = value


def _solve_lp(problem: AllocationProblem, tracker: Tracker) -> tuple[np.ndarray, Prices]:
    """Solve the LP relaxation by HiGHS. Return the fraction of each candidate that is printed, and the duals."""
    model, compiled = build_and_compile(problem.build_model, tracker)
    optimum = RefiningSolver(compiled.program, tracker, NETWORK_TUNING).solve()
    fractions = values_for(optimum.x, compiled.variables, model.give.values())

    # A limit that has no constraint in the model is None here, and gets a price of zero.
    print_limit_of = dict(model.within_prints.items())
    constraints = [print_limit_of.get(coupon) for coupon in model.COUPONS]
    constraints.append(model.component("within_budget"))
    duals = values_for(optimum.duals, compiled.constraints, constraints)
    prices = np.maximum(-duals, 0)  # the compiled program minimizes the negated value
    return fractions, Prices(budget=float(prices[-1]), prints=prices[:-1])


def _solve_mip(problem: AllocationProblem, tracker: Tracker) -> tuple[np.ndarray, float]:
    """Run HiGHS's branch and bound within a limit of nodes. Return its best plan and its upper bound."""
    model, compiled = build_and_compile(problem.build_model, tracker)
    max_nodes = _NODES_TIMES_CANDIDATES // problem.n_candidates + 1
    variable_sizes = np.ones(problem.n_candidates)
    search = branch_and_bound(compiled.program, compiled.integer, variable_sizes, tracker, nodes=max_nodes)
    x = np.zeros(len(compiled.variables)) if search.x is None else search.x  # printing nothing is always feasible
    plan = values_for(x, compiled.variables, model.give.values()) > 0.5
    return plan, -search.bound  # the compiled program minimizes the negated value
