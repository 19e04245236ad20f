"""Side constraints, against the dense linear program in SciPy."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import segflow as sf

each_formulation = pytest.mark.parametrize("formulation", ["transportation", "template", "columns"])


def matrix_of(constraint, n, m):
    coefficient = constraint.coefficient
    if callable(coefficient):
        coefficient = coefficient(np.arange(n)[:, None], np.arange(m))
    sources = np.ones(n) if constraint.sources is None else constraint.sources
    targets = np.ones(m) if constraint.targets is None else constraint.targets
    return np.outer(sources, targets) * (1.0 if coefficient is None else coefficient)


def dense_optimum(supply, demand, cost, constraints, balance="exact", mass=None, capacity=None):
    """Return the least cost, or None if the problem is infeasible."""
    n, m = cost.shape
    sent = sparse.kron(sparse.eye(n), np.ones((1, m))), supply
    received = sparse.kron(np.ones((1, n)), sparse.eye(m)), demand
    limits, equations = [(np.zeros((1, n * m)), [0])], []
    (limits if balance == "surplus" or mass is not None else equations).append(sent)
    (limits if balance == "shortage" or mass is not None else equations).append(received)
    if mass is not None:
        equations.append((np.ones((1, n * m)), [mass]))
    for constraint in constraints:
        row = matrix_of(constraint, n, m).reshape(1, -1)
        if constraint.at_most is not None:
            limits.append((row, [constraint.at_most]))
        if constraint.at_least is not None:
            limits.append((-row, [-constraint.at_least]))

    def stacked(parts):
        return sparse.vstack([sparse.csr_array(rows) for rows, _ in parts]), np.concatenate([rhs for _, rhs in parts])

    exists = (cost < np.inf).ravel()
    bounds = np.column_stack([np.zeros(n * m), np.where(exists, capacity or np.inf, 0)])
    return linprog(np.where(exists, cost.ravel(), 0), *stacked(limits), *stacked(equations), bounds).fun


def random_constraints(random, count, plan, slack):
    """Constraints of every form, with bounds near what a given plan does."""
    n, m = plan.shape
    constraints = []
    for k in range(count):
        x, y = random.normal(size=n), random.normal(size=m)
        form = [
            {"sources": x > 0, "targets": y > 0},
            {"coefficient": random.random((n, m))},
            {"coefficient": lambda i, j, x=x, y=y: np.abs(x[i] - y[j]), "sources": x < 1},
            {"sources": x, "targets": 1000 * y},
            {"targets": y},
        ][random.integers(5)]
        matrix = matrix_of(sf.SideConstraint("any", **form, at_least=0), n, m)
        value, width = (matrix * plan).sum(), slack * (np.abs(matrix) * plan).sum()
        bounds = [
            {"at_least": value - width},
            {"at_most": value + width},
            {"at_least": value, "at_most": value + abs(width)},
        ]
        constraints.append(sf.SideConstraint(f"c{k}", **form, **bounds[random.integers(3)]))
    return constraints


def assert_duals_prove(result, supply, demand, constraints, mass=None, capacity=None):
    prices = result.side_duals
    bounds = [c.at_least if prices[c.name] > 0 else c.at_most for c in constraints]
    of_sides = sum(price * bound for price, bound in zip(prices, bounds, strict=True) if abs(price) > 1e-14)
    of_capacities = capacity * np.minimum(result.reduced_costs, 0).sum() if capacity else 0
    of_amounts = result.supply_duals @ supply + result.demand_duals @ demand + result.mass_dual * (mass or 0)
    assert of_amounts + of_sides + of_capacities == pytest.approx(result.cost, rel=1e-8, abs=1e-9)
    assert capacity or result.reduced_costs.min() > -1e-8
    assert max(result.certificate.gap, result.certificate.infeasibility) < 1e-9


@each_formulation
@given(st.integers(0, 10**6), st.sampled_from(["exact", "surplus", "shortage", "mass"]), st.booleans(), st.booleans())
def test_small_problems_equal_the_dense_program(formulation, seed, balance, limited, missing):
    random = np.random.default_rng(seed)
    n, m = random.integers(2, 25, 2)
    supply, demand = random.dirichlet(np.full(n, 5)), random.dirichlet(np.full(m, 5))
    plan = np.outer(supply, demand) * (0.7 if balance == "mass" else 1)
    supply, demand = supply * (1 + 0.3 * (balance == "surplus")), demand * (1 + 0.3 * (balance == "shortage"))
    cost = np.where(missing & (random.random((n, m)) < 0.2), np.inf, random.normal(size=(n, m)))
    options = {"mass": 0.7} if balance == "mass" else {"balance": balance}
    options["capacity"] = 2 * plan.max() if limited else None
    constraints = random_constraints(random, random.integers(1, 5), plan, slack=random.choice([0.05, 0.05, -0.4]))

    truth = dense_optimum(supply, demand, cost, constraints, **options)
    if truth is not None:
        result = sf.transport(supply, demand, cost, constraints=constraints, formulation=formulation, **options)
        assert result.cost == pytest.approx(truth, rel=1e-7, abs=1e-9)
        assert_duals_prove(result, supply, demand, constraints, options.get("mass"), options["capacity"])
        return
    with pytest.raises(sf.SolverError, match="infeasible") as caught:
        sf.transport(supply, demand, cost, constraints=constraints, formulation=formulation, **options)
    named = [constraint for constraint in constraints if constraint.name in caught.value.conflict]
    assert dense_optimum(supply, demand, cost, named, **options) is None
    for dropped in named:
        assert dropped.name in str(caught.value)
        assert dense_optimum(supply, demand, cost, [c for c in named if c is not dropped], **options) is not None


@pytest.mark.parametrize(("n", "m"), [(110, 120), (12, 900), (900, 12)])
@pytest.mark.parametrize("options", [{}, {"mass": 0.8}, {"capacity": 0.002}])
def test_dozens_of_constraints_on_points(n, m, options):
    random = np.random.default_rng(n)
    x, y, a, b = random.random((n, 2)), random.random((m, 2)), np.full(n, 1 / n), np.full(m, 1 / m)
    constraints = random_constraints(random, 30, np.outer(a, b) * options.get("mass", 1), slack=0.02)
    result = sf.emd(x, y, constraints=constraints, **options)
    assert result.stats.formulation == "columns"
    assert np.count_nonzero(result.side_duals) >= 5
    assert_duals_prove(result, a, b, constraints, **options)
    for constraint in constraints:
        terms = matrix_of(constraint, n, m) * result.matrix.toarray()
        lower, upper = constraint.bounds()
        assert lower - 1e-10 * np.abs(terms).sum() <= terms.sum() <= upper + 1e-10 * np.abs(terms).sum()


def test_a_price_far_above_the_costs_is_found():
    x, y = np.random.default_rng(0).random((2, 60, 2))
    weights = 1 + 1e-4 * np.random.default_rng(1).random((60, 60))
    nearly_fixed = sf.SideConstraint("c", coefficient=weights, at_most=1 + 2e-5)
    same = sf.SideConstraint("c", coefficient=(weights - 1) * 1e4, at_most=0.2)
    result = sf.emd(x, y, constraints=[nearly_fixed], formulation="columns")
    assert result.cost == pytest.approx(dense_optimum(*np.full((2, 60), 1 / 60), cdist(x, y), [same]), rel=1e-6)
    assert result.side_duals["c"] < -1e3


@each_formulation
def test_the_model_holds_the_constraints_by_name_and_the_dual_is_the_slope(formulation):
    cost = pd.DataFrame([[1, 3], [2, 2]], ["north", "south"], ["east", "west"])
    floor = sf.SideConstraint(
        "floor", sources=pd.Series({"south": False, "north": True}), targets={"west": 1}, at_least=1
    )
    loose = sf.SideConstraint("loose", coefficient={("south", "east"): 2}, at_most=99)
    result = sf.transport(
        {"north": 4, "south": 6}, {"east": 5, "west": 5}, cost, constraints=[floor, loose], formulation=formulation
    )
    result = pickle.loads(pickle.dumps(result))
    assert (result.cost, result.side_duals.to_dict()) == (18, {"floor": 2, "loose": 0})
    assert result.ranging().constraints.loc["side[floor]"].tolist() == pytest.approx([1, 0, 4])
    model = result.model
    assert pyo.value(model.side["floor"].body) == 1
    assert sf.sweep(model, model.side_at_least["floor"], [2, 3])["objective"].tolist() == [20, 22]
    model.side["floor"].deactivate()
    assert sf.solve(model).objective == 16


def test_sparse_costs_take_constraints_and_name_their_conflict():
    cost = sparse.kron(sparse.eye_array(200), [[1, 2], [2, 1]], format="csr")
    cost.eliminate_zeros()
    odd = np.arange(400) % 2 == 1

    def solve(least):
        crossing = sf.SideConstraint("crossing", sources=odd, targets=~odd, at_least=least)
        return sf.transport(np.ones(400), np.ones(400), cost, constraints=[crossing])

    assert solve(50).cost == 500
    with pytest.raises(sf.SolverError, match="side constraint 'crossing'"):
        solve(201)


@pytest.mark.parametrize("points", [[0, 10], [[0, 0], [0, 10]]])
def test_auto_never_picks_a_lattice(points):
    crossing = sf.SideConstraint("crossing", sources=[1, 0], targets=[0, 1], at_least=0.25)
    assert sf.emd(points, points, metric="cityblock", constraints=[crossing]).cost == 5
    with pytest.raises(sf.InputError, match="constraints"):
        sf.emd(points, points, metric="cityblock", constraints=[crossing], formulation="grid")


def test_no_matrix_of_all_pairs_is_held():
    random, size = np.random.default_rng(0), 4000
    x, y = random.random((2, size, 2))
    age_x, age_y = random.normal(size=(2, size))
    constraints = [
        sf.SideConstraint("quota", sources=age_x > 0, targets=age_y > 0, at_least=0.3),
        sf.SideConstraint("gap", coefficient=lambda i, j: np.abs(age_x[i] - age_y[j]), at_most=0.9),
    ]
    sf.emd(x[:200], y[:200], mass=0.5)  # compiling is not what is measured
    tracemalloc.start()
    try:
        assert sf.emd(x, y, metric="sqeuclidean", constraints=constraints).side_duals.any()
        assert tracemalloc.get_traced_memory()[1] < size * size * 8 / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (lambda: [sf.SideConstraint("c")], "no bound"),
        (lambda: [sf.SideConstraint("c", at_least=2, at_most=1)], "at_least=2"),
        (lambda: [sf.SideConstraint("c", at_least=np.nan)], "NaN"),
        (lambda: [sf.SideConstraint(3, at_least=1)], "name"),
        (lambda: [sf.SideConstraint("c", at_least=0)] * 2, "Several"),
        (lambda: [sf.SideConstraint("c", sources=[1], at_least=0)], "each of the 2 nodes"),
        (lambda: [sf.SideConstraint("c", sources=[1, np.nan], at_least=0)], "NaN"),
        (lambda: [sf.SideConstraint("c", targets={"z": 1}, at_least=0)], "'z'"),
        (lambda: [sf.SideConstraint("c", coefficient=np.ones(3), at_least=0)], "shape"),
        (lambda: [sf.SideConstraint("c", coefficient=lambda i, j: np.ones((7, 7)), at_least=0)], "each pair"),
        (lambda: ["flow <= 3"], "SideConstraint"),
    ],
)
def test_bad_constraints_are_explained(constraints, message):
    with pytest.raises(sf.InputError, match=message):
        sf.emd([0, 1], [0, 1, 2], constraints=constraints())


@pytest.mark.parametrize("count", [200, 1000])
def test_hundreds_of_quotas_on_groups(count):
    random = np.random.default_rng(count)
    (x, y), amounts = random.random((2, 400, 2)), np.full(400, 1 / 400)
    of_sources, of_targets = random.permutation(400) % 40, random.permutation(400) % 25
    constraints = [
        sf.SideConstraint(f"q{k}", sources=of_sources == k // 25, targets=of_targets == k % 25, at_least=0.0005)
        for k in range(count)
    ]
    result = sf.emd(x, y, constraints=constraints)
    between_groups = np.zeros((40, 25))
    np.add.at(
        between_groups, (of_sources[result.plan["source"]], of_targets[result.plan["target"]]), result.plan["flow"]
    )
    assert between_groups.ravel()[:count].min() >= 0.0005 - 1e-12
    assert np.count_nonzero(result.side_duals) > count / 4
    assert_duals_prove(result, amounts, amounts, constraints)


@given(st.integers(0, 10**6))
def test_huge_costs_and_tiny_coefficients_are_never_unbounded(seed):
    random = np.random.default_rng(seed)
    plan, cost, room = random.random((3, 56, 25))
    coefficient = random.normal(size=plan.shape)
    problem, most = (plan.sum(axis=1), plan.sum(axis=0)), (coefficient * plan).sum()
    tiny = sf.SideConstraint("side", coefficient=0.0005 * coefficient, at_most=0.0005 * most)
    result = sf.transport(*problem, 1e9 * cost, capacity=1 + room[0, 0], constraints=[tiny], formulation="columns")
    plain = sf.SideConstraint("side", coefficient=coefficient, at_most=most)
    assert result.cost == pytest.approx(1e9 * dense_optimum(*problem, cost, [plain], capacity=1 + room[0, 0]), rel=1e-7)


@each_formulation
@pytest.mark.parametrize("seed", range(4))
def test_the_interior_point_method_tells_that_constraints_are_infeasible(formulation, seed):
    x, y = np.random.default_rng(seed).random((2, 30, 2))
    too_much = sf.SideConstraint("east", sources=x[:, 0] < 0.5, targets=y[:, 0] > 0.5, at_least=0.9)
    with pytest.raises(sf.SolverError) as caught:
        sf.emd(x, y, constraints=[too_much], formulation=formulation, options=sf.SolverOptions(method="ipm"))
    assert caught.value.status == "infeasible"


@pytest.mark.filterwarnings("error")
def test_histograms_whose_tails_underflow_raise_no_warning():
    bins = np.linspace(-38, 38, 120)
    a, b = (np.exp(-((bins - center) ** 2) / 2) for center in (0, 1))
    quota = sf.SideConstraint("back", sources=bins > 0, targets=bins < 0, at_least=0.05)
    result = sf.emd(bins, bins, a / a.sum(), b / b.sum(), constraints=[quota], formulation="columns")
    truth = dense_optimum(a / a.sum(), b / b.sum(), np.abs(bins[:, None] - bins), [quota])
    assert result.cost == pytest.approx(truth, rel=1e-5)


def test_a_conflict_among_many_quotas_is_infeasible_by_itself():
    x, y = np.random.default_rng(0).random((2, 100, 2))
    group, amounts = np.arange(100) % 50, np.full(100, 0.01)
    constraints = [
        sf.SideConstraint(f"q{k}", sources=group < 25, targets=group == k, at_least=0.011) for k in range(50)
    ]
    with pytest.raises(sf.SolverError, match="infeasible") as caught:
        sf.emd(x, y, constraints=constraints)
    named = [constraint for constraint in constraints if constraint.name in caught.value.conflict]
    assert dense_optimum(amounts, amounts, cdist(x, y), named) is None
