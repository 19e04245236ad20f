"""Count the time and the iterations of one call, and hold it to its limits."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from segflow.errors import InputError, SolverError
from segflow.solver.options import SolverOptions

_LEAST_SECONDS_AN_ARC = 2e-6


@dataclass(frozen=True)
class Stats:
    """What it took to find an answer.

    Attributes
    ----------
    formulation
        The formulation that ran, or the model's name.
    method
        The methods that really iterated, in order, such as ``"pdlp + dual"``. ``"presolve"`` if none had to.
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


class Tracker:
    """The running totals behind :class:`Stats`."""

    def __init__(self, options: SolverOptions | None) -> None:
        if not isinstance(options, SolverOptions | None):
            raise InputError(f"options must be an sf.SolverOptions, not a {type(options).__name__}.")
        self.options = options or SolverOptions()
        limit = self.options.time_limit
        self.deadline = math.inf if limit is None else time.perf_counter() + limit
        self.methods: list[str] = []
        self.rows = self.columns = self.iterations = self.pricing_rounds = self.refinements = 0
        self.seconds: dict[str, float] = {}

    def seconds_left(self, arcs_to_build: int = 0) -> float:
        """Return the time that is left, or raise if there is none.

        Pyomo cannot be stopped while it builds, so a model that no machine could build in time is not begun.
        """
        left = self.deadline - time.perf_counter()
        if left <= arcs_to_build * _LEAST_SECONDS_AN_ARC:
            raise SolverError(
                f"The time limit of {self.options.time_limit:g} s is too short to reach an optimum. Raise time_limit.",
                "time_limit",
            )
        return left

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage, unless the time is already up."""
        self.seconds_left()
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    def stats(self, formulation: str) -> Stats:
        """Freeze the totals."""
        method = " + ".join(dict.fromkeys(self.methods)) or "presolve"
        counts = self.rows, self.columns, self.iterations, self.pricing_rounds, self.refinements
        return Stats(formulation, method, *counts, dict(self.seconds))
