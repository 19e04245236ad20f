"""One dimension: every formulation against the closed form, SciPy and the textbook model."""

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.stats import wasserstein_distance

import segflow as sf
from benchmarks.tables import duration
from tests.oracles import exact_emd_1d

MOST_BINS = {"line": 100_000, "columns": 2_000, "transportation": 200}
CASES = [
    (formulation, shape, bins)
    for formulation, most in MOST_BINS.items()
    for shape in ("smooth", "spiky", "sparse", "tied", "badly scaled")
    for bins in ((5, 20, 200, 2_000, 20_000, 100_000) if shape == "smooth" else sorted({200, most}))
    if bins <= most
]


def histograms(shape, bins):
    random = np.random.default_rng(bins)
    x, (a, b) = np.linspace(0, 1, bins), random.random((2, bins))
    if shape == "smooth":
        a, b = np.exp(-(((x - 0.4) / 0.2) ** 2)), np.exp(-(((x - 0.6) / 0.3) ** 2))
    elif shape == "spiky":
        a, b = random.pareto(0.5, (2, bins))
    elif shape == "sparse":
        a, b = (side * (random.permutation(bins) < bins / 20) for side in (a, b))
    elif shape == "tied":
        x, (a, b) = random.integers(0, bins // 4, bins).astype(float), random.integers(1, 3, (2, bins))
    else:
        x, (a, b) = 10 ** random.uniform(-6, 9, bins), 10 ** random.uniform(-12, 0, (2, bins))
    return x, x, a, b


@pytest.mark.parametrize(("formulation", "shape", "bins"), CASES)
def test_formulation(race, formulation, shape, bins):
    problem, rounds = histograms(shape, bins), 5 if bins <= 200 else 1
    case = f"{formulation}, {shape}, {bins:,}"
    result = race.ours("One dimension", case, lambda: sf.emd(*problem, formulation=formulation), rounds, bins <= 200)
    closed = race.peer("sf.emd_1d", lambda: sf.emd_1d(*problem), 5)
    scipy = race.peer("SciPy", lambda: wasserstein_distance(*problem), 5)
    truth = exact_emd_1d(*problem) if shape == "badly scaled" else closed
    error = abs(result.cost - truth) / truth
    stages = {"Build": "build", "Hand-off": "handoff", "Solve": "solve"}
    race.note({"Error": f"{error:.0e}", **{name: duration(result.stats.seconds[key]) for name, key in stages.items()}})
    assert error <= 1e-9
    assert closed == pytest.approx(truth, rel=1e-9)
    assert scipy == pytest.approx(truth, rel=1e-9)


def textbook(x, y, a, b):
    """The model as a first course writes it, through Pyomo's own HiGHS interface."""
    x, y, a, b = x.tolist(), y.tolist(), (a / a.sum()).tolist(), (b / b.sum()).tolist()
    rows, columns, model = range(len(a)), range(len(b)), pyo.ConcreteModel()
    model.flow = flow = pyo.Var(rows, columns, domain=pyo.NonNegativeReals)
    model.cost = pyo.Objective(expr=sum(abs(x[i] - y[j]) * flow[i, j] for i in rows for j in columns))
    model.supply = pyo.Constraint(rows, rule=lambda _, i: sum(flow[i, j] for j in columns) == a[i])
    model.demand = pyo.Constraint(columns, rule=lambda _, j: sum(flow[i, j] for i in rows) == b[j])
    pyo.SolverFactory("highs").solve(model)
    return pyo.value(model.cost)


@pytest.mark.parametrize("bins", [10, 200])
def test_against_the_textbook_model(race, bins):
    problem = histograms("smooth", bins)
    result = race.ours("The textbook model", f"{bins} bins", lambda: sf.emd(*problem), 21)
    assert race.peer("Dense Pyomo model", lambda: textbook(*problem), 5) == pytest.approx(result.cost, rel=1e-6)


@pytest.mark.parametrize(("size", "weighted"), [(100, False), (10**6, False), (10**6, True)])
def test_closed_form(race, size, weighted):
    random = np.random.default_rng(0)
    problem = [*random.normal(size=(2, size)), *random.random((2 * weighted, size))]
    case = f"{size:,} {'weighted ' * weighted}values a side"
    closed = race.ours("The closed form", case, lambda: sf.emd_1d(*problem), 5)
    assert race.peer("SciPy", lambda: wasserstein_distance(*problem), 5) == pytest.approx(closed, rel=1e-9)
