"""The choice of coupons with each of its options, and their allocation against bare HiGHS."""

from functools import partial
from operator import attrgetter

import highspy
import numpy as np
import pytest
from scipy import sparse

import segflow as sf
from benchmarks import calls, checks, synthetic
from benchmarks.case import assert_close, contenders
from benchmarks.names import CUSTOMERS, OURS
from benchmarks.oracles.baskets import (
    as_rules,
    assert_best_coupons,
    assert_feasible_allocation,
    customer_spread,
    purchases,
    sample_receipts,
)

MAX_GAP = 1e-3
WITHOUT = f"{OURS} without the option"
UNTIED = f"{OURS} without ties"
WHOLE_LP = "bare HiGHS on the whole LP"

large = pytest.mark.large
both_sizes = pytest.mark.parametrize("size", [calls.SMALL, pytest.param(calls.LARGE, marks=large)])


@contenders(OURS)
def test_choose_coupons(case, data):
    table = sf.read_baskets(data / "baskets/T10I4D100K.dat.gz").astype({"item": int})
    rules = sf.association_rules(table, 0.0005, max_consequents=1, min_lift=1.01).sample(100_000, random_state=0)
    case.describe(CUSTOMERS, "Choosing coupons for the 100,000 receipts of T10I4D100K (public)", "100,000 rules")
    coupons = case.time(lambda: sf.choose_coupons(rules, table))
    assert coupons.attrs["receipts"] == 100_000
    assert_best_coupons(coupons, "lift", as_rules(rules), sample_receipts(table, 100), attrgetter("lift"))


def time_option(case, lines, call, **option):
    """Time a call with one option, or without it if that is the contender, and return the answer."""
    ((keyword, value),) = option.items()
    name = f"`{call.func.__name__}({keyword}={value!r})`, {len(lines):,} lines"
    case.describe(CUSTOMERS, "Options for coupons, on the synthetic retailer", name)
    return case.time(partial(call, **option) if case.is_ours else call)


@contenders(OURS, WITHOUT)
@both_sizes
def test_min_customers(case, size):
    lines, support = calls.lines(size), 0.002
    rules = time_option(case, lines, partial(sf.association_rules, lines, support), min_customers="auto")
    if not case.is_ours:
        checks.association_rules(rules, lines, support)
        return
    sample = rules.sample(200, random_state=0)
    itemsets = list(map(frozenset, sample["antecedents"] + sample["consequents"]))
    spread = customer_spread(purchases(lines), itemsets)
    np.testing.assert_allclose(sample[["customers", "top_customer_share"]], [spread[itemset] for itemset in itemsets])


def time_choice(case, size, **option):
    """Return this contender's coupons, and those without the option, which are checked against every rule."""
    lines = calls.lines(size)
    rules = sf.association_rules(lines, 0.01, max_length=3)
    choose = partial(sf.choose_coupons, rules, lines)
    coupons = time_option(case, lines, choose, **option)
    plain = choose() if case.is_ours else coupons
    checks.choose_coupons(plain, rules, lines)
    return coupons, plain


def most_repeats(coupons):
    return coupons.groupby(["customer", "coupon"]).size().max()


@contenders(OURS, WITHOUT)
@both_sizes
def test_max_repeats(case, size):
    capped, plain = time_choice(case, size, max_repeats=2)
    if case.is_ours:
        assert most_repeats(capped) == 2 < most_repeats(plain)


@contenders(OURS, WITHOUT)
@both_sizes
def test_holdout(case, size):
    marked, plain = time_choice(case, size, holdout=0.2)
    if case.is_ours:
        assert marked["coupon"].fillna(marked["withheld"]).tolist() == plain["coupon"].tolist()
        lots = marked.groupby("customer")["holdout"].mean()
        assert set(lots) == {0, 1}
        assert lots.mean() == pytest.approx(0.2, abs=3 * np.sqrt(0.2 * 0.8 / len(lots)))


@contenders(OURS, WITHOUT)
@both_sizes
def test_level(case, size):
    lines = calls.lines(size)
    products = calls.products(lines)
    named = time_option(case, lines, partial(sf.with_products, lines, products), level="shelf")
    if case.is_ours:
        assert named["item"].tolist() == lines["item"].str[0].tolist()
    else:
        checks.with_products(named, lines, products)


def linear_relaxation(candidates, budget, max_prints):
    """Return the most that could be earned if coupons were divisible, by interior point on the whole LP."""
    size = len(candidates)
    receipts, offers = candidates["basket"].max() + 1, candidates["coupon"].max() + 1

    # Each column has three entries: in the rows of its receipt, of its offer and of the budget.
    rows = np.column_stack([candidates["basket"], receipts + candidates["coupon"], np.full(size, receipts + offers)])
    entries = np.column_stack([np.ones((size, 2)), candidates["cost"]])
    starts = np.arange(0, 3 * size + 1, 3, dtype=np.int32)
    matrix = sparse.csc_array((entries.ravel(), rows.ravel().astype(np.int32), starts))
    limits = np.concatenate([np.ones(receipts), np.full(offers, max_prints), [budget]])

    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("solver", "ipm")
    shape = (size, len(limits), matrix.nnz)
    column_wise, minimize, offset = 1, 1, 0
    objective = -candidates["value"].to_numpy()
    bounds = (np.zeros(size), np.ones(size), np.full(len(limits), -np.inf), limits)
    columns = (matrix.indptr, matrix.indices, matrix.data)
    continuous = np.zeros(size, np.int32)
    highs.passModel(*shape, column_wise, minimize, offset, objective, *bounds, *columns, continuous)
    highs.run()
    return -highs.getObjectiveValue()


def assert_nearly_optimal(plan, candidates, budget, max_prints):
    """The plan keeps its limits. By Lagrangian duality, any prices give a bound on what a plan can earn."""
    assert_feasible_allocation(plan, candidates, budget, max_prints)
    budget_price = max(plan.shadow_prices["budget"], 0)
    print_prices = plan.coupons["shadow_price"].clip(lower=0)
    net_values = (
        candidates["value"] - budget_price * candidates["cost"] - candidates["coupon"].map(print_prices).fillna(0)
    )
    earned = net_values.clip(lower=0).groupby(candidates["basket"]).max().sum()
    bound = earned + budget_price * budget + print_prices.sum() * max_prints
    assert plan.value >= bound * (1 - MAX_GAP)


@contenders(OURS, WHOLE_LP)
@pytest.mark.parametrize(
    ("receipts", "budget"),
    [(2_000, 200), pytest.param(140_000, 14_000, marks=large), pytest.param(140_000, 28_000, marks=large)],
)
def test_allocation(case, options, receipts, budget):
    candidates = synthetic.candidates(receipts)
    limits = {"budget": budget, "max_prints": receipts // 100}

    def prove(plan):
        assert_nearly_optimal(plan, candidates, **limits)
        # The case is hard only if the budget and many of the caps bind.
        assert plan.shadow_prices["budget"] > 0
        assert (plan.shadow_prices > 0).sum() > 10
        case.note(gap=plan.gap)

    family = "Allocating 200 capped offers, with 5 candidates a receipt"
    case.describe(CUSTOMERS, family, f"{receipts:,} receipts, budget {budget:,}")
    case.time_and_check(
        {
            OURS: lambda: sf.allocate_coupons(candidates, **limits, options=options),
            WHOLE_LP: lambda: linear_relaxation(candidates, **limits),
        },
        read={OURS: attrgetter("value")},
        assert_same=partial(assert_close, rtol=MAX_GAP),
        prove=prove,
    )


@contenders(OURS, UNTIED)
@pytest.mark.parametrize(("budget", "max_prints"), [(40_000, 600), (55_000, 450)])
def test_allocation_under_ties(case, options, budget, max_prints):
    candidates = synthetic.tied_candidates(100_000, noise=0 if case.is_ours else 0.3)
    limits = {"budget": budget, "max_prints": max_prints}
    family = "Allocating offers of tied values and costs to 100,000 receipts"
    case.describe(CUSTOMERS, family, f"budget {budget:,}, {max_prints} prints")
    plan = case.time(lambda: sf.allocate_coupons(candidates, **limits, options=options))
    case.note(gap=plan.gap)
    assert_nearly_optimal(plan, candidates, **limits)
    if case.is_ours:  # the case is hard only if the budget and a cap bind
        assert plan.shadow_prices["budget"] > 0
        assert plan.coupons["shadow_price"].max() > 0
