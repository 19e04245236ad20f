"""Follow a flow through a network, to tell which source serves which target."""

from collections import deque

import numpy as np

from segflow.flows.north_west_corner import Matches

Parcels = deque[tuple[int, float]]


def trace(net: np.ndarray, tail: np.ndarray, head: np.ndarray, flow: np.ndarray) -> Matches:
    """Decompose a flow without cycles into amounts from supply nodes to demand nodes.

    Parcels, each marked with its source, queue up at the nodes. A node's demand is served from the front and its own
    supply joins at the back, so that on a line the amounts are matched in order. The largest outlet inherits the
    queue: that copies little, and leaves rounding errors where they weigh least.
    """
    outlets: list[list[tuple[float, int]]] = [[] for _ in range(len(net))]
    order = np.argsort(flow, kind="stable")
    for node, onward, amount in zip(tail[order].tolist(), head[order].tolist(), flow[order].tolist(), strict=True):
        outlets[node].append((amount, onward))
    waiting = np.bincount(head, minlength=len(net)).tolist()
    ready = [node for node, count in enumerate(waiting) if not count]
    queues: dict[int, Parcels] = {}
    amounts = net.tolist()
    found: list[tuple[int, int, float]] = []

    for node in ready:  # grows as the nodes upstream are finished
        queue, own, ways = queues.pop(node, None) or deque(), amounts[node], outlets[node]
        if own > 0:
            queue.append((node, own))
        passing = bool(ways) and ways[-1][0] >= -own
        if own < 0 and passing:
            found.extend((source, node, amount) for source, amount in _take(queue, -own, front=True))
        for k, (amount, onward) in enumerate(ways, 1):
            parcels = queue if passing and k == len(ways) else _take(queue, amount, front=False)
            others = queues.get(onward, ())
            if len(others) > len(parcels):
                queues[onward].extend(parcels)
            else:
                parcels.extend(others)
                queues[onward] = parcels
            waiting[onward] -= 1
            if not waiting[onward]:
                ready.append(onward)
        if own < 0 and not passing:
            found.extend((source, node, amount) for source, amount in queue)

    table = np.array(found).reshape(-1, 3)
    return table[:, 0].astype(np.intp), table[:, 1].astype(np.intp), table[:, 2]


def _take(queue: Parcels, amount: float, *, front: bool) -> Parcels:
    """Remove ``amount`` from one end of the queue, keeping the order."""
    taken: Parcels = deque()
    pop, put_back, keep = (
        (queue.popleft, queue.appendleft, taken.append) if front else (queue.pop, queue.append, taken.appendleft)
    )
    crumb = 2.0**-50 * amount  # what is left of this very amount by rounding is no parcel
    while queue and amount > crumb:
        source, size = pop()
        if size > amount + crumb:
            put_back((source, size - amount))
            size = amount
        keep((source, size))
        amount -= size
    return taken
