"""One dimension: every formulation against the closed form, SciPy and the textbook model."""

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.stats import wasserstein_distance

import segflow as sf
from benchmarks.tables import duration
from tests.oracles import exact_emd_1d

MOST_BINS = {"line": 100_000, "columns": 2_000, "transportation": 200}
STAGES = {"Build": "build", "Hand-off": "handoff", "Solve": "solve"}


def formulation_cases():
    """Yield smooth histograms of every size that a formulation takes, and awkward ones of two sizes."""
    for formulation, most in MOST_BINS.items():
        for bins in (5, 20, 200, 2_000, 20_000, 100_000):
            if bins <= most:
                yield formulation, "smooth", bins
        for shape in ("spiky", "sparse", "tied", "badly scaled"):
            for bins in sorted({200, most}):
                yield formulation, shape, bins


def histograms(shape, bins):
    """Return two synthetic histograms on the same positions, as the arguments of ``sf.emd``."""
    random = np.random.default_rng(bins)
    x = np.linspace(0, 1, bins)
    a, b = random.random((2, bins))
    if shape == "smooth":
        a = np.exp(-(((x - 0.4) / 0.2) ** 2))
        b = np.exp(-(((x - 0.6) / 0.3) ** 2))
    elif shape == "spiky":
        a, b = random.pareto(0.5, (2, bins))
    elif shape == "sparse":
        a[random.permutation(bins) >= bins / 20] = 0
        b[random.permutation(bins) >= bins / 20] = 0
    elif shape == "tied":
        x = random.integers(0, bins // 4, bins).astype(float)
        a, b = random.integers(1, 3, (2, bins))
    else:
        x = 10 ** random.uniform(-6, 9, bins)
        a, b = 10 ** random.uniform(-12, 0, (2, bins))
    return x, x, a, b


@pytest.mark.parametrize(("formulation", "shape", "bins"), list(formulation_cases()))
def test_formulation(race, formulation, shape, bins):
    problem = histograms(shape, bins)
    case = f"{formulation}, {shape}, {bins:,}"
    result = race.ours("One dimension", case, lambda: sf.emd(*problem, formulation=formulation))
    closed_form = race.peer("sf.emd_1d", lambda: sf.emd_1d(*problem))
    with_scipy = race.peer("SciPy", lambda: wasserstein_distance(*problem))

    truth = exact_emd_1d(*problem) if shape == "badly scaled" else closed_form
    error = abs(result.cost - truth) / truth
    assert error <= 1e-9
    assert closed_form == pytest.approx(truth, rel=1e-9)
    assert with_scipy == pytest.approx(truth, rel=1e-9)
    race.note("Error", f"{error:.0e}")
    for column, stage in STAGES.items():
        race.note(column, duration(result.stats.seconds[stage]))


def textbook_emd(x, y, a, b):
    """The model as a first course writes it, through Pyomo's own HiGHS interface."""
    x, y = x.tolist(), y.tolist()
    supply, demand = (a / a.sum()).tolist(), (b / b.sum()).tolist()
    sources, targets = range(len(x)), range(len(y))
    model = pyo.ConcreteModel()
    model.flow = flow = pyo.Var(sources, targets, domain=pyo.NonNegativeReals)
    model.cost = pyo.Objective(expr=sum(abs(x[i] - y[j]) * flow[i, j] for i in sources for j in targets))
    model.supply = pyo.Constraint(sources, rule=lambda _, i: sum(flow[i, j] for j in targets) == supply[i])
    model.demand = pyo.Constraint(targets, rule=lambda _, j: sum(flow[i, j] for i in sources) == demand[j])
    pyo.SolverFactory("highs").solve(model)
    return pyo.value(model.cost)


@pytest.mark.parametrize("bins", [10, 200])
def test_against_the_textbook_model(race, bins):
    problem = histograms("smooth", bins)
    result = race.ours("The textbook model", f"{bins} bins", lambda: sf.emd(*problem))
    assert race.peer("Dense Pyomo model", lambda: textbook_emd(*problem)) == pytest.approx(result.cost, rel=1e-6)


@pytest.mark.parametrize(("size", "kind"), [(100, "values"), (10**6, "values"), (10**6, "weighted values")])
def test_closed_form(race, size, kind):
    random = np.random.default_rng(0)
    problem = list(random.normal(size=(2, size)))
    if kind == "weighted values":
        problem.extend(random.random((2, size)))
    ours = race.ours("The closed form", f"{size:,} {kind} a side", lambda: sf.emd_1d(*problem))
    assert race.peer("SciPy", lambda: wasserstein_distance(*problem)) == pytest.approx(ours, rel=1e-9)
