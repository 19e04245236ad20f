import itertools
import pickle
import re
from collections import Counter

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import segflow as sf
from segflow.coupons.allocation import price_and_fix


def random_candidates(seed, receipts, coupons, per_receipt):
    """Return synthetic candidates in shuffled rows. Some have a negative value."""
    random = np.random.default_rng(seed)
    basket = np.repeat(range(receipts), per_receipt)
    coupon = np.argsort(random.random((receipts, coupons)), axis=1)[:, :per_receipt].ravel()
    value = random.uniform(-0.3, 3, len(coupon)) * (1 + coupon % 3)
    cost = random.uniform(0, 2, len(coupon))
    table = pd.DataFrame({"basket": basket, "coupon": coupon, "value": value, "cost": cost})
    return table.sample(frac=1, random_state=seed)


def brute_force_optimum(table, budget, max_prints, slots):
    plans = np.array(list(itertools.product([0, 1], repeat=len(table))))
    per_receipt = plans @ pd.get_dummies(table["basket"]).to_numpy()
    per_coupon = plans @ pd.get_dummies(table["coupon"]).to_numpy()
    cost = plans @ table["cost"]
    feasible = (per_receipt.max(axis=1) <= slots) & (per_coupon.max(axis=1) <= max_prints) & (cost <= budget)
    return (plans @ table["value"])[feasible].max()


def lp_relaxation_by_scipy(table, budget, max_prints, slots):
    """Return the optimal value of the LP relaxation, and the dual of its budget."""
    ones, columns = np.ones(len(table)), np.arange(len(table))
    slot_rows = sparse.csr_array((ones, (table["basket"], columns)))
    print_rows = sparse.csr_array((ones, (table["coupon"], columns)))
    matrix = sparse.vstack([slot_rows, print_rows, table[["cost"]].T])
    limits = np.r_[np.full(slot_rows.shape[0], slots), np.full(print_rows.shape[0], max_prints), budget]
    result = linprog(-table["value"], matrix, limits, bounds=(0, 1), method="highs-ipm")
    return -result.fun, -result.ineqlin.marginals[-1]


def assert_feasible(plan, budget, max_prints, slots):
    rows = plan.assignments
    assert (plan.value, plan.cost) == pytest.approx((rows["value"].sum(), rows["cost"].sum()))
    assert rows["cost"].sum() <= budget * (1 + 1e-11)
    assert (rows["coupon"].value_counts() <= max_prints).all()
    assert (rows["basket"].value_counts() <= slots).all()
    assert plan.value <= plan.bound


@given(
    st.integers(0, 10**6),
    st.sampled_from([0, 0.7, 2.5, np.inf]),
    st.integers(0, 4),
    st.integers(1, 3),
    st.booleans(),
    st.sampled_from([1, 1e-9, 1e9]),
)
def test_small_plans_equal_brute_force(seed, budget, max_prints, slots, tied, unit):
    table = random_candidates(seed, 4, 4, 3).round(0 if tied else 9)
    best = brute_force_optimum(table, budget, max_prints, slots)
    table[["value", "cost"]] *= unit
    plan = sf.allocate_coupons(table, budget=budget * unit, max_prints=max_prints, slots=slots)
    assert_feasible(plan, budget * unit, max_prints, slots)
    assert (plan.value / unit, plan.gap) == pytest.approx((best, 0), abs=1e-8)


@pytest.mark.parametrize(("receipts", "slots", "tied"), [(1500, 1, False), (7000, 2, False), (7000, 1, True)])
def test_a_large_plan_comes_close_to_the_linear_program(receipts, slots, tied):
    table = random_candidates(0, receipts, 30, 4).round(0 if tied else 9)
    budget = 0.4 * receipts
    max_prints = receipts // 25
    lp_value, budget_dual = lp_relaxation_by_scipy(table, budget, max_prints, slots)
    plan = sf.allocate_coupons(table, budget=budget, max_prints=max_prints, slots=slots)
    assert_feasible(plan, budget, max_prints, slots)
    assert plan.value <= lp_value * (1 + 1e-9)
    assert plan.gap < 1e-3
    assert plan.shadow_prices["budget"] == pytest.approx(budget_dual, rel=0.05)


@pytest.mark.parametrize("limit", [{"time_limit": 0}, {"iteration_limit": 1}])
def test_a_solver_limit_still_gives_a_feasible_plan_and_a_valid_bound(limit):
    table = random_candidates(1, 300, 10, 3)
    rushed = sf.allocate_coupons(table, budget=50, max_prints=20, options=sf.SolverOptions(**limit))
    assert_feasible(rushed, 50, 20, 1)
    assert 0 < rushed.value <= sf.allocate_coupons(table, budget=50, max_prints=20).value <= rushed.bound


def test_a_limit_leaves_the_prices_unknown_and_the_claim_true():
    table = random_candidates(1, 300, 10, 3)
    rushed = sf.allocate_coupons(table, budget=50, max_prints=20, options=sf.SolverOptions(time_limit=0))
    assert rushed.shadow_prices.isna().all()
    assert "One more unit" not in str(rushed)
    claimed = float(re.search(r"No plan is more than ([\d.]+)% better", str(rushed))[1]) / 100
    assert 0 <= claimed - (rushed.bound / rushed.value - 1) < 1e-5


def test_a_failure_of_the_solver_is_raised(monkeypatch):
    def fail(_solver):
        raise sf.SolverError("HiGHS failed.")

    monkeypatch.setattr(price_and_fix.RefiningSolver, "solve", fail)
    with pytest.raises(sf.SolverError, match="HiGHS failed"):
        sf.allocate_coupons(random_candidates(1, 300, 10, 3), budget=50)


def greedy_value(table, score, budget, max_prints):
    served, prints, value = set(), Counter(), 0
    for row in table.iloc[np.argsort(-score.to_numpy(), kind="stable")].itertuples():
        if row.basket not in served and prints[row.coupon] < max_prints and row.cost <= budget:
            served.add(row.basket)
            prints[row.coupon] += 1
            budget -= row.cost
            value += row.value
    return value


@pytest.mark.parametrize(("seed", "budget", "max_prints"), [(0, 1500, 30), (1, 2200, 45), (2, 2600, 30)])
def test_offers_that_are_worth_the_same_on_every_receipt(seed, budget, max_prints):
    table = random_candidates(seed, 4000, 200, 8)
    random = np.random.default_rng(seed)
    table["value"] = random.integers(1, 4, 200)[table["coupon"]]
    table["cost"] = random.choice([0.5, 1], 200)[table["coupon"]]
    lp_value, budget_dual = lp_relaxation_by_scipy(table, budget, max_prints, 1)

    plan = sf.allocate_coupons(table, budget=budget, max_prints=max_prints)
    assert_feasible(plan, budget, max_prints, 1)
    assert plan.gap < 1e-3
    assert plan.bound >= lp_value * (1 - 1e-3)
    assert plan.shadow_prices["budget"] == pytest.approx(budget_dual, abs=0.01)
    for score in (table["value"], table["value"] / table["cost"]):
        assert plan.value >= greedy_value(table, score, budget, max_prints)


def test_offers_that_have_one_value_for_money_on_every_receipt():
    table = random_candidates(0, 6000, 40, 4)
    random = np.random.default_rng(0)
    confidence = random.beta(2, 5, len(table))
    table["value"] = confidence * random.uniform(0.1, 0.5, 40)[table["coupon"]]
    table["cost"] = confidence * random.choice([0.06, 0.12, 0.24], 40)[table["coupon"]]
    lp_value, budget_dual = lp_relaxation_by_scipy(table, 20, 20, 1)
    plan = sf.allocate_coupons(table, budget=20, max_prints=20)
    assert plan.value >= lp_value * (1 - 1e-3)
    assert plan.shadow_prices["budget"] == pytest.approx(budget_dual, rel=0.01)


SMALL = pd.DataFrame(
    {
        "basket": ["x", "x", "y", "z"],
        "coupon": ["jam", "tea", "tea", "tea"],
        "value": [5, 4, 3, 2],
        "cost": [0.2, 0.1, 0.1, 0.1],
    }
)


def test_costs_that_exceed_the_budget_only_by_rounding_fit():
    plan = sf.allocate_coupons(SMALL, budget=0.3)
    assert (plan.value, plan.cost) == (9, 0.3)


def test_the_pyomo_model_takes_another_constraint():
    plan = pickle.loads(pickle.dumps(sf.allocate_coupons(SMALL, max_prints={"tea": 1})))
    model = plan.model
    assert plan.value == 8
    assert pyo.value(model.total_value) == 8
    assert list(plan.shadow_prices.index) == ["budget", "max_prints[tea]"]
    assert 2 <= plan.shadow_prices["max_prints[tea]"] <= 3
    model.fair = pyo.Constraint(expr=model.give["z", "tea"] >= model.give["y", "tea"])
    assert sf.solve(model).objective == 7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": SMALL.drop(columns="cost")}, "columns"),
        ({"candidates": SMALL.assign(value=np.nan)}, "value"),
        ({"candidates": SMALL.assign(cost=-1)}, "cost"),
        ({"candidates": SMALL.assign(basket="x")}, "each pair once"),
        ({"budget": -1}, "budget"),
        ({"max_prints": {"Tea": 1}}, "spells"),
        ({"max_prints": {"t ea": 1}}, "spells"),
        ({"slots": 0}, "slots"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.allocate_coupons(**{"candidates": SMALL, **options})
