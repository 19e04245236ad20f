"""Column generation can be watched, stopped and run without its warm start, and every bound that it gives is true."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import segflow as sf
from tests.flows.test_warm_start import dense_optimum, random_problem

X, Y = 1000 * np.random.default_rng(0).random((2, 150, 2))
OPTIMUM = cdist(X, Y)[linear_sum_assignment(cdist(X, Y))].mean()


def cold(**options):
    return sf.emd(X, Y, options=sf.SolverOptions(warm_start=False, **options))


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans())
def test_the_optimum_lies_between_the_bound_and_the_objective_of_every_round(seed, warm_start):
    supply, demand, cost, features = random_problem(seed)
    truth = dense_optimum(supply, demand, cost, **features)
    if truth is None:
        return
    options = sf.SolverOptions(warm_start=warm_start)
    result = sf.transport(supply, demand, cost, formulation="columns", options=options, **features)
    history, slack = result.stats.history, 1e-7 * abs(truth) + 1e-9
    assert (history["bound"] <= truth + slack).all()
    assert (history["objective"].dropna() >= truth - slack).all()
    assert history["objective"].iloc[-1] == history["bound"].iloc[-1] == result.cost == result.bound
    assert result.cost == pytest.approx(truth, abs=slack)


def test_the_callback_and_the_log_get_each_row_of_the_history(capsys):
    rows = []
    history = cold(callback=rows.append, log=True).stats.history
    assert len(history) > 3
    assert [row.to_dict() for row in rows] == history.to_dict("records")
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Round ")]
    assert len(lines) == len(history)
    assert f"objective {OPTIMUM:.10g}" in lines[-1]


def test_a_gap_ends_the_solve_early_with_a_feasible_plan():
    result = cold(gap=0.2)
    assert result.bound < OPTIMUM < result.cost <= result.bound / 0.8
    assert result.stats.pricing_rounds < cold().stats.pricing_rounds
    assert result.matrix.sum(axis=0) == pytest.approx(np.full(150, 1 / 150))
    assert result.matrix.multiply(cdist(X, Y)).sum() == pytest.approx(result.cost)


def test_a_limit_hands_over_the_last_feasible_plan():
    history = cold().stats.history
    with pytest.raises(sf.SolverError, match="best plan so far") as caught:
        cold(iteration_limit=int(history["iterations"][2]) + 1)
    best = caught.value.best
    assert caught.value.status == "iteration_limit"
    assert (best.cost, best.bound) == (history["objective"][2], history["bound"][2])
    assert best.matrix.sum(axis=1) == pytest.approx(np.full(150, 1 / 150))


def test_a_round_adds_no_more_arcs_than_it_is_allowed():
    result = cold(arcs_per_round=100)
    assert result.stats.history["arcs"].diff().max() == 100
    assert result.cost == pytest.approx(OPTIMUM)


@pytest.mark.parametrize("path", ["columns", "sorted", "grid", "pairs", "pairs on a line", "sorted pairs"])
def test_without_the_warm_start_highs_needs_more_iterations_for_the_same_cost(path, monkeypatch):
    from segflow.solver.stats import Tracker

    cells, counts = np.indices((30, 30)).reshape(2, -1).T, np.random.default_rng(1).random((20, 900))
    solve = {
        "columns": lambda options: sf.emd(X, Y, options=options).cost,
        "sorted": lambda options: sf.emd(X[:, 0], Y[:, 0], p=2, options=options).cost,
        "grid": lambda options: sf.emd(cells, cells, *counts[:2], metric="cityblock", options=options).cost,
        "pairs": lambda options: sf.emd_matrix(counts[:, :12], X[:12], options=options).to_numpy(),
        "pairs on a line": lambda options: sf.emd_matrix(counts[:, :12], X[:12, 0], options=options).to_numpy(),
        "sorted pairs": lambda options: sf.emd_matrix(counts[:, :12], X[:12, 0], p=2, options=options).to_numpy(),
    }[path]
    runs, record = [], Tracker.record_run
    monkeypatch.setattr(Tracker, "record_run", lambda *args: (runs.append(sum(args[3].values())), record(*args)))
    warm, warm_iterations = solve(None), sum(runs)
    runs.clear()
    assert solve(sf.SolverOptions(warm_start=False)) == pytest.approx(warm, rel=1e-9)
    assert sum(runs) > warm_iterations


def test_only_the_transportation_formulation_builds_every_arc(monkeypatch):
    sizes, build = [], sf.models.transportation

    def counted(*args, **options):
        model = build(*args, **options)
        sizes.append(len(model.ARCS))
        return model

    monkeypatch.setattr(sf.models, "transportation", counted)
    assert sf.emd(X[:5], Y[:4]).stats.formulation == "template"
    assert 20 not in sizes
    sf.emd(X[:5], Y[:4], formulation="transportation")
    assert 20 in sizes


def test_named_options_are_compared_with_the_spread_of_their_times():
    options = {"warm": sf.SolverOptions(), "cold": sf.SolverOptions(warm_start=False, method="primal")}
    table = sf.compare_solvers(sf.emd, X, Y, formulations=["columns"], options=options, repeats=3)
    assert table[["options", "method"]].to_numpy().tolist() == [["warm", "auto"], ["cold", "primal"]]
    assert table["cost"].tolist() == pytest.approx([OPTIMUM] * 2)
    assert ((table["seconds_min"] < table["seconds"]) & (table["seconds"] < table["seconds_max"])).all()


def test_the_convergence_plot_draws_the_history():
    result = cold()
    objective, bound = sf.plot(result, "convergence").axes[0].lines
    assert objective.get_ydata() == pytest.approx(result.stats.history["objective"])
    assert bound.get_ydata() == pytest.approx(result.stats.history["bound"])


@pytest.mark.parametrize(
    "bad", [{"gap": -1}, {"gap": np.nan}, {"arcs_per_round": 0}, {"callback": 3}, {"warm_start": "no"}]
)
def test_a_bad_option_is_refused_by_name(bad):
    with pytest.raises(sf.InputError, match=next(iter(bad))):
        sf.SolverOptions(**bad)
