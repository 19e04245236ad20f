"""Solve a linear program to a certified optimum: scale, solve, check, and refine until the check passes.

HiGHS's tolerances are absolute, so it cannot see an amount or a cost far below the others. Iterative refinement
(Gleixner, Steffy and Wolter) shifts the program to the answer so far, magnifies what is still wrong, and solves again.
Primal refinement does that to the bounds, and dual refinement to the costs.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segflow.errors import SolverError
from segflow.solver.highs.wrapper import HighsWrapper
from segflow.solver.lp import scaling
from segflow.solver.lp.certificate import OBJECTIVE_TOLERANCE, Certificate, Optimum, ShiftedCosts, Verdict, check
from segflow.solver.lp.exact_arithmetic import EPSILON, exact_dot
from segflow.solver.lp.linear_program import Columns, LinearProgram
from segflow.solver.lp.subproblem import DualShift, PrimalShift
from segflow.solver.options import METHODS, WARM_DUAL_SIMPLEX
from segflow.solver.stats import Tracker

_PRIMAL_ROUNDS = 12
_DUAL_ROUNDS = 5  # within each primal round

_ROUNDING_SLACK = 24 * EPSILON  # of a row's size: enough for amounts that balance only to within their rounding
_LARGEST_SLACK = 2.0**11  # in HiGHS's units, so that slack never outweighs the violation that is being repaired
_LARGEST_GUIDE = 2.0**13
_COST_CEILINGS = 2.0**6, 2.0**16  # as multiples of the largest cost that is used, in the order tried


@dataclass(frozen=True)
class _Candidate:
    """A primal and dual pair of the equilibrated program, and how it did in the check."""

    x: np.ndarray
    duals: np.ndarray
    verdict: Verdict


class RefiningSolver:
    """A program loaded in HiGHS, which can be solved again with new right-hand sides or more columns.

    ``tuning`` holds the HiGHS options that suit the formulation. ``dual_guess`` is a guess at the duals of the
    equality rows, from which the dual simplex method then starts.
    """

    def __init__(
        self,
        program: LinearProgram,
        tracker: Tracker,
        tuning: Mapping[str, Any] | None = None,
        dual_guess: np.ndarray | None = None,
    ) -> None:
        self.tracker = tracker
        with tracker.stage("handoff"):
            self._row_scale, self._column_scale = scaling.equilibrate(program)
            self._program = program.scaled(self._row_scale, self._column_scale)
            self._primal = PrimalShift.none(self._program)
            scaled_guess = None if dual_guess is None else dual_guess / self._row_scale
            self._dual = DualShift.starting_from(self._program, scaled_guess)
            row_lower, row_upper = map(self._primal.magnified, (self._program.row_lower, self._program.row_upper))
            lower, upper = self._primal.variable_bounds(self._program)
            first = LinearProgram(self._dual.costs(), self._program.matrix, row_lower, row_upper, lower, upper)
            self.highs = HighsWrapper(first, tracker, tuning or {})

    def solve(self) -> Optimum:
        """Return the certified optimum, or raise :class:`SolverError`."""
        if not self._program.column_count:
            if (self._program.row_lower > 0).any() or (self._program.row_upper < 0).any():
                raise SolverError("The problem is infeasible: it has no variables.", "infeasible")
            nothing = np.zeros(0)
            return Optimum(0.0, nothing, np.zeros(self._program.row_count), nothing, Certificate(0.0, 0.0), 0.0)
        return self._unscaled(self._with_small_duals(self._refined()))

    def _refined(self) -> _Candidate:
        self._primal = PrimalShift.none(self._program)
        for primal_round in range(_PRIMAL_ROUNDS):
            candidate = self._refine_duals(is_first_round=primal_round == 0)
            verdict = candidate.verdict
            if verdict.primal_ok and verdict.dual_ok:
                return candidate
            if verdict.rows.violation.any():
                self._primal = PrimalShift.to_repair(candidate.x, verdict.rows)
            else:
                self._primal = PrimalShift.none(self._program)
        raise SolverError(
            "No answer passed the optimality check: the numbers span too many orders of magnitude. "
            "Drop negligible amounts, leave forbidden arcs out instead of giving them a huge cost, "
            "and center coefficients that differ only in their last digits."
        )

    def _with_small_duals(self, candidate: _Candidate) -> _Candidate:
        """Exchange duals that are too large to prove the objective once they are rounded to floats.

        An unused variable with a huge cost can be basic, and the duals are then of its size. Duals that prove the same
        objective with that cost lowered hold for the true cost too.
        """
        program, x = self._program, candidate.x
        sizes = np.abs(program.cost)
        largest_used = sizes.max(initial=0, where=x != program.lower) or sizes.min(initial=np.inf, where=sizes > 0)
        gross = float((sizes * np.abs(x)).sum())
        rounding = EPSILON * float((np.abs(candidate.duals) * candidate.verdict.rows.magnitude).sum())
        if rounding <= OBJECTIVE_TOLERANCE * gross:
            return candidate
        for factor in _COST_CEILINGS:
            cost = np.minimum(program.cost, factor * largest_used)
            are_small = np.abs(candidate.duals).max() <= _COST_CEILINGS[0] * factor * largest_used
            if are_small or (cost == program.cost).all():
                break
            solver = RefiningSolver(replace(program, cost=cost), self.tracker, {**WARM_DUAL_SIMPLEX, "presolve": "off"})
            solver.highs.start_from(self.highs)
            self.tracker.refinements += 1
            try:
                duals = solver._unscaled(solver._refined()).duals
            except SolverError as error:
                if error.is_limit:
                    raise
                continue
            verdict = check(program, x, ShiftedCosts.under(program, duals), np.zeros(len(duals)), True)
            if verdict.primal_ok and verdict.dual_ok:
                return _Candidate(x, duals, verdict)
        return candidate

    def set_right_hand_sides(self, values: np.ndarray) -> None:
        """Give every row a new value that it must equal."""
        scaled = values * self._row_scale
        self._program = replace(self._program, row_lower=scaled, row_upper=scaled)

    def set_costs(self, cost: np.ndarray) -> None:
        """Give every variable a new cost."""
        self._program = replace(self._program, cost=cost * self._column_scale)
        self._shift_costs(DualShift.starting_from(self._program))

    def add_columns(self, columns: Columns) -> None:
        """Append variables, and keep the basis."""
        with self.tracker.stage("handoff"):
            matrix = columns.matrix.copy()
            matrix.data *= self._row_scale[matrix.indices]
            scaled = replace(columns, matrix=matrix)
            first_new = self._program.column_count
            self._program = self._program.with_columns(scaled)
            self._column_scale = np.concatenate([self._column_scale, np.ones(len(columns.cost))])
            self._dual = self._dual.extended_to(self._program)
            self.highs.add_columns(
                Columns(self._dual.costs()[first_new:], matrix, self._primal.magnified(columns.upper))
            )

    def break_ties(self, guide: np.ndarray) -> None:
        """Reach a good basis under other costs, of about 1. The primal simplex method goes on with the true ones."""
        self._primal = PrimalShift.none(self._program)
        self.highs.set_costs(np.minimum(guide * self._column_scale, _LARGEST_GUIDE) * scaling.TYPICAL_COST)
        self._solve_subproblem()
        self.highs.set_costs(self._dual.costs())
        self.highs.set_options(METHODS["primal"])

    def _refine_duals(self, *, is_first_round: bool) -> _Candidate:
        """Solve under the current primal shift, and refine the duals until they pass or the rounds run out."""
        for dual_round in range(_DUAL_ROUNDS):
            if dual_round or not is_first_round:
                self.tracker.refinements += 1
                self.highs.set_options(WARM_DUAL_SIMPLEX)
            candidate = self._solve_and_check()
            if candidate.verdict.dual_ok:
                break
            if self._primal.may_cut_off(candidate.x):
                self._primal = PrimalShift.none(self._program)
            self._shift_costs(DualShift.to_repair(self._program, candidate.duals, candidate.verdict))
        return candidate

    def _shift_costs(self, shift: DualShift) -> None:
        self._dual = shift
        self.highs.set_costs(shift.costs())

    def _solve_and_check(self) -> _Candidate:
        x, dual_step = self._solve_subproblem()
        with self.tracker.stage("check"):
            refined = self._primal.origin is not None
            verdict = check(self._program, x, self._dual.shifted, dual_step, refined)
        return _Candidate(x, self._dual.shifted.duals + dual_step, verdict)

    def _solve_subproblem(self) -> tuple[np.ndarray, np.ndarray]:
        """Run HiGHS under the current shifts. Return the variables, and the step in the duals."""
        primal, pinned = self._primal, self._dual.pinned
        with self.tracker.stage("handoff"):
            self.highs.set_bounds(*primal.variable_bounds(self._program))
        row_lower = np.where(pinned < 0, primal.row_upper, primal.row_lower)
        row_upper = np.where(pinned > 0, primal.row_lower, primal.row_upper)
        step, dual_step = self._run_with_retries(row_lower, row_upper)
        return primal.restored(step, self._program), dual_step / self._dual.scale

    def _run_with_retries(self, row_lower: np.ndarray, row_upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Run HiGHS, and believe "infeasible" or "unbounded" only if it stays so with a little slack in the rows."""
        primal = self._primal
        for attempt, slack in enumerate(self._growing_slack()):
            # Presolve and the primal method both give false verdicts on extreme numbers, so retries do without.
            if attempt > 0:
                self.highs.set_options(WARM_DUAL_SIMPLEX)
            if attempt > 1:
                self.highs.set_options({"presolve": "off"})
            self.highs.set_row_bounds(primal.magnified(row_lower - slack), primal.magnified(row_upper + slack))
            try:
                return self.highs.run()
            except SolverError as error:
                if error.status not in ("infeasible", "unbounded"):
                    raise
                failure = error
        raise failure

    def _growing_slack(self) -> Iterator[np.ndarray | float]:
        """Yield the slack of each attempt: none, then in the largest row alone, and then in all rows."""
        yield 0.0
        magnitude = self._primal.row_magnitude
        largest_only = np.zeros(len(magnitude))
        if len(magnitude):
            largest_only[magnitude.argmax()] = magnitude.max()
        for slack in (_ROUNDING_SLACK * largest_only, EPSILON * magnitude, _ROUNDING_SLACK * magnitude):
            yield np.minimum(slack, _LARGEST_SLACK / self._primal.scale)

    def _unscaled(self, candidate: _Candidate) -> Optimum:
        verdict = candidate.verdict
        return Optimum(
            objective=exact_dot(self._program.cost, candidate.x),
            x=candidate.x * self._column_scale,
            duals=candidate.duals * self._row_scale,
            reduced_costs=verdict.reduced_costs / self._column_scale,
            certificate=verdict.certificate,
            error=verdict.error,
        )
