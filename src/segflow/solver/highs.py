"""One HiGHS instance: load it, run it within the limits, and translate its status."""

import threading
from collections.abc import Mapping
from typing import Any

import highspy
import numpy as np
from highspy import HighsModelStatus as Status

from segflow.errors import SolverError
from segflow.solver.linear_program import LinearProgram
from segflow.solver.options import METHODS
from segflow.solver.stats import Tracker

_BASE = {"threads": 1, "log_to_console": False, "small_matrix_value": 1e-12, "infinite_bound": np.inf}
_ITERATION_LIMITS = (
    "simplex_iteration_limit",
    "ipm_iteration_limit",
    "pdlp_iteration_limit",
    "mip_max_nodes",
)
_PRESOLVED = (highspy.HighsPresolveStatus.kReducedToEmpty, highspy.HighsPresolveStatus.kInfeasible)
_FAILURES = {
    Status.kInfeasible: ("infeasible", "The problem is infeasible: no solution keeps every constraint."),
    Status.kUnbounded: (
        "unbounded",
        "The problem is unbounded. Look for a missing bound, or a cycle of negative cost with no capacity.",
    ),
    Status.kUnboundedOrInfeasible: ("infeasible", "The problem is infeasible or unbounded."),
    Status.kTimeLimit: ("time_limit", "The time limit was reached before an optimum. Raise time_limit."),
    Status.kIterationLimit: (
        "iteration_limit",
        "The iteration limit was reached before an optimum. Raise iteration_limit.",
    ),
}
_FAILURES[Status.kSolutionLimit] = _FAILURES[Status.kIterationLimit]


class HighsWrapper:
    """HiGHS, holding a program exactly as it is given.

    ``tuning`` holds the options that suit the formulation. The caller's own options override them.
    """

    def __init__(
        self, program: LinearProgram, tracker: Tracker, tuning: Mapping[str, Any], integer: np.ndarray | None = None
    ) -> None:
        self.tracker = tracker
        self.highs: Any = highspy.Highs()  # its type stubs lag behind its methods
        self.highs.silent(not (tracker.options.log or "log_file" in tracker.options.highs))
        self.set_options({**_BASE, **tuning, **METHODS[tracker.options.method], **tracker.options.highs})
        self._by_presolve = False
        self.highs.HandleUserInterrupt = True
        if tracker.options.log:  # through Python, so that a notebook shows it
            self.highs.cbLogging += lambda event: print(event.message, end="")
        matrix = program.matrix
        rows, columns = matrix.shape
        kinds = np.zeros(columns, np.int32) if integer is None else integer.astype(np.int32)
        header = (
            columns,
            rows,
            matrix.nnz,
            int(highspy.MatrixFormat.kColwise),
            int(highspy.ObjSense.kMinimize),
            0.0,
        )
        vectors = program.cost, program.lower, program.upper, program.row_lower, program.row_upper
        self._accept(self.highs.passModel(*header, *vectors, matrix.indptr, matrix.indices, matrix.data, kinds))

    def set_options(self, options: Mapping[str, Any]) -> None:
        """Set raw HiGHS options."""
        for name, value in options.items():
            self._accept(self.highs.setOptionValue(name, value))

    def set_costs(self, cost: np.ndarray) -> None:
        """Replace every cost, and keep the basis."""
        self._accept(self.highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost))

    def set_bounds(self, lower: np.ndarray, upper: np.ndarray) -> None:
        """Replace the bounds of every variable, and keep the basis."""
        self._accept(self.highs.changeColsBounds(len(lower), np.arange(len(lower), dtype=np.int32), lower, upper))

    def set_row_bounds(self, lower: np.ndarray, upper: np.ndarray) -> None:
        """Replace the bounds of every row, and keep the basis."""
        self._accept(self.highs.changeRowsBounds(len(lower), np.arange(len(lower), dtype=np.int32), lower, upper))

    def add_columns(self, cost: np.ndarray, matrix: Any, upper: np.ndarray) -> None:
        """Append variables that run from zero to ``upper``, and keep the basis."""
        entries = matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        self._accept(self.highs.addCols(len(cost), cost, np.zeros(len(cost)), upper, *entries))

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Solve, and return what HiGHS takes for the optimal variables and duals."""
        tracker, highs = self.tracker, self.highs
        if tracker.options.time_limit is not None:  # HiGHS's clock runs on from one run to the next
            self.set_options({"time_limit": highs.getRunTime() + tracker.seconds_left()})
        if tracker.options.iteration_limit is not None:
            left = min(max(tracker.options.iteration_limit - tracker.iterations, 0), 2**31 - 1)
            self.set_options(dict.fromkeys(_ITERATION_LIMITS, left))
        with tracker.stage("solve"):
            if self._by_presolve:  # factoring the basis of a long chain takes HiGHS far longer than presolving it
                highs.clearSolver()
            before = tracker.iterations
            self._run_interruptibly()
            self._count()
            self._by_presolve = tracker.iterations == before and highs.getModelPresolveStatus() in _PRESOLVED
            status, solution = highs.getModelStatus(), highs.getSolution()
            # An inexact method may stop with no verdict. Its answer is still a start for refinement.
            if status != Status.kOptimal and not (status == Status.kUnknown and solution.value_valid):
                cause = f"HiGHS stopped with the status {highs.modelStatusToString(status)!r}. Try another method."
                name, message = _FAILURES.get(status, ("failed", cause))
                raise SolverError(message, name)
            return np.array(solution.col_value), np.array(solution.row_dual)

    def _run_interruptibly(self) -> None:
        """Run in a thread of its own.

        This one stays free to take Ctrl-C and to keep the deadline, which HiGHS can overrun. And HiGHS ties its
        pool of workers to the calling thread, so the caller's own use of highspy neither limits ours nor sees it.
        """
        done = threading.Event()
        raised: list[BaseException] = []

        def work() -> None:
            try:
                self.highs.run()
                highspy.Highs.resetThreadScheduler(False)
            except BaseException as error:
                raised.append(error)
            finally:
                done.set()

        try:
            threading.Thread(target=work, name="segflow-highs").start()
            while not done.wait(0.05):
                self.tracker.seconds_left()
        except BaseException:
            self.highs.cancelSolve()
            done.wait(0.5)
            raise
        if raised:
            raise raised[0]

    def _count(self) -> None:
        tracker, info = self.tracker, self.highs.getInfo()
        tracker.rows, tracker.columns = self.highs.getNumRow(), self.highs.getNumCol()
        simplex = "primal" if self.highs.getOptionValue("simplex_strategy")[1] == 4 else "dual"
        counts = {
            "pdlp": info.pdlp_iteration_count,
            "ipm": info.ipm_iteration_count,
            "branch and bound" if info.mip_node_count >= 0 else simplex: info.simplex_iteration_count,
        }
        for method, count in counts.items():
            if count > 0:
                tracker.methods.append(method)
                tracker.iterations += count

    @staticmethod
    def _accept(status: highspy.HighsStatus) -> None:
        if status == highspy.HighsStatus.kError:
            raise SolverError("HiGHS rejected the problem's numbers. Bring the coefficients closer together in size.")
