"""Transport problems of special shapes: lopsided, sorted, small and many. Each time is for the whole call."""

from time import perf_counter

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import segflow as sf
from benchmarks.bare_highs import balance_rows, solve_bare
from benchmarks.peers import require
from benchmarks.processes import fresh
from benchmarks.test_transport import UNCAPPED, assert_agree

TABLE = "Special shapes"


@pytest.mark.parametrize("customers", [20_000, pytest.param(200_000, marks=pytest.mark.large)])
def test_customers_to_stores(race, customers):
    ot = require("ot")
    stores, random = 20, np.random.default_rng(5)
    capacity = np.round(1.15 * customers * random.dirichlet(np.full(stores, 8)))
    places = random.random((stores, 2))
    cost, ones = cdist(random.random((customers, 2)), places), np.ones(customers)

    def with_a_dummy_node():
        supply = np.append(ones, capacity.sum() - customers)
        return ot.emd2(supply, capacity, np.vstack([cost, np.zeros(stores)]), **UNCAPPED)

    case = f"{customers:,} customers to {stores} stores"
    ours = race.ours(TABLE, case, lambda: sf.transport(ones, capacity, cost, balance="shortage"))
    if customers == 20_000:
        assert_agree(race.peer("POT", with_a_dummy_node), ours.cost)
    else:  # the Lagrangian bound of the stores' duals is the check
        prices = np.minimum(ours.demand_duals.to_numpy(), 0)
        assert_agree((cost - prices).min(axis=1).sum() + prices @ capacity, ours.cost)


def test_assignment(race):
    rows, columns, random = 1500, 30_000, np.random.default_rng(5)
    cost = cdist(random.normal(0.5, 1, (rows, 5)), random.normal(size=(columns, 5)))
    case = f"Assign {rows:,} rows to {columns:,}"
    ours = race.ours(TABLE, case, lambda: sf.transport(np.ones(rows), np.ones(columns), cost, balance="shortage"))
    assert_agree(race.peer("SciPy", lambda: cost[linear_sum_assignment(cost)].sum()), ours.cost)


def test_squared_distance_on_a_line(race):
    size, random = 12_000, np.random.default_rng(5)
    x, y = random.normal(size=size), random.normal(0.5, 2, size)
    ours = race.ours(TABLE, f"{size:,} in 1-D, sqeuclidean", lambda: sf.emd(x, y, metric="sqeuclidean"))
    race.also('"line", absolute distance', lambda: sf.emd(x, y, formulation="line"))
    assert_agree(np.mean((np.sort(x) - np.sort(y)) ** 2), ours.cost)


def test_many_small_problems(race):
    count, size, random = 200, 20, np.random.default_rng(5)
    problems = [(*random.dirichlet(np.ones(size), 2), random.random((size, size))) for _ in range(count)]
    matrix = balance_rows(size, size)
    arrays = [(cost.ravel(), matrix, np.r_[a, b], np.r_[a, b]) for a, b, cost in problems]
    case = f"{count} problems of {size} x {size}"
    ours = race.ours(TABLE, case, lambda: [sf.transport(*problem).cost for problem in problems])
    assert race.peer("HiGHS", lambda: [solve_bare(*ready) for ready in arrays]) == pytest.approx(ours, rel=1e-6)


@pytest.mark.parametrize("size", [20, 1000])
def test_first_call(race, size, tmp_path):
    """Each time is for a new interpreter, and includes the imports."""
    require("ot")
    setup = f"from benchmarks.synthetic import clouds; x, y, a, b = clouds({size}, 2, 'cube')"
    ours = "__import__('segflow').emd(x, y, a, b).cost"
    theirs = "(ot := __import__('ot')).emd2(a, b, ot.dist(x, y, 'euclidean'))"
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    start = perf_counter()
    fresh(setup, ours, keep="answer", variables=cache)
    after_installing = perf_counter() - start
    run = race.ours("First calls", f"{size:,} points", lambda: fresh(setup, ours, keep="answer", variables=cache))
    race.record("First after installing", after_installing)
    assert_agree(race.peer("POT", lambda: fresh(setup, theirs, keep="answer")).kept, run.kept)
