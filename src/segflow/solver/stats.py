"""The statistics of one call, and the limits on its time and iterations."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from segflow.errors import InputError, SolverError
from segflow.solver.options import SolverOptions

_FASTEST_BUILD = 2e-6  # seconds for each arc, which Pyomo beats on no machine
_HISTORY = ["round", "seconds", "arcs", "iterations", "objective", "bound"]


@dataclass(frozen=True)
class Stats:
    """What it took to find an answer.

    Attributes
    ----------
    formulation
        The formulation that ran, or the model's name.
    method
        The methods that really iterated, in order, such as ``"pdlp + dual"``. ``"presolve"`` if none had to,
        because presolve or the warm start left nothing to do.
    rows, columns
        The size of the last problem that HiGHS held.
    iterations
        Iterations of all runs together.
    pricing_rounds
        Passes over all arcs, for the ``"columns"`` formulation.
    refinements
        Extra runs that it took to pass the certificate.
    seconds
        Time by stage: ``build``, ``handoff``, ``solve``, ``check``, and ``seed``, ``price`` or ``plan`` where they ran.
    """

    formulation: str
    method: str
    rows: int
    columns: int
    iterations: int
    pricing_rounds: int
    refinements: int
    seconds: dict[str, float]
    _rounds: tuple[tuple[float, ...], ...] = field(default=(), repr=False)

    @property
    def history(self) -> pd.DataFrame:
        """A row for each round of a transport problem's solve, with the totals so far.

        ``objective`` is the cost of the plan, or NaN while there is no feasible one. No plan costs less than ``bound``.
        """
        return pd.DataFrame(self._rounds, columns=_HISTORY)


class Tracker:
    """Keeps the running totals behind :class:`Stats`, and holds a call to its deadline.

    It also has the call's two listeners: ``log`` takes HiGHS's log, and ``report`` takes each improved solution of a
    mixed-integer program.
    """

    def __init__(self, options: SolverOptions | None) -> None:
        if not isinstance(options, SolverOptions | None):
            raise InputError(f"options must be an sf.SolverOptions, not a {type(options).__name__}.")
        self.options = options or SolverOptions()
        time_limit = self.options.time_limit
        self._start = time.perf_counter()
        self.deadline = math.inf if time_limit is None else self._start + time_limit
        self.rounds: list[tuple[float, ...]] = []
        self.methods: list[str] = []
        self.rows = 0
        self.columns = 0
        self.iterations = 0
        self.pricing_rounds = 0
        self.refinements = 0
        self.seconds: dict[str, float] = {}
        self.log: Callable[[str], None] = _print_log
        self.report: Callable[[Any], None] = _ignore

    def without_reports(self) -> Tracker:
        """Return a tracker with the same limits, for a solve whose solutions are of no use to the caller."""
        silent = copy.copy(self)
        silent.report = _ignore
        return silent

    def without_listeners(self) -> Tracker:
        """Return a copy that can be sent to another process. The clock of the deadline is the same in all."""
        portable = self.without_reports()
        portable.log, portable.options = _print_log, replace(self.options, callback=None)
        return portable

    def take_totals(self, other: Tracker) -> None:
        """Go on from the totals of a copy."""
        vars(self).update(vars(other), options=self.options, log=self.log, report=self.report)

    def seconds_left(self) -> float:
        """Return the time until the deadline."""
        return max(self.deadline - time.perf_counter(), 0.0)

    def check_deadline(self, *, arcs_to_build: int = 0, grace: float = 0.0) -> None:
        """Raise if the time has been up for ``grace`` seconds.

        Pyomo cannot be stopped while it builds, so a model that no machine could build in time is not begun.
        """
        if time.perf_counter() + arcs_to_build * _FASTEST_BUILD >= self.deadline + grace:
            raise limit_reached("time_limit", self.options.time_limit, "time_limit")

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage, unless the time is already up."""
        self.check_deadline()
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    def record_run(self, rows: int, columns: int, iterations: dict[str, int]) -> None:
        """Count one run of HiGHS, with the iterations of each method that took part."""
        self.rows, self.columns = rows, columns
        self.methods += [method for method in iterations if method not in self.methods]
        self.iterations += sum(iterations.values())

    def record_round(self, arcs: int, objective: float, bound: float) -> None:
        """Add a row to the history, and show it to the caller."""
        number, seconds = len(self.rounds) + 1, time.perf_counter() - self._start
        self.rounds.append((number, seconds, arcs, self.iterations, objective, bound))
        if self.options.log:
            work = f"{seconds:.3f} s, {arcs:,} arcs, {self.iterations:,} iterations"
            self.log(f"Round {number}: objective {objective:.10g}, bound {bound:.10g} ({work})\n")
        if self.options.callback is not None:
            self.options.callback(pd.Series(self.rounds[-1], _HISTORY, dtype=object))

    def lift_limits(self) -> None:
        """Let the work that is left after a limit go on, which is to hand over the best answer so far."""
        self.deadline = math.inf

    def stats(self, formulation: str) -> Stats:
        """Freeze the totals."""
        return Stats(
            formulation=formulation,
            method=" + ".join(self.methods) or "presolve",
            rows=self.rows,
            columns=self.columns,
            iterations=self.iterations,
            pricing_rounds=self.pricing_rounds,
            refinements=self.refinements,
            seconds=dict(self.seconds),
            _rounds=tuple(self.rounds),
        )


def limit_reached(option: str, value: Any, status: str) -> SolverError:
    """Name the option that stopped a solve."""
    return SolverError(f"The limit {option}={value} was reached before an optimum. Raise it, or leave it out.", status)


def _print_log(text: str) -> None:
    print(text, end="")  # through Python, so that a notebook shows it


def _ignore(_: Any) -> None:
    pass
