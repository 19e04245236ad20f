"""The transportation problem, from amounts and a cost matrix."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from segflow.errors import InputError, check_choice, listing
from segflow.flows.distances import Distances
from segflow.flows.formulations.choice import choose_arc_formulation, solve_on_arcs
from segflow.flows.problem.arc_values import ArcValues, Nodes, SparseValues, is_sparse, read_limits, read_sparse
from segflow.flows.problem.costs import Costs, MatrixCosts, SparseCosts
from segflow.flows.problem.definition import Problem
from segflow.flows.problem.side_constraints import SideConstraint, SideConstraints
from segflow.flows.result import Transport, finished, starting_from
from segflow.models import inputs
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.checks import is_default, labels_of
from segflow.support.progress import progress_bar

_LEAST_MATRIX_DENSITY = 0.02  # sparse costs that fill more of their matrix are read into one


def transport(
    supply: ArrayLike | Mapping[Any, float],
    demand: ArrayLike | Mapping[Any, float],
    cost: Any,
    *,
    balance: str = "exact",
    capacity: Any = None,
    lower: Any = None,
    mass: float | None = None,
    constraints: Iterable[SideConstraint] = (),
    formulation: str = "auto",
    options: SolverOptions | None = None,
    start: Transport | None = None,
    progress: bool = False,
) -> Transport:
    """Move the supply to the demand at the least cost.

    Parameters
    ----------
    supply, demand
        Amounts, taken as they are. pandas objects and dicts are matched by label, and the result keeps the labels.
    cost
        The cost of one unit: a matrix with a row for each source, a SciPy sparse matrix, a dict by
        ``(source, target)``, a dict of dicts, or :class:`Distances` between points. Where a cost is ``inf`` or absent,
        there is no arc.
    balance
        ``"exact"`` if the totals agree. With ``"surplus"``, every demand is met and supply may be left. With
        ``"shortage"``, all supply is sent and demand may go unmet.
    capacity, lower
        The most and the least that an arc carries: one number for all arcs, or any of the forms of ``cost``. An arc
        that is absent from them has no such bound.
    mass
        Move only this much, from and to wherever it is cheapest.
    constraints
        A list of :class:`SideConstraint`: quotas between groups, a budget on a second cost, and the like.
    formulation
        ``"transportation"``, ``"template"``, ``"columns"``, or ``"auto"`` for the fastest.
    start
        An earlier result with as many sources and targets. After a small change in the amounts, costs or bounds,
        column generation restarts from its plan and duals.
    progress
        Whether to show a progress bar.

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
    check_choice("formulation", formulation, ("auto", "transportation", "template", "columns"))
    supply, demand = _as_series(supply), _as_series(demand)
    cost_labels = _labels_of_costs(cost)
    sources = _node_labels("supply", labels_of(supply), cost_labels[0])
    targets = _node_labels("demand", labels_of(demand), cost_labels[1])
    supply, demand, mass = inputs.transport_amounts(supply, demand, mass, balance)
    nodes = Nodes((len(supply), len(demand)), sources, targets)
    costs = _read_costs(cost, nodes, formulation)
    problem = Problem(supply.copy(), demand.copy(), costs, mass=mass, sources=sources, targets=targets, balance=balance)
    formulation = choose_arc_formulation(problem, formulation)

    # The result builds its models later, so it must not share the caller's arrays.
    if isinstance(costs, MatrixCosts) and not is_sparse(cost):
        problem = replace(problem, costs=problem.costs.detached())
    problem = replace(problem, capacity=read_limits("capacity", capacity, nodes, default=np.inf))
    problem = replace(problem, side=SideConstraints.of(constraints, nodes))
    problem = _with_lower_bounds(problem, read_limits("lower", lower, nodes, default=0.0))
    problem = starting_from(start, problem)
    with progress_bar("Solving", None, progress):
        answer = solve_on_arcs(problem, formulation, tracker)
    return finished(problem, answer, formulation, tracker)


def _labels_of_costs(cost: Any) -> tuple[pd.Index | None, pd.Index | None]:
    if isinstance(cost, Distances):
        return cost.labels()
    return (None, None) if is_sparse(cost) else (labels_of(cost, 0), labels_of(cost, 1))


def _read_costs(cost: Any, nodes: Nodes, formulation: str) -> Costs | SparseCosts:
    if isinstance(cost, Distances):
        return cost.costs(nodes)
    if not is_sparse(cost):
        return MatrixCosts(inputs.costs("cost", nodes.in_order("cost", cost), nodes.shape))
    listed = read_sparse("cost", cost, nodes, default=np.inf)
    entries = math.prod(nodes.shape)
    if formulation == "columns" and entries > inputs.MAX_MATRIX:
        raise InputError(f'cost has over {inputs.MAX_MATRIX:,} pairs, too many to price. Use formulation="auto".')
    is_full_enough = _LEAST_MATRIX_DENSITY * entries <= len(listed.values) and entries <= inputs.MAX_MATRIX
    return MatrixCosts(listed.dense()) if is_full_enough or formulation == "columns" else SparseCosts(listed)


def _with_lower_bounds(problem: Problem, lower: ArcValues | None) -> Problem:
    """List the arcs whose lower bound is positive, and check that they exist and can carry it."""
    if lower is None:
        return problem
    if isinstance(lower, np.ndarray):
        tail, head = np.nonzero(lower)
    elif lower.default:  # one number for all arcs
        arcs = problem.arcs()
        tail, head = arcs.tail, arcs.head
    else:
        tail, head = lower.tail, lower.head
    problem = replace(problem, lower=SparseValues.of(problem.shape, tail, head, lower[tail, head], 0.0))
    required, (sources, targets) = problem.required_arcs(), problem.names()
    for arc in np.flatnonzero(required.cost == np.inf):
        ends = f"{sources[required.tail[arc]]!r} to {targets[required.head[arc]]!r}"
        raise InputError(f"lower is positive from {ends}, where there is no arc. Give that arc a cost.")
    inputs.check_bounds(required, sources, targets)
    return problem if len(required) else replace(problem, lower=None)


def _as_series(amounts: Any) -> Any:
    return pd.Series(amounts, dtype=object) if isinstance(amounts, Mapping) else amounts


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
