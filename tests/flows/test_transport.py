import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import segflow as sf
from tests.oracles import assert_optimal, exact_transport

each_formulation = pytest.mark.parametrize("formulation", ["transportation", "template", "columns"])

DANTZIG = [350, 600], [325, 300, 275], 0.09 * np.array([[2.5, 1.7, 1.8], [2.5, 1.8, 1.4]])


@each_formulation
@pytest.mark.parametrize("amount_unit", [1, 1e-9, 1e12])
@pytest.mark.parametrize("cost_unit", [1, 1e-9, 1e12])
def test_dantzigs_problem_in_any_unit(formulation, amount_unit, cost_unit):
    supply, demand, cost = map(np.array, DANTZIG)
    result = sf.transport(
        supply * amount_unit,
        demand * amount_unit,
        cost * cost_unit,
        mass=900 * amount_unit,
        formulation=formulation,
    )
    assert result.cost / (amount_unit * cost_unit) == pytest.approx(153.675, rel=1e-12)
    bound = amount_unit * (result.supply_duals @ supply + result.demand_duals @ demand + 900 * result.mass_dual)
    assert bound / result.cost == pytest.approx(1, rel=1e-12)


@each_formulation
def test_small_known_answers(formulation):
    crossed = sf.transport([0.5, 0.5], [0.5, 0.5], [[2, 1], [1, 1]], formulation=formulation)
    assert crossed.plan.to_numpy().tolist() == [[0, 1, 0.5], [1, 0, 0.5]]
    assert crossed.cost == 1
    mixed = sf.transport(np.full(5, 0.2, np.float32), np.full(5, 0.2), 1 - np.eye(5), formulation=formulation)
    assert mixed.cost == pytest.approx(0, abs=1e-12)
    assert sf.transport([4, 6], [5, 5], [[0.5, 0], [0, 0.5]], formulation=formulation).cost == 0.5
    assert sf.transport([0, 0], [0], [[1], [2]], formulation=formulation).cost == 0
    assert sf.transport([0], [0], [[np.inf]], formulation=formulation).cost == 0


@each_formulation
def test_a_tiny_flow_stays_in_the_plan(formulation):
    plan = sf.transport([1, 1e-18], [1e-18, 1], [[2, 1], [1, 2]], formulation=formulation).plan
    assert plan["flow"].tolist() == pytest.approx([1, 1e-18], rel=1e-9, abs=0)


@each_formulation
@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.booleans())
def test_limits_missing_arcs_and_partial_mass_agree_with_fractions(formulation, seed, limited, missing, partial):
    random = np.random.default_rng(seed)
    n, m = random.integers(1, 9, 2)
    supply, demand = (
        random.multinomial(20, np.ones(n) / n),
        random.multinomial(20 + 5 * partial, np.ones(m) / m),
    )
    cost = np.where(missing & (random.random((n, m)) < 0.3), np.inf, random.integers(-3, 9, (n, m)))
    limits = {
        "capacity": random.integers(0, 9, (n, m)) if limited else None,
        "mass": seed % 21 if partial else None,
    }
    truth = exact_transport(supply, demand, cost, **limits)
    if truth is None:
        with pytest.raises(sf.SolverError, match=r"cannot be served at \d"):
            sf.transport(supply, demand, cost, formulation=formulation, **limits)
    else:
        result = sf.transport(supply, demand, cost, formulation=formulation, **limits)
        assert result.cost == pytest.approx(truth, abs=1e-9)
        if not limited:
            assert (result.reduced_costs >= -1e-9).all()


@each_formulation
@pytest.mark.parametrize("seed", range(40))
def test_amounts_and_costs_over_many_orders_of_magnitude(formulation, seed):
    random = np.random.default_rng(seed)
    supply, demand = 10 ** random.uniform(-12, 0, (2, 9))
    supply, demand, cost = supply / supply.sum(), demand / demand.sum(), 10 ** random.uniform(-9, 12, (9, 9))
    mass = 0.999 if seed % 2 else None
    result = sf.transport(supply, demand, cost, mass=mass, formulation=formulation)
    assert result.cost == pytest.approx(exact_transport(supply, demand, cost, mass=mass), rel=1e-9, abs=0)


@each_formulation
@pytest.mark.parametrize("huge", [1e9, 1e18, 1e40, 1e100])
@pytest.mark.parametrize("seed", range(6))
def test_a_huge_cost_acts_as_a_missing_arc(formulation, huge, seed):
    random = np.random.default_rng(seed)
    cost, barred = random.random((30, 30)), np.kron(1 - np.eye(3), np.ones((10, 10))) > 0
    amounts = random.integers(1, 9, 30)
    truth = sf.transport(amounts, amounts, np.where(barred, np.inf, cost)).cost
    result = sf.transport(amounts, amounts, np.where(barred, huge, cost), formulation=formulation)
    assert result.cost == pytest.approx(truth, rel=1e-9)


@pytest.mark.parametrize("kind", ["random", "tied", "missing", "negative"])
def test_columns_on_a_matrix_is_optimal(kind):
    random = np.random.default_rng(4)
    supply, demand = random.dirichlet(np.ones(400)), random.dirichlet(np.ones(300))
    cost = random.random((400, 300))
    cost = {
        "random": cost,
        "tied": np.floor(cost * 4),
        "missing": np.where(cost * 1e3 % 1 < 0.6, np.inf, cost),
        "negative": -cost,
    }[kind]
    result = sf.transport(supply, demand, cost)
    assert result.stats.formulation == "columns"
    assert_optimal(result, supply, demand, cost)


def test_columns_with_capacities_and_mass_equals_a_plain_linear_program():
    random = np.random.default_rng(5)
    supply, demand, cost = random.random(60), random.random(50), random.random((60, 50))
    rows = np.vstack([np.kron(np.eye(60), np.ones(50)), np.tile(np.eye(50), 60)])
    truth = linprog(cost.ravel(), rows, [*supply, *demand], np.ones((1, 3000)), [20], bounds=(0, 0.03)).fun
    result = sf.transport(supply, demand, cost, capacity=0.03, mass=20, formulation="columns")
    assert result.cost == pytest.approx(truth, rel=1e-9)
    assert result.stats.formulation == "columns"


@each_formulation
def test_labels_are_matched_and_kept(formulation):
    cost = pd.DataFrame([[2, 2], [3, 1]], index=["south", "north"], columns=["west", "east"])
    result = sf.transport(pd.Series({"north": 4, "south": 6}), {"east": 5, "west": 5}, cost, formulation=formulation)
    assert result.plan.to_numpy().tolist() == [
        ["north", "east", 4],
        ["south", "east", 1],
        ["south", "west", 5],
    ]
    assert result.supply_duals["south"] - result.supply_duals["north"] == 1
    assert result.reduced_costs["north", "west"] == 2
    assert result.model.flow["south", "west"].value == 5


@each_formulation
def test_an_infeasible_problem_names_the_nodes(formulation):
    with pytest.raises(
        sf.SolverError, match=r"at most 7 of 10.*served at 'west' \(3\).*stuck at 'south' \(3\)"
    ) as caught:
        sf.transport({"north": 2, "south": 8}, {"east": 5, "west": 5}, [[1, 1], [1, np.inf]], formulation=formulation)
    assert caught.value.status == "infeasible"


@each_formulation
def test_a_tiny_demand_that_cannot_be_reached_is_infeasible(formulation):
    with pytest.raises(sf.SolverError, match="infeasible"):
        sf.transport([1, 1e-12], [1 - 1e-12, 2e-12], [[1, np.inf], [1, 1]], formulation=formulation)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"supply": [np.nan, 1]}, "supply"),
        ({"demand": [-1, 3]}, "demand"),
        ({"demand": []}, "demand"),
        ({"demand": [1, 1.1]}, "demand totals 2.1"),
        ({"cost": [[0, np.nan], [1, 0]]}, "cost"),
        ({"cost": [[0, -np.inf], [1, 0]]}, "cost"),
        ({"cost": [0, 1]}, "cost"),
        ({"capacity": -1}, "capacity"),
        ({"capacity": [1, 1]}, "capacity"),
        ({"mass": 3}, "mass"),
        ({"mass": np.nan}, "mass"),
        ({"formulation": "line"}, "positions"),
        (
            {"supply": {"a": 1, "b": 1}, "cost": pd.DataFrame(np.eye(2), index=["a", "c"])},
            "differ in 'c', 'b'",
        ),
        ({"supply": pd.Series([1, 1], ["a", "a"])}, "'a' twice"),
    ],
)
def test_bad_input_names_the_argument(change, named):
    with pytest.raises(sf.InputError, match=named):
        sf.transport(**{"supply": [1, 1], "demand": [1, 1], "cost": np.eye(2), **change})
