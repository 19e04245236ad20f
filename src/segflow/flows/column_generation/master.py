"""The restricted master problem: the transportation model on the arcs that are listed so far, loaded in HiGHS."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from segflow.flows.formulations.template import Template
from segflow.flows.problem.definition import Duals, Problem
from segflow.models.arcs import Arcs, concatenate
from segflow.models.inputs import check_size
from segflow.solver.lp.certificate import Optimum
from segflow.solver.lp.exact_arithmetic import EPSILON
from segflow.solver.lp.linear_program import Columns, LinearProgram
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.options import METHODS, NETWORK_TUNING
from segflow.solver.stats import Tracker

_ROUNDING_OF_AMOUNTS = 4 * EPSILON


@dataclass(frozen=True)
class MasterOptimum:
    """The flow on each listed arc, and whether those flows keep the rows without artificial variables."""

    optimum: Optimum
    flows: np.ndarray
    is_feasible: bool
    duals: Duals
    gross_cost: float  # the objective without cancellation between its terms


class Master:
    """The model's columns are the first arcs, then any slack and artificial variables, and then the added arcs.

    A row with a finite entry in ``penalties`` has artificial variables, which let it be violated at that cost for each
    unit. Without ``uses_costs`` the arcs are free, so that only the violations count.
    """

    def __init__(
        self,
        problem: Problem,
        arcs: Arcs,
        tracker: Tracker,
        *,
        penalties: np.ndarray,
        guess: np.ndarray | None = None,
        uses_costs: bool = True,
    ) -> None:
        self.problem, self.tracker, self.uses_costs = problem, tracker, uses_costs
        self.template = Template(problem)
        self.arcs = problem.with_bounds(arcs)
        self._first_arcs = len(arcs)
        with tracker.stage("build"):
            program = self.template.program(self._in_objective(self.arcs))
            if guess is not None:
                program = _with_slacks(program, guess)
            first_artificial = program.column_count
            program, self._artificial_rows = self._with_artificials(program, penalties)
        self._artificials = slice(first_artificial, program.column_count)
        self._is_at_upper = ~np.isfinite(program.row_lower)
        self.solver = RefiningSolver(program, tracker, NETWORK_TUNING, guess)

    def start_from(self, basic_arcs: np.ndarray, basic_rows: np.ndarray) -> None:
        """Set the first basis, before any arc is added. ``basic_arcs`` is a mask on the leading arcs."""
        self.solver.highs.set_basis(self._on_columns(basic_arcs, False), basic_rows, self._is_at_upper)

    def break_ties(self, guide: np.ndarray) -> None:
        """Reach a good basis under these costs of the leading arcs, which are about 1 at most on those worth using."""
        self.solver.break_ties(self._on_columns(guide, np.inf))

    def add_arcs(self, arcs: Arcs) -> None:
        """List more arcs."""
        check_size(len(self.arcs) + len(arcs), "Merge nodes, or bring the costs closer together in size.")
        arcs = self.problem.with_bounds(arcs)
        self.solver.add_columns(self.template.columns(self._in_objective(arcs)))
        self.arcs = concatenate(self.arcs, arcs)
        # The plan stays feasible, so the primal simplex method can go on from it. But arcs with a capacity can start
        # at it, which leaves the duals feasible, and then the dual method is the faster.
        prefers_dual = self.tracker.options.method == "dual" or self.problem.capacity is not None
        self.solver.highs.set_options(METHODS["dual" if prefers_dual else "primal"])

    def solve(self) -> MasterOptimum:
        """Return the certified optimum on the listed arcs."""
        optimum = self.solver.solve()
        flows = np.concatenate([optimum.x[: self._first_arcs], optimum.x[self._artificials.stop :]])
        duals = np.abs(optimum.duals)
        violations = np.bincount(self._artificial_rows, optimum.x[self._artificials], len(duals))
        penalty = float(duals @ violations)
        is_feasible = True
        if penalty:
            # Amounts balance only to within their rounding, and artificial variables take up the difference.
            magnitudes = abs(self.template.columns(self.arcs).matrix) @ flows + violations
            is_feasible = penalty <= _ROUNDING_OF_AMOUNTS * float(duals @ magnitudes)
        gross_cost = float(np.abs(self._in_objective(self.arcs).cost) @ flows) + penalty
        return MasterOptimum(optimum, flows, is_feasible, self.template.duals(optimum.duals), gross_cost)

    def _in_objective(self, arcs: Arcs) -> Arcs:
        return arcs if self.uses_costs else replace(arcs, cost=np.zeros(len(arcs)))

    def _on_columns(self, of_leading_arcs: np.ndarray, of_others: float) -> np.ndarray:
        return np.append(of_leading_arcs, np.full(self._artificials.stop - len(of_leading_arcs), of_others))

    def _with_artificials(self, program: LinearProgram, penalties: np.ndarray) -> tuple[LinearProgram, np.ndarray]:
        """Add a variable for each bound of the model that may be violated. Return the row of each too."""
        short = np.flatnonzero(np.isfinite(penalties) & np.isfinite(self.template.row_lower))
        over = np.flatnonzero(np.isfinite(penalties) & np.isfinite(self.template.row_upper))
        rows = np.concatenate([short, over])
        signs = np.repeat([1.0, -1.0], [len(short), len(over)])
        return _with_unit_columns(program, rows, signs, penalties[rows], np.full(len(rows), np.inf)), rows


def _with_slacks(program: LinearProgram, duals: np.ndarray) -> LinearProgram:
    """Write each inequality that has a dual as an equation with a slack, because only those can be shifted by it."""
    rows = np.flatnonzero(~program.is_equality & (duals != 0))
    at_upper = duals[rows] < 0
    widths = program.row_upper[rows] - program.row_lower[rows]
    row_lower, row_upper = program.row_lower.copy(), program.row_upper.copy()
    row_lower[rows] = row_upper[rows] = np.where(at_upper, row_upper[rows], row_lower[rows])
    program = replace(program, row_lower=row_lower, row_upper=row_upper)
    return _with_unit_columns(program, rows, np.where(at_upper, 1.0, -1.0), np.zeros(len(rows)), widths)


def _with_unit_columns(
    program: LinearProgram, rows: np.ndarray, signs: np.ndarray, cost: np.ndarray, upper: np.ndarray
) -> LinearProgram:
    if not len(rows):
        return program
    matrix = sparse.csc_array((signs, rows, np.arange(len(rows) + 1)), shape=(program.row_count, len(rows)))
    return program.with_columns(Columns(cost, matrix, upper))
