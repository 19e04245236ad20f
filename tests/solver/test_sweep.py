import numpy as np
import pyomo.environ as pyo
import pytest

import segflow as sf


def shipping(size=6):
    random = np.random.default_rng(0)
    supply, demand = random.uniform(2, 3, size), random.uniform(1, 2, size)
    model = sf.models.transportation(supply, demand, random.random((size, size)), balance="surplus", capacity=5)
    model.knob = pyo.Param(initialize=1, mutable=True)
    return model


def in_a_right_hand_side(m):
    m.extra = pyo.Constraint(expr=m.flow[0, 0] + 0.25 >= m.knob)


def on_both_sides_of_a_range(m):
    m.extra = pyo.Constraint(expr=(m.knob, m.flow[0, 0] + m.knob / 4, 2 * m.knob))


def in_a_coefficient(m):
    m.extra = pyo.Constraint(expr=m.knob * m.flow[0, 0] + m.flow[1, 1] >= 1.2)


def in_the_only_coefficient(m):
    m.extra = pyo.Constraint(expr=m.knob * m.flow[0, 0] >= 0.5)


def in_a_cost_and_the_constant(m):
    m.total_cost.expr = -m.total_cost.expr + m.knob**2 * m.flow[2, 3] + m.knob
    m.total_cost.sense = pyo.maximize


def in_a_bound(m):
    m.flow[0, 0].setlb(m.knob)


def in_a_named_expression_beside_a_fixed_variable(m):
    m.flow[1, 0].fix(0.5)
    m.part = pyo.Expression(expr=m.knob * (m.flow[0, 0] + m.flow[1, 0]))
    m.extra = pyo.Constraint(expr=m.part + m.flow[2, 2] >= 1.5)


def beside_integers(m):
    m.trucks = pyo.Var(domain=pyo.NonNegativeIntegers)
    m.total_cost.expr += 0.1 * m.trucks
    m.extra = pyo.Constraint(expr=sum(m.flow.values()) <= m.knob * m.trucks)


@pytest.mark.parametrize("values", [[1, 0.3, 0, 1.1, 9, 0.7], [0, 1, 0.3]])
@pytest.mark.parametrize(
    "use",
    [
        in_a_right_hand_side,
        on_both_sides_of_a_range,
        in_a_coefficient,
        in_the_only_coefficient,
        in_a_cost_and_the_constant,
        in_a_bound,
        in_a_named_expression_beside_a_fixed_variable,
        beside_integers,
    ],
)
def test_each_row_equals_another_solvers_fresh_solve(use, values):
    model = shipping()
    use(model)
    table = sf.sweep(model, model.knob, values)
    assert (model.knob.value, model.flow[5, 5].value) == (1, None)
    assert table["value"].tolist() == values
    for row in table.itertuples():
        model.knob = row.value
        fresh = pyo.SolverFactory("appsi_highs").solve(model, load_solutions=False)
        assert row.status == str(fresh.solver.termination_condition)
        if row.status == "optimal":
            assert row.objective == pytest.approx(
                fresh.problem.upper_bound if model.total_cost.sense == 1 else fresh.problem.lower_bound
            )
            assert row.gap < 1e-9
        else:
            assert np.isnan(row.objective)


def test_later_solves_start_from_the_last_basis():
    model = shipping(40)
    iterations = sf.sweep(model, "demand[0]", np.linspace(1, 2, 6))["iterations"]
    assert iterations[1:].max() < iterations[0] / 4


def test_a_capacity_can_be_swept_to_no_limit():
    model = sf.models.transportation([4, 6], [5, 5], [[1, 3], [2, 2]], capacity=9)
    assert sf.sweep(model, model.capacity[0, 0], [2, np.inf, 3])["objective"].tolist() == [20, 16, 18]


@pytest.mark.parametrize(
    ("parameter", "values", "message"),
    [
        (lambda m: m.demand, [1], r"such as demand\[0\]"),
        (lambda m: m.flow[0, 0], [1], "mutable Param"),
        (lambda m: "demnad", [1], "mutable Param"),
        (lambda m: 3.0, [1], "mutable Param"),
        (lambda m: shipping().knob, [1], "another model"),
        (lambda m: m.knob, [np.nan], "NaN"),
        (lambda m: m.knob, 3, "flat list"),
    ],
)
def test_bad_input_is_explained(parameter, values, message):
    model = shipping()
    with pytest.raises(sf.InputError, match=message):
        sf.sweep(model, parameter(model), values)


def test_a_bound_that_a_side_constraint_was_made_without_takes_effect():
    limit = sf.SideConstraint("limit", sources=[1, 0], targets=[0, 1], at_most=3)
    model = sf.transport([4, 6], [5, 5], [[1, 3], [2, 2]], constraints=[limit]).model
    table = sf.sweep(model, model.side_at_least["limit"], [0, 1, 2, 99])
    assert table["objective"].tolist()[:3] == [16, 18, 20]
    assert table["status"].tolist()[3] == "infeasible"


def test_a_parameter_that_the_model_does_not_use_is_refused():
    model = sf.models.transportation([4, 6], [5, 5], [[1, 3], [2, 2]])
    model.idle = pyo.Param(initialize=1, mutable=True)
    with pytest.raises(sf.InputError, match="idle is in no active"):
        sf.sweep(model, model.idle, [1, 2])


@pytest.mark.parametrize("kind", ["NumPy integers", "a condition"])
def test_a_sweep_takes_what_solve_takes(kind):
    model = pyo.ConcreteModel()
    model.p = pyo.Param(initialize=1, mutable=True)
    model.x = pyo.Var(range(2), bounds=(np.int64(0), np.int64(9)))
    factor = np.int64(3) if kind == "NumPy integers" else pyo.Expr_if(model.p >= 2, 3, 1)
    model.cost = pyo.Objective(expr=factor * model.x[0] + 2 * model.x[1])
    model.enough = pyo.Constraint(expr=factor * model.x[0] + np.int64(2) * model.x[1] >= 4 * model.p)
    model.few = pyo.Constraint(expr=(np.int64(0), model.x[1] + model.p, np.int64(4)))
    truth = []
    for model.p.value in (1, 2, 3):
        truth.append(sf.solve(model).objective)
    assert sf.sweep(model, model.p, [1, 2, 3])["objective"].tolist() == pytest.approx(truth)
