"""Grids, points, matrices and networks, against POT, SciPy and OR-Tools. Each time is for the whole call."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance_nd
from sklearn.datasets import load_digits

import segflow as sf
from benchmarks.case import contenders
from benchmarks.names import OURS, TRANSPORT
from benchmarks.oracles.transport import assert_optimal_emd
from benchmarks.peers import UNCAPPED, pot_on_costs, pot_on_points, pot_partial, require
from benchmarks.processes import fresh
from benchmarks.synthetic import clouds

large = pytest.mark.large
MATRICES = "Cost matrices of 20 to 3,000 a side: random, tied, sparse or partial"


def grid_histograms(side, shape):
    """Return the cells of a square grid, and two histograms on it: uniform noise, or four smooth bumps each."""
    random = np.random.default_rng(side)
    cells = np.indices((side, side)).reshape(2, -1).T
    bumps = [np.exp(-cdist(cells / side, random.random((4, 2)), "sqeuclidean") / 0.03).sum(axis=1) for _ in range(2)]
    a, b = bumps if shape == "smooth" else random.random((2, len(cells)))
    return cells, a / a.sum(), b / b.sum()


@contenders("POT", OURS)
@pytest.mark.parametrize("shape", ["noise", "smooth"])
@pytest.mark.parametrize("side", [32, 64, pytest.param(100, marks=large)])
def test_grid(case, options, side, shape):
    cells, a, b = grid_histograms(side, shape)
    case.describe(TRANSPORT, "Noisy or smooth histograms on a square grid, `cityblock`", f"{side} x {side}, {shape}")
    case.time_and_check(
        {
            OURS: lambda: sf.emd(cells, cells, a, b, metric="cityblock", options=options).cost,
            "POT": lambda: pot_on_points(cells, cells, a, b, "cityblock"),
        }
    )


def fresh_emd(size, shape, metric, options, keep="None"):
    """Solve between two clouds in the plane in a new interpreter, whose peak memory is that of this call alone."""
    setup = f"import segflow as sf; from benchmarks.synthetic import clouds; problem = clouds({size}, 2, {shape!r})"
    return fresh(setup, f"sf.emd(*problem, metric={metric!r}, options=sf.{options!r})", keep=keep)


def point_tests():
    """Yield each case with its contenders. The slower peers take only the cases that they can finish soon."""
    with_lazy = ["POT/dense", "POT/lazy"]
    for *problem, peers in [
        (10, 2, "euclidean", "cube", [*with_lazy, "SciPy"]),
        (100, 2, "euclidean", "cube", [*with_lazy, "SciPy"]),
        (1000, 2, "euclidean", "cube", with_lazy),
        (4000, 2, "euclidean", "cube", with_lazy),
        (4000, 2, "euclidean", "Gaussians", ["POT/dense"]),
        (4000, 5, "euclidean", "cube", with_lazy),
        (4000, 5, "euclidean", "Gaussians", ["POT/dense"]),
        (2000, 2, "cityblock", "Gaussians", ["POT/dense"]),
    ]:
        for contender in (*peers, OURS):
            yield *problem, contender
    for shape in ("cube", "Gaussians"):
        for contender in ("POT/dense", OURS):
            yield pytest.param(10_000, 2, "sqeuclidean", shape, contender, marks=large)


@pytest.mark.parametrize(("size", "dimensions", "metric", "shape", "contender"), list(point_tests()))
def test_points(case, options, size, dimensions, metric, shape):
    x, y, a, b = clouds(size, dimensions, shape)
    family = "Weighted points in a cube, or in two Gaussians that lie apart"
    case.describe(TRANSPORT, family, f"{size:,} in {dimensions}-D, {metric}, {shape}")
    case.time_and_check(
        {
            OURS: lambda: sf.emd(x, y, a, b, metric=metric, options=options).cost,
            "POT/dense": lambda: pot_on_points(x, y, a, b, metric),
            "POT/lazy": lambda: require("ot").lp.emd2_lazy(x, y, a, b, metric=metric, **UNCAPPED)[0],
            "SciPy": lambda: wasserstein_distance_nd(x, y, a, b),
        }
    )
    if case.is_ours and size == 10_000:
        case.note(peak_megabytes=fresh_emd(size, shape, metric, options).peak_memory)


@large
@contenders(OURS)
def test_fifty_thousand_points(case, options):
    """One run gives both the time and the memory, so this time includes the start of an interpreter."""
    size, shape, metric = 50_000, "cube", "sqeuclidean"
    case.describe(TRANSPORT, f"{size:,} weighted points in a square, whose cost matrix would take 20 GB", metric)
    run = case.time(lambda: fresh_emd(size, shape, metric, options, keep="answer"))
    case.note(peak_megabytes=run.peak_memory)
    assert_optimal_emd(run.kept, *clouds(size, 2, shape), metric)


@contenders("POT", OURS)
@pytest.mark.parametrize(("size", "kind"), [(20, "random"), (500, "random"), (3000, "random"), (2000, "ten values")])
def test_cost_matrix(case, options, size, kind):
    _, _, a, b = clouds(size, 2, "cube")
    cost = np.random.default_rng(size).random((size, size))
    if kind == "ten values":
        cost = np.ceil(cost * 10)
    case.describe(TRANSPORT, MATRICES, f"{size:,} x {size:,}, {kind}")
    case.time_and_check(
        {OURS: lambda: sf.transport(a, b, cost, options=options).cost, "POT": lambda: pot_on_costs(a, b, cost)}
    )


@contenders("POT", OURS)
def test_sparse_cost_matrix(case, options):
    size = 2000
    random = np.random.default_rng(size)
    _, _, a, b = clouds(size, 2, "cube")
    cost = random.random((size, size))
    cost[random.random(cost.shape) > 0.01] = np.inf
    arcs = sparse.coo_array(np.where(np.isfinite(cost), cost, 0))
    case.describe(TRANSPORT, MATRICES, f"{size:,} x {size:,}, 1% of arcs")
    case.time_and_check(
        {OURS: lambda: sf.transport(a, b, cost, options=options).cost, "POT": lambda: pot_on_costs(a, b, arcs)}
    )


@contenders("POT", OURS)
def test_partial_transport(case, options):
    size, mass = 1000, 0.8
    x, y, a, b = clouds(size, 2, "cube")
    cost = cdist(x, y)
    case.describe(TRANSPORT, MATRICES, f"{size:,} x {size:,}, partial")
    case.time_and_check(
        {
            OURS: lambda: sf.transport(a, b, cost, mass=mass, options=options).cost,
            "POT": lambda: pot_partial(a, b, cost, mass),
        }
    )


def time_all_pairs(case, histograms, bins, metric, options):
    pairs = np.triu_indices(len(histograms), 1)

    def loop_over_pairs():
        cost = cdist(bins, bins, metric)
        return [pot_on_costs(histograms[i], histograms[j], cost) for i, j in zip(*pairs, strict=True)]

    case.time_and_check(
        {OURS: lambda: sf.emd_matrix(histograms, bins, metric=metric, options=options), "POT": loop_over_pairs},
        read={OURS: lambda distances: distances.to_numpy()[pairs]},
    )


@contenders("POT", OURS)
@pytest.mark.parametrize(("count", "metric"), [(200, "euclidean"), (50, "sqeuclidean")])
def test_all_pairs(case, options, count, metric):
    histograms = np.random.default_rng(0).dirichlet(np.ones(20), count)
    case.describe(TRANSPORT, "All pairs of random histograms of 20 bins on a line", f"{count} histograms, {metric}")
    time_all_pairs(case, histograms, np.arange(20.0)[:, None], metric, options)


@contenders("POT", OURS)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
def test_all_pairs_of_digits(case, options, metric):
    ink = load_digits().data[:40]
    pixels = np.indices((8, 8), float).reshape(2, -1).T
    case.describe(TRANSPORT, "All pairs of 40 of scikit-learn's digits, 8 x 8 (public)", metric)
    time_all_pairs(case, ink / ink.sum(axis=1, keepdims=True), pixels, metric, options)


def network_ends(random, nodes, shape):
    """Return the tails and heads of eight random arcs a node, or of a ladder whose rails and rungs go both ways."""
    if shape == "random":
        return random.integers(0, nodes, (2, 8 * nodes))
    rails = np.arange(nodes - 2), np.arange(2, nodes)
    rungs = np.arange(0, nodes, 2), np.arange(1, nodes, 2)
    one_way = np.hstack([rails, rungs])
    return np.hstack([one_way, one_way[::-1]])


@contenders("OR-Tools", OURS)
@pytest.mark.parametrize(
    ("nodes", "shape"), [(100, "random"), (10_000, "random"), pytest.param(30_000, "ladder", marks=large)]
)
def test_network(case, options, nodes, shape):
    random = np.random.default_rng(nodes)
    tail, head = network_ends(random, nodes, shape)
    capacity, cost = random.integers(1, 100, (2, len(tail)))
    feasible_flow = random.integers(0, capacity // 4 + 1)
    supply = (np.bincount(tail, feasible_flow, nodes) - np.bincount(head, feasible_flow, nodes)).astype(int)
    if shape == "ladder":  # the flow must travel far, so the arcs are wide
        supply = random.permutation(supply)
        capacity = np.full(len(tail), np.abs(supply).sum())
    arcs = pd.DataFrame({"source": tail, "target": head, "cost": cost, "capacity": capacity})

    def with_ortools():
        solver = require("ortools.graph.python.min_cost_flow").SimpleMinCostFlow()
        solver.add_arcs_with_capacity_and_unit_cost(tail, head, capacity, cost)
        solver.set_nodes_supplies(np.arange(nodes), supply)
        assert solver.solve() == solver.OPTIMAL
        return solver.optimal_cost()

    case.describe(TRANSPORT, f"A {shape} network of {nodes:,} nodes, with integer costs", f"{len(arcs):,} arcs")
    case.time_and_check(
        {OURS: lambda: sf.min_cost_flow(arcs, pd.Series(supply), options=options).cost, "OR-Tools": with_ortools}
    )
