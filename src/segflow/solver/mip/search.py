"""Solve a mixed-integer program (MIP), and check HiGHS's answer with its integers exactly whole."""

import math
from collections import deque
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from segflow.errors import SolverError
from segflow.solver.highs.worker import run_in_worker
from segflow.solver.lp import scaling
from segflow.solver.lp.certificate import LOCAL_TOLERANCE, ROUNDING, Certificate, Optimum, row_residuals
from segflow.solver.lp.exact_arithmetic import exact_dot
from segflow.solver.lp.linear_program import LinearProgram
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.mip.branch_and_bound import Search, branch_and_bound
from segflow.solver.stats import Tracker

_LARGEST_GAP = 10 * LOCAL_TOLERANCE  # of the objective's terms, unless the caller allows more
_MOST_SEARCHES = 300
_KEPT_REPORTS = 3
_WORKER_ENTRIES = 20_000  # in the matrix: on a smaller MIP, HiGHS notices a limit or Ctrl-C soon enough


@dataclass(frozen=True)
class MipResult:
    """The best solution and the bound on any solution. Without a ``limit``, the solution exists and is optimal."""

    best: Optimum | None
    bound: float
    limit: SolverError | None = None


@dataclass(frozen=True)
class Mip:
    """A linear program, which of its variables are integers, and the constant of its objective."""

    program: LinearProgram
    integer: np.ndarray
    offset: float

    def optimum(self, tracker: Tracker) -> Optimum:
        """Return the optimum, and raise if a limit is reached first."""
        result = self.solve(tracker)
        if result.limit is not None:
            raise result.limit
        assert result.best is not None
        return result.best

    def solve(self, tracker: Tracker) -> MipResult:
        """Return the optimum, or the best solution so far if a limit is reached."""
        reports: deque[Search] = deque([Search()], _KEPT_REPORTS)
        tracker.report = reports.append
        try:
            if self.program.matrix.nnz >= _WORKER_ENTRIES:
                return run_in_worker(self._search, tracker)
            return self._search(tracker)
        except SolverError as error:
            if not error.is_limit:
                raise
            # Checking a point is an easier LP than the relaxation, which was solved within the limits.
            checked = (self._with_integers_fixed(report.x, Tracker(None)) for report in reversed(reports))
            return self._result(next(filter(None, checked), None), reports[-1].bound, error)

    def _search(self, tracker: Tracker) -> MipResult:
        """Run HiGHS's branch and bound, and fix its integers to check its answer.

        HiGHS takes a value within its tolerance of a whole number for whole. Beside a big-M coefficient, that can make
        a point look better than it is. The check then fails, and the search is split on the variable at fault.
        """
        root = self._with_whole_bounds()
        relaxation = self._relaxation(root, tracker)
        if (relaxation.x[self.integer] == np.round(relaxation.x[self.integer])).all():
            return MipResult(relaxation, relaxation.objective)

        best: Optimum | None = None
        open_nodes = [(root, relaxation.objective)]
        closed_bound = math.inf
        for _ in range(_MOST_SEARCHES):
            node, parent_bound = open_nodes.pop()
            bound_elsewhere = min([closed_bound, *(bound for _, bound in open_nodes)])
            report = partial(_report, tracker, parent_bound, bound_elsewhere)
            report(Search(None if best is None else best.x))
            search = self._search_node(node, relaxation.x, tracker, report)
            if search.x is not None:
                bound = max(search.bound, parent_bound)
                candidate = self._with_integers_fixed(search.x, tracker)
                if candidate is not None and (best is None or candidate.objective < best.objective):
                    best = candidate
                if best is not None and best.objective - bound <= self._allowed_gap(best, tracker):
                    closed_bound = min(closed_bound, bound)
                else:
                    open_nodes += [(child, bound) for child in self._split(node, search.x)]
            if not open_nodes:
                if best is None:
                    raise SolverError("The problem is infeasible: it has no solution in whole numbers.", "infeasible")
                return self._result(best, closed_bound)
        raise _failed_check()

    def _with_whole_bounds(self) -> LinearProgram:
        program, integer = self.program, self.integer
        lower, upper = program.lower.copy(), program.upper.copy()
        lower[integer] = np.ceil(lower[integer] - _rounding_of(lower[integer]))
        upper[integer] = np.floor(upper[integer] + _rounding_of(upper[integer]))
        if (lower > upper).any():
            raise SolverError("The problem is infeasible: an integer has no whole value in its bounds.", "infeasible")
        return replace(program, lower=lower, upper=upper)

    def _relaxation(self, root: LinearProgram, tracker: Tracker) -> Optimum:
        try:
            return RefiningSolver(root, tracker).solve()
        except SolverError as error:
            if error.status == "unbounded":  # so is the MIP, but only if it has a solution at all
                without_costs = replace(root, cost=np.zeros(root.column_count))
                Mip(without_costs, self.integer, 0.0)._search(tracker.without_reports())
            raise

    def _search_node(self, node: LinearProgram, sizes: np.ndarray, tracker: Tracker, report: partial[None]) -> Search:
        """Return HiGHS's optimum of a node, which has no point if the node is infeasible."""
        try:
            search = branch_and_bound(node, self.integer, sizes, tracker, offset=self.offset, on_improvement=report)
        except SolverError as error:
            if error.status != "infeasible":
                raise
            return Search()
        report(search)
        if search.limit is not None:
            raise search.limit
        return search

    def _with_integers_fixed(self, x: np.ndarray | None, tracker: Tracker) -> Optimum | None:
        """Solve for the continuous variables, which certifies that the point is feasible and gives the duals."""
        if x is None:
            return None
        lower = np.where(self.integer, np.round(x), self.program.lower)
        upper = np.where(self.integer, np.round(x), self.program.upper)
        try:
            return RefiningSolver(replace(self.program, lower=lower, upper=upper), tracker).solve()
        except SolverError as error:
            if error.is_limit:
                raise
            return None

    def _allowed_gap(self, best: Optimum, tracker: Tracker) -> float:
        asked = tracker.options.highs
        relative = float(asked.get("mip_rel_gap", 0)) * abs(best.objective + self.offset)
        return _LARGEST_GAP * self._gross_objective(best) + max(relative, float(asked.get("mip_abs_gap", 0)))

    def _gross_objective(self, solution: Optimum) -> float:
        cost = self.program.cost
        return exact_dot(np.abs(cost), np.abs(solution.x)) or scaling.median_size(cost) or 1.0

    def _split(self, node: LinearProgram, x: np.ndarray) -> list[LinearProgram]:
        """Branch three ways on the integer that is most at fault: below its rounded value, above it, and at it."""
        whole = np.where(self.integer, np.round(x), x)
        violated = row_residuals(node, whole, excuse_rounding=True).violation > 0
        weight = abs(node.matrix.T) @ violated + ROUNDING * np.abs(node.cost)
        fault = np.where(self.integer & (node.lower < node.upper), weight * (np.abs(x - whole) + ROUNDING), -1)
        column = int(fault.argmax())
        if fault[column] < 0:
            return []  # every integer is fixed, and the check has just solved this node exactly
        value, low, high = whole[column], node.lower[column], node.upper[column]
        children = []
        for child_low, child_high in ((low, value - 1), (value + 1, high), (value, value)):
            if child_low <= child_high:
                lower, upper = node.lower.copy(), node.upper.copy()
                lower[column], upper[column] = child_low, child_high
                children.append(replace(node, lower=lower, upper=upper))
        return children

    def _result(self, best: Optimum | None, bound: float, limit: SolverError | None = None) -> MipResult:
        """Put the gap into the certificate, as a share of the model's own objective."""
        if best is None:
            return MipResult(None, bound, limit)
        bound = min(bound, best.objective)
        objective, gross = abs(best.objective + self.offset), self._gross_objective(best)
        is_zero = objective <= _LARGEST_GAP * gross
        gap = (best.objective - bound) / (gross if is_zero else objective)
        return MipResult(replace(best, certificate=Certificate(gap, best.certificate.infeasibility)), bound, limit)


def _report(tracker: Tracker, parent_bound: float, bound_elsewhere: float, search: Search) -> None:
    """Pass on a node's progress, with a bound that holds for the whole problem."""
    tracker.report(Search(search.x, min(max(search.bound, parent_bound), bound_elsewhere)))


def _rounding_of(bounds: np.ndarray) -> np.ndarray:
    return np.minimum(ROUNDING * np.abs(bounds), 0.25)


def _failed_check() -> SolverError:
    return SolverError("The integer answer failed its check. Tighten any very large coefficient or bound in the model.")
