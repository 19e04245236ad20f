"""Mixed-integer programs, against dynamic programming and enumeration."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import segflow as sf

seeds = st.integers(0, 10**6)


def knapsack(weights, values, capacity, constant=0):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(len(weights)), domain=pyo.Binary)
    worth = sum(float(value) * model.x[k] for k, value in enumerate(values))
    model.worth = pyo.Objective(expr=worth + constant, sense=pyo.maximize)
    model.room = pyo.Constraint(expr=sum(float(weight) * model.x[k] for k, weight in enumerate(weights)) <= capacity)
    return model


def by_dynamic_programming(weights, values, capacity):
    best = np.zeros(capacity + 1)
    for weight, value in zip(weights, values, strict=True):
        if weight <= capacity:
            best[weight:] = np.maximum(best[weight:], best[: capacity + 1 - weight] + value)
    return best[-1]


def correlated_knapsack(seed, items=20):
    random = np.random.default_rng(seed)
    weights = random.integers(20, 100, items)
    return weights, weights + random.integers(0, 3, items), int(weights.sum() // 2)


def fixed_charge(size, seed=0, big_m=None, amount_unit=1):
    """A transportation problem in which each arc that is used has a fixed cost too."""
    random = np.random.default_rng(seed)
    supply = random.integers(10, 40, size) * amount_unit
    demand = random.permutation(supply)
    model = sf.models.transportation(supply, demand, random.uniform(0, 1, (size, size)) / amount_unit)
    model.used = pyo.Var(model.ARCS, domain=pyo.Binary)
    model.charge = pyo.Param(model.ARCS, initialize={arc: random.uniform(100, 200) for arc in model.ARCS})
    model.only_if_used = pyo.Constraint(
        model.ARCS, rule=lambda m, i, j: m.flow[i, j] <= (big_m or float(min(supply[i], demand[j]))) * m.used[i, j]
    )
    model.total_cost.expr += pyo.sum_product(model.charge, model.used)
    return model


def test_a_knapsack_whose_optimum_lies_within_rounding_of_the_pruning_bound():
    weights = [88, 74, 67, 79, 55, 62, 62, 37, 57, 33, 38, 55, 69, 41, 71, 39, 53, 25, 28, 55]
    values = [88, 76, 68, 80, 55, 62, 62, 37, 58, 35, 40, 57, 71, 42, 71, 39, 54, 25, 28, 56]
    solution = sf.solve(knapsack(weights, values, 544))
    assert solution.objective == 558
    assert solution.bound == pytest.approx(558)


@given(seeds, st.sampled_from([1, 0.1, 1e-7, 1e9]))
def test_knapsacks_equal_dynamic_programming(seed, unit):
    weights, values, capacity = correlated_knapsack(seed, 16)
    truth = by_dynamic_programming(weights, values, capacity)
    assert sf.solve(knapsack(weights, values * unit, capacity)).objective / unit == pytest.approx(truth, rel=1e-12)


@given(seeds)
def test_weights_that_differ_in_their_tenth_digit_are_told_apart(seed):
    random = np.random.default_rng(seed)
    weights, values = 10**9 + random.integers(0, 9, 7), random.integers(1, 50, 7)
    capacity = 3 * 10**9 + 11
    truth = max(values @ x for x in itertools.product([0, 1], repeat=7) if weights @ x <= capacity)
    assert sf.solve(knapsack(weights, values, capacity)).objective == truth


@given(seeds, st.sampled_from([1e2, 1e5, 1e7, 1e9, 1e12]), st.sampled_from([1, -1]), st.sampled_from([0, -700, 1e9]))
def test_big_m_models_equal_enumeration(seed, big_m, sense, constant):
    random = np.random.default_rng(seed)
    unit_cost, charge = random.uniform(1, 9, 4), random.uniform(0, 60, 4)
    yields, needs = random.uniform(0, 3, (3, 4)), random.uniform(1, 20, 3)
    model = pyo.ConcreteModel()
    model.make = pyo.Var(range(4), domain=pyo.NonNegativeReals)
    model.open = pyo.Var(range(4), domain=pyo.Binary)
    cost = sum(unit_cost[k] * model.make[k] + charge[k] * model.open[k] for k in range(4))
    model.goal = pyo.Objective(expr=sense * cost + constant, sense=sense)
    model.need = pyo.Constraint(range(3), rule=lambda m, r: sum(yields[r, k] * m.make[k] for k in range(4)) >= needs[r])
    model.link = pyo.Constraint(range(4), rule=lambda m, k: m.make[k] <= big_m * m.open[k])

    truth = np.inf
    for opened in itertools.product([0, 1], repeat=4):
        rest = linprog(unit_cost, -yields, -needs, bounds=[(0, big_m * flag) for flag in opened])
        truth = min(truth, rest.fun + charge @ opened) if rest.success else truth
    assert sense * (sf.solve(model).objective - constant) == pytest.approx(truth, rel=1e-7)


@given(seeds, st.sampled_from([1, -1]))
def test_general_integers_equal_enumeration(seed, sense):
    random = np.random.default_rng(seed)
    cost, rows, limits = random.integers(-9, 10, 4), random.integers(-6, 7, (3, 4)), random.integers(-6, 12, 3)
    rows[:, 0] |= 1  # so that no row is empty
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(4), domain=pyo.Integers, bounds=(-2.5, 3))
    model.goal = pyo.Objective(expr=sum(int(c) * model.x[k] for k, c in enumerate(cost)) + 0.5, sense=sense)
    model.rows = pyo.ConstraintList()
    for row, limit in zip(rows, limits, strict=True):
        model.rows.add((limit - 2, sum(int(a) * model.x[k] for k, a in enumerate(row)), limit))
    points = np.array(list(itertools.product(range(-2, 4), repeat=4)))
    feasible = points[((points @ rows.T <= limits) & (points @ rows.T >= limits - 2)).all(axis=1)]
    if len(feasible):
        assert sf.solve(model).objective == sense * (sense * feasible @ cost).min() + 0.5
    else:
        with pytest.raises(sf.SolverError, match="infeasible") as caught:
            sf.solve(model)
        assert any(name.startswith("rows") for name in caught.value.conflict)


@pytest.mark.parametrize("seed", range(8))
def test_an_allowed_gap_is_a_share_of_the_whole_objective(seed):
    weights, values, capacity = correlated_knapsack(seed)
    constant = 44 - by_dynamic_programming(weights, values, capacity)
    options = sf.SolverOptions(highs={"mip_rel_gap": 0.02})
    solution = sf.solve(knapsack(weights, values, capacity, constant), options)
    assert solution.objective == 44
    assert solution.certificate.gap == pytest.approx((solution.bound - 44) / 44, abs=1e-12)
    assert solution.certificate.gap <= 0.02


@pytest.mark.parametrize(
    "domain", [pyo.RangeSet(0, 10, 5), pyo.Set(initialize=[0, 1, 4]), pyo.Set(initialize=[0.5, 1.5])]
)
def test_a_domain_with_gaps_is_refused(domain):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(domain=domain)
    model.goal = pyo.Objective(expr=model.x)
    model.floor = pyo.Constraint(expr=model.x >= 1)
    with pytest.raises(sf.InputError, match="neither continuous nor"):
        sf.solve(model)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("fixed", [["used"], ["flow"], ["used", "flow"]])
def test_variables_can_be_fixed_where_another_solver_left_them(seed, fixed):
    model = fixed_charge(4, seed)
    pyo.SolverFactory("highs").solve(model)
    truth = pyo.value(model.total_cost)
    for name in fixed:
        model.component(name).fix()
    assert sf.solve(model).objective == pytest.approx(truth, rel=1e-7)


@pytest.mark.parametrize(("value", "objective"), [(1.0000000000000002, 5), (0.9999999996, 5), (-1e-12, 4)])
def test_a_binary_that_is_fixed_near_a_whole_number_counts_as_that_number(value, objective):
    model = knapsack([3, 2, 2], [5, 2, 2], 4)
    model.x[0].fix(value, skip_validation=True)
    assert sf.solve(model).objective == objective
    assert model.x[0].value == value


@pytest.mark.parametrize(("right", "status"), [(1, "infeasible"), (2, "unbounded")])
def test_an_unbounded_relaxation_does_not_decide(right, status):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(domain=pyo.Integers)
    model.y = pyo.Var()
    model.goal = pyo.Objective(expr=model.y)
    model.double = pyo.Constraint(expr=2 * model.x == right)
    with pytest.raises(sf.SolverError) as caught:
        sf.solve(model)
    assert caught.value.status == status
    assert caught.value.conflict == (["double", "x is integer"] if status == "infeasible" else [])


@pytest.mark.parametrize(
    ("options", "named", "status"),
    [
        ({"time_limit": 1.5}, "time_limit=1.5", "time_limit"),
        ({"highs": {"time_limit": 1.0}, "time_limit": 600}, "highs['time_limit']", "time_limit"),
        ({"highs": {"mip_max_nodes": 1}, "iteration_limit": 10**8}, "highs['mip_max_nodes']", "iteration_limit"),
        ({"highs": {"mip_max_improving_sols": 1}}, "highs['mip_max_improving_sols']", "iteration_limit"),
    ],
)
def test_at_a_limit_the_error_has_the_best_solution_and_its_bound(options, named, status):
    model = fixed_charge(20)
    with pytest.raises(sf.SolverError) as caught:
        sf.solve(model, sf.SolverOptions(**options))
    best = caught.value.best
    assert (named in str(caught.value), caught.value.status) == (True, status)
    assert pyo.value(model.total_cost) == pytest.approx(best.objective)
    assert all(
        min(constraint.lslack(), constraint.uslack()) > -1e-9
        for constraint in model.component_data_objects(pyo.Constraint)
    )
    assert best.certificate.gap == pytest.approx(1 - best.bound / best.objective)
    pyo.TransformationFactory("core.relax_integer_vars").apply_to(model)
    assert sf.solve(model).objective * (1 - 1e-9) <= best.bound < best.objective


def test_a_worker_process_gives_the_same_answer_log_and_best_solution(monkeypatch, capsys):
    monkeypatch.setattr("segflow.solver.mip.search._WORKER_ENTRIES", 0)
    problem = correlated_knapsack(3)
    solution = sf.solve(knapsack(*problem), sf.SolverOptions(log=True))
    assert solution.objective == by_dynamic_programming(*problem)
    assert solution.stats.iterations > 0
    assert "Solving report" in capsys.readouterr().out
    with pytest.raises(sf.SolverError, match="mip_max_improving_sols") as caught:
        sf.solve(fixed_charge(9), sf.SolverOptions(highs={"mip_max_improving_sols": 1}))
    assert caught.value.best.bound < caught.value.best.objective


# HiGHS's presolve works on this program for over a minute, and takes no notice of its limits meanwhile.
STUBBORN = """
import os, signal, sys, threading, numpy as np, segflow as sf
from scipy import sparse
from segflow.solver.lp.linear_program import LinearProgram
from segflow.solver.mip.search import Mip
from segflow.solver.stats import Tracker
signal.signal(signal.SIGINT, signal.default_int_handler)
random, n = np.random.default_rng(0), 400_000
matrix = sparse.csc_array(random.random((3, n)))
program = LinearProgram(-random.random(n), matrix, np.full(3, -np.inf), np.full(3, n / 6), np.zeros(n), np.ones(n))
if sys.argv[1] == "interrupt":
    threading.Timer(2, os.kill, [os.getpid(), signal.SIGINT]).start()
options = sf.SolverOptions(time_limit=2 if sys.argv[1] == "limit" else None)
try:
    Mip(program, np.ones(n, bool), 0).optimum(Tracker(options))
except (sf.SolverError, KeyboardInterrupt) as error:
    print(type(error).__name__)
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print("no child, threads:", sum(thread.name == "segflow-highs" for thread in threading.enumerate()))
"""


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@pytest.mark.parametrize(("how", "raised"), [("limit", "SolverError"), ("interrupt", "KeyboardInterrupt")])
def test_a_stopped_solve_leaves_nothing_running(how, raised):
    done = subprocess.run([sys.executable, "-c", STUBBORN, how], capture_output=True, text=True, timeout=40)
    assert (done.stdout, done.stderr) == (f"{raised}\nno child, threads: 0\n", "")


@pytest.mark.parametrize("coefficient", [0.666666667, 0.66666667, 0.6666667, 0.6666666667, 0.666667])
@pytest.mark.parametrize("most", [3, 10, None])
def test_an_integer_that_breaks_a_row_by_a_hair_does_not_hide_the_optimum(coefficient, most):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(domain=pyo.Integers, bounds=(0, 10)), pyo.Var(bounds=(0, most))
    model.cost = pyo.Objective(expr=2 * model.x + 3 * model.y)
    model.enough, model.limit = (
        pyo.Constraint(expr=model.x + model.y >= 3),
        pyo.Constraint(expr=coefficient * model.x <= 2),
    )
    assert sf.solve(model).objective in (6, 7)
