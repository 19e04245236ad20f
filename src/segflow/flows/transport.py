"""The transportation problem, from amounts and a cost matrix."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from segflow.errors import InputError, check_choice, listing
from segflow.flows.costs import MatrixCosts
from segflow.flows.formulations.choice import choose_arc_formulation, solve_on_arcs
from segflow.flows.problem import Problem
from segflow.flows.result import Transport, labelled
from segflow.models import inputs
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.checks import aligned, is_default, labels_of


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
    supply, demand = _as_series(supply), _as_series(demand)
    sources = _node_labels("supply", labels_of(supply), labels_of(cost, 0))
    targets = _node_labels("demand", labels_of(demand), labels_of(cost, 1))
    supply, demand, mass = inputs.transport_amounts(supply, demand, mass)
    shape = len(supply), len(demand)
    matrix = inputs.costs("cost", _in_node_order("cost", cost, sources, targets), shape)
    problem = Problem(supply.copy(), demand.copy(), MatrixCosts(matrix), None, mass, sources, targets)
    formulation = choose_arc_formulation(problem, formulation)

    # The result builds its models later, so it must not share the caller's arrays.
    problem = replace(problem, costs=MatrixCosts(matrix.copy()))
    if capacity is not None:
        capacities = inputs.limits("capacity", _in_node_order("capacity", capacity, sources, targets), shape)
        problem = replace(problem, capacity=capacities.copy())
    answer = solve_on_arcs(problem, formulation, tracker)
    return labelled(problem, answer, tracker.stats(formulation))


def _as_series(amounts: Any) -> Any:
    return pd.Series(amounts, dtype=object) if isinstance(amounts, Mapping) else amounts


def _in_node_order(name: str, table: Any, sources: pd.Index | None, targets: pd.Index | None) -> Any:
    return aligned(name, aligned(name, table, sources, "supply"), targets, "demand", axis=1)


def _node_labels(name: str, of_amounts: pd.Index | None, of_costs: pd.Index | None) -> pd.Index | None:
    """Take a side's labels from its amounts, or from the costs if the amounts have only positions."""
    labels = of_amounts
    if labels is None or (of_costs is not None and is_default(labels) and not of_costs.isin(labels).all()):
        labels = of_costs
    if labels is None:
        return None
    if not labels.is_unique or labels.to_flat_index().hasnans:
        culprits = labels[labels.duplicated()].tolist() or [None]
        raise InputError(
            f"{name} needs a label of its own for each node, but has {listing(culprits)} twice or missing."
        )
    return labels.to_flat_index()
