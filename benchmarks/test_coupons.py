"""The choice of coupons with each of its options, and their allocation against bare HiGHS."""

from operator import attrgetter

import highspy
import numpy as np
import pytest
from scipy import sparse

import segflow as sf
from benchmarks import calls, synthetic
from benchmarks.oracles.baskets import (
    as_rules,
    assert_best_coupons,
    assert_feasible_allocation,
    customer_spread,
    purchases,
    sample_receipts,
)

MAX_GAP = 1e-3

both_sizes = pytest.mark.parametrize("size", [calls.SMALL, calls.LARGE])


def test_choose_coupons(race, data):
    table = sf.read_baskets(data / "baskets/T10I4D100K.dat.gz").astype({"item": int})
    rules = sf.association_rules(table, 0.0005, max_consequents=1, min_lift=1.01).sample(100_000, random_state=0)
    case = "`choose_coupons`: 100,000 receipts, 100,000 rules"
    coupons = race.ours("Coupons", case, lambda: sf.choose_coupons(rules, table))
    assert coupons.attrs["receipts"] == 100_000
    assert_best_coupons(coupons, "lift", as_rules(rules), sample_receipts(table, 100), attrgetter("lift"))


@both_sizes
def test_min_customers(race, size):
    lines = calls.lines(size)
    case = f'`association_rules(min_customers="auto")`, {len(lines):,} lines'
    rules = race.ours("Options for coupons", case, lambda: sf.association_rules(lines, 0.002, min_customers="auto"))
    race.also("Without the option", lambda: sf.association_rules(lines, 0.002))
    sample = rules.sample(200, random_state=0)
    itemsets = list(map(frozenset, sample["antecedents"] + sample["consequents"]))
    spread = customer_spread(purchases(lines), itemsets)
    np.testing.assert_allclose(sample[["customers", "top_customer_share"]], [spread[itemset] for itemset in itemsets])


def time_choice(race, size, option, value):
    """Return the coupons with an option, and without it."""
    lines = calls.lines(size)
    rules = sf.association_rules(lines, 0.01, max_length=3)
    case = f"`choose_coupons({option}={value})`, {len(lines):,} lines"
    coupons = race.ours("Options for coupons", case, lambda: sf.choose_coupons(rules, lines, **{option: value}))
    return coupons, race.also("Without the option", lambda: sf.choose_coupons(rules, lines))


@both_sizes
def test_max_repeats(race, size):
    capped, plain = time_choice(race, size, "max_repeats", 2)
    assert capped.groupby(["customer", "coupon"]).size().max() == 2 < plain.groupby(["customer", "coupon"]).size().max()


@both_sizes
def test_holdout(race, size):
    marked, plain = time_choice(race, size, "holdout", 0.2)
    assert marked["coupon"].fillna(marked["withheld"]).tolist() == plain["coupon"].tolist()
    lots = marked.groupby("customer")["holdout"].mean()
    assert set(lots) == {0, 1}
    assert lots.mean() == pytest.approx(0.2, abs=3 * np.sqrt(0.2 * 0.8 / len(lots)))


@both_sizes
def test_level(race, size):
    lines = calls.lines(size)
    products = calls.products(lines)
    case = f'`with_products(level="shelf")`, {len(lines):,} lines'
    shelves = race.ours("Options for coupons", case, lambda: sf.with_products(lines, products, level="shelf"))
    race.also("Without the option", lambda: sf.with_products(lines, products))
    assert shelves["item"].tolist() == lines["item"].str[0].tolist()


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


@pytest.mark.parametrize(
    ("receipts", "budget"), [(2_000, 200), (140_000, 14_000), pytest.param(140_000, 28_000, marks=pytest.mark.large)]
)
def test_allocation(race, receipts, budget):
    candidates, max_prints = synthetic.candidates(receipts), receipts // 100
    case = f"`allocate_coupons`: {receipts:,} receipts, 5 candidates each, 200 capped offers, budget {budget:,}"
    plan = race.ours("Coupons", case, lambda: sf.allocate_coupons(candidates, budget=budget, max_prints=max_prints))
    assert_feasible_allocation(plan, candidates, budget, max_prints)
    assert plan.gap <= MAX_GAP

    # The case is hard only if the budget and many of the caps bind.
    assert plan.shadow_prices["budget"] > 0
    assert (plan.shadow_prices > 0).sum() > 10

    bound = race.peer("highspy, whole LP", lambda: linear_relaxation(candidates, budget, max_prints))
    assert bound * (1 - MAX_GAP) <= plan.value <= bound * (1 + 1e-7)
    race.note("Gap", f"{plan.gap:.3%}")


@pytest.mark.parametrize(("budget", "max_prints"), [(40_000, 600), (55_000, 450)])
def test_allocation_under_ties(race, budget, max_prints):
    tied, untied = (synthetic.tied_candidates(100_000, noise) for noise in (0, 0.3))
    limits = {"budget": budget, "max_prints": max_prints}
    case = f"100,000 receipts, 8 of 200 offers each, budget {budget:,}, {max_prints} prints"
    plan = race.ours("Allocation under ties", case, lambda: sf.allocate_coupons(tied, **limits))
    race.also("Without ties", lambda: sf.allocate_coupons(untied, **limits))
    assert_feasible_allocation(plan, tied, budget, max_prints)

    # By Lagrangian duality, any prices give a bound on what a plan can earn.
    budget_price, print_prices = plan.shadow_prices["budget"], plan.coupons["shadow_price"]
    net_values = tied["value"] - budget_price * tied["cost"] - tied["coupon"].map(print_prices)
    earned = net_values.clip(lower=0).groupby(tied["basket"]).max().sum()
    bound = earned + budget_price * budget + print_prices.sum() * max_prints
    assert plan.value >= bound * (1 - MAX_GAP)
    assert min(budget_price, print_prices.max()) > 0
    race.note("Gap", f"{plan.gap:.3%}")
