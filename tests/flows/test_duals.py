"""The duals that a result holds prove its cost as they are, and are marginal costs even where a node holds nothing."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import segflow as sf


@pytest.mark.parametrize("formulation", ["transportation", "template", "columns"])
@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([1e9, 1e15, 1e20, 1e100]), st.sampled_from([1e-6, 1, 1e6]))
def test_duals_prove_the_cost_beside_huge_costs(formulation, seed, huge, unit):
    random = np.random.default_rng(seed)
    cost = random.random((60, 60))
    cost[(random.random((60, 60)) < 0.7) & ~np.eye(60, dtype=bool)] = huge
    truth = unit * cost[linear_sum_assignment(np.minimum(cost, 1e3))].sum()
    result = sf.transport(np.ones(60), np.ones(60), unit * cost, formulation=formulation)
    u, v = result.supply_duals.to_numpy(), result.demand_duals.to_numpy()
    assert result.cost == pytest.approx(truth, rel=1e-9)
    assert math.fsum([*u, *v]) == pytest.approx(truth, rel=1e-9)
    assert (unit * cost - u[:, None] - v).min() >= -1e-9 * unit


@pytest.mark.parametrize("formulation", ["transportation", "template", "columns", "line"])
@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_the_dual_of_an_empty_bin_is_the_cost_of_a_first_unit_there(formulation, seed):
    random = np.random.default_rng(seed)
    x, y, a, b = random.random((4, 8))
    a[2] = b[5] = 0
    a, b, step = a / a.sum(), b / b.sum(), 1e-6
    result = sf.emd(x, y, a, b, formulation=formulation)
    u, v = result.supply_duals.to_numpy(), result.demand_duals.to_numpy()
    moved = b + step * (np.eye(8)[5] - np.eye(8)[0])
    assert (sf.emd_1d(x, y, a, moved) - result.cost) / step == pytest.approx(v[5] - v[0], abs=1e-6)
    assert u[2] == pytest.approx((cdist(x[:, None], y[:, None])[2] - v).min(), abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_many_equal_points_balance_without_extended_floats(seed, monkeypatch):
    monkeypatch.setattr(np, "longdouble", np.float64)
    a, b = np.random.default_rng(seed).integers(0, 5, (2, 20_000))
    assert sf.emd(a, b, p=2).cost == pytest.approx(np.mean((np.sort(a) - np.sort(b)) ** 2), rel=1e-9)
