"""The trade-off between the cost and one side constraint."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from segflow.errors import InputError, SolverError, check_choice
from segflow.flows.formulations.choice import solve_on_arcs
from segflow.flows.result import Transport, finished, starting_from
from segflow.flows.side_constraints import SideConstraint
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.progress import progress_bar

_COLUMNS = ["at_least", "at_most", "status", "cost", "dual", "transport"]


def frontier(
    result: Transport,
    name: str,
    *,
    at_least: ArrayLike | None = None,
    at_most: ArrayLike | None = None,
    options: SolverOptions | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Solve a problem again for each value of one side constraint's bounds, and return a row for each.

    Parameters
    ----------
    result, name
        A result of :func:`emd` or :func:`transport`, and the name of one of its side constraints.
    at_least, at_most
        The values of the bounds: a list for one or both, or one number for all rows. A bound that is left out stays.
    options
        The options of each solve. A limit applies to each separately.

    Returns
    -------
    DataFrame
        ``at_least``, ``at_most``, ``status``, ``cost``, the constraint's ``dual``, and the ``transport`` with the plan.
        Where the status is that of a :class:`SolverError`, the cost is NaN, and the transport is the error's ``best``.

    Examples
    --------
    >>> import segflow as sf
    >>> crossing = sf.SideConstraint("crossing", sources=[True, False], targets=[False, True], at_least=0)
    >>> result = sf.emd([0, 10], [0, 10], constraints=[crossing])
    >>> frontier(result, "crossing", at_least=[0.1, 0.3, 0.6])[["at_least", "status", "cost", "dual"]]
       at_least      status  cost  dual
    0       0.1     optimal   2.0  20.0
    1       0.3     optimal   6.0  20.0
    2       0.6  infeasible   NaN   NaN
    """
    Tracker(options)  # checks them, even if there are no values
    problem = result._problem if isinstance(result, Transport) else None
    if problem is None or problem.side is None:
        raise InputError("result must come from sf.emd or sf.transport with constraints=[sf.SideConstraint(...)].")
    side = problem.side
    check_choice("name", name, side.names)
    is_swept = np.array(side.names) == name
    bounds = _bounds(name, at_least, at_most, side.at_least[is_swept], side.at_most[is_swept])

    rows, start, formulation = [], result, result.stats.formulation
    with progress_bar("Tracing the frontier", len(bounds), progress) as tick:
        for lower, upper in bounds:
            lowers, uppers = np.where(is_swept, lower, side.at_least), np.where(is_swept, upper, side.at_most)
            changed = starting_from(start, replace(problem, side=replace(side, at_least=lowers, at_most=uppers)))
            tracker = Tracker(options)
            try:
                if lower > upper:
                    raise SolverError("The bounds cross.", "infeasible")
                start = finished(changed, solve_on_arcs(changed, formulation, tracker), formulation, tracker, result.p)
            except SolverError as error:
                rows.append((lower, upper, error.status, np.nan, np.nan, error.best))
            else:
                status = "optimal" if start.bound == start.cost else "within gap"
                rows.append((lower, upper, status, start.cost, start.side_duals[name], start))
            tick()
    return pd.DataFrame(rows, columns=_COLUMNS)


def _bounds(name: str, at_least: Any, at_most: Any, own_lower: Any, own_upper: Any) -> list[tuple[float, float]]:
    if at_least is None and at_most is None:
        raise InputError("Give the values to try as at_least, at_most or both.")
    lower = (
        own_lower if at_least is None else [SideConstraint(name, at_least=x).bounds()[0] for x in np.ravel(at_least)]
    )
    upper = own_upper if at_most is None else [SideConstraint(name, at_most=x).bounds()[1] for x in np.ravel(at_most)]
    if len(lower) != len(upper) and 1 not in (len(lower), len(upper)):
        raise InputError(f"at_least has {len(lower)} values and at_most {len(upper)}. Give as many of each, or one.")
    return list(zip(*np.broadcast_arrays(lower, upper), strict=True))
