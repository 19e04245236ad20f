"""Solving a changed model again and again, against Pyomo's own interfaces to HiGHS."""

import numpy as np
import pyomo.environ as pyo
import pytest

import segflow as sf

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


@pytest.mark.parametrize("swept", ["one demand", "a budget on all arcs", "one cost"])
def test_sweep(race, swept):
    model, parameter, values = model_and_values(swept)

    def with_pyomo(interface):
        solver, objectives = pyo.SolverFactory(interface), []
        for value in values:
            parameter.set_value(value)
            solver.solve(model)
            objectives.append(pyo.value(model.total_cost))
        return objectives

    case = f"{VALUES} values of {swept}, {SIDE} x {SIDE}"
    ours = race.ours("Sweeps", case, lambda: sf.sweep(model, parameter, values))
    interfaces = {name: lambda name=name: with_pyomo(name) for name in ("highs", "appsi_highs")}
    best, theirs = race.fastest_peer("Pyomo, solver reused", interfaces)
    race.note("Its best", best)
    np.testing.assert_allclose(ours["objective"], theirs, rtol=1e-6)
