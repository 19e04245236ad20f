"""A thin wrapper of one HiGHS instance: load it, run it within the limits, and translate its status."""

import threading
from collections.abc import Mapping
from typing import Any

import highspy
import numpy as np
from highspy import HighsModelStatus as Status

from segflow.errors import SolverError
from segflow.solver.linear_program import Columns, LinearProgram
from segflow.solver.options import LARGEST_INTEGER, METHODS, PRIMAL_SIMPLEX
from segflow.solver.stats import Tracker

_BASE_OPTIONS = {"threads": 1, "log_to_console": False, "small_matrix_value": 1e-12, "infinite_bound": np.inf}
_ITERATION_LIMITS = ("simplex_iteration_limit", "ipm_iteration_limit", "pdlp_iteration_limit", "mip_max_nodes")
_DECIDED_BY_PRESOLVE = (highspy.HighsPresolveStatus.kReducedToEmpty, highspy.HighsPresolveStatus.kInfeasible)

_POLL_SECONDS = 0.05  # between two looks at the deadline while HiGHS runs
_CANCEL_SECONDS = 0.5  # for HiGHS to notice that it was cancelled

_ITERATION_LIMIT = ("iteration_limit", "The iteration limit was reached before an optimum. Raise iteration_limit.")
_FAILURES = {
    Status.kInfeasible: ("infeasible", "The problem is infeasible: no solution keeps every constraint."),
    Status.kUnbounded: (
        "unbounded",
        "The problem is unbounded. Look for a missing bound, or a cycle of negative cost with no capacity.",
    ),
    Status.kUnboundedOrInfeasible: ("infeasible", "The problem is infeasible or unbounded."),
    Status.kTimeLimit: ("time_limit", "The time limit was reached before an optimum. Raise time_limit."),
    Status.kIterationLimit: _ITERATION_LIMIT,
    Status.kSolutionLimit: _ITERATION_LIMIT,
}


class HighsWrapper:
    """HiGHS, holding a program exactly as it is given. Every change to the program keeps the basis.

    ``tuning`` holds the options that suit the formulation. The caller's own options override them.
    """

    def __init__(
        self, program: LinearProgram, tracker: Tracker, tuning: Mapping[str, Any], integer: np.ndarray | None = None
    ) -> None:
        options = tracker.options
        self.tracker = tracker
        self.native: Any = highspy.Highs()  # its type stubs lag behind its methods
        self.native.silent(not (options.log or "log_file" in options.highs))
        self.set_options({**_BASE_OPTIONS, **tuning, **METHODS[options.method], **options.highs})
        self.native.HandleUserInterrupt = True
        if options.log:  # through Python, so that a notebook shows it
            self.native.cbLogging += lambda event: print(event.message, end="")
        self._presolve_sufficed = False
        self._load(program, np.zeros(program.column_count, bool) if integer is None else integer)

    def set_options(self, options: Mapping[str, Any]) -> None:
        """Set raw HiGHS options."""
        for name, value in options.items():
            _accept(self.native.setOptionValue(name, value))

    def set_costs(self, cost: np.ndarray) -> None:
        """Replace every cost."""
        _accept(self.native.changeColsCost(len(cost), _all_positions(cost), cost))

    def set_bounds(self, lower: np.ndarray, upper: np.ndarray) -> None:
        """Replace the bounds of every variable."""
        _accept(self.native.changeColsBounds(len(lower), _all_positions(lower), lower, upper))

    def set_row_bounds(self, lower: np.ndarray, upper: np.ndarray) -> None:
        """Replace the bounds of every row."""
        _accept(self.native.changeRowsBounds(len(lower), _all_positions(lower), lower, upper))

    def add_columns(self, columns: Columns) -> None:
        """Append variables."""
        count, matrix = len(columns.cost), columns.matrix
        entries = matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        _accept(self.native.addCols(count, columns.cost, np.zeros(count), columns.upper, *entries))

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Solve, and return what HiGHS takes for the optimal variables and duals."""
        self._pass_on_limits()
        with self.tracker.stage("solve"):
            if self._presolve_sufficed:  # factoring the basis of a long chain takes far longer than presolving it
                self.native.clearSolver()
            self._run_interruptibly()
            iterations = self._record_work()
            self._presolve_sufficed = not iterations and self.native.getModelPresolveStatus() in _DECIDED_BY_PRESOLVE
            return self._solution()

    def _load(self, program: LinearProgram, integer: np.ndarray) -> None:
        matrix = program.matrix
        sizes = program.column_count, program.row_count, matrix.nnz
        layout, sense, offset = int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize), 0.0
        vectors = program.cost, program.lower, program.upper, program.row_lower, program.row_upper
        entries = matrix.indptr, matrix.indices, matrix.data
        _accept(self.native.passModel(*sizes, layout, sense, offset, *vectors, *entries, integer.astype(np.int32)))

    def _pass_on_limits(self) -> None:
        """Give this run what earlier ones have left of the call's time and iterations."""
        options = self.tracker.options
        if options.time_limit is not None:  # HiGHS's clock runs on from one run to the next
            self.set_options({"time_limit": self.native.getRunTime() + self.tracker.seconds_left()})
        if options.iteration_limit is not None:
            left = max(options.iteration_limit - self.tracker.iterations, 0)
            self.set_options(dict.fromkeys(_ITERATION_LIMITS, min(left, LARGEST_INTEGER)))

    def _run_interruptibly(self) -> None:
        """Run in a thread of its own.

        This one stays free to take Ctrl-C and to keep the deadline, which HiGHS can overrun. And HiGHS ties its
        pool of workers to the calling thread, so the caller's own use of highspy neither limits ours nor sees it.
        """
        done = threading.Event()
        raised: list[BaseException] = []

        def work() -> None:
            try:
                self.native.run()
                highspy.Highs.resetThreadScheduler(False)
            except BaseException as error:
                raised.append(error)
            finally:
                done.set()

        try:
            threading.Thread(target=work, name="segflow-highs").start()
            while not done.wait(_POLL_SECONDS):
                self.tracker.check_deadline()
        except BaseException:
            self.native.cancelSolve()
            done.wait(_CANCEL_SECONDS)
            raise
        if raised:
            raise raised[0]

    def _record_work(self) -> int:
        """Add the last run to the statistics, and return its iterations."""
        info = self.native.getInfo()
        if info.mip_node_count >= 0:
            simplex = "branch and bound"
        elif self.native.getOptionValue("simplex_strategy")[1] == PRIMAL_SIMPLEX:
            simplex = "primal"
        else:
            simplex = "dual"
        counts = {
            "pdlp": info.pdlp_iteration_count,
            "ipm": info.ipm_iteration_count,
            simplex: info.simplex_iteration_count,
        }
        iterations = {method: count for method, count in counts.items() if count > 0}
        self.tracker.record_run(self.native.getNumRow(), self.native.getNumCol(), iterations)
        return sum(iterations.values())

    def _solution(self) -> tuple[np.ndarray, np.ndarray]:
        status, solution = self.native.getModelStatus(), self.native.getSolution()
        # An inexact method may stop with no verdict. Its answer is still a start for refinement.
        is_usable = status == Status.kOptimal or (status == Status.kUnknown and solution.value_valid)
        if is_usable:
            return np.array(solution.col_value), np.array(solution.row_dual)
        if status in _FAILURES:
            name, message = _FAILURES[status]
            raise SolverError(message, name)
        in_words = self.native.modelStatusToString(status)
        raise SolverError(f"HiGHS stopped with the status {in_words!r}. Try another method.")


def _all_positions(values: np.ndarray) -> np.ndarray:
    return np.arange(len(values), dtype=np.int32)


def _accept(status: highspy.HighsStatus) -> None:
    if status == highspy.HighsStatus.kError:
        raise SolverError("HiGHS rejected the problem's numbers. Bring the coefficients closer together in size.")
