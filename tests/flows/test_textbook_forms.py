"""Surplus and shortage, lower bounds, and costs for some pairs only."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

import segflow as sf

each_formulation = pytest.mark.parametrize("formulation", ["transportation", "template", "columns"])

PLANTS, MARKETS = {"Seattle": 350, "San Diego": 600}, {"New York": 325, "Chicago": 300, "Topeka": 275}
FREIGHT = 0.09 * pd.DataFrame([[2.5, 1.7, 1.8], [2.5, 1.8, 1.4]], list(PLANTS), list(MARKETS))


@each_formulation
def test_dantzigs_problem_has_the_published_duals(formulation):
    result = sf.transport(PLANTS, MARKETS, FREIGHT, balance="surplus", formulation=formulation)
    assert result.cost == pytest.approx(153.675)
    assert result.demand_duals.tolist() == pytest.approx([0.225, 0.153, 0.126])
    assert result.supply_duals.tolist() == pytest.approx([0, 0])
    result.model.demand["New York"] = 335
    assert sf.solve(result.model).objective == pytest.approx(155.925)


def test_a_changed_cost_is_used_by_the_next_solve():
    result = sf.transport([4, 6], [5, 5], [[1, 3], [2, 2]])
    result.model.cost[0, 0] = 10
    assert sf.solve(result.model).objective == 24
    network = sf.min_cost_flow(pd.DataFrame({"source": [0], "target": [1], "cost": [2]}), {0: 3, 1: -3})
    network.model.cost[0, 1] = 5
    assert sf.solve(network.model).objective == 15


@each_formulation
@given(st.integers(0, 10**6), st.sampled_from(["exact", "surplus", "shortage"]), st.booleans(), st.booleans())
def test_balances_and_bounds_equal_a_plain_linear_program(formulation, seed, balance, has_lower, has_capacity):
    random = np.random.default_rng(seed)
    n, m = random.integers(1, 10, 2)
    supply = random.multinomial(30 + 9 * (balance == "surplus"), np.ones(n) / n)
    demand = random.multinomial(30 + 9 * (balance == "shortage"), np.ones(m) / m)
    exists = random.random((n, m)) < 0.85
    cost = random.integers(-2, 9, (n, m))
    lower = has_lower * exists * (random.random((n, m)) < 0.15) * random.integers(1, 3, (n, m))
    capacity = random.integers(2, 12, (n, m)) if has_capacity else np.full((n, m), np.inf)

    rows = np.vstack([np.kron(np.eye(n), np.ones(m)), np.tile(np.eye(m), n)])
    amounts, is_limit = np.append(supply, demand), np.repeat([balance == "surplus", balance == "shortage"], [n, m])
    bounds = np.column_stack([lower.ravel(), np.where(exists, capacity, 0).ravel()])
    truth = linprog(cost.ravel(), rows[is_limit], amounts[is_limit], rows[~is_limit], amounts[~is_limit], bounds)

    options = {"balance": balance, "lower": lower, "capacity": capacity if has_capacity else None}
    problem = supply, demand, np.where(exists, cost, np.inf)
    if not truth.success:
        with pytest.raises(sf.SolverError, match="infeasible") as caught:
            sf.transport(*problem, formulation=formulation, **options)
        assert any("balance" in name for name in caught.value.conflict)
        return
    result = sf.transport(*problem, formulation=formulation, **options)
    assert result.cost == pytest.approx(truth.fun, abs=1e-9)
    assert sf.solve(result.model).objective == pytest.approx(truth.fun, abs=1e-9)
    duals = np.append(result.supply_duals, result.demand_duals)
    reduced = (cost - (duals @ rows).reshape(n, m))[exists]
    at_bounds = reduced @ np.where(reduced < -1e-9, capacity[exists], lower[exists])
    assert duals @ amounts + at_bounds == pytest.approx(truth.fun, abs=1e-8)
    assert (duals[is_limit] <= 1e-9).all()


@pytest.mark.parametrize("formulation", ["auto", "transportation", "columns"])
@pytest.mark.parametrize(
    "cost",
    [
        {("a", "x"): 0, ("b", "y"): 2, ("b", "x"): 5},
        {"b": {"x": 5, "y": 2}, "a": {"x": 0}},
        pd.Series({("a", "x"): 0, ("b", "y"): 2, ("b", "x"): 5}),
        sparse.coo_array(([0, 5, 2], ([0, 1, 1], [0, 0, 1]))),
        sparse.csr_matrix(([0, 5, 2], ([0, 1, 1], [0, 0, 1]))),
    ],
)
def test_an_absent_cost_is_no_arc_and_a_stored_zero_is_one(cost, formulation):
    result = sf.transport({"a": 4, "b": 6}, {"x": 5, "y": 5}, cost, formulation=formulation)
    assert result.cost == 15
    assert result.matrix.toarray().tolist() == [[4, 0], [1, 5]]
    assert len(result.model.flow) == 3


def test_a_sparse_problem_needs_no_matrix_of_all_pairs():
    size = 21_000  # whose square is past the limit of a matrix
    cost = sparse.kron(sparse.eye_array(size // 2), [[2, 1], [0, 2]], format="csr")
    cost.eliminate_zeros()
    result = sf.transport(np.ones(size), np.ones(size), cost, capacity=1, lower={(7, 7): 1})
    assert (result.cost, result.matrix.diagonal().sum()) == (2 * size, size)


def test_bounds_can_be_given_for_some_pairs_or_for_all():
    problem = {"a": 4, "b": 6}, {"x": 5, "y": 5}, [[1, 3], [2, 2]]
    assert sf.transport(*problem, lower={("a", "y"): 1}).cost == 18
    assert sf.transport(*problem, lower=1.5).cost == 19
    assert sf.transport(*problem, capacity={"a": {"x": 2}}).cost == 20


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"supply": [10**6, 10**6], "demand": [10**6, 10**6 + 1]}, 'totals 2000001.*balance="shortage"'),
        ({"demand": [1, 2], "balance": "surplus"}, 'balance="shortage"'),
        ({"balance": "open"}, "balance must be"),
        ({"balance": "surplus", "mass": 1}, "Leave one of them out"),
        ({"lower": 2, "capacity": 1}, "lower bound 2 and the capacity 1"),
        ({"lower": -1}, "lower"),
        ({"lower": {(0, 1): 1}, "cost": {(0, 0): 1, (1, 1): 1}}, "no arc"),
        ({"cost": {(0, 2): 1}}, "names 2, which demand does not"),
        ({"cost": {0: 1}}, r"\(source, target\)"),
        ({"cost": sparse.eye_array(3)}, "shape"),
        ({"cost": sparse.coo_array(([1, 2], ([1, 1], [1, 1])))}, "two entries"),
    ],
)
def test_bad_input_is_explained(change, message):
    with pytest.raises(sf.InputError, match=message):
        sf.transport(**{"supply": [1, 1], "demand": [1, 1], "cost": np.eye(2), **change})


TRIANGLE = pd.DataFrame({"source": ["a", "a", "b"], "target": ["c", "b", "c"], "cost": [5, 1, 1]})


def test_a_network_keeps_its_lower_and_upper_bounds():
    assert sf.min_cost_flow(TRIANGLE.assign(lower=[2, 0, 0]), {"a": 3, "c": -3}).cost == 12
    result = sf.min_cost_flow(TRIANGLE.assign(upper=[9, 2, 9], road=["x", "y", "z"]), {"a": 3, "c": -3})
    assert result.cost == 9
    assert result.matrix.toarray().tolist() == [[0, 2, 1], [0, 0, 2], [0, 0, 0]]
    assert list(result.supply_duals.index) == ["a", "b", "c"]
    with pytest.raises(sf.SolverError, match=r"balance\[[ac]\].*flow\[a,c\] >= 4"):
        sf.min_cost_flow(TRIANGLE.assign(lower=[4, 0, 0])[:2], {"a": 3, "b": -3})


@pytest.mark.parametrize("name", ["cap", "capacities", "Upper", "max_flow", "ub", "lower bound", "min", "lb", "limit"])
def test_a_column_that_looks_like_a_bound_is_refused_by_name(name):
    with pytest.raises(sf.InputError, match=repr(name)):
        sf.min_cost_flow(TRIANGLE.assign(**{name: 1}), {"a": 3, "c": -3})


@pytest.mark.parametrize("balance", ["surplus", "shortage"])
@pytest.mark.parametrize("seed", range(8))
def test_an_unbalanced_network_equals_one_with_a_dummy_node(seed, balance):
    random, sign = np.random.default_rng(seed), 1 if balance == "surplus" else -1
    tail, head = np.nonzero(1 - np.eye(6))
    cost, net = random.integers(-2, 9, 30), sign * np.array([5, 4, 3, 0, -2, -6])
    arcs = pd.DataFrame({"source": tail, "target": head, "cost": cost, "capacity": 3})
    result = sf.min_cost_flow(arcs, dict(enumerate(net)), balance=balance)
    incidence = np.hstack([np.eye(6)[:, tail] - np.eye(6)[:, head], sign * np.eye(6)[:, :3]])
    bounds = [(0, 3)] * 30 + [(0, abs(amount)) for amount in net[:3]]
    assert result.cost == pytest.approx(linprog(np.append(cost, [0] * 3), A_eq=incidence, b_eq=net, bounds=bounds).fun)
    assert (result.reduced_costs.to_numpy()[~arcs.index.isin(result.plan.index)] >= -1e-9).all()
    assert (result.ranging().costs.eval("lower <= cost <= upper")).all()
