"""Min-cost flow on a general network, and the line and the grid as networks."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from segflow.errors import InputError
from segflow.models import inputs
from segflow.support.checks import amounts, numbers


def min_cost_flow(
    supply: ArrayLike,
    tail: ArrayLike,
    head: ArrayLike,
    cost: ArrayLike,
    capacity: ArrayLike | None = None,
    *,
    nodes: Iterable[Hashable] | None = None,
) -> pyo.ConcreteModel:
    """Build the min-cost-flow model.

    ::

        minimize    sum of cost[i, j] * flow[i, j]
        subject to  flow out of i - flow into i = supply[i]    for each node i
                    0 <= flow[i, j] <= capacity[i, j]

    Parameters
    ----------
    supply
        An amount for each node, negative for a demand.
    tail, head, cost, capacity
        For each arc: the positions of its two ends, the cost of one unit, and the most that it carries.
        If any two arcs are parallel, every arc is indexed ``[i, j, k]``, with ``k`` its position.
    nodes
        Labels to index the model by, in place of 0, 1, 2, ...

    Examples
    --------
    >>> model = min_cost_flow([2, 0, -2], tail=[0, 1], head=[1, 2], cost=[3, 4])
    >>> print(model.balance[1].expr)
    - flow[0,1] + flow[1,2]  ==  supply[1]
    """
    supply = inputs.net_amounts(supply)
    network = _checked_arcs(len(supply), tail, head, cost, capacity)
    nodes = inputs.node_names("nodes", nodes, len(supply))
    arcs = network.keys(nodes, nodes)

    model = pyo.ConcreteModel("min_cost_flow")
    model.NODES = pyo.Set(initialize=nodes, doc="nodes i")
    model.ARCS = pyo.Set(initialize=arcs, dimen=len(arcs[0]) if arcs else 2, doc="arcs (i, j)")

    model.supply = pyo.Param(model.NODES, initialize=inputs.keyed(nodes, supply), mutable=True)

    model.flow = pyo.Var(model.ARCS, domain=pyo.NonNegativeReals, bounds=network.bounds(arcs), doc="amount moved")
    flows = list(model.flow.values())

    # Flat linear expressions compile three times as fast as sum(out) - sum(in).
    model.total_cost = pyo.Objective(expr=LinearExpression(linear_coefs=network.cost.tolist(), linear_vars=flows))

    out_minus_in: dict[Hashable, list[Any]] = {i: [] for i in nodes}
    for arc, flow in zip(arcs, flows, strict=True):
        out_minus_in[arc[0]].append(flow)
        out_minus_in[arc[1]].append(MonomialTermExpression((-1, flow)))

    @model.Constraint(model.NODES)
    def balance(m: Any, i: Hashable) -> Any:
        return LinearExpression(out_minus_in[i]) == m.supply[i]

    return model


def line(supply: ArrayLike, positions: ArrayLike) -> pyo.ConcreteModel:
    """Build the 1-D Earth Mover's Distance as a flow between neighboring bins.

    ``supply`` is one histogram minus the other, and ``positions`` are the bins' places, in increasing order.

    Examples
    --------
    >>> list(line([0.5, 0, -0.5], [0, 1, 3]).ARCS)
    [(0, 1), (1, 2), (1, 0), (2, 1)]
    """
    return grid(supply, [positions])


def grid(supply: ArrayLike, axes: Sequence[ArrayLike]) -> pyo.ConcreteModel:
    """Build the city-block Earth Mover's Distance as a flow between neighboring cells.

    ``supply`` is one histogram minus the other, with an axis for each array of increasing positions in ``axes``.
    Cells are numbered in row-major order.

    Examples
    --------
    >>> len(grid([[1, 0], [0, -1]], [[0, 1], [0, 5]]).ARCS)
    8
    """
    places = [amounts("positions", axis, signed=True) for axis in axes]
    net, shape = numbers("supply", supply), tuple(map(len, places))
    if net.shape != shape:
        raise InputError(f"supply must have shape {shape}, an amount for each position, not {net.shape}.")
    if any((np.diff(axis) <= 0).any() for axis in places):
        raise InputError("positions must increase. Sort them, and merge the bins that share a position.")
    arcs = neighbors(places)
    return min_cost_flow(net.ravel(), arcs.tail, arcs.head, arcs.cost)


def neighbors(axes: Sequence[np.ndarray]) -> inputs.Arcs:
    """Join each cell of a grid to the next along every axis, both ways."""
    shape = tuple(map(len, axes))
    size = math.prod(shape)
    inputs.check_size(sum(2 * (size - size // length) for length in shape), "Round the positions to fewer bins.")
    cells = np.arange(size).reshape(shape)
    lower, upper, steps = [], [], []
    for k, axis in enumerate(axes):
        rows = np.moveaxis(cells, k, -1).reshape(-1, len(axis))
        lower.append(rows[:, :-1].ravel())
        upper.append(rows[:, 1:].ravel())
        steps.append(np.tile(np.diff(axis), len(rows)))
    return inputs.Arcs(np.concatenate(lower + upper), np.concatenate(upper + lower), np.concatenate(steps * 2))


def _checked_arcs(nodes: int, tail: Any, head: Any, cost: Any, capacity: Any) -> inputs.Arcs:
    tail, head, cost = numbers("tail", tail), numbers("head", head), numbers("cost", cost)
    inputs.check_size(cost.size, "Merge nodes, or drop the arcs that cannot be used.")
    if cost.ndim != 1 or not tail.shape == head.shape == cost.shape:
        raise InputError("tail, head and cost must be flat lists with one entry for each arc.")
    for name, ends in (("tail", tail), ("head", head)):
        if ((ends < 0) | (ends >= nodes) | (ends % 1 != 0)).any():
            raise InputError(f"{name} must hold positions in supply, from 0 to {nodes - 1}.")
    limits = None if capacity is None else inputs.for_each_arc("capacity", capacity, cost.shape, signed=False)
    return inputs.Arcs(tail.astype(np.intp), head.astype(np.intp), cost, limits)
