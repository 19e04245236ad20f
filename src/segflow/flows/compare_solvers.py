"""Run one problem through several formulations and methods."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from segflow.errors import InputError, SolverError, check_choice
from segflow.flows.emd import FORMULATIONS, emd
from segflow.flows.result import Transport
from segflow.flows.transport import transport
from segflow.solver.options import SolverOptions
from segflow.solver.solution import Solution

_LEADING_COLUMNS = ["formulation", "method", "status", "cost", "seconds"]


def compare_solvers(
    function: Callable[..., Any],
    *args: Any,
    formulations: Sequence[str] | None = None,
    methods: Sequence[str] = ("dual", "primal", "ipm"),
    options: SolverOptions | None = None,
    **kwargs: Any,
) -> pd.DataFrame:
    """Call ``function(*args, **kwargs)`` with each formulation and method, and return a row for each run.

    Parameters
    ----------
    function
        ``sf.emd``, ``sf.transport``, ``sf.min_cost_flow`` or ``sf.solve``. The last two have one formulation.
    formulations
        By default, all that fit the problem.
    options
        The options of every run, apart from the method. A run that fails or reaches a limit has the cause in
        ``status``.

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
    settings = [replace(options or SolverOptions(), method=method) for method in methods]
    rows: list[dict[str, Any]] = []
    refusals: list[InputError] = []
    for formulation, setting in product(_formulations_to_try(function, formulations), settings):
        call = partial(function, *args, options=setting, **kwargs)
        if formulation is not None:
            call = partial(call, formulation=formulation)
        try:
            rows.append({"formulation": formulation, "method": setting.method, **_timed_run(call)})
        except InputError as error:
            if formulations is not None:
                raise
            refusals.append(error)  # this formulation does not fit the problem
    if not rows:
        raise refusals[0] if refusals else InputError("methods must name at least one method.")
    table = pd.DataFrame(rows)
    return table.reindex(columns=_LEADING_COLUMNS + [name for name in table if name not in _LEADING_COLUMNS])


def _formulations_to_try(function: Callable[..., Any], asked: Sequence[str] | None) -> Sequence[str | None]:
    if function not in (emd, transport):
        if asked is not None:
            raise InputError("formulations applies to sf.emd and sf.transport only. Leave it out.")
        return [None]
    for name in asked or ():
        check_choice("formulations", name, FORMULATIONS)
    return asked or [name for name in FORMULATIONS if name != "auto"]


def _timed_run(call: Callable[[], Transport | Solution]) -> dict[str, Any]:
    start = time.perf_counter()
    try:
        result = call()
    except SolverError as error:
        return {"status": error.status, "seconds": time.perf_counter() - start}
    stats = result.stats
    return {
        "formulation": stats.formulation,
        "status": "optimal",
        "cost": result.cost if isinstance(result, Transport) else result.objective,
        "seconds": time.perf_counter() - start,
        "ran": stats.method,
        **{name: getattr(stats, name) for name in ("rows", "columns", "iterations", "pricing_rounds", "refinements")},
        "gap": result.certificate.gap,
        "infeasibility": result.certificate.infeasibility,
        **{f"{stage}_seconds": seconds for stage, seconds in stats.seconds.items()},
    }
