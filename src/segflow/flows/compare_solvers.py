"""Run one problem through several formulations and methods."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import median
from typing import Any

import pandas as pd

from segflow.errors import InputError, SolverError, check_choice, check_count
from segflow.flows.emd import FORMULATIONS, emd
from segflow.flows.result import Transport
from segflow.flows.transport import transport
from segflow.solver.options import SolverOptions
from segflow.solver.solution import Solution

_LEADING_COLUMNS = ["formulation", "options", "method", "status", "cost", "seconds"]
_METHODS = ("dual", "primal", "ipm")


def compare_solvers(
    function: Callable[..., Any],
    *args: Any,
    formulations: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    options: SolverOptions | Mapping[str, SolverOptions] | None = None,
    repeats: int = 1,
    **kwargs: Any,
) -> pd.DataFrame:
    """Call ``function(*args, **kwargs)`` with each formulation and method, and return a row for each run.

    Parameters
    ----------
    function
        ``sf.emd``, ``sf.transport``, ``sf.min_cost_flow`` or ``sf.solve``. The last two have one formulation.
    formulations
        By default, all that fit the problem.
    methods
        By default ``"dual"``, ``"primal"`` and ``"ipm"``, or the method of each named set of options.
    options
        The options of every run, or a dict of named sets to compare, whose names go in the column ``options``. A run
        that fails or reaches a limit has the cause in ``status``.
    repeats
        How often to time each run. ``seconds`` is the median, beside ``seconds_min`` and ``seconds_max``.

    Examples
    --------
    >>> import segflow as sf
    >>> both = ["transportation", "line"]
    >>> table = sf.compare_solvers(sf.emd, [0, 1, 3], [5, 6, 8], formulations=both, methods=["dual"])
    >>> table[["formulation", "method", "status", "columns"]]
          formulation method   status  columns
    0  transportation   dual  optimal        9
    1            line   dual  optimal       10
    """
    check_count("repeats", repeats)
    rows: list[dict[str, Any]] = []
    refusals: list[InputError] = []
    for formulation, (name, setting) in product(
        _formulations_to_try(function, formulations), _settings(options, methods)
    ):
        call = partial(function, *args, options=setting, **kwargs)
        if formulation is not None:
            call = partial(call, formulation=formulation)
        try:
            rows.append(
                {"formulation": formulation, "options": name, "method": setting.method, **_median_run(call, repeats)}
            )
        except InputError as error:
            if formulations is not None:
                raise
            refusals.append(error)  # this formulation does not fit the problem
    if not rows:
        raise refusals[0] if refusals else InputError("methods must name at least one method.")
    table = pd.DataFrame(rows)
    table = table.reindex(columns=_LEADING_COLUMNS + [name for name in table if name not in _LEADING_COLUMNS])
    return table if isinstance(options, Mapping) else table.drop(columns="options")


def _settings(options: Any, methods: Sequence[str] | None) -> list[tuple[str | None, SolverOptions]]:
    """Return the options of each run, with the name of their set."""
    named = options if isinstance(options, Mapping) else {None: options or SolverOptions()}
    if not named or not all(isinstance(setting, SolverOptions) for setting in named.values()):
        raise InputError("options must be an sf.SolverOptions, or a dict from names to such options.")
    if methods is None and isinstance(options, Mapping):
        return list(named.items())
    asked = _METHODS if methods is None else methods
    return [(name, replace(setting, method=method)) for name, setting in named.items() for method in asked]


def _formulations_to_try(function: Callable[..., Any], asked: Sequence[str] | None) -> Sequence[str | None]:
    if function not in (emd, transport):
        if asked is not None:
            raise InputError("formulations applies to sf.emd and sf.transport only. Leave it out.")
        return [None]
    for name in asked or ():
        check_choice("formulations", name, FORMULATIONS)
    return asked or [name for name in FORMULATIONS if name != "auto"]


def _median_run(call: Callable[[], Transport | Solution], repeats: int) -> dict[str, Any]:
    runs = sorted((_timed_run(call) for _ in range(repeats)), key=lambda run: run["seconds"])
    seconds = [run["seconds"] for run in runs]
    return {**runs[repeats // 2], "seconds": median(seconds), "seconds_min": seconds[0], "seconds_max": seconds[-1]}


def _timed_run(call: Callable[[], Transport | Solution]) -> dict[str, Any]:
    start = time.perf_counter()
    try:
        result = call()
    except SolverError as error:
        return {"status": error.status, "seconds": time.perf_counter() - start}
    stats = result.stats
    return {
        "formulation": stats.formulation,
        "status": "optimal" if isinstance(result, Solution) or result.bound == result.cost else "within gap",
        "cost": result.cost if isinstance(result, Transport) else result.objective,
        "seconds": time.perf_counter() - start,
        "ran": stats.method,
        **{name: getattr(stats, name) for name in ("rows", "columns", "iterations", "pricing_rounds", "refinements")},
        "bound": result.bound,
        "gap": result.certificate.gap,
        "infeasibility": result.certificate.infeasibility,
        **{f"{stage}_seconds": seconds for stage, seconds in stats.seconds.items()},
    }
