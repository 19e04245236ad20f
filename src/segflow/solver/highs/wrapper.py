"""A thin wrapper of one HiGHS instance: load it, run it within the limits, and translate its status."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from typing import Any

import highspy
import numpy as np
from highspy import HighsBasisStatus as Basis
from highspy import HighsModelStatus as Status

from segflow.errors import SolverError
from segflow.solver.lp.linear_program import Columns, LinearProgram
from segflow.solver.options import LARGEST_INTEGER, METHODS, PRIMAL_SIMPLEX
from segflow.solver.stats import Tracker, limit_reached

_BASE_OPTIONS = {"threads": 1, "log_to_console": False, "small_matrix_value": 1e-12, "infinite_bound": np.inf}
_ITERATION_LIMITS = ("simplex_iteration_limit", "ipm_iteration_limit", "pdlp_iteration_limit", "mip_max_nodes")
_DECIDED_BY_PRESOLVE = (highspy.HighsPresolveStatus.kReducedToEmpty, highspy.HighsPresolveStatus.kInfeasible)

_BASIS_STATUSES = np.array([Basis.kLower, Basis.kBasic, Basis.kUpper], object)

_POLL_SECONDS = 0.05  # between two looks at the deadline while HiGHS runs
_REDUCIBLE, _IRREDUCIBLE = 2, 3  # HiGHS's codes for an infeasible subsystem

# The raw options that can make HiGHS stop with each status.
_STOPPING_OPTIONS = {
    Status.kTimeLimit: ("time_limit",),
    Status.kIterationLimit: ("simplex_iteration_limit", "ipm_iteration_limit", "pdlp_iteration_limit"),
    Status.kSolutionLimit: ("mip_max_nodes", "mip_max_leaves", "mip_max_stall_nodes", "mip_max_improving_sols"),
    Status.kObjectiveBound: ("objective_bound",),
    Status.kObjectiveTarget: ("objective_target",),
}
_FAILURES = {
    Status.kInfeasible: ("infeasible", "The problem is infeasible: no solution keeps every constraint."),
    Status.kUnbounded: (
        "unbounded",
        "The problem is unbounded. Look for a missing bound, or a cycle of negative cost with no capacity.",
    ),
    Status.kUnboundedOrInfeasible: ("infeasible", "The problem is infeasible or unbounded."),
}

# The interior point method ends on a gap relative to the objective. Costs that are shifted by good duals have an
# optimum near zero, where rounding keeps that gap open for ever. A constant gives it a scale.
_INTERIOR_POINT = ("ipm", "ipx", "hipo")
_OBJECTIVE_OFFSET = 2.0**22

# HiGHS lets a stalled method go on without end. Unless the caller sets a limit, the simplex method takes over at these.
_STALLED_AFTER = {"ipm_iteration_limit": 300, "pdlp_iteration_limit": 100_000}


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
        self.set_options({**_BASE_OPTIONS, **_STALLED_AFTER, **tuning, **METHODS[options.method], **options.highs})
        self.native.HandleUserInterrupt = True
        if options.log:
            self.native.cbLogging += lambda event: tracker.log(event.message)
        self._presolve_sufficed = False
        self._bounds = program.lower, program.upper
        self._row_bounds = program.row_lower, program.row_upper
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
        if not _are_equal(self._bounds, (lower, upper)):  # HiGHS would set up its next run from scratch
            _accept(self.native.changeColsBounds(len(lower), _all_positions(lower), lower, upper))
            self._bounds = lower, upper

    def set_row_bounds(self, lower: np.ndarray, upper: np.ndarray) -> None:
        """Replace the bounds of every row."""
        if not _are_equal(self._row_bounds, (lower, upper)):
            _accept(self.native.changeRowsBounds(len(lower), _all_positions(lower), lower, upper))
            self._row_bounds = lower, upper

    def add_columns(self, columns: Columns) -> None:
        """Append variables."""
        count, matrix = len(columns.cost), columns.matrix
        entries = matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data
        _accept(self.native.addCols(count, columns.cost, np.zeros(count), columns.upper, *entries))
        self._bounds = np.append(self._bounds[0], np.zeros(count)), np.append(self._bounds[1], columns.upper)

    def set_basis(self, basic_columns: np.ndarray, basic_rows: np.ndarray, rows_at_upper: np.ndarray) -> None:
        """Start from a basis that is known to be regular. Nonbasic variables are at their lower bounds."""
        basis = highspy.HighsBasis()
        basis.col_status = _BASIS_STATUSES[basic_columns.astype(np.intp)].tolist()
        basis.row_status = _BASIS_STATUSES[np.where(basic_rows, 1, 2 * rows_at_upper)].tolist()
        basis.alien = False
        _accept(self.native.setBasis(basis))

    def start_from(self, other: HighsWrapper) -> None:
        """Take over the last basis of another instance, if its program has the same shape."""
        basis = other.native.getBasis()
        shapes = [(native.getNumRow(), native.getNumCol()) for native in (self.native, other.native)]
        if basis.valid and shapes[0] == shapes[1]:
            basis.alien = True  # makes HiGHS repair it, should the new matrix make it singular
            _accept(self.native.setBasis(basis))

    def infeasible_subsystem(self) -> tuple[Any, bool]:
        """Return an infeasible subsystem, or None if HiGHS finds none, and whether it is irreducible."""
        if self.tracker.options.time_limit is not None:
            self.set_options({"iis_time_limit": self.tracker.seconds_left()})
        with self.tracker.stage("solve"):
            _, iis = self._run_interruptibly(self.native.getIis)
        is_found = iis.valid_ and iis.status_ in (_REDUCIBLE, _IRREDUCIBLE)
        return (iis, iis.status_ == _IRREDUCIBLE) if is_found else (None, False)

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Solve, and return what HiGHS takes for the optimal variables and duals."""
        self._pass_on_limits()
        with self.tracker.stage("solve"):
            if self._presolve_sufficed:  # factoring the basis of a long chain takes far longer than presolving it
                self.native.clearSolver()
            self._run_interruptibly(self.native.run)
            iterations = self._record_work()
            if self._has_stalled():
                self.set_options(METHODS["dual"])
                self._run_interruptibly(self.native.run)
                iterations += self._record_work()
            self._presolve_sufficed = not iterations and self.native.getModelPresolveStatus() in _DECIDED_BY_PRESOLVE
            return self._solution()

    def _has_stalled(self) -> bool:
        """Tell whether the last run broke down, or ended at an iteration limit that is not the caller's."""
        if self.native.getModelStatus() == Status.kSolveError:  # as the interior point method may, if infeasible
            return True
        options = self.tracker.options
        has_own_limit = options.iteration_limit is not None or any(name in options.highs for name in _ITERATION_LIMITS)
        return not has_own_limit and self.native.getModelStatus() == Status.kIterationLimit

    def _load(self, program: LinearProgram, integer: np.ndarray) -> None:
        matrix = program.matrix
        sizes = program.column_count, program.row_count, matrix.nnz
        layout, sense = int(highspy.MatrixFormat.kColwise), int(highspy.ObjSense.kMinimize)
        is_interior_point = self.native.getOptionValue("solver")[1] in _INTERIOR_POINT and not integer.any()
        offset = _OBJECTIVE_OFFSET if is_interior_point else 0.0
        vectors = program.cost, program.lower, program.upper, program.row_lower, program.row_upper
        entries = matrix.indptr, matrix.indices, matrix.data
        _accept(self.native.passModel(*sizes, layout, sense, offset, *vectors, *entries, integer.astype(np.int32)))

    def _pass_on_limits(self) -> None:
        """Give this run what earlier ones have left of the call's time and iterations."""
        options = self.tracker.options
        limits: dict[str, float] = {}
        if options.time_limit is not None:  # HiGHS's clock runs on from one run to the next
            limits["time_limit"] = self.native.getRunTime() + self.tracker.seconds_left()
        if options.iteration_limit is not None:
            left = max(options.iteration_limit - self.tracker.iterations, 0)
            limits |= dict.fromkeys(_ITERATION_LIMITS, min(left, LARGEST_INTEGER))
        for name, limit in limits.items():
            raw_limit = type(limit)(options.highs.get(name, limit))
            self.set_options({name: min(limit, raw_limit)})

    def _run_interruptibly(self, call: Callable[[], Any]) -> Any:
        """Run in a thread of its own, and never leave it running.

        This one stays free to take Ctrl-C and to keep the deadline, which HiGHS can overrun. And HiGHS ties its
        pool of workers to the calling thread, so the caller's own use of highspy neither limits ours nor sees it.
        """
        outcome: Future[Any] = Future()

        def work() -> None:
            try:
                outcome.set_result(call())
            except BaseException as error:
                outcome.set_exception(error)
            finally:
                highspy.Highs.resetThreadScheduler(False)

        thread = threading.Thread(target=work, name="segflow-highs")
        try:
            thread.start()
            while not wait([outcome], _POLL_SECONDS).done:
                self.tracker.check_deadline()
        except BaseException:
            self.native.cancelSolve()
            raise
        finally:
            if thread.is_alive():
                thread.join()
        return outcome.result()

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
        if status in _STOPPING_OPTIONS:
            raise self._limit_error(status)
        if status in _FAILURES:
            name, message = _FAILURES[status]
            raise SolverError(message, name)
        in_words = self.native.modelStatusToString(status)
        raise SolverError(f"HiGHS stopped with the status {in_words!r}. Try another method.")

    def _limit_error(self, status: Status) -> SolverError:
        """Name the option that stopped the run: a raw one if its own value was reached, and else the general one."""
        options, info = self.tracker.options, self.native.getInfo()
        general = "time_limit" if status == Status.kTimeLimit else "iteration_limit"
        used = {
            "time_limit": self.native.getRunTime(),
            "simplex_iteration_limit": info.simplex_iteration_count,
            "ipm_iteration_limit": info.ipm_iteration_count,
            "pdlp_iteration_limit": info.pdlp_iteration_count,
            "mip_max_nodes": info.mip_node_count,
        }
        has_run_out = {name: count >= self.native.getOptionValue(name)[1] for name, count in used.items()}
        suspects = [name for name in _STOPPING_OPTIONS[status] if has_run_out.get(name)]
        if not suspects:  # HiGHS does not report how much was used of the other limits
            suspects = [name for name in _STOPPING_OPTIONS[status] if name not in used]
        for name in suspects:
            if name in options.highs and used.get(name, np.inf) >= float(options.highs[name]):
                return limit_reached(f"highs[{name!r}]", options.highs[name], general)
        return limit_reached(general, getattr(options, general), general)


def _are_equal(old: tuple[np.ndarray, np.ndarray], new: tuple[np.ndarray, np.ndarray]) -> bool:
    return bool((old[0] == new[0]).all() and (old[1] == new[1]).all())


def _all_positions(values: np.ndarray) -> np.ndarray:
    return np.arange(len(values), dtype=np.int32)


def _accept(status: highspy.HighsStatus) -> None:
    if status == highspy.HighsStatus.kError:
        raise SolverError("HiGHS rejected the problem's numbers. Bring the coefficients closer together in size.")
