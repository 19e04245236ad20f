"""Size limits, interrupts, threads and processes."""

import gc
import multiprocessing
import os
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import segflow as sf
from segflow.solver.compile import compile_model
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.stats import Tracker

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.random((120_000, 2))


@pytest.mark.parametrize(
    "call",
    [
        lambda: sf.emd(POINTS, POINTS),
        lambda: sf.emd(POINTS[:3000], POINTS[:3000], formulation="transportation"),
        lambda: sf.emd(POINTS[:3000], POINTS[:3000], metric="cityblock", formulation="grid"),
        lambda: sf.transport(np.ones(10**5), np.ones(10**5), np.broadcast_to(1.0, (10**5, 10**5))),
        lambda: sf.transport(
            np.ones(9000), np.ones(9000), np.broadcast_to(1.0, (9000, 9000)), formulation="transportation"
        ),
        lambda: sf.models.transportation(np.ones(10**5), np.ones(10**5), np.broadcast_to(1.0, (10**5, 10**5))),
        lambda: sf.emd(POINTS[:2500, 0], POINTS[:2500, 1]).model,
    ],
)
def test_a_problem_past_the_limit_is_refused_before_memory_is_taken(call):
    assert sf.emd([0], [1]).cost == 1  # imports are not what is measured
    tracemalloc.start()
    try:
        with pytest.raises(sf.InputError, match="limit"):
            call()
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_columns_never_holds_the_cost_matrix_of_points():
    tracemalloc.start()
    try:
        sf.emd(POINTS[:4000], POINTS[4000:8000], metric="sqeuclidean")
        assert tracemalloc.get_traced_memory()[1] < 4000 * 4000 * 8 / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("formulation", ["transportation", "columns"])
@pytest.mark.parametrize("method", ["dual", "primal", "ipm", "pdlp"])
def test_the_iteration_limit_raises_with_its_cause(formulation, method):
    options = sf.SolverOptions(method=method, iteration_limit=2)
    with pytest.raises(sf.SolverError, match="iteration_limit") as caught:
        sf.emd(POINTS[:200], POINTS[200:400], metric="cityblock", formulation=formulation, options=options)
    assert caught.value.status == "iteration_limit"


@pytest.fixture(scope="module")
def slow_program():
    """A grid that takes every method seconds without a warm start."""
    net = np.random.default_rng(1).random((130, 130))
    return compile_model(sf.models.grid(net - net.mean(), [range(130)] * 2, mutable=False)).program


def running_solvers():
    return [thread for thread in threading.enumerate() if thread.name == "segflow-highs"]


@pytest.mark.parametrize("method", ["dual", "primal", "ipm", "pdlp"])
def test_a_deadline_that_expires_during_a_solve_stops_highs(slow_program, method):
    tracker = Tracker(sf.SolverOptions(method=method, time_limit=3600, highs={"presolve": "off"}))
    solver = RefiningSolver(slow_program, tracker)
    tracker.deadline = time.perf_counter() + 0.15  # counted from here, so that loading does not use it up
    with pytest.raises(sf.SolverError, match="time_limit") as caught:
        solver.solve()
    for thread in running_solvers():
        thread.join()
    assert caught.value.status == "time_limit"
    assert solver.highs.native.getModelStatus().name in ("kTimeLimit", "kInterrupt")


def test_a_deadline_that_has_passed_stops_the_call():
    with pytest.raises(sf.SolverError, match="time_limit") as caught:
        sf.emd(POINTS[:40], POINTS[40:90], options=sf.SolverOptions(time_limit=0))
    assert caught.value.status == "time_limit"


def test_a_model_that_cannot_be_built_in_time_is_not_begun(monkeypatch):
    monkeypatch.delattr(sf.models, "transportation")
    with pytest.raises(sf.SolverError, match="time_limit"):
        sf.emd(POINTS[:1500], POINTS[:1500], formulation="transportation", options=sf.SolverOptions(time_limit=2))


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@pytest.mark.parametrize("method", ["primal", "ipm", "pdlp"])
def test_ctrl_c_stops_highs(slow_program, method, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def interrupt():
        while not running_solvers():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    solver = RefiningSolver(slow_program, Tracker(sf.SolverOptions(method=method, highs={"presolve": "off"})))
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        solver.solve()
    for thread in running_solvers():
        thread.join()
    assert solver.highs.native.getModelStatus().name == "kInterrupt"


def solve_one(seed):
    x, y = np.random.default_rng(seed).random((2, 40))
    return sf.emd(x, y, formulation=["transportation", "line", "columns"][seed % 3]), sf.emd_1d(x, y)


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(8) as pool:
        for result, truth in pool.map(solve_one, range(48)):
            assert result.cost == pytest.approx(truth, rel=1e-9)
    assert gc.isenabled()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "start", [name for name in ("fork", "spawn") if name in multiprocessing.get_all_start_methods()]
)
def test_results_come_back_from_worker_processes_whole(start):
    x, y = RANDOM.random((2, 3, 30))
    sf.emd(x[0], y[0])
    with ProcessPoolExecutor(2, multiprocessing.get_context(start)) as pool:
        for result, a, b in zip(pool.map(sf.emd, x, y), x, y, strict=True):
            assert sf.solve(result.model).objective == pytest.approx(sf.emd_1d(a, b), rel=1e-9)


@pytest.mark.parametrize("method", ["ipm", "pdlp"])
@pytest.mark.parametrize("size", [60, 158])
def test_inexact_methods_end_when_the_warm_start_is_already_optimal(method, size):
    x, y = np.random.default_rng(7).standard_t(4, (2, 2844, 3))[:, :size]
    cost = cdist(x, y)
    result = sf.emd(x, y, formulation="columns", options=sf.SolverOptions(method, time_limit=60))
    assert result.cost == pytest.approx(cost[linear_sum_assignment(cost)].mean(), rel=1e-10)


@pytest.mark.parametrize(("method", "seed"), [("ipm", 80), ("pdlp", 20)])
def test_inexact_methods_end_on_a_distance_of_zero(method, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(random.integers(20, 250), random.integers(1, 4)))
    assert sf.emd(x, x, formulation="columns", options=sf.SolverOptions(method, time_limit=60)).cost == 0


def test_ctrl_c_before_the_solver_has_started_is_still_an_interrupt(monkeypatch):
    def interrupted(thread):
        raise KeyboardInterrupt

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sf.transport([4, 6], [5, 5], [[1, 3], [2, 2]])
