"""Grids, points, matrices and networks, against POT, SciPy and OR-Tools. Each time is for the whole call."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance_nd

import segflow as sf
from benchmarks.oracles.transport import assert_optimal_emd
from benchmarks.peers import require
from benchmarks.processes import fresh
from benchmarks.synthetic import clouds

large = pytest.mark.large
UNCAPPED = {"numItermax": 2**31 - 1}  # by default POT stops early, with a plan that is not optimal


def assert_agree(theirs, ours):
    assert theirs == pytest.approx(ours, rel=1e-9)


def grid_histograms(side, shape):
    """Return the cells of a square grid, and two histograms on it: uniform noise, or four smooth bumps each."""
    random = np.random.default_rng(side)
    cells = np.indices((side, side)).reshape(2, -1).T
    bumps = [np.exp(-cdist(cells / side, random.random((4, 2)), "sqeuclidean") / 0.03).sum(axis=1) for _ in range(2)]
    a, b = bumps if shape == "smooth" else random.random((2, len(cells)))
    return cells, a / a.sum(), b / b.sum()


@pytest.mark.parametrize("shape", ["noise", "smooth"])
@pytest.mark.parametrize("side", [32, 64, pytest.param(100, marks=large)])
def test_grid(race, side, shape):
    ot = require("ot")
    cells, a, b = grid_histograms(side, shape)
    case = f"{side} x {side}, cityblock, {shape}"
    ours = race.ours("Grids", case, lambda: sf.emd(cells, cells, a, b, metric="cityblock"))
    assert_agree(race.peer("POT", lambda: ot.emd2(a, b, cdist(cells, cells, "cityblock"), **UNCAPPED)), ours.cost)


def fresh_emd(size, shape, metric, keep="None"):
    """Solve between two clouds in the plane in a new interpreter, whose peak memory is that of this call alone."""
    setup = f"import segflow as sf; from benchmarks.synthetic import clouds; problem = clouds({size}, 2, {shape!r})"
    return fresh(setup, f"sf.emd(*problem, metric={metric!r})", keep=keep)


@pytest.mark.parametrize(
    ("size", "dimensions", "metric", "shape"),
    [
        (10, 2, "euclidean", "cube"),
        (100, 2, "euclidean", "cube"),
        (1000, 2, "euclidean", "cube"),
        (4000, 2, "euclidean", "cube"),
        (4000, 2, "euclidean", "Gaussians"),
        (4000, 5, "euclidean", "cube"),
        (4000, 5, "euclidean", "Gaussians"),
        (2000, 2, "cityblock", "Gaussians"),
        pytest.param(10_000, 2, "sqeuclidean", "cube", marks=large),
        pytest.param(10_000, 2, "sqeuclidean", "Gaussians", marks=large),
    ],
)
def test_points(race, size, dimensions, metric, shape):
    ot = require("ot")
    x, y, a, b = clouds(size, dimensions, shape)
    case = f"{size:,} in {dimensions}-D, {metric}, {shape}"
    cost = race.ours("Points", case, lambda: sf.emd(x, y, a, b, metric=metric)).cost
    assert_agree(race.peer("POT", lambda: ot.emd2(a, b, cdist(x, y, metric), **UNCAPPED)), cost)
    if size <= 4000 and shape == "cube":
        assert_agree(race.peer("POT, lazy", lambda: ot.lp.emd2_lazy(x, y, a, b, metric=metric, **UNCAPPED)[0]), cost)
    if size <= 100:
        assert_agree(race.peer("SciPy", lambda: wasserstein_distance_nd(x, y, a, b)), cost)
    if size == 10_000:
        race.note("Peak memory", f"{fresh_emd(size, shape, metric).peak_memory:,.0f} MB")


@large
def test_fifty_thousand_points(race):
    """One run gives both the time and the memory, so this time includes the start of an interpreter."""
    size, shape, metric = 50_000, "cube", "sqeuclidean"
    case = f"{size:,} in 2-D, {metric}, {shape}"
    run = race.ours("Points", case, lambda: fresh_emd(size, shape, metric, keep="answer"))
    race.note("Peak memory", f"{run.peak_memory:,.0f} MB")
    assert_optimal_emd(run.kept, *clouds(size, 2, shape), metric)


@pytest.mark.parametrize(("size", "kind"), [(20, "random"), (500, "random"), (3000, "random"), (2000, "ten values")])
def test_cost_matrix(race, size, kind):
    ot = require("ot")
    _, _, a, b = clouds(size, 2, "cube")
    cost = np.random.default_rng(size).random((size, size))
    if kind == "ten values":
        cost = np.ceil(cost * 10)
    ours = race.ours("Cost matrices", f"{size:,} x {size:,}, {kind}", lambda: sf.transport(a, b, cost))
    assert_agree(race.peer("POT", lambda: ot.emd2(a, b, cost, **UNCAPPED)), ours.cost)


def test_sparse_cost_matrix(race):
    ot = require("ot")
    size = 2000
    random = np.random.default_rng(size)
    _, _, a, b = clouds(size, 2, "cube")
    cost = random.random((size, size))
    cost[random.random(cost.shape) > 0.01] = np.inf
    arcs = sparse.coo_array(np.where(np.isfinite(cost), cost, 0))
    ours = race.ours("Cost matrices", f"{size:,} x {size:,}, 1% of arcs", lambda: sf.transport(a, b, cost))
    assert_agree(race.peer("POT, sparse", lambda: ot.emd2(a, b, arcs, **UNCAPPED)), ours.cost)


def test_partial_transport(race):
    ot = require("ot")
    size, mass = 1000, 0.8
    x, y, a, b = clouds(size, 2, "cube")
    cost = cdist(x, y)
    ours = race.ours("Cost matrices", f"{size:,} x {size:,}, partial", lambda: sf.transport(a, b, cost, mass=mass))
    assert_agree(race.peer("POT", lambda: ot.partial.partial_wasserstein2(a, b, cost, mass, **UNCAPPED)), ours.cost)


@pytest.mark.parametrize(("count", "metric"), [(200, "euclidean"), (50, "sqeuclidean")])
def test_all_pairs(race, count, metric):
    ot = require("ot")
    histograms = np.random.default_rng(0).dirichlet(np.ones(20), count)
    bins = np.arange(20.0)[:, None]
    pairs = np.triu_indices(count, 1)

    def loop_over_pairs():
        cost = cdist(bins, bins, metric)
        return [ot.emd2(histograms[i], histograms[j], cost, **UNCAPPED) for i, j in zip(*pairs, strict=True)]

    case = f"{count} histograms of 20 bins, {metric}"
    ours = race.ours("All pairs", case, lambda: sf.emd_matrix(histograms, bins, metric=metric))
    assert_agree(race.peer("POT", loop_over_pairs), ours.to_numpy()[pairs])


def network_ends(random, nodes, shape):
    """Return the tails and heads of eight random arcs a node, or of a ladder whose rails and rungs go both ways."""
    if shape == "random":
        return random.integers(0, nodes, (2, 8 * nodes))
    rails = np.arange(nodes - 2), np.arange(2, nodes)
    rungs = np.arange(0, nodes, 2), np.arange(1, nodes, 2)
    one_way = np.hstack([rails, rungs])
    return np.hstack([one_way, one_way[::-1]])


@pytest.mark.parametrize(
    ("nodes", "shape"), [(100, "random"), (10_000, "random"), pytest.param(30_000, "ladder", marks=large)]
)
def test_network(race, nodes, shape):
    ortools = require("ortools.graph.python.min_cost_flow")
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
        solver = ortools.SimpleMinCostFlow()
        solver.add_arcs_with_capacity_and_unit_cost(tail, head, capacity, cost)
        solver.set_nodes_supplies(np.arange(nodes), supply)
        assert solver.solve() == solver.OPTIMAL
        return solver.optimal_cost()

    case = f"{nodes:,} nodes, {len(arcs):,} arcs, {shape}"
    ours = race.ours("Networks", case, lambda: sf.min_cost_flow(arcs, pd.Series(supply)))
    assert_agree(race.peer("OR-Tools", with_ortools), ours.cost)
