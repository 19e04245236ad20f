import numpy as np
import pytest

from segflow.flows.column_generation.master import Master
from segflow.flows.costs import MatrixCosts
from segflow.flows.problem import Problem
from segflow.solver.compile import compile_model


@pytest.mark.parametrize("mass", [None, 0.5])
@pytest.mark.parametrize("limited", [False, True])
def test_the_repeated_template_equals_the_compiled_model(mass, limited):
    random = np.random.default_rng(0)
    cost = np.where(random.random((5, 7)) < 0.2, np.inf, random.normal(size=(5, 7)))
    capacity = random.random((5, 7)) if limited else None
    problem = Problem(np.full(5, 1.75), np.full(7, 1.25), MatrixCosts(cost), capacity, mass)
    arcs = problem.arcs()
    repeated, compiled = Master(problem).program(arcs), compile_model(problem.model(arcs)).program
    np.testing.assert_array_equal(repeated.matrix.toarray(), compiled.matrix.toarray())
    for part in ("cost", "row_lower", "row_upper", "lower", "upper"):
        np.testing.assert_array_equal(getattr(repeated, part), getattr(compiled, part))
