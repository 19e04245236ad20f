"""The transportation problem: supply nodes, demand nodes and the arcs between them."""

from collections.abc import Hashable, Iterable
from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from segflow.errors import InputError
from segflow.models import inputs


def transportation(
    supply: ArrayLike,
    demand: ArrayLike,
    cost: ArrayLike | inputs.Arcs,
    *,
    capacity: ArrayLike | None = None,
    mass: float | None = None,
    sources: Iterable[Hashable] | None = None,
    targets: Iterable[Hashable] | None = None,
) -> pyo.ConcreteModel:
    """Build the transportation model.

    ::

        minimize    sum of cost[i, j] * flow[i, j]
        subject to  sum over j of flow[i, j] = supply[i]    for each source i
                    sum over i of flow[i, j] = demand[j]    for each target j
                    0 <= flow[i, j] <= capacity[i, j]

    Parameters
    ----------
    supply, demand
        Amounts, of shape ``(n,)`` and ``(m,)``. The totals must agree to 1e-6, relative.
    cost
        Cost of one unit, of shape ``(n, m)``. ``inf`` means that there is no such arc.
    capacity
        Most that an arc carries: one number, or shape ``(n, m)``.
    mass
        Move this much in all. The two balances become ``<=``, and the totals may differ.
    sources, targets
        Labels to index the model by, in place of 0, 1, 2, ...

    Examples
    --------
    >>> model = transportation([0.5, 0.5], [0.25, 0.75], [[0, 1], [1, 0]])
    >>> print(model.supply_balance[0].expr)
    flow[0,0] + flow[0,1]  ==  supply[0]
    """
    _refuse_other_order(supply, demand, cost)
    supply, demand, mass = inputs.sides(supply, demand, mass)
    if not isinstance(cost, inputs.Arcs):
        shape = (len(supply), len(demand))
        limits = None if capacity is None else inputs.for_each_arc("capacity", capacity, shape, signed=False)
        cost = inputs.listed_arcs(inputs.for_each_arc("cost", cost, shape), limits)
    sources = inputs.node_names("sources", sources, len(supply))
    targets = inputs.node_names("targets", targets, len(demand))
    arcs = cost.keys(sources, targets)
    leaving: dict[Hashable, list[Any]] = {i: [] for i in sources}
    entering: dict[Hashable, list[Any]] = {j: [] for j in targets}
    for arc in arcs:
        leaving[arc[0]].append(arc)
        entering[arc[1]].append(arc)

    model = pyo.ConcreteModel("transportation")
    model.SOURCES = pyo.Set(initialize=sources, doc="supply nodes i")
    model.TARGETS = pyo.Set(initialize=targets, doc="demand nodes j")
    model.ARCS = pyo.Set(initialize=arcs, dimen=len(arcs[0]) if arcs else 2, doc="arcs (i, j)")

    model.supply = pyo.Param(model.SOURCES, initialize=inputs.keyed(sources, supply), mutable=True)
    model.demand = pyo.Param(model.TARGETS, initialize=inputs.keyed(targets, demand), mutable=True)
    model.cost = pyo.Param(model.ARCS, initialize=inputs.keyed(arcs, cost.cost))

    model.flow = pyo.Var(model.ARCS, domain=pyo.NonNegativeReals, bounds=cost.bounds(arcs), doc="amount moved")

    @model.Objective(sense=pyo.minimize)
    def total_cost(m: Any) -> Any:
        return pyo.quicksum(m.cost[arc] * m.flow[arc] for arc in m.ARCS)

    @model.Constraint(model.SOURCES)
    def supply_balance(m: Any, i: Hashable) -> Any:
        sent = pyo.quicksum(m.flow[arc] for arc in leaving[i])
        return sent == m.supply[i] if mass is None else sent <= m.supply[i]

    @model.Constraint(model.TARGETS)
    def demand_balance(m: Any, j: Hashable) -> Any:
        received = pyo.quicksum(m.flow[arc] for arc in entering[j])
        return received == m.demand[j] if mass is None else received <= m.demand[j]

    if mass is not None:
        model.mass = pyo.Param(initialize=mass, mutable=True)
        model.total_flow = pyo.Constraint(expr=pyo.quicksum(model.flow.values()) == model.mass)

    return model


def _refuse_other_order(supply: Any, demand: Any, cost: Any) -> None:
    """Arrays are read by position, so labelled ones in another order would be paired wrongly."""
    for name, side, axis in zip(("supply", "demand"), (supply, demand), getattr(cost, "axes", ()), strict=False):
        labels = getattr(side, "axes", [axis])[0]
        if list(labels) != list(axis) and set(labels) == set(axis):
            raise InputError(f"{name} and cost list their labels in different orders. Reindex cost to match.")
