import itertools
import pickle

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import segflow as sf


def candidates(seed, receipts, coupons, each):
    random = np.random.default_rng(seed)
    coupon = np.argsort(random.random((receipts, coupons)), axis=1)[:, :each].ravel()
    value, cost = random.uniform(-0.3, 3, len(coupon)) * (1 + coupon % 3), random.uniform(0, 2, len(coupon))
    table = pd.DataFrame({"basket": np.repeat(range(receipts), each), "coupon": coupon, "value": value, "cost": cost})
    return table.sample(frac=1, random_state=seed)


def assert_within(plan, budget, max_prints, slots):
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
    table = candidates(seed, 4, 4, 3).round(0 if tied else 9)
    plans = np.array(list(itertools.product([0, 1], repeat=12)))
    by_receipt, by_coupon = (plans @ pd.get_dummies(table[name]).to_numpy() for name in ("basket", "coupon"))
    allowed = (
        (by_receipt.max(axis=1) <= slots) & (by_coupon.max(axis=1) <= max_prints) & (plans @ table["cost"] <= budget)
    )
    best = (plans @ table["value"])[allowed].max()
    table[["value", "cost"]] *= unit
    plan = sf.allocate_coupons(table, budget=budget * unit, max_prints=max_prints, slots=slots)
    assert_within(plan, budget * unit, max_prints, slots)
    assert (plan.value / unit, plan.gap) == pytest.approx((best, 0), abs=1e-8)


@pytest.mark.parametrize(("receipts", "slots", "tied"), [(1500, 1, False), (7000, 2, False), (7000, 1, True)])
def test_a_large_plan_comes_close_to_the_linear_program(receipts, slots, tied):
    table, budget, max_prints = candidates(0, receipts, 30, 4).round(0 if tied else 9), 0.4 * receipts, receipts // 25
    rows = [
        sparse.csr_array((np.ones(len(table)), (table[name], np.arange(len(table))))) for name in ("basket", "coupon")
    ]
    limits = np.r_[np.full(receipts, slots), np.full(30, max_prints), budget]
    truth = linprog(
        -table["value"], sparse.vstack([*rows, table[["cost"]].T]), limits, bounds=(0, 1), method="highs-ipm"
    )
    plan = sf.allocate_coupons(table, budget=budget, max_prints=max_prints, slots=slots)
    assert_within(plan, budget, max_prints, slots)
    assert plan.value <= -truth.fun * (1 + 1e-9)
    assert plan.gap < 1e-3
    assert plan.shadow_prices["budget"] == pytest.approx(-truth.ineqlin.marginals[-1], rel=0.05)


@pytest.mark.parametrize("limit", [{"time_limit": 0}, {"iteration_limit": 1}])
def test_a_limit_still_gives_a_plan_and_a_true_bound(limit):
    table = candidates(1, 300, 10, 3)
    rushed = sf.allocate_coupons(table, budget=50, max_prints=20, options=sf.SolverOptions(**limit))
    assert_within(rushed, 50, 20, 1)
    assert 0 < rushed.value <= sf.allocate_coupons(table, budget=50, max_prints=20).value <= rushed.bound


SMALL = pd.DataFrame(
    {
        "basket": ["x", "x", "y", "z"],
        "coupon": ["jam", "tea", "tea", "tea"],
        "value": [5, 4, 3, 2],
        "cost": [0.2, 0.1, 0.1, 0.1],
    }
)


def test_costs_that_add_up_to_the_budget_on_paper_fit():
    plan = sf.allocate_coupons(SMALL, budget=0.3)
    assert (plan.value, plan.cost) == (9, 0.3)


def test_the_open_model_takes_another_constraint():
    plan = pickle.loads(pickle.dumps(sf.allocate_coupons(SMALL, max_prints={"tea": 1})))
    model = plan.model
    assert (plan.value, pyo.value(model.total_value), list(plan.shadow_prices.index)) == (
        8,
        8,
        ["budget", "max_prints[tea]"],
    )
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
        ({"slots": 0}, "slots"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.allocate_coupons(**{"candidates": SMALL, **options})
