"""The choice of coupons, and their allocation against bare HiGHS."""

from operator import attrgetter

import highspy
import numpy as np
import pytest
from scipy import sparse

import segflow as sf
from benchmarks import synthetic
from benchmarks.oracles.baskets import as_rules, assert_best_coupons, assert_feasible_allocation, sample_receipts

MAX_GAP = 1e-3


def test_choose_coupons(race, data):
    table = sf.read_baskets(data / "baskets/T10I4D100K.dat.gz").astype({"item": int})
    rules = sf.association_rules(table, 0.0005, max_consequents=1, min_lift=1.01).sample(100_000, random_state=0)
    case = "`choose_coupons`: 100,000 receipts, 100,000 rules"
    coupons = race.ours("Coupons", case, lambda: sf.choose_coupons(rules, table))
    assert coupons.attrs["receipts"] == 100_000
    assert_best_coupons(coupons, "lift", as_rules(rules), sample_receipts(table, 100), attrgetter("lift"))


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
