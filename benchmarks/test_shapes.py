"""Transport problems of special shapes: lopsided, sorted, small and many. Each time is for the whole call."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import segflow as sf
from benchmarks import instances
from benchmarks.bare_highs import balance_rows, solve_bare
from benchmarks.case import assert_close, contenders
from benchmarks.names import OURS, TRANSPORT
from benchmarks.peers import pot_on_costs, pot_partial

SERVED_SHARE = 0.8
PLACES = {"gaussian": "Gaussian", "towns": "at towns of the United States (public)"}


def time_serving_everyone(case, capacity, cost, options):
    """Each customer has one unit. POT gets the stores' spare capacity as a dummy customer."""
    ones = np.ones(len(cost))

    def with_a_dummy_node():
        supply = np.append(ones, capacity.sum() - ones.sum())
        return pot_on_costs(supply, capacity, np.vstack([cost, np.zeros(len(capacity))]))

    def with_segflow():
        return sf.transport(ones, capacity, cost, balance="shortage", options=options).cost

    case.time_and_check({OURS: with_segflow, "POT": with_a_dummy_node})


def time_serving_some(case, capacity, cost, options):
    ones, mass = np.ones(len(cost)), SERVED_SHARE * len(cost)
    case.time_and_check(
        {
            OURS: lambda: sf.transport(ones, capacity, cost, mass=mass, options=options).cost,
            "POT": lambda: pot_partial(ones, capacity, cost, mass),
        }
    )


@contenders("POT", OURS)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize("keyword", ["balance", "mass"])
@pytest.mark.parametrize("places", PLACES)
def test_stores(case, options, request, places, keyword, metric):
    data = request.getfixturevalue("data") if places == "towns" else None
    customers, stores, capacity = instances.customers_and_stores(places, data)
    family = f"{len(customers):,} customers to {len(stores)} stores, {PLACES[places]}"
    case.describe(TRANSPORT, family, f"`{keyword}`, {metric}")
    time_serving = time_serving_everyone if keyword == "balance" else time_serving_some
    time_serving(case, np.asarray(capacity, float), cdist(customers, stores, metric), options)


def uniform_stores(customers):
    """Return the capacities of 20 stores with 15% to spare, and their distances from customers in the unit square."""
    stores, random = 20, np.random.default_rng(5)
    capacity = np.round(1.15 * customers * random.dirichlet(np.full(stores, 8)))
    places = random.random((stores, 2))
    return capacity, cdist(random.random((customers, 2)), places)


@contenders("POT", OURS)
def test_uniform_stores(case, options):
    case.describe(TRANSPORT, "20,000 customers to 20 stores, uniform in a square", "`balance`, euclidean")
    time_serving_everyone(case, *uniform_stores(20_000), options)


@pytest.mark.large
@contenders(OURS)
def test_uniform_stores_with_many_customers(case, options):
    capacity, cost = uniform_stores(200_000)
    ones = np.ones(len(cost))
    case.describe(TRANSPORT, "200,000 customers to 20 stores, uniform in a square", "`balance`, euclidean")
    result = case.time(lambda: sf.transport(ones, capacity, cost, balance="shortage", options=options))
    prices = np.minimum(result.demand_duals.to_numpy(), 0)
    lagrangian_bound = (cost - prices).min(axis=1).sum() + prices @ capacity
    assert_close(result.cost, lagrangian_bound)


@contenders("SciPy", OURS)
def test_assignment(case, options):
    rows, columns, random = 1500, 30_000, np.random.default_rng(5)
    cost = cdist(random.normal(0.5, 1, (rows, 5)), random.normal(size=(columns, 5)))
    case.describe(TRANSPORT, "An assignment between Gaussian points in 5-D", f"{rows:,} to {columns:,}")
    case.time_and_check(
        {
            OURS: lambda: sf.transport(np.ones(rows), np.ones(columns), cost, balance="shortage", options=options).cost,
            "SciPy": lambda: cost[linear_sum_assignment(cost)].sum(),
        }
    )


@contenders(OURS)
@pytest.mark.parametrize(("metric", "formulation", "power"), [("sqeuclidean", "auto", 2), ("euclidean", "line", 1)])
def test_values_on_a_line(case, options, metric, formulation, power):
    size, random = 12_000, np.random.default_rng(5)
    x, y = random.normal(size=size), random.normal(0.5, 2, size)
    case.describe(TRANSPORT, f"{size:,} Gaussian values on a line", metric)
    result = case.time(lambda: sf.emd(x, y, metric=metric, formulation=formulation, options=options))
    assert_close(result.cost, np.mean(np.abs(np.sort(x) - np.sort(y)) ** power))


@contenders("bare HiGHS", OURS)
def test_many_small_problems(case, options):
    count, size, random = 200, 20, np.random.default_rng(5)
    problems = [(*random.dirichlet(np.ones(size), 2), random.random((size, size))) for _ in range(count)]
    matrix = balance_rows(size, size)
    arrays = [(cost.ravel(), matrix, np.r_[a, b], np.r_[a, b]) for a, b, cost in problems]
    case.describe(TRANSPORT, f"{count} small problems with random costs, one call each", f"{size} x {size}")
    case.time_and_check(
        {
            OURS: lambda: [sf.transport(*problem, options=options).cost for problem in problems],
            "bare HiGHS": lambda: [solve_bare(*ready) for ready in arrays],
        },
        assert_same=partial(assert_close, rtol=1e-6),  # bare HiGHS keeps its default tolerances
    )
