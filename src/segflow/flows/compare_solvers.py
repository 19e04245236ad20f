"""Run one problem through several formulations and methods."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

from segflow.errors import InputError, SolverError, check_choice
from segflow.flows.emd import FORMULATIONS, emd
from segflow.flows.transport import transport
from segflow.solver.options import SolverOptions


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
    has_formulations = function in (emd, transport)
    if formulations is not None and not has_formulations:
        raise InputError("formulations applies to sf.emd and sf.transport only. Leave it out.")
    for name in formulations or ():
        check_choice("formulations", name, FORMULATIONS)
    settings = [replace(options or SolverOptions(), method=method) for method in methods]
    rows, refusals = [], []
    for formulation, setting in product(formulations or (FORMULATIONS[1:] if has_formulations else [""]), settings):
        row = {"formulation": formulation or None, "method": setting.method}
        start = time.perf_counter()
        try:
            result = function(*args, options=setting, **kwargs, **({"formulation": formulation} if formulation else {}))
        except InputError as error:
            if formulations is not None:
                raise
            refusals.append(error)
        except SolverError as error:
            rows.append({**row, "status": error.status, "seconds": time.perf_counter() - start})
        else:
            rows.append({**row, **_measures(result), "seconds": time.perf_counter() - start})
    if not rows:
        raise refusals[0] if refusals else InputError("methods must name at least one method.")
    leading = ["formulation", "method", "status", "cost", "seconds"]
    table = pd.DataFrame(rows)
    return table.reindex(columns=leading + [name for name in table if name not in leading])


def _measures(result: Any) -> dict[str, Any]:
    stats = result.stats
    return {
        "formulation": stats.formulation,
        "status": "optimal",
        "cost": result.cost if hasattr(result, "cost") else result.objective,
        "ran": stats.method,
        **{name: getattr(stats, name) for name in ("rows", "columns", "iterations", "pricing_rounds", "refinements")},
        "gap": result.certificate.gap,
        "infeasibility": result.certificate.infeasibility,
        **{f"{stage}_seconds": seconds for stage, seconds in stats.seconds.items()},
    }
