"""The transportation problem, from amounts and a cost matrix."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from segflow.errors import InputError, check_choice, listing
from segflow.flows.column_generation import loop
from segflow.flows.column_generation.aggregation import route_merged
from segflow.flows.costs import MatrixCosts
from segflow.flows.formulations import dense
from segflow.flows.labelling import labelled
from segflow.flows.problem import MAX_PAIRS, Problem
from segflow.flows.result import Transport
from segflow.models import inputs
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.checks import aligned, is_default, labels_of

_FEW_ARCS = 12  # for each node: with no more, one model of all arcs is the fastest


def transport(
    supply: ArrayLike | Mapping[Any, float],
    demand: ArrayLike | Mapping[Any, float],
    cost: ArrayLike,
    *,
    capacity: ArrayLike | None = None,
    mass: float | None = None,
    formulation: str = "auto",
    options: SolverOptions | None = None,
) -> Transport:
    """Move the supply to the demand at the least cost.

    Parameters
    ----------
    supply, demand
        Amounts, taken as they are. The totals must agree to 1e-6, relative, unless ``mass`` is given.
    cost
        Cost of one unit, a row for each source and a column for each target. ``inf`` means that there is no such arc.
        pandas objects and dicts are matched by label, and the result keeps the labels.
    capacity
        Most that an arc carries: one number, or one for each arc.
    mass
        Move only this much, from and to wherever it is cheapest.
    formulation
        ``"transportation"``, ``"columns"``, or ``"auto"`` for the faster.

    Examples
    --------
    >>> result = transport({"north": 4, "south": 6}, {"east": 5, "west": 5}, [[1, 3], [2, 2]])
    >>> result.cost
    16.0
    >>> result.plan
      source target  flow
    0  north   east   4.0
    1  south   east   1.0
    2  south   west   5.0
    """
    tracker = Tracker(options)
    if formulation in ("line", "grid"):
        raise InputError(f"formulation {formulation!r} needs positions, not a cost matrix. Use sf.emd.")
    check_choice("formulation", formulation, ("auto", "transportation", "columns"))
    supply, demand = (pd.Series(side, dtype=object) if isinstance(side, Mapping) else side for side in (supply, demand))
    sources, targets = _labels("supply", supply, cost, 0), _labels("demand", demand, cost, 1)
    supply, demand, mass = inputs.sides(supply, demand, mass)
    shape = len(supply), len(demand)

    def by_arc(name: str, values: Any, signed: bool) -> np.ndarray:
        values = aligned(name, aligned(name, values, sources, "supply"), targets, "demand", axis=1)
        return inputs.for_each_arc(name, values, shape, signed=signed)

    matrix = by_arc("cost", cost, True)
    problem = Problem(supply.copy(), demand.copy(), MatrixCosts(matrix), None, mass, sources, targets)
    formulation = choose(problem, formulation)
    # The result builds its models later, so it must not share the caller's arrays.
    limits = None if capacity is None else by_arc("capacity", capacity, False).copy()
    return solve_arcs(replace(problem, costs=MatrixCosts(matrix.copy()), capacity=limits), formulation, tracker)


def choose(problem: Problem, formulation: str) -> str:
    """Resolve ``"auto"`` between the two formulations that take any costs, and refuse what is too large."""
    n, m = problem.costs.shape
    if formulation == "auto":
        many = problem.costs.has_more_arcs(min(_FEW_ARCS * (n + m), inputs.MAX_ARCS))
        formulation = "columns" if many else "transportation"
    if formulation == "transportation":
        problem.check_fits_one_model('Use formulation="auto".')
    elif n * m > MAX_PAIRS or 5 * (n + m) > inputs.MAX_ARCS:
        raise InputError(
            f"{n:,} x {m:,} points are past the limit of {MAX_PAIRS:,} pairs and {inputs.MAX_ARCS // 5:,} points. "
            "Take a sample, or bin the points and pass the bins with their weights."
        )
    return formulation


def solve_arcs(problem: Problem, formulation: str, tracker: Tracker) -> Transport:
    """Solve by the ``"transportation"`` or the ``"columns"`` formulation."""
    if formulation == "transportation":
        return labelled(problem, dense.route(problem, tracker), formulation, tracker)
    return labelled(problem, route_merged(loop.route, problem, tracker), formulation, tracker)


def _labels(name: str, side: Any, cost: Any, axis: int) -> pd.Index | None:
    """Take a side's labels from its amounts, or else from the costs."""
    labels, of_cost = labels_of(side), labels_of(cost, axis)
    if labels is None or (of_cost is not None and is_default(labels) and not of_cost.isin(labels).all()):
        labels = of_cost
    if labels is None:
        return None
    if not labels.is_unique or labels.to_flat_index().hasnans:
        odd = labels[labels.duplicated()].tolist() or [None]
        raise InputError(f"{name} needs a label of its own for each node, but has {listing(odd)} twice or missing.")
    return labels.to_flat_index()
