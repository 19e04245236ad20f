"""One dimension: ``sf.emd`` against the textbook model, and ``sf.emd_1d`` against SciPy."""

from functools import partial

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.stats import wasserstein_distance

import segflow as sf
from benchmarks.case import assert_close, contenders
from benchmarks.names import OURS, TRANSPORT
from benchmarks.synthetic import histograms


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


@contenders("textbook Pyomo", OURS)
@pytest.mark.parametrize("bins", [10, 200])
def test_smooth_histograms(case, options, bins):
    problem = histograms("smooth", bins)
    case.describe(TRANSPORT, "Smooth histograms on a line", f"{bins} bins")
    case.time_and_check(
        {OURS: lambda: sf.emd(*problem, options=options).cost, "textbook Pyomo": lambda: textbook_emd(*problem)},
        assert_same=partial(assert_close, rtol=1e-6),  # the textbook model keeps HiGHS's default tolerances
    )


@contenders("SciPy", OURS)
@pytest.mark.parametrize(("size", "kind"), [(100, "values"), (10**6, "values"), (10**6, "weighted values")])
def test_emd_1d(case, size, kind):
    random = np.random.default_rng(0)
    problem = list(random.normal(size=(2, size)))
    if kind == "weighted values":
        problem.extend(random.random((2, size)))
    case.describe(TRANSPORT, "`sf.emd_1d` on 100 or a million Gaussian values", f"{size:,} {kind}")
    case.time_and_check({OURS: lambda: sf.emd_1d(*problem), "SciPy": lambda: wasserstein_distance(*problem)})
