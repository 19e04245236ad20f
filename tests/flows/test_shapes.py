"""Column generation on the shapes of problem that have a warm start of their own."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import segflow as sf
from tests.oracles import assert_optimal


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("spare", [0, 0.15])
@pytest.mark.parametrize("ties", [False, True])
def test_many_customers_to_a_few_stores(transposed, spare, ties):
    random = np.random.default_rng(0)
    cost = cdist(random.random((6000, 2)), random.random((12, 2)))
    cost = np.ceil(cost * 5) if ties else cost
    customers, stores = np.ones(6000), random.multinomial(round(6000 * (1 + spare)), random.dirichlet(np.full(12, 6)))
    if transposed:
        result = sf.transport(stores, customers, cost.T, balance="surplus")
        plan, of_customers, of_stores = result.matrix.T, result.demand_duals, result.supply_duals
    else:
        result = sf.transport(customers, stores, cost, balance="shortage")
        plan, of_customers, of_stores = result.matrix, result.supply_duals, result.demand_duals
    assert (plan.sum(axis=1) == 1).all()
    assert (plan.sum(axis=0) <= stores).all()
    assert of_stores.max() <= 1e-12
    assert (cost - of_customers.to_numpy()[:, None] - of_stores.to_numpy()).min() > -1e-9
    assert of_customers.sum() + of_stores @ stores == pytest.approx((plan * cost).sum(), rel=1e-9)
    assert ties or result.stats.iterations < 300  # far fewer than the customers


def test_a_few_rows_are_assigned_to_many():
    random = np.random.default_rng(1)
    cost = cdist(random.normal(1, 1, (150, 3)), random.normal(size=(3000, 3)))
    result = sf.transport(np.ones(150), np.ones(3000), cost, balance="shortage")
    assert result.cost == pytest.approx(cost[linear_sum_assignment(cost)].sum(), rel=1e-9)


def test_a_customer_whom_no_store_can_serve_is_named():
    cost = np.random.default_rng(2).random((900, 5))
    cost[17] = np.inf
    with pytest.raises(sf.SolverError, match=r"stuck at 17 \(1\)"):
        sf.transport(np.ones(900), np.full(5, 500), cost, balance="shortage")


@pytest.mark.parametrize(("options", "p"), [({"metric": "sqeuclidean"}, 2), ({"p": 1.5}, 1.5)])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_convex_cost_on_a_line_needs_no_iteration(options, p, weighted):
    random = np.random.default_rng(3)
    x, y = random.normal(size=500), random.normal(1, 2, 400)
    a, b = (random.dirichlet(np.ones(len(z))) if weighted else np.full(len(z), 1 / len(z)) for z in (x, y))
    result = sf.emd(x, y, a, b, **options)
    assert_optimal(result, a, b, np.abs(x[:, None] - y) ** p)
    assert result.stats.iterations == 0


def test_a_large_matrix_that_is_changed_afterwards_gives_no_other_model(monkeypatch):
    for module in ("flows.problem.costs", "models.inputs"):
        monkeypatch.setattr(f"segflow.{module}.MAX_ARCS", 5000)
    cost = np.random.default_rng(4).random((80, 80))
    result = sf.transport(np.ones(80), np.ones(80), cost)
    cost[1:] = np.inf
    with pytest.raises(sf.InputError, match="limit"):
        _ = result.model
    assert sf.solve(result.solved_model).objective == pytest.approx(result.cost)


def test_missing_arcs_do_not_mislead_the_warm_start():
    random = np.random.default_rng(2000)
    amounts, cost = random.uniform(0.1, 1, 1000), random.random((1000, 1000))
    cost[random.random(cost.shape) > 0.03] = np.inf
    by_columns = sf.transport(amounts, amounts[::-1], cost, formulation="columns")
    whole = sf.transport(amounts, amounts[::-1], cost, formulation="transportation")
    assert by_columns.cost == pytest.approx(whole.cost, rel=1e-10)
    assert by_columns.stats.iterations < whole.stats.iterations / 3
