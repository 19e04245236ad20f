"""Decompose a flow on a network into paths, to tell which source serves which target."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from segflow.flows.north_west_corner import Plan

Parcel = tuple[int, float]
"""An amount on its way, and the node that it came from: ``(source, amount)``."""

_ROUNDING = 2.0**-50  # a remainder below this share of an amount is a rounding error, and not a parcel


def decompose(net_supply: np.ndarray, flows: Plan) -> Plan:
    """Turn flows without cycles into amounts from supply nodes to demand nodes.

    The nodes are visited in topological order, and parcels queue up at each. A node's demand is served from the front
    and its own supply joins at the back, so that on a line the amounts are matched in order. The largest outflow takes
    whatever is left of the queue: that copies little, and leaves rounding errors where they weigh least.
    """
    outflows = _outflows_by_size(flows, len(net_supply))
    arcs_to_come = np.bincount(flows.target, minlength=len(net_supply)).tolist()
    ready = [node for node, count in enumerate(arcs_to_come) if not count]
    supplies = net_supply.tolist()
    queues: dict[int, deque[Parcel]] = {}
    paths: list[tuple[int, int, float]] = []

    for node in ready:  # the list grows as the nodes upstream are finished
        queue = queues.pop(node, None) or deque()
        supply, demand = supplies[node], -supplies[node]
        arcs_out = outflows[node]
        rest_flows_on = bool(arcs_out) and arcs_out[-1][1] >= demand
        delivered: Iterable[Parcel] = queue if demand > 0 else ()
        if supply > 0:
            queue.append((node, supply))
        elif demand > 0 and rest_flows_on:
            delivered = _take(queue, demand, from_front=True)
        for rank, (head, amount) in enumerate(arcs_out, 1):
            takes_the_rest = rest_flows_on and rank == len(arcs_out)
            parcels = queue if takes_the_rest else _take(queue, amount, from_front=False)
            queues[head] = _joined(parcels, queues[head]) if head in queues else parcels
            arcs_to_come[head] -= 1
            if not arcs_to_come[head]:
                ready.append(head)
        paths += [(source, node, amount) for source, amount in delivered]

    source, target, flow = np.array(paths).reshape(-1, 3).T
    return Plan(source.astype(np.intp), target.astype(np.intp), flow)


def _outflows_by_size(flows: Plan, node_count: int) -> list[list[tuple[int, float]]]:
    """Return for each node the head and the amount of its outflows, smallest first."""
    outflows: list[list[tuple[int, float]]] = [[] for _ in range(node_count)]
    order = np.argsort(flows.flow, kind="stable")
    tails, heads, amounts = flows.source[order].tolist(), flows.target[order].tolist(), flows.flow[order].tolist()
    for tail, head, amount in zip(tails, heads, amounts, strict=True):
        outflows[tail].append((head, amount))
    return outflows


def _joined(arriving: deque[Parcel], waiting: deque[Parcel]) -> deque[Parcel]:
    """Append the shorter queue to the longer."""
    longer, shorter = (waiting, arriving) if len(waiting) > len(arriving) else (arriving, waiting)
    longer.extend(shorter)
    return longer


def _take(queue: deque[Parcel], amount: float, *, from_front: bool) -> deque[Parcel]:
    """Remove ``amount`` from one end of the queue, keeping the order."""
    taken: deque[Parcel] = deque()
    if from_front:
        pop, put_back, keep = queue.popleft, queue.appendleft, taken.append
    else:
        pop, put_back, keep = queue.pop, queue.append, taken.appendleft
    negligible = _ROUNDING * amount
    while queue and amount > negligible:
        source, size = pop()
        if size > amount + negligible:
            put_back((source, size - amount))
            size = amount
        keep((source, size))
        amount -= size
    return taken
