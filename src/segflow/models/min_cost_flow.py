"""Min-cost flow on a general network, and the line and the grid as networks."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from segflow.errors import InputError
from segflow.models import inputs
from segflow.models.arcs import Arcs, concatenate
from segflow.models.components import arc_set, flow_variable, grouped, inner_product, node_set, parameter, total
from segflow.support.checks import amounts, numbers


def min_cost_flow(
    supply: ArrayLike,
    tail: ArrayLike,
    head: ArrayLike,
    cost: ArrayLike,
    capacity: ArrayLike | None = None,
    *,
    lower: ArrayLike | None = None,
    balance: str = "exact",
    nodes: Iterable[Hashable] | None = None,
    mutable: bool = True,
) -> pyo.ConcreteModel:
    """Build the min-cost-flow model.

    ::

        minimize    sum of cost[i, j] * flow[i, j]
        subject to  flow out of i - flow into i = supply[i]    for each node i
                    lower[i, j] <= flow[i, j] <= capacity[i, j]

    Parameters
    ----------
    supply
        An amount for each node, negative for a demand.
    tail, head, cost, capacity, lower
        For each arc: the positions of its two ends, the cost of one unit, and the most and the least that it carries.
        If any two arcs are parallel, every arc is indexed ``[i, j, k]``, with ``k`` its position.
    balance
        With ``"exact"``, the amounts must sum to zero. With ``"surplus"``, a node with a supply may send any part of
        it. With ``"shortage"``, a node with a demand may receive any part of it.
    nodes
        Labels to index the model by, in place of 0, 1, 2, ...

    mutable
        Whether the parameters can be changed between solves. Without that, the model is quicker to build.

    Examples
    --------
    >>> model = min_cost_flow([2, 0, -2], tail=[0, 1], head=[1, 2], cost=[3, 4])
    >>> print(model.balance[1].expr)
    flow[1,2] - flow[0,1]  ==  supply[1]
    """
    supply = inputs.net_amounts(supply, balance)
    arcs = _checked_arcs(len(supply), tail, head, cost, capacity, lower)
    nodes = inputs.node_names("nodes", nodes, len(supply))
    inputs.check_bounds(arcs, nodes, nodes)
    may_send_less = set(compress(nodes, supply > 0)) if balance == "surplus" else set()
    may_receive_less = set(compress(nodes, supply < 0)) if balance == "shortage" else set()

    model = pyo.ConcreteModel("min_cost_flow")

    # Sets
    model.NODES = node_set(nodes, "node", doc="nodes i")
    model.ARCS = arc_set(arcs.keys(nodes, nodes), doc="arcs (i, j)")

    # Parameters
    model.supply = parameter(model.NODES, supply, mutable=mutable)
    model.cost = parameter(model.ARCS, arcs.cost, mutable=mutable)
    if arcs.lower is not None:
        model.lower = parameter(model.ARCS, arcs.lower, mutable=mutable)
    if arcs.capacity is not None:
        model.capacity = parameter(model.ARCS, arcs.capacity, mutable=mutable)

    # Variables
    model.flow = flow_variable(model.ARCS, lower=getattr(model, "lower", None), upper=getattr(model, "capacity", None))
    leaving = grouped(model.flow, arcs.tail, nodes)
    entering = grouped(model.flow, arcs.head, nodes)

    # Objective
    model.total_cost = pyo.Objective(expr=inner_product(model.cost, model.flow), sense=pyo.minimize)

    # Constraints
    def flow_balance(m: Any, i: Hashable) -> Any:
        net_outflow = total(leaving[i], minus=entering[i])
        if i in may_send_less:
            return (0, net_outflow, m.supply[i])
        if i in may_receive_less:
            return (m.supply[i], net_outflow, 0)
        return net_outflow == m.supply[i]

    model.balance = pyo.Constraint(model.NODES, rule=flow_balance)

    return model


def line(supply: ArrayLike, positions: ArrayLike, *, mutable: bool = True) -> pyo.ConcreteModel:
    """Build the 1-D Earth Mover's Distance as a flow between neighboring bins.

    ``supply`` is one histogram minus the other, and ``positions`` are the bins' places, in increasing order.

    Examples
    --------
    >>> list(line([0.5, 0, -0.5], [0, 1, 3]).ARCS)
    [(0, 1), (1, 2), (1, 0), (2, 1)]
    """
    return grid(supply, [positions], mutable=mutable)


def grid(supply: ArrayLike, axes: Sequence[ArrayLike], *, mutable: bool = True) -> pyo.ConcreteModel:
    """Build the city-block Earth Mover's Distance as a flow between neighboring cells.

    ``supply`` is one histogram minus the other, with an axis for each array of increasing positions in ``axes``.
    Cells are numbered in row-major order.

    Examples
    --------
    >>> len(grid([[1, 0], [0, -1]], [[0, 1], [0, 5]]).ARCS)
    8
    """
    positions = [amounts("positions", axis, signed=True) for axis in axes]
    shape = tuple(map(len, positions))
    net = numbers("supply", supply)
    if net.shape != shape:
        raise InputError(f"supply must have shape {shape}, an amount for each position, not {net.shape}.")
    if any((np.diff(axis) <= 0).any() for axis in positions):
        raise InputError("positions must increase. Sort them, and merge the bins that share a position.")
    arcs = neighbor_arcs(positions)
    return min_cost_flow(net.ravel(), arcs.tail, arcs.head, arcs.cost, mutable=mutable)


def neighbor_arcs(axes: Sequence[np.ndarray]) -> Arcs:
    """Join each cell of a grid to the next along every axis. All forward arcs come first, and then their reverses."""
    shape = tuple(map(len, axes))
    cell_count = math.prod(shape)
    forward_count = sum(cell_count - cell_count // length for length in shape)
    inputs.check_size(2 * forward_count, "Round the positions to fewer bins.")

    cells = np.arange(cell_count).reshape(shape)
    forward = []
    for dimension, axis in enumerate(axes):
        lines = np.moveaxis(cells, dimension, -1).reshape(-1, len(axis))
        steps = np.tile(np.diff(axis), len(lines))
        forward.append(Arcs(lines[:, :-1].ravel(), lines[:, 1:].ravel(), steps))
    return concatenate(*forward, *(arcs.reversed() for arcs in forward))


def _checked_arcs(node_count: int, tail: Any, head: Any, cost: Any, capacity: Any, lower: Any) -> Arcs:
    tail, head, cost = numbers("tail", tail), numbers("head", head), numbers("cost", cost)
    inputs.check_size(cost.size, "Merge nodes, or drop the arcs that cannot be used.")
    if cost.ndim != 1 or not tail.shape == head.shape == cost.shape:
        raise InputError("tail, head and cost must be flat lists with one entry for each arc.")
    for name, ends in (("tail", tail), ("head", head)):
        if not inputs.are_positions(ends, node_count):
            raise InputError(f"{name} must hold positions in supply, from 0 to {node_count - 1}.")
    capacities = None if capacity is None else inputs.limits("capacity", capacity, cost.shape)
    lower_bounds = None if lower is None else inputs.limits("lower", lower, cost.shape)
    return Arcs(tail.astype(np.intp), head.astype(np.intp), cost, capacities, lower_bounds)
