import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import segflow as sf

ARCS = pd.DataFrame(
    {
        "source": [0, 0, 1, 1, 1, 2, 2, 3, 4],
        "target": [1, 2, 2, 3, 4, 3, 4, 4, 2],
        "capacity": [15, 8, 20, 4, 10, 15, 4, 20, 5],
        "cost": [4, 4, 2, 2, 6, 1, 3, 2, 3],
    }
)


def test_the_published_network_costs_150():
    result = sf.min_cost_flow(ARCS, {0: 20, 3: -5, 4: -15})
    assert result.cost == 150
    assert result.plan["flow"] @ ARCS["cost"][result.plan.index] == 150
    assert sf.solve(result.model).objective == 150


@pytest.mark.parametrize("seed", range(10))
def test_parallel_arcs_loops_and_negative_costs_equal_a_plain_linear_program(seed):
    random = np.random.default_rng(seed)
    tail, head = random.integers(0, 8, (2, 70))
    cost, capacity = random.integers(-3, 9, 70), random.integers(1, 6, 70)
    incidence = np.eye(8)[:, tail] - np.eye(8)[:, head]
    net = incidence @ random.integers(0, 2, 70)
    names = np.array(list("abcdefgh"))
    arcs = pd.DataFrame({"source": names[tail], "target": names[head], "cost": cost, "capacity": capacity})
    result = sf.min_cost_flow(arcs, dict(zip(names, net, strict=True)))
    assert result.cost == pytest.approx(
        linprog(cost, A_eq=incidence, b_eq=net, bounds=np.c_[0 * capacity, capacity]).fun
    )
    bound = result.supply_duals[names] @ net + np.minimum(result.reduced_costs, 0) @ capacity
    assert bound == pytest.approx(result.cost)


def test_tuples_can_name_nodes():
    arcs = pd.DataFrame({"source": [("a", 1)], "target": [("a", 2)], "cost": [3]})
    assert sf.min_cost_flow(arcs, {("a", 1): 2, ("a", 2): -2}).plan.to_numpy().tolist() == [[("a", 1), ("a", 2), 2]]


def test_a_node_without_arcs_is_named():
    with pytest.raises(sf.SolverError, match="cannot be served at 'island'"):
        sf.min_cost_flow(ARCS, {0: 5, 3: -4, "island": -1})


def test_a_negative_cycle_is_unbounded():
    with pytest.raises(sf.SolverError, match="cycle of negative cost"):
        sf.min_cost_flow(pd.DataFrame({"source": [0, 1], "target": [1, 0], "cost": [1, -2]}), {0: 1, 1: -1})


@pytest.mark.parametrize(
    ("arcs", "supply", "message"),
    [
        (ARCS.drop(columns="cost"), {0: 0}, "needs the columns"),
        (ARCS.rename(columns={"capacity": "Capacity"}), {0: 0}, "Capacity"),
        (ARCS.assign(capacity=np.nan), {0: 0}, "capacity holds NaN"),
        (ARCS.assign(source=None), {0: 0}, "missing source"),
        (ARCS.to_numpy(), {0: 0}, "DataFrame"),
        (ARCS, {0: 2, 4: -1}, "supply totals 2"),
    ],
)
def test_bad_input_is_explained(arcs, supply, message):
    with pytest.raises(sf.InputError, match=message):
        sf.min_cost_flow(arcs, supply)
