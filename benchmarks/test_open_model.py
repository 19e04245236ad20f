"""Solving a changed model again and again, against Pyomo's own interfaces to HiGHS."""

from functools import partial

import numpy as np
import pyomo.environ as pyo
import pytest

import segflow as sf
from benchmarks.case import assert_close, contenders
from benchmarks.names import OURS, TRANSPORT

large = pytest.mark.large
SIDE, VALUES = 200, 30


def model_and_values(swept):
    """A transportation model with spare supply, the parameter to sweep, and values at which it matters."""
    random = np.random.default_rng(0)
    supply, demand = random.uniform(1, 2, SIDE), random.uniform(0.5, 1.5, SIDE)
    model = sf.models.transportation(supply, demand, random.random((SIDE, SIDE)), balance="surplus")
    if swept == "one demand":
        return model, model.demand[0], np.linspace(0, 30, VALUES)
    if swept == "one cost":
        return model, model.cost[0, 0], np.linspace(-0.1, 0.1, VALUES)
    emissions = random.random(SIDE * SIDE).tolist()
    model.budget = pyo.Param(initialize=100, mutable=True)
    emitted = pyo.quicksum(rate * flow for rate, flow in zip(emissions, model.flow.values(), strict=True))
    model.within_budget = pyo.Constraint(expr=emitted <= model.budget)
    return model, model.budget, np.linspace(100, 20, VALUES)


@contenders("Pyomo/highs", "Pyomo/appsi_highs", OURS)
@pytest.mark.parametrize(
    "swept", ["a budget on all arcs", pytest.param("one demand", marks=large), pytest.param("one cost", marks=large)]
)
def test_sweep(case, options, swept):
    model, parameter, values = model_and_values(swept)

    def with_pyomo(interface):
        solver, objectives = pyo.SolverFactory(interface), []
        for value in values:
            parameter.set_value(value)
            solver.solve(model)
            objectives.append(pyo.value(model.total_cost))
        return objectives

    case.describe(TRANSPORT, f"A sweep over {VALUES} values in a random model of {SIDE} x {SIDE}", swept)
    case.time_and_check(
        {
            OURS: lambda: sf.sweep(model, parameter, values, options=options)["objective"],
            "Pyomo/highs": lambda: with_pyomo("highs"),
            "Pyomo/appsi_highs": lambda: with_pyomo("appsi_highs"),
        },
        assert_same=partial(assert_close, rtol=1e-6),  # Pyomo keeps HiGHS's default tolerances
    )
