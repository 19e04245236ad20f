import pickle
import re

import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import segflow as sf


def conflict_of(model):
    with pytest.raises(sf.SolverError, match="infeasible") as caught:
        sf.solve(model)
    assert caught.value.status == "infeasible"
    return pickle.loads(pickle.dumps(caught.value)).conflict


def inequalities(rows, limits, bounds):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(rows.shape[1]), bounds=bounds)
    model.goal = pyo.Objective(expr=sum(model.x.values()))
    model.row = pyo.Constraint(
        range(len(rows)), rule=lambda m, r: sum(float(a) * m.x[k] for k, a in enumerate(rows[r]) if a) <= limits[r]
    )
    return model


def can_hold(names, rows, limits):
    """Ask SciPy whether the named rows and bounds have a solution."""
    kept, bounds = [], np.tile([-np.inf, np.inf], (rows.shape[1], 1))
    for name in names:
        position = int(re.search(r"\[(\d+)", name)[1])
        if name.startswith("row"):
            kept.append(position)
        else:
            bounds[position, int("<=" in name)] = float(name.split()[-1])
    return linprog(np.zeros(rows.shape[1]), rows[kept], limits[kept], bounds=bounds).status == 0


@given(st.integers(0, 10**6))
def test_a_conflict_is_infeasible_and_needs_each_of_its_members(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(12, 5)) * (random.random((12, 5)) < 0.5)
    rows[np.arange(12), random.integers(0, 5, 12)] = random.choice([-1, 1], 12)
    limits = random.normal(0, 2, 12)
    if linprog(np.zeros(5), rows, limits, bounds=(-1, 3)).status == 0:
        assert sf.solve(inequalities(rows, limits, (-1, 3))).certificate.gap < 1e-9
        return
    names = conflict_of(inequalities(rows, limits, (-1, 3)))
    assert not can_hold(names, rows, limits)
    assert all(can_hold([other for other in names if other != name], rows, limits) for name in names)


@pytest.mark.parametrize("margin", [1e-3, 1e-7, 1e-10])
@pytest.mark.parametrize("seed", range(8))
def test_a_badly_scaled_program_that_is_barely_infeasible_is_called_infeasible(seed, margin):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(30, 25)) * (random.random((30, 25)) < 0.3) * 10 ** random.uniform(-3, 3, (30, 25))
    rows[:, 0] += 1
    limits = rows @ random.random(25)
    multipliers = random.random(30) * (np.arange(30) < 12)
    scale = multipliers @ np.abs(rows) @ np.ones(25)
    rows, limits = np.vstack([rows, -multipliers @ rows]), np.append(limits, -multipliers @ limits - margin * scale)
    assert "row[30]" in conflict_of(inequalities(rows, limits, (0, 1)))


def test_the_message_names_the_constraints_of_an_edited_transport_model():
    model = sf.models.transportation([4, 6], [5, 5], [[1, 3], [2, 2]], sources="ab", targets="xy")
    model.contract = pyo.Constraint(expr=model.flow["a", "y"] >= 4.5)
    with pytest.raises(sf.SolverError, match=r"supply_balance\[a\], contract, flow\[a,x\] >= 0\."):
        sf.solve(model)


def test_conflicts_that_need_no_solver_are_named_too():
    model = sf.models.transportation([4], [4], [[1]])
    model.flow[0, 0].setub(-1)
    assert conflict_of(model) == ["flow[0,0] >= 0", "flow[0,0] <= -1"]
    model.flow[0, 0].setub(3)
    model.flow[0, 0].fix(4, skip_validation=True)
    assert conflict_of(model) == ["flow[0,0] == 4", "flow[0,0] <= 3"]
    assert conflict_of(sf.models.transportation([4, 1], [5], [[1], [np.inf]])) == ["supply_balance[1]"]


def test_a_conflict_of_integers_leaves_out_the_unrelated_rows():
    model = pyo.ConcreteModel()
    model.x, model.y = (pyo.Var(domain=pyo.Integers, bounds=(0, 10)) for _ in range(2))
    model.cost = pyo.Objective(expr=model.x + model.y)
    model.odd, model.unrelated = pyo.Constraint(expr=2 * model.x == 3), pyo.Constraint(expr=model.y >= 1)
    with pytest.raises(sf.SolverError) as caught:
        sf.solve(model)
    assert caught.value.conflict == ["odd", "x is integer"]
