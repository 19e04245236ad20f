"""The warm start leaves HiGHS little to do on every shape, and each of its parts agrees with a dense calculation."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.csgraph import laplacian, minimum_spanning_tree
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

import segflow as sf
from benchmarks import instances
from segflow.flows.column_generation.warm_start.coarsening import cluster
from segflow.flows.column_generation.warm_start.entropic import EntropicProblem
from segflow.flows.column_generation.warm_start.laplacian import Cholesky, substitute
from segflow.flows.column_generation.warm_start.plan import EntropicPlan
from segflow.flows.column_generation.warm_start.sinkhorn import scale_to_amounts
from segflow.flows.column_generation.warm_start.spanning_tree import spanning_tree
from segflow.flows.problem.costs import MatrixCosts
from segflow.flows.problem.definition import Problem
from tests.oracles import assert_optimal

seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
@pytest.mark.parametrize("family", instances.SYNTHETIC)
def test_the_simplex_method_needs_under_one_iteration_for_each_node(family, metric):
    x, y, a, b = instances.instance(family, 600, seed=77)
    result = sf.emd(x, y, a, b, metric=metric, formulation="columns")
    assert_optimal(result, a, b, cdist(x, y, metric))
    assert result.stats.iterations < len(x) + len(y)


def random_problem(seed):
    """Return the arguments of a problem with any mix of the features that the warm start takes into account."""
    random = np.random.default_rng(seed)
    n, m = [(70, 60), (400, 9), (9, 400), (1, 50), (30, 150)][random.integers(5)]
    x, y = random.standard_t(2, (n, 2)), random.standard_t(2, (m, 2))
    cost = [cdist(x, y), cdist(x, y, "sqeuclidean"), cdist(x, y).round(), random.normal(size=(n, m))][
        random.integers(4)
    ]
    cost[random.random((n, m)) < random.choice([0, 0, 0.3])] = np.inf
    supply, demand = random.lognormal(0, random.choice([0, 1]), n), random.lognormal(0, random.choice([0, 1]), m)
    supply[1::7] *= random.integers(2)
    supply, demand = supply / supply.sum(), demand / demand.sum()
    balance, mass = [("exact", None), ("exact", 0.7), ("surplus", None), ("shortage", None)][random.integers(4)]
    supply, demand = supply * (1.3 if balance == "surplus" else 1), demand * (1.3 if balance == "shortage" else 1)
    capacity = random.uniform(1, 6) * np.outer(supply, demand) if random.random() < 0.3 else None
    quotas = [
        sf.SideConstraint(f"quota {k}", sources=random.random(n) < 0.5, targets=random.random(m) < 0.5, at_least=0.25)
        for k in range(random.choice([0, 0, 1, 3]))
    ]
    return supply, demand, cost, {"balance": balance, "mass": mass, "capacity": capacity, "constraints": quotas}


def dense_optimum(supply, demand, cost, balance, mass, capacity, constraints):
    n, m = cost.shape
    rows = [sparse.kron(sparse.eye(n), np.ones((1, m))), sparse.kron(np.ones((1, n)), sparse.eye(m))]
    rows += [sparse.csr_array(-1.0 * np.outer(quota.sources, quota.targets).reshape(1, -1)) for quota in constraints]
    limits = [*supply, *demand, *(-quota.at_least for quota in constraints)]
    upper = np.where(cost < np.inf, np.inf if capacity is None else capacity, 0).ravel()
    total, finite = mass or min(supply.sum(), demand.sum()), np.where(cost < np.inf, cost, 0).ravel()
    bounds = np.column_stack([np.zeros(n * m), upper])
    scale = 1e4  # so that HiGHS's absolute tolerance is small beside the amounts
    found = linprog(
        finite, sparse.vstack(rows), scale * np.array(limits), np.ones((1, n * m)), scale * total, scale * bounds
    )
    return found.fun / scale if found.success else None


@given(seeds)
@example(255)  # refining the coarse flows gives one arc twice, which must not double its capacity
def test_any_mix_of_features_gives_the_optimum_of_a_dense_program(seed):
    supply, demand, cost, features = random_problem(seed)
    truth = dense_optimum(supply, demand, cost, **features)
    if truth is None:
        with pytest.raises(sf.SolverError, match="infeasible"):
            sf.transport(supply, demand, cost, formulation="columns", **features)
    else:
        result = sf.transport(supply, demand, cost, formulation="columns", **features)
        assert result.cost == pytest.approx(truth, rel=1e-7, abs=1e-9)


@given(seeds)
def test_newton_steps_reach_the_plan_of_a_dense_sinkhorn_iteration(seed):
    random, epsilon = np.random.default_rng(seed), 0.1
    a, b, cost = random.dirichlet(np.full(7, 3)), random.dirichlet(np.full(9, 3)), random.random((7, 9))
    truth = np.minimum.outer(a, b) * np.exp(-cost / epsilon)
    for _ in range(2000):
        truth *= (a / truth.sum(axis=1))[:, None]
        truth *= b / truth.sum(axis=0)

    problem = EntropicProblem.of(Problem(a, b, MatrixCosts(cost)))
    plan = EntropicPlan(problem, problem.costs.arcs(), np.zeros(16), np.full(16, epsilon))
    for _ in range(12):
        plan.step()
    assert plan.flows == pytest.approx(truth.ravel(), abs=1e-5)


@given(seeds)
def test_a_sinkhorn_sweep_meets_the_amounts_and_scales_the_odds_of_capped_arcs(seed):
    random = np.random.default_rng(seed)
    ends, amounts, most_flow = np.arange(40, dtype=np.uint32) % 5, random.uniform(1, 2, 5), random.uniform(1, 2, 40)
    exponent = random.normal(-2, 1, 40)
    usage = np.exp(exponent)
    scale_to_amounts(ends, amounts, most_flow, np.zeros(40, bool), usage, exponent)
    assert np.bincount(ends, most_flow * usage) == pytest.approx(amounts)
    assert np.exp(exponent) == pytest.approx(usage)

    usage = expit(exponent)
    scale_to_amounts(ends, 2 * amounts, most_flow, np.ones(40, bool), usage, exponent)
    assert logit(usage) == pytest.approx(exponent)


def random_graph(random, nodes, further_edges):
    """Return a connected graph whose first edges are a tree, with weights over six orders of magnitude."""
    tail = np.concatenate([np.arange(1, nodes), random.integers(1, nodes, further_edges)])
    head = (random.random(len(tail)) * tail).astype(int)
    return tail.astype(np.uint32), head.astype(np.uint32), 10 ** random.uniform(-3, 3, len(tail))


@pytest.mark.parametrize(("further_edges", "worst_condition"), [(0, 1 + 1e-6), (1000, 50)])
def test_the_cholesky_factor_is_exact_on_a_tree_and_close_on_other_graphs(further_edges, worst_condition):
    nodes = 200
    tail, head, weights = random_graph(np.random.default_rng(0), nodes, further_edges)
    adjacency, ground = sparse.coo_array((weights, (tail, head)), shape=(nodes, nodes)), np.full(nodes, 1e-4)
    matrix = laplacian((adjacency + adjacency.T).toarray()) + np.diag(ground)
    in_tree = spanning_tree(np.argsort(-weights), tail, head, nodes)
    factor = Cholesky.of(np.arange(len(tail), dtype=np.uint32), tail, head, weights, in_tree, ground)
    for row in matrix:
        substitute(factor, row)
    eigenvalues = np.abs(np.linalg.eigvals(matrix))
    assert eigenvalues.max() / eigenvalues.min() < worst_condition


@given(seeds)
def test_the_spanning_tree_is_that_of_scipy(seed):
    random = np.random.default_rng(seed)
    tail, head = np.triu_indices(12, 1)
    weights = random.random(len(tail))
    truth = minimum_spanning_tree(sparse.coo_array((weights, (tail, head)), shape=(12, 12)))
    assert weights[spanning_tree(np.argsort(weights), tail, head, 12)].sum() == pytest.approx(truth.sum())


def test_an_outlier_is_a_cluster_of_its_own_and_equal_points_are_still_divided():
    points = np.vstack([np.random.default_rng(0).random((200, 2)), np.zeros((100, 2)), [[50, 50]]])
    clusters = cluster(points, len(points))
    sizes = np.bincount(clusters.of_node)
    assert sizes[clusters.of_node[-1]] == 1
    assert sizes.max() <= 6
    assert (clusters.of_node[clusters.centers] == np.arange(len(sizes))).all()
