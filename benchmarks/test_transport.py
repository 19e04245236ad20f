"""Grids, points, matrices and networks, against POT, SciPy and OR-Tools. Each time is the whole call."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance_nd

import segflow as sf
from benchmarks.processes import fresh

large = pytest.mark.large
UNCAPPED = {"numItermax": 2**31 - 1}


@pytest.fixture
def ot():
    return pytest.importorskip("ot", reason="needs the bench extra")


def agree(theirs, ours):
    assert theirs == pytest.approx(ours, rel=1e-9)


def clouds(size, dimensions, shape):
    """Two synthetic sets of weighted points: both in the unit cube, or two Gaussians that lie apart."""
    random = np.random.default_rng(size + dimensions)
    x, y = random.random((2, size, dimensions)) if shape == "cube" else random.normal(size=(2, size, dimensions))
    a, b = random.uniform(0.1, 1, (2, size))
    return x, y if shape == "cube" else 1.3 * y + 0.7, a / a.sum(), b / b.sum()


@pytest.mark.parametrize("shape", ["noise", "smooth"])
@pytest.mark.parametrize("side", [32, 64, pytest.param(100, marks=large)])
def test_grid(race, ot, side, shape):
    random, cells = np.random.default_rng(side), np.indices((side, side)).reshape(2, -1).T
    bumps = [np.exp(-cdist(cells / side, random.random((4, 2)), "sqeuclidean") / 0.03).sum(axis=1) for _ in "ab"]
    a, b = (side / side.sum() for side in (bumps if shape == "smooth" else random.random((2, len(cells)))))
    result = race.ours("Grids", f"{side} x {side}, {shape}", lambda: sf.emd(cells, cells, a, b, metric="cityblock"))
    agree(race.peer("POT", lambda: ot.emd2(a, b, cdist(cells, cells, "cityblock"), **UNCAPPED)), result.cost)


@pytest.mark.parametrize(
    ("size", "dimensions", "metric", "shape"),
    [
        *((size, 2, "euclidean", "cube") for size in (10, 100, 1000)),
        *((4000, dimensions, "euclidean", shape) for dimensions in (2, 5) for shape in ("cube", "Gaussians")),
        (2000, 2, "cityblock", "Gaussians"),
        *(pytest.param(10_000, 2, "sqeuclidean", shape, marks=large) for shape in ("cube", "Gaussians")),
    ],
)
def test_points(race, ot, size, dimensions, metric, shape):
    x, y, a, b = clouds(size, dimensions, shape)
    rounds, case = 5 if size <= 1000 else 1, f"{size:,} in {dimensions}-D, {metric}, {shape}"
    cost = race.ours("Points", case, lambda: sf.emd(x, y, a, b, metric=metric), rounds, size <= 1000).cost
    agree(race.peer("POT", lambda: ot.emd2(a, b, cdist(x, y, metric), **UNCAPPED), rounds), cost)
    if size <= 4000 and shape == "cube":
        agree(race.peer("POT, lazy", lambda: ot.lp.emd2_lazy(x, y, a, b, metric=metric, **UNCAPPED)[0], rounds), cost)
    if size <= 100:
        agree(race.peer("SciPy", lambda: wasserstein_distance_nd(x, y, a, b), rounds), cost)
    if size == 10_000:
        setup = f"from benchmarks.test_transport import *; problem = clouds({size}, 2, {shape!r})"
        run = fresh(setup, f"sf.emd(*problem, metric={metric!r})")
        race.note({"Peak memory": f"{run['peak']:,.0f} MB"})


@large
def test_fifty_thousand_points(race):
    setup = "from benchmarks.test_transport import *; problem = clouds(50_000, 2, 'cube')"
    call = "assert sf.emd(*problem, metric='sqeuclidean').certificate.gap < 1e-9"
    run = race.ours("Points", "50,000 in 2-D, sqeuclidean, cube", lambda: fresh(setup, call), 1, False)
    race.note({"Peak memory": f"{run['peak']:,.0f} MB"})


@pytest.mark.parametrize(
    ("size", "kind"),
    [(20, "random"), (500, "random"), (3000, "random"), (2000, "ten values"), (2000, "1% of arcs"), (1000, "partial")],
)
def test_cost_matrix(race, ot, size, kind):
    random, (x, y, a, b) = np.random.default_rng(size), clouds(size, 2, "cube")
    cost, mass = random.random((size, size)), 0.8 if kind == "partial" else None
    if kind == "ten values":
        cost = np.ceil(cost * 10)
    elif kind == "1% of arcs":
        cost[random.random(cost.shape) > 0.01] = np.inf
    elif kind == "partial":
        cost = cdist(x, y)
    rounds = 5 if size <= 500 else 1
    ours = race.ours(
        "Cost matrices",
        f"{size:,} x {size:,}, {kind}",
        lambda: sf.transport(a, b, cost, mass=mass),
        rounds,
        size <= 500,
    ).cost
    if kind == "1% of arcs":
        arcs = sparse.coo_array(np.where(np.isfinite(cost), cost, 0))
        agree(race.peer("POT, sparse", lambda: ot.emd2(a, b, arcs, **UNCAPPED)), ours)
    elif kind == "partial":
        agree(race.peer("POT", lambda: ot.partial.partial_wasserstein2(a, b, cost, mass, **UNCAPPED)), ours)
    else:
        agree(race.peer("POT", lambda: ot.emd2(a, b, cost, **UNCAPPED), rounds), ours)


@pytest.mark.parametrize(("count", "metric"), [(200, "euclidean"), (50, "sqeuclidean")])
def test_all_pairs(race, ot, count, metric):
    table, bins = np.random.default_rng(0).dirichlet(np.ones(20), count), np.arange(20.0)[:, None]
    ours = race.ours(
        "All pairs", f"{count} histograms of 20 bins, {metric}", lambda: sf.emd_matrix(table, bins, metric=metric)
    )
    pairs = np.triu_indices(count, 1)

    def loop():
        cost = cdist(bins, bins, metric)
        return [ot.emd2(table[i], table[j], cost, **UNCAPPED) for i, j in zip(*pairs, strict=True)]

    agree(race.peer("POT", loop, 3), ours.to_numpy()[pairs])


@pytest.mark.parametrize("nodes", [100, 10_000])
def test_network(race, nodes):
    flows = pytest.importorskip("ortools.graph.python.min_cost_flow", reason="needs the bench extra")
    random = np.random.default_rng(nodes)
    tail, head = random.integers(0, nodes, (2, 8 * nodes))
    capacity, cost = random.integers(1, 100, (2, 8 * nodes))
    some_flow = random.integers(0, capacity // 4 + 1)
    net = (np.bincount(tail, some_flow, nodes) - np.bincount(head, some_flow, nodes)).astype(int)
    arcs = pd.DataFrame({"source": tail, "target": head, "cost": cost, "capacity": capacity})

    def or_tools():
        solver = flows.SimpleMinCostFlow()
        solver.add_arcs_with_capacity_and_unit_cost(tail, head, capacity, cost)
        solver.set_nodes_supplies(np.arange(nodes), net)
        assert solver.solve() == solver.OPTIMAL
        return solver.optimal_cost()

    result = race.ours(
        "Networks", f"{nodes:,} nodes, {len(arcs):,} arcs", lambda: sf.min_cost_flow(arcs, pd.Series(net))
    )
    agree(race.peer("OR-Tools", or_tools, 3), result.cost)
