import numpy as np
import pandas as pd
import pytest

import segflow as sf
from segflow.flows.formulations.template import Template
from segflow.flows.problem.arc_values import Nodes
from segflow.flows.problem.costs import MatrixCosts
from segflow.flows.problem.definition import Problem
from segflow.flows.problem.side_constraints import SideConstraints
from segflow.solver.compile import compile_model


@pytest.mark.parametrize(("balance", "mass"), [("exact", None), ("surplus", None), ("shortage", None), ("exact", 0.5)])
@pytest.mark.parametrize("limited", [False, True])
def test_the_repeated_template_equals_the_compiled_model(balance, mass, limited):
    random = np.random.default_rng(0)
    cost = np.where(random.random((5, 7)) < 0.2, np.inf, random.normal(size=(5, 7)))
    capacity = random.random((5, 7)) if limited else None
    constraints = [
        sf.SideConstraint("floor", sources=random.random(5), coefficient=random.random((5, 7)), at_least=0.1),
        sf.SideConstraint("exactly", targets=random.random(7) < 0.5, at_least=2, at_most=2),
    ]
    side = SideConstraints.of(constraints if limited else [], Nodes((5, 7)))
    problem = Problem(np.full(5, 1.75), np.full(7, 1.25), MatrixCosts(cost), capacity, mass, balance=balance, side=side)
    arcs = problem.arcs()
    repeated, compiled = Template(problem).program(arcs), compile_model(problem.model(arcs)).program
    np.testing.assert_array_equal(repeated.matrix.toarray(), compiled.matrix.toarray())
    for part in ("cost", "row_lower", "row_upper", "lower", "upper"):
        np.testing.assert_array_equal(getattr(repeated, part), getattr(compiled, part))


@pytest.mark.parametrize(("balance", "first"), [("exact", 4), ("surplus", 6), ("shortage", 3)])
def test_the_network_template_has_the_optimum_of_the_whole_model(balance, first):
    ends = {"source": [0, 0, 0, 1, 1, 2, 2, 3], "target": [1, 1, 2, 1, 3, 3, 4, 4]}
    arcs = pd.DataFrame({**ends, "cost": [1, 2, 4, -1, 1, 1, 3, 1], "capacity": 3, "lower": [0, 1, 0, 0, 0, 0, 0, 0]})
    result = sf.min_cost_flow(arcs, {0: first, 2: 1, 3: -2, 4: -3, 5: 0}, balance=balance)
    assert result.cost == pytest.approx(sf.solve(result.model).objective)
