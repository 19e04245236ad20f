"""Every range is checked by solving again at its ends, with SciPy."""

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import segflow as sf

FAR = 50  # stands for an infinite end


def ends(row, current):
    assert row.lower <= current + 1e-9
    assert row.upper >= current - 1e-9
    return max(row.lower, current - FAR), min(row.upper, current + FAR)


def replaced(values, position, value):
    values = np.array(values, float)
    values[position] = value
    return values


def assert_ranges_hold(ranging, x, duals, cost, limits, optimum):
    for k, row in enumerate(ranging.costs.itertuples()):
        for end in ends(row, cost[k]):
            assert optimum(replaced(cost, k, end), limits) == pytest.approx(replaced(cost, k, end) @ x, abs=1e-7)
    for k, row in enumerate(ranging.constraints.itertuples()):
        for end in ends(row, limits[k]):
            predicted = cost @ x + duals[k] * (end - limits[k])
            assert optimum(cost, replaced(limits, k, end)) == pytest.approx(predicted, abs=1e-7)


@given(st.integers(0, 10**6), st.sampled_from([1, -1]))
def test_the_ranges_of_a_model_hold_at_their_ends(seed, sense):
    random = np.random.default_rng(seed)
    cost, rows, limits = random.integers(1, 4, 3) * -sense, random.integers(1, 4, (3, 3)), random.integers(2, 9, 3)
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(3), bounds=(0, 2))
    model.goal = pyo.Objective(expr=sum(int(c) * model.x[k] for k, c in enumerate(cost)), sense=sense)
    model.row = pyo.Constraint(
        range(3), rule=lambda m, r: sum(int(a) * m.x[k] for k, a in enumerate(rows[r])) <= limits[r]
    )
    solution = sf.solve(model, ranging=True)

    def optimum(cost, limits):
        return sense * linprog(sense * cost, rows, limits, bounds=(0, 2)).fun

    assert_ranges_hold(solution.ranging, solution.values, solution.duals.to_numpy(), cost, limits, optimum)


def assert_transport_ranges_hold(result, supply, demand, cost, surplus=False):
    n, m = cost.shape
    sent, received = np.kron(np.eye(n), np.ones(m)), np.tile(np.eye(m), n)

    def optimum(cost, amounts):
        if surplus:
            return linprog(cost, sent, amounts[:n], received, amounts[n:]).fun
        return linprog(cost, A_eq=np.vstack([sent, received]), b_eq=amounts).fun

    duals = np.concatenate([result.supply_duals, result.demand_duals])
    plan = result.matrix.toarray().ravel()
    assert_ranges_hold(result.ranging(), plan, duals, cost.ravel(), np.concatenate([supply, demand]), optimum)


@pytest.mark.parametrize("formulation", ["line", "transportation", "columns"])
def test_the_ranges_describe_the_plan_that_was_returned(formulation):
    x, y, thirds = np.array([7, 5, 4]), np.array([2, 2, 0]), np.full(3, 1 / 3)
    assert_transport_ranges_hold(sf.emd(x, y, formulation=formulation), thirds, thirds, np.abs(x[:, None] - y))


@pytest.mark.parametrize("seed", range(10))
def test_the_ranges_of_a_plan_on_a_grid_hold(seed):
    random = np.random.default_rng(seed)
    x, y = random.integers(0, 3, (2, 5, 2))
    a, b = random.dirichlet(np.ones(5), 2)
    result = sf.emd(x, y, a, b, metric="cityblock", formulation="grid")
    assert_transport_ranges_hold(result, a, b, cdist(x, y, "cityblock"))


@pytest.mark.parametrize("formulation", ["transportation", "template", "columns"])
@pytest.mark.parametrize("seed", range(8))
def test_the_ranges_of_a_problem_with_a_surplus_and_ties_hold(seed, formulation):
    random = np.random.default_rng(seed)
    supply, demand, cost = random.integers(3, 6, 3), random.integers(1, 4, 3), random.integers(1, 4, (3, 3))
    result = sf.transport(supply, demand, cost, balance="surplus", formulation=formulation)
    assert_transport_ranges_hold(result, supply, demand, cost, surplus=True)


def test_a_network_of_self_loops_has_ranges():
    arcs = pd.DataFrame({"source": ["a", "b"], "target": ["a", "b"], "cost": [2, -1], "capacity": 5})
    costs = sf.min_cost_flow(arcs, {"a": 0}).ranging().costs
    assert costs[["lower", "upper"]].to_numpy().tolist() == [[0, np.inf], [-np.inf, 0]]
