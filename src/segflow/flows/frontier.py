"""The trade-off between the cost and one side constraint."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from segflow.errors import InputError, SolverError, check_choice
from segflow.flows.formulations.choice import solve_on_arcs
from segflow.flows.problem.side_constraints import SideConstraint
from segflow.flows.result import Transport, finished, starting_from
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.progress import progress_bar
from segflow.support.threads import each


class _Point(NamedTuple):
    at_least: float
    at_most: float
    status: str
    cost: float
    dual: float
    transport: Transport | None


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
    settings = Tracker(options).options  # checked, even if there are no values
    problem = result._problem if isinstance(result, Transport) else None
    if problem is None or problem.side is None:
        raise InputError("result must come from sf.emd or sf.transport with constraints=[sf.SideConstraint(...)].")
    side = problem.side
    check_choice("name", name, side.names)
    is_swept = np.array(side.names) == name
    bounds = _bounds(name, at_least, at_most, side.at_least[is_swept], side.at_most[is_swept])

    def solve(position: int) -> _Point:
        """Restart from the last optimum of the position's own half of the list."""
        (lower, upper), half = bounds[position], position // half_length
        lowers, uppers = np.where(is_swept, lower, side.at_least), np.where(is_swept, upper, side.at_most)
        changed = starting_from(starts[half], replace(problem, side=replace(side, at_least=lowers, at_most=uppers)))
        try:
            if lower > upper:
                raise SolverError("The bounds cross.", "infeasible")
            tracker, formulation = Tracker(options), result.stats.formulation
            solved = finished(changed, solve_on_arcs(changed, formulation, tracker), formulation, tracker, result.p)
        except SolverError as error:
            return _Point(lower, upper, error.status, np.nan, np.nan, error.best)
        starts[half] = solved
        status = "optimal" if solved.bound == solved.cost else "within gap"
        return _Point(lower, upper, status, solved.cost, solved.side_duals[name], solved)

    # The two halves of the list are traced side by side, unless somebody watches the rounds.
    is_watched = settings.log or settings.callback is not None
    half_length = len(bounds) if is_watched else math.ceil(len(bounds) / 2)
    starts = [result, result]
    points: dict[int, _Point] = {}
    with progress_bar("Tracing the frontier", half_length, progress) as tick:
        for step in range(half_length):
            positions = range(step, len(bounds), half_length)
            points.update(zip(positions, each(solve, positions), strict=True))
            tick()
    return pd.DataFrame([points[position] for position in sorted(points)], columns=_Point._fields)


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
