import itertools
import shutil
import subprocess

import highspy
import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import segflow as sf

METHODS = ["auto", "dual", "primal", "ipm", "pdlp"]


def halves():
    return sf.models.transportation([0.5, 0.5], [0.5, 0.5], [[0, 1], [1, 0]])


def linear_program(cost, matrix, limits, domain=pyo.NonNegativeReals):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(len(cost)), domain=domain)
    model.profit = pyo.Objective(expr=sum(c * model.x[j] for j, c in enumerate(cost)), sense=pyo.maximize)
    model.limit = pyo.ConstraintList()
    for row, limit in zip(matrix, limits, strict=True):
        model.limit.add(sum(a * model.x[j] for j, a in enumerate(row)) <= limit)
    return model


def test_fixing_and_freeing_a_variable():
    model = halves()
    model.flow[0, 1].fix(0.5)
    assert sf.solve(model).objective == 1
    assert model.flow[0, 1].fixed
    model.flow[0, 1].free()
    assert sf.solve(model).objective == 0


def test_fixed_flows_may_add_up_with_rounding():
    model = sf.models.transportation([0.3], [0.1, 0.2], [[1, 2]])
    model.flow[0, 0].fix(0.1)
    model.flow[0, 1].fix(0.2)
    assert sf.solve(model).objective == pytest.approx(0.5)


def test_a_product_with_a_fixed_variable_is_linear():
    model = halves()
    model.rate = pyo.Var()
    model.rate.fix(4)
    model.floor = pyo.Constraint(expr=model.rate * model.flow[0, 1] >= 1)
    assert sf.solve(model).objective == 0.5


@pytest.mark.parametrize("formulation", ["transportation", "line", "grid", "columns"])
def test_a_results_model_is_the_whole_problem(formulation):
    result = sf.emd([0, 1, 2, 2], [0, 1, 2], [1, 1, 0, 2], [1, 1, 2], formulation=formulation)
    model = result.model
    assert (len(model.flow), pyo.value(model.total_cost), model.flow[3, 2].value) == (12, 0, 0.5)
    model.detour = pyo.Constraint(expr=model.flow[0, 2] >= 0.125)
    solution = sf.solve(model)
    assert (solution.objective, solution.duals["detour"]) == (0.5, 4)


@pytest.mark.parametrize("method", METHODS)
def test_the_textbook_program_with_its_duals_and_ranges(method, capfd):
    # Wyndor Glass, from Hillier and Lieberman.
    model = linear_program([3, 5], [[1, 0], [0, 2], [3, 2]], [4, 12, 18])
    model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    solution = sf.solve(model, sf.SolverOptions(method, highs={"presolve": "off"}), ranging=True)
    assert solution.objective == pytest.approx(36)
    assert solution.values.tolist() == pytest.approx([2, 6])
    assert solution.duals.tolist() == pytest.approx([0, 1.5, 1], abs=1e-9)
    assert model.dual[model.limit[2]] == pytest.approx(1.5)
    np.testing.assert_allclose(solution.ranging.costs[["lower", "upper"]], [[0, 7.5], [2, np.inf]], atol=1e-9)
    np.testing.assert_allclose(solution.ranging.constraints[["lower", "upper"]], [[2, np.inf], [6, 18], [12, 24]])
    assert solution.stats.method.startswith("dual" if method == "auto" else method)
    assert capfd.readouterr() == ("", "")


def test_a_cost_range_ends_where_the_plan_changes():
    costs = sf.transport([4, 6], [5, 5], [[1e-9, 3e-9], [2e-9, 2e-9]]).ranging().costs
    assert costs.loc["flow[0,1]", "lower"] == pytest.approx(1e-9, rel=1e-9, abs=0)


@given(st.integers(0, 10**6))
def test_rows_and_columns_in_any_unit_give_the_same_optimum(seed):
    random = np.random.default_rng(seed)
    cost, matrix, limits = random.random(6), random.random((5, 6)) + 0.01, random.random(5) + 0.1
    rows, columns = 10 ** random.uniform(-12, 12, 5), 10 ** random.uniform(-12, 12, 6)
    model = linear_program(cost * columns, matrix * np.outer(rows, columns), limits * rows)
    assert sf.solve(model).objective == pytest.approx(-linprog(-cost, matrix, limits).fun, rel=1e-9)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
@pytest.mark.parametrize("method", ["auto", "ipm"])
@pytest.mark.parametrize("seed", range(4))
def test_integer_programs_equal_brute_force(unit, method, seed):
    random = np.random.default_rng(seed)
    value, weight = random.random(9), random.random((2, 9))
    best = max(value @ x for x in itertools.product([0, 1], repeat=9) if (weight @ x <= 2).all())
    model = linear_program(value * unit, weight / unit, [2 / unit] * 2, pyo.Binary)
    assert sf.solve(model, sf.SolverOptions(method)).objective / unit == pytest.approx(best, rel=1e-9)


def test_whole_flows_under_a_side_constraint():
    model = sf.models.transportation([3, 3], [3, 3], [[0, 1], [1, 0]])
    model.floor = pyo.Constraint(expr=2 * model.flow[0, 1] >= 3)
    assert sf.solve(model).objective == 3
    model.flow.domain = pyo.NonNegativeIntegers
    assert sf.solve(model).objective == 4
    assert model.flow[0, 1].value == 2


def test_an_infeasible_model_keeps_its_values():
    model = halves()
    sf.solve(model)
    model.too_much = pyo.Constraint(expr=model.flow[0, 1] >= 0.5 + 1e-10)
    with pytest.raises(sf.SolverError, match="infeasible"):
        sf.solve(model)
    assert model.flow[0, 0].value == 0.5


def test_a_slightly_unbounded_model_is_not_called_optimal():
    with pytest.raises(sf.SolverError, match="unbounded"):
        sf.solve(linear_program([1, 1e-18], [[1, 0]], [1]))


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (lambda m: pyo.Constraint(expr=m.flow[0, 0] ** 2 <= 1), "linear"),
        (lambda m: pyo.Constraint(expr=float("nan") * m.flow[0, 0] <= 1), "NaN|number"),
        (lambda m: pyo.Objective(expr=m.flow[0, 0]), "one active objective"),
    ],
)
def test_a_model_that_highs_would_misread_is_refused(extra, message):
    model = halves()
    model.extra = extra(model)
    with pytest.raises(sf.InputError, match=message):
        sf.solve(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"highs": {"presolv": "off"}}, "Did you mean 'presolve'"),
        ({"highs": {"presolve": "sometimes"}}, "'presolve' cannot be"),
        ({"highs": {"simplex_strategy": 99}}, "'simplex_strategy' cannot be"),
        ({"highs": {"time_limit": None}}, "'time_limit' cannot be"),
        ({"method": "barrier"}, "method"),
        ({"time_limit": -1}, "time_limit"),
        ({"iteration_limit": 1.5}, "iteration_limit"),
    ],
)
def test_bad_options_are_refused_at_once(options, message, capfd):
    with pytest.raises(sf.InputError, match=message):
        sf.SolverOptions(**options)
    assert capfd.readouterr() == ("", "")


def test_loose_tolerances_cannot_make_the_answer_wrong():
    x, y = np.random.default_rng(0).random((2, 30))
    loose = sf.SolverOptions(highs={"dual_feasibility_tolerance": 1e3, "primal_feasibility_tolerance": 1e5})
    with pytest.raises(sf.SolverError, match="No answer passed the optimality check"):
        sf.emd(x, y, formulation="transportation", options=loose)
    repairable = sf.SolverOptions(highs={"dual_feasibility_tolerance": 10.0})
    result = sf.emd(x, y, p=2, formulation="transportation", options=repairable)
    assert result.stats.refinements > 0
    assert result.cost == pytest.approx(np.mean((np.sort(x) - np.sort(y)) ** 2), rel=1e-9)


@pytest.mark.parametrize(("name", "value"), [("simplex_iteration_limit", 2), ("time_limit", 0.0)])
def test_a_raw_limit_is_named_when_it_is_reached(name, value):
    x, y = np.random.default_rng(0).random((2, 30))
    options = sf.SolverOptions(iteration_limit=10**6, time_limit=600, highs={name: value})
    with pytest.raises(sf.SolverError, match=rf"highs\['{name}'\]={value}"):
        sf.emd(x, y, formulation="transportation", options=options)


def test_the_log_is_printed_on_request(capsys):
    sf.solve(halves(), sf.SolverOptions(log=True))
    assert "Optimal" in capsys.readouterr().out


def test_the_callers_own_highs_threads_do_not_interfere():
    own = highspy.Highs()
    own.silent()
    own.setOptionValue("threads", 2)
    highspy.Highs.resetThreadScheduler(True)
    own.maximize(own.addVariable(0, 1))
    assert sf.solve(halves()).objective == 0
    assert own.run() == highspy.HighsStatus.kOk
    highspy.Highs.resetThreadScheduler(True)


def dantzig():
    cost = 0.09 * np.array([[2.5, 1.7, 1.8], [2.5, 1.8, 1.4]])
    return sf.transport({"Seattle": 350, "San Diego": 600}, [325, 300, 275], cost, mass=900).model


def test_another_pyomo_solver_takes_the_model():
    model = dantzig()
    model.flow.set_values(dict.fromkeys(model.ARCS, 0))
    pyo.SolverFactory("highs").solve(model)
    assert pyo.value(model.total_cost) == pytest.approx(153.675)


@pytest.mark.skipif(not shutil.which("glpsol"), reason="GLPK's glpsol is not installed")
@pytest.mark.parametrize(("suffix", "flag"), [("lp", "--lp"), ("mps", "--freemps")])
def test_glpsol_solves_the_export(tmp_path, suffix, flag):
    path = tmp_path / f"dantzig.{suffix}"
    extra = {"skip_objective_sense": True} if suffix == "mps" else {}
    dantzig().write(str(path), io_options={"symbolic_solver_labels": True, **extra})
    subprocess.run(["glpsol", flag, path, "-o", tmp_path / "answer"], check=True, capture_output=True)
    assert "total_cost = 153.675 (MINimum)" in (tmp_path / "answer").read_text()


def test_the_dual_of_a_deactivated_constraint_is_gone():
    model = halves()
    model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    model.detour = pyo.Constraint(expr=model.flow[0, 1] >= 0.25)
    sf.solve(model)
    assert model.dual[model.detour] == 2
    model.detour.deactivate()
    sf.solve(model)
    assert model.detour not in model.dual


def test_with_variables_on_both_sides_the_dual_is_for_one_more_unit_on_the_larger_or_the_right_side():
    def objective_and_dual(rule):
        model = halves()
        model.link = pyo.Constraint(rule=rule)
        solution = sf.solve(model)
        return solution.objective, solution.duals["link"]

    base, dual = objective_and_dual(lambda m: m.flow[0, 1] >= m.flow[0, 0])
    loosened, _ = objective_and_dual(lambda m: m.flow[0, 1] + 0.125 >= m.flow[0, 0])
    assert dual == (loosened - base) / 0.125 == -1
    base, dual = objective_and_dual(lambda m: m.flow[0, 1] == m.flow[0, 0])
    shifted, _ = objective_and_dual(lambda m: m.flow[0, 1] == m.flow[0, 0] + 0.125)
    assert dual == (shifted - base) / 0.125 == 1


def test_tables_have_a_column_for_each_index():
    model = sf.models.transportation([4, 6], [5, 5], [[1, 3], [2, 2]], balance="surplus", sources="ab", targets="xy")
    model.DAYS = pyo.RangeSet(2)
    model.stock = pyo.Var(model.DAYS, model.TARGETS, ["new"], bounds=(1, 2))
    model.total_cost.expr += sum(model.stock.values())
    model.floor = pyo.Constraint(expr=model.flow["a", "y"] >= 1)
    solution = sf.solve(model)
    assert solution.table(model.flow).to_dict("list") == {
        "source": ["a", "a", "b", "b"],
        "target": ["x", "y", "x", "y"],
        "value": [3, 1, 2, 4],
    }
    assert list(solution.table(model.stock)) == ["DAYS", "target", "index", "value"]
    assert solution.table(model.floor).to_dict("list") == {"dual": [2]}
    assert list(solution.table(model.demand_balance)) == ["target", "dual"]
    with pytest.raises(sf.InputError, match="variable or a constraint"):
        solution.table(model.cost)


def test_a_large_linear_program_comes_back_from_its_worker_whole(monkeypatch):
    monkeypatch.setattr("segflow.solver.lp.solve._WORKER_COLUMNS", 0)
    solution = sf.solve(linear_program([3, 5], [[1, 0], [0, 2], [3, 2]], [4, 12, 18]), ranging=True)
    assert solution.objective == solution.bound == pytest.approx(36)
    assert solution.ranging.costs["upper"].tolist() == pytest.approx([7.5, np.inf])
    with pytest.raises(sf.SolverError, match="unbounded"):
        sf.solve(linear_program([1, 1], [[1, 0]], [1]))


def test_a_worker_is_not_confused_by_what_python_prints_as_it_starts(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome', flush=True)\nprint('back', end='')\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("segflow.solver.lp.solve._WORKER_COLUMNS", 0)
    assert sf.solve(linear_program([3, 5], [[1, 0], [0, 2], [3, 2]], [4, 12, 18])).objective == pytest.approx(36)
