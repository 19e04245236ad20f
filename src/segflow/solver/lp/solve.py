"""Solve a linear program (LP) of which nothing is known beforehand."""

from functools import partial

from segflow.solver.highs.worker import run_in_worker
from segflow.solver.lp.certificate import Optimum
from segflow.solver.lp.linear_program import LinearProgram
from segflow.solver.lp.ranging import Ranges, ranges_at
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.stats import Tracker

_WORKER_COLUMNS = 100_000  # with fewer, HiGHS's presolve ends soon enough for a limit or Ctrl-C


def solve_lp(program: LinearProgram, tracker: Tracker, *, ranging: bool) -> tuple[Optimum, Ranges | None]:
    """Return the certified optimum, and its ranges if they are asked for."""
    task = partial(_solve, program, ranging)
    return run_in_worker(task, tracker) if program.column_count >= _WORKER_COLUMNS else task(tracker)


def _solve(program: LinearProgram, ranging: bool, tracker: Tracker) -> tuple[Optimum, Ranges | None]:
    optimum = RefiningSolver(program, tracker).solve()
    return optimum, ranges_at(program, optimum.x, optimum.duals, tracker) if ranging else None
