"""Solve a linear program to a certified optimum: scale, solve, check, and refine until the check passes.

HiGHS's tolerances are absolute, so it cannot see an amount or a cost far below the others. Refinement zooms in on
what is still wrong, and hands that to HiGHS as the same program with other bounds or costs (iterative refinement,
after Gleixner, Steffy and Wolter).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from segflow.errors import SolverError
from segflow.solver import scaling
from segflow.solver.certificate import EPSILON, Certificate, Check, check, exact_dot, reduced_costs
from segflow.solver.highs import HighsWrapper
from segflow.solver.linear_program import LinearProgram
from segflow.solver.options import METHODS
from segflow.solver.stats import Tracker

_PRIMAL_ROUNDS, _DUAL_ROUNDS = 12, 5
_FAR = 2.0**26  # a zoomed bound beyond this is as good as none
_DEAR = 2.0**24  # a zoomed cost beyond this is as good as forbidden
# Steepest-edge weights for a given basis take quadratic time to set up, so later runs use Devex.
_WARM = {**METHODS["dual"], "simplex_dual_edge_weight_strategy": 1}
_SLACK = 24 * EPSILON


@dataclass(frozen=True)
class Optimum:
    """A certified optimum, in the program's own units. ``error`` estimates how far ``objective`` is off."""

    objective: float
    x: np.ndarray
    duals: np.ndarray
    reduced_costs: np.ndarray
    certificate: Certificate
    error: float


class RefiningSolver:
    """A program loaded in HiGHS, which can be solved again with new right-hand sides or more columns.

    ``hint`` is a guess at the duals of the equality rows, from which the dual simplex method then starts.
    """

    def __init__(
        self,
        program: LinearProgram,
        tracker: Tracker,
        tuning: Mapping[str, Any] | None = None,
        hint: np.ndarray | None = None,
    ) -> None:
        self.tracker = tracker
        with tracker.stage("handoff"):
            self._rows, self._columns = scaling.equilibrate(program)
            self.program = program = program.scaled(self._rows, self._columns)
            self._shift = np.zeros(len(self._rows)) if hint is None else hint / self._rows
            self._shifted_cost = reduced_costs(program, self._shift)
            self._cost_zoom = scaling.cost_zoom(self._shifted_cost)
            self._pinned = np.zeros(len(self._rows))
            self.engine = HighsWrapper(
                replace(program, cost=self._shifted_cost * self._cost_zoom), tracker, tuning or {}
            )
        self._look_at_whole()

    def set_row_values(self, values: np.ndarray) -> None:
        """Give every row a new value that it must equal."""
        self.program = replace(self.program, row_lower=values * self._rows, row_upper=values * self._rows)

    def add_columns(self, cost: np.ndarray, matrix: sparse.csc_array, upper: np.ndarray) -> None:
        """Append variables that run from zero to ``upper``."""
        with self.tracker.stage("handoff"):
            matrix = sparse.csc_array(
                (matrix.data * self._rows[matrix.indices], matrix.indices, matrix.indptr), matrix.shape
            )
            self.program = self.program.with_columns(cost, matrix, upper)
            self._columns = np.concatenate([self._columns, np.ones(len(cost))])
            self._shifted_cost = reduced_costs(self.program, self._shift)
            self.engine.add_columns(self._zoomed_costs()[len(self._columns) - len(cost) :], matrix, upper)

    def break_ties(self, nudge: np.ndarray) -> None:
        """Reach a good basis with ``nudge`` added to the costs. The primal method then goes on with the true ones."""
        self._look_at_whole()
        costs = self._zoomed_costs()
        self.engine.set_costs(costs + nudge * self._columns * self._cost_zoom)
        self._run()
        self.engine.set_costs(costs)
        self.engine.set_options(METHODS["primal"])

    def solve(self) -> Optimum:
        """Return the certified optimum, or raise :class:`SolverError`."""
        if not len(self.program.cost):
            empty = np.zeros(0)
            return Optimum(0.0, empty, np.zeros(len(self._rows)), empty, Certificate(0.0, 0.0), 0.0)
        self._look_at_whole()
        for depth in range(_PRIMAL_ROUNDS):
            for attempt in range(_DUAL_ROUNDS):
                if depth or attempt:
                    self.tracker.refinements += 1
                    self.engine.set_options(_WARM)
                x, step = self._run()
                with self.tracker.stage("check"):
                    verdict = check(self.program, x, self._shift, self._shifted_cost, step, self._origin is not None)
                if verdict.dual_ok:
                    break
                if self._origin is not None and np.abs(x - self._origin).max() * self._zoom > _FAR / 4:
                    self._look_at_whole()  # a better plan lies beyond the zoomed view
                self._zoom_on_prices(self._shift + step, verdict)
            if verdict.primal_ok and verdict.dual_ok:
                duals, reduced = (self._shift + step) * self._rows, verdict.reduced / self._columns
                objective = exact_dot(self.program.cost, x)
                return Optimum(objective, x * self._columns, duals, reduced, verdict.certificate, verdict.error)
            if verdict.violation.any():
                self._zoom_on_rows(x, verdict)
            else:
                self._look_at_whole()
        raise SolverError(
            "No answer passed the optimality check: the numbers span too many orders of magnitude. "
            "Drop negligible amounts, and leave forbidden arcs out instead of giving them a huge cost."
        )

    def load_unshifted(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Solve the plain scaled program from the last basis. Return the units of its rows, columns and objective."""
        self._shift, self._shifted_cost = np.zeros(len(self._rows)), self.program.cost
        self._cost_zoom, self._pinned = scaling.cost_zoom(self.program.cost), np.zeros(len(self._rows))
        self.engine.set_costs(self.program.cost * self._cost_zoom)
        self.engine.set_options(_WARM)
        self._look_at_whole()
        self._run()
        return 1 / (self._rows * self._zoom), self._columns / self._zoom, 1 / (self._zoom * self._cost_zoom)

    def _look_at_whole(self) -> None:
        program = self.program
        self._origin: np.ndarray | None = None
        self._zoom = scaling.amount_zoom(program)
        self._below, self._above = program.row_lower, program.row_upper
        self._magnitude = 2 * np.abs(np.clip(0, program.row_lower, program.row_upper))

    def _zoom_on_rows(self, x: np.ndarray, verdict: Check) -> None:
        """Look for the step from ``x`` that mends the violated rows, and leaves the others as they are."""
        mend = verdict.violation > 0
        met = np.where(mend, 0, np.clip(0, verdict.below, verdict.above))
        self._origin, self._magnitude = x, verdict.magnitude
        self._below, self._above = verdict.below - met, verdict.above - met
        self._zoom = scaling.scale_factor(float(verdict.violation.sum()), 2.0**10)

    def _zoom_on_prices(self, duals: np.ndarray, verdict: Check) -> None:
        """Subtract the duals from the costs, which moves no optimum, and magnify what is left."""
        program = self.program
        self._cost_zoom = scaling.scale_factor(verdict.worst_price, 2.0**4)
        # That holds for equalities only, so an inequality with a high price is pinned to its bound.
        tight = np.abs(np.where(duals > 0, verdict.below, verdict.above)) <= 1e-9 * verdict.magnitude
        equality = program.row_lower == program.row_upper
        self._pinned = np.where(~equality & tight & (np.abs(duals) * self._cost_zoom > _DEAR / 16), np.sign(duals), 0)
        self._shift = np.where(equality | (self._pinned != 0), duals, 0)
        self._shifted_cost = reduced_costs(program, self._shift)
        self.engine.set_costs(self._zoomed_costs())

    def _zoomed_costs(self) -> np.ndarray:
        return np.clip(self._shifted_cost, -_DEAR * 8 / self._cost_zoom, _DEAR * 8 / self._cost_zoom) * self._cost_zoom

    def _run(self) -> tuple[np.ndarray, np.ndarray]:
        """Run HiGHS on the current view. Return the variables, and the step in the duals."""
        program, origin = self.program, 0.0 if self._origin is None else self._origin
        with self.tracker.stage("handoff"):
            self.engine.set_bounds(self._zoomed(program.lower - origin), self._zoomed(program.upper - origin))
        below = np.where(self._pinned < 0, self._above, self._below)
        above = np.where(self._pinned > 0, self._below, self._above)
        heaviest = np.arange(len(below)) == self._magnitude.argmax() if len(below) else 0
        # Amounts that balance only to within their rounding need slack: in one row if that will do, else in all.
        for attempt, share in enumerate((0.0, _SLACK * heaviest, EPSILON, _SLACK)):
            slack = np.minimum(share * self._magnitude, 2.0**11 / self._zoom)
            self.engine.set_row_bounds(self._zoomed(below - slack), self._zoomed(above + slack))
            try:
                x, step = self.engine.run()
                break
            except SolverError as error:
                if error.status not in ("infeasible", "unbounded") or attempt == 3:
                    raise
                # Presolve and the primal method both give false verdicts on extreme numbers, so ask again without.
                self.engine.set_options({**_WARM, "presolve": "off"} if attempt else _WARM)
        return np.clip(origin + x / self._zoom, program.lower, program.upper), step / self._cost_zoom

    def _zoomed(self, bounds: np.ndarray) -> np.ndarray:
        far = (1e200 if self._origin is None else _FAR) / self._zoom
        return np.where(np.isinf(bounds), bounds, np.clip(bounds, -far, far) * self._zoom)
