"""A restart, and each point of a frontier, gives what a solve from scratch gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import segflow as sf
from tests.flows.test_warm_start import dense_optimum, random_problem

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.random((2, 300, 2))
WEIGHTS = RANDOM.uniform(0.1, 1, (2, 300))


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([0, 1e-4, 1e-2, 0.5]), st.sampled_from(["amounts", "costs", "bounds"]))
def test_a_restart_reaches_the_optimum_after_any_change(seed, change, changed):
    supply, demand, cost, features = random_problem(seed)
    if dense_optimum(supply, demand, cost, **features) is None:
        return
    start = sf.transport(supply, demand, cost, formulation="columns", **features)
    random = np.random.default_rng(seed)
    if changed == "amounts":
        factors = 1 + change * random.uniform(-1, 1, len(supply))
        supply = supply * factors * supply.sum() / (supply @ factors)
    elif changed == "costs":
        cost = cost * (1 + change * random.uniform(-1, 1, cost.shape))
    else:
        features |= {"capacity": np.full(cost.shape, (1 - change) * start.plan["flow"].max()), "constraints": []}
    truth = dense_optimum(supply, demand, cost, **features)
    if truth is None:
        with pytest.raises(sf.SolverError, match="infeasible"):
            sf.transport(supply, demand, cost, formulation="columns", start=start, **features)
    else:
        result = sf.transport(supply, demand, cost, formulation="columns", start=start, **features)
        assert result.cost == pytest.approx(truth, rel=1e-7, abs=1e-9)


def test_the_same_problem_with_its_labels_in_another_order_takes_no_iteration():
    supply, demand = (pd.Series(side / side.sum(), [f"node {k}" for k in range(300)]) for side in WEIGHTS)
    cost = pd.DataFrame(np.random.default_rng(1).random((300, 300)), supply.index, demand.index)
    start = sf.transport(supply, demand, cost)
    again = sf.transport(supply.sample(frac=1, random_state=0), demand[::-1], cost, start=start)
    assert again.cost == pytest.approx(start.cost)
    assert again.stats.iterations == 0 < start.stats.iterations


def test_a_start_of_another_shape_is_refused():
    with pytest.raises(sf.InputError, match="300 sources and 300 targets"):
        sf.emd(X, Y, start=sf.emd(X[:5], Y))


def with_quota(share):
    quota = sf.SideConstraint("east", sources=X[:, 0] < 0.5, targets=Y[:, 0] > 0.5, at_least=share)
    return sf.emd(X, Y, *WEIGHTS, constraints=[quota])


def test_a_frontier_equals_separate_solves_and_is_drawn():
    shares = [0.1, 0.101, 0.9, 0.2, 0.0]
    table = sf.frontier(with_quota(0.1), "east", at_least=shares)
    assert table["status"].tolist() == ["optimal", "optimal", "infeasible", "optimal", "optimal"]
    for row in table.dropna().itertuples():
        alone = with_quota(row.at_least)
        assert (row.cost, row.dual, row.transport.cost) == pytest.approx(
            (alone.cost, alone.side_duals["east"], row.cost)
        )
    curve, infeasible = sf.plot(table).axes[0].lines
    assert list(curve.get_xdata()) == sorted(shares)
    assert list(infeasible.get_xdata()) == [0.9]


@pytest.mark.parametrize(
    ("name", "bounds", "message"),
    [
        ("west", {"at_least": [0]}, "one of 'east'"),
        ("east", {}, "Give the values"),
        ("east", {"at_most": [np.nan]}, "at_most"),
    ],
)
def test_a_bad_frontier_is_refused(name, bounds, message):
    with pytest.raises(sf.InputError, match=message):
        sf.frontier(with_quota(0.1), name, **bounds)
