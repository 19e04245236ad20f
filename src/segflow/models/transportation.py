"""The transportation problem: supply nodes, demand nodes and the arcs between them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike
from scipy import sparse

from segflow.errors import InputError
from segflow.models import inputs
from segflow.models.arcs import Arcs, SideRow
from segflow.models.components import (
    arc_set,
    flow_variable,
    grouped,
    inner_product,
    node_set,
    parameter,
    total,
    weighted_total,
)
from segflow.support.checks import labels_of, numbers


def transportation(
    supply: ArrayLike,
    demand: ArrayLike,
    cost: ArrayLike | Arcs,
    *,
    capacity: ArrayLike | None = None,
    lower: ArrayLike | None = None,
    balance: str = "exact",
    mass: float | None = None,
    side: Sequence[SideRow] = (),
    sources: Iterable[Hashable] | None = None,
    targets: Iterable[Hashable] | None = None,
    mutable: bool = True,
) -> pyo.ConcreteModel:
    """Build the transportation model.

    ::

        minimize    sum of cost[i, j] * flow[i, j]
        subject to  sum over j of flow[i, j] = supply[i]    for each source i
                    sum over i of flow[i, j] = demand[j]    for each target j
                    lower[i, j] <= flow[i, j] <= capacity[i, j]

    Parameters
    ----------
    supply, demand
        Amounts, of shape ``(n,)`` and ``(m,)``.
    cost
        Cost of one unit, of shape ``(n, m)``. ``inf`` means that there is no such arc.
    capacity, lower
        The most and the least that an arc carries: one number, or shape ``(n, m)``.
    balance
        With ``"exact"``, the totals must agree. ``"surplus"`` makes the supply balance ``<=``, and ``"shortage"`` the
        demand balance.
    mass
        Move this much in all. The two balances become ``<=``, and the totals may differ.
    side
        Further constraints ``at_least <= sum of coefficient[i, j] * flow[i, j] <= at_most``, each as a tuple
        ``(name, coefficient, at_least, at_most)`` with a matrix of shape ``(n, m)``. An infinite bound is no bound.
    sources, targets
        Labels to index the model by, in place of 0, 1, 2, ...
    mutable
        Whether the parameters can be changed between solves. Without that, the model is quicker to build.

    Examples
    --------
    >>> model = transportation([0.5, 0.5], [0.25, 0.75], [[0, 1], [1, 0]])
    >>> print(model.supply_balance[0].expr)
    flow[0,0] + flow[0,1]  ==  supply[0]
    """
    _check_label_order(supply, demand, cost)
    supply, demand, mass = inputs.transport_amounts(supply, demand, mass, balance)
    arcs = cost if isinstance(cost, Arcs) else _checked_arcs(cost, capacity, lower, (len(supply), len(demand)))
    sources = inputs.node_names("sources", sources, len(supply))
    targets = inputs.node_names("targets", targets, len(demand))
    inputs.check_bounds(arcs, sources, targets)
    side_rows = _checked_side(side, arcs, None if cost is arcs else (len(supply), len(demand)))
    supply_may_be_left = balance == "surplus" or mass is not None
    demand_may_go_unmet = balance == "shortage" or mass is not None

    model = pyo.ConcreteModel("transportation")

    # Sets
    model.SOURCES = node_set(sources, "source", doc="supply nodes i")
    model.TARGETS = node_set(targets, "target", doc="demand nodes j")
    model.ARCS = arc_set(arcs.keys(sources, targets), doc="arcs (i, j)")
    if side_rows:
        model.SIDES = node_set(list(side_rows), "name", doc="side constraints k")

    # Parameters
    model.supply = parameter(model.SOURCES, supply, mutable=mutable)
    model.demand = parameter(model.TARGETS, demand, mutable=mutable)
    model.cost = parameter(model.ARCS, arcs.cost, mutable=mutable)
    if arcs.lower is not None:
        model.lower = parameter(model.ARCS, arcs.lower, mutable=mutable)
    if arcs.capacity is not None:
        model.capacity = parameter(model.ARCS, arcs.capacity, mutable=mutable)
    if mass is not None:
        model.mass = pyo.Param(initialize=mass, mutable=True)
    if side_rows:
        at_least, at_most = np.array([(row.at_least, row.at_most) for row in side_rows.values()], float).T
        model.side_at_least = parameter(model.SIDES, at_least, mutable=mutable)
        model.side_at_most = parameter(model.SIDES, at_most, mutable=mutable)

    # Variables
    model.flow = flow_variable(model.ARCS, lower=getattr(model, "lower", None), upper=getattr(model, "capacity", None))
    leaving = grouped(model.flow, arcs.tail, sources)
    entering = grouped(model.flow, arcs.head, targets)

    # Objective
    model.total_cost = pyo.Objective(expr=inner_product(model.cost, model.flow), sense=pyo.minimize)

    # Constraints
    @model.Constraint(model.SOURCES)
    def supply_balance(m: Any, i: Hashable) -> Any:
        sent = total(leaving[i])
        return sent <= m.supply[i] if supply_may_be_left else sent == m.supply[i]

    @model.Constraint(model.TARGETS)
    def demand_balance(m: Any, j: Hashable) -> Any:
        received = total(entering[j])
        return received <= m.demand[j] if demand_may_go_unmet else received == m.demand[j]

    if mass is not None:
        model.total_flow = pyo.Constraint(expr=total(model.flow.values()) == model.mass)

    def within_side_bounds(m: Any, k: str) -> Any:
        return (m.side_at_least[k], weighted_total(side_rows[k].coefficient, flows), m.side_at_most[k])

    if side_rows:
        flows = list(model.flow.values())
        model.side = pyo.Constraint(model.SIDES, rule=within_side_bounds)

    return model


def _checked_arcs(cost: ArrayLike, capacity: ArrayLike | None, lower: ArrayLike | None, shape: tuple[int, int]) -> Arcs:
    matrix = inputs.costs("cost", cost, shape)
    arcs = inputs.arcs_of_matrix(matrix)
    if capacity is not None:
        arcs = replace(arcs, capacity=inputs.limits("capacity", capacity, shape)[arcs.tail, arcs.head])
    if lower is not None:
        least = inputs.limits("lower", lower, shape)
        if np.ndim(lower) and least[matrix == np.inf].any():
            raise InputError("lower is positive where the cost is inf and there is no arc. Give that arc a cost.")
        arcs = replace(arcs, lower=least[arcs.tail, arcs.head])
    return arcs


def _checked_side(side: Sequence[SideRow], arcs: Arcs, shape: tuple[int, int] | None) -> dict[str, SideRow]:
    """Key the side constraints by name, with a sparse row over the arcs. With a ``shape``, they come as matrices."""
    rows = {}
    for row in (SideRow(*given) for given in side):
        if shape is not None:
            matrix = numbers(f"coefficient of {row.name!r}", row.coefficient)
            if row.name in rows or matrix.shape != shape:
                raise InputError(f"Side constraint {row.name!r} needs a name of its own, and the shape of cost.")
            row = row._replace(coefficient=sparse.csr_array(matrix[arcs.tail, arcs.head][None]))
        rows[row.name] = row
    return rows


def _check_label_order(supply: Any, demand: Any, cost: Any) -> None:
    """Arrays are read by position, so labelled ones in another order would be paired wrongly."""
    for axis, (name, amounts) in enumerate({"supply": supply, "demand": demand}.items()):
        own, of_cost = labels_of(amounts), labels_of(cost, axis)
        if own is None or of_cost is None:
            continue
        if list(own) != list(of_cost) and set(own) == set(of_cost):
            raise InputError(f"{name} and cost list their labels in different orders. Reindex cost to match.")
