"""Find each node's cheapest arcs under given duals, in one pass over the costs and in little memory."""

import numpy as np

from segflow.flows.costs import Costs
from segflow.models.inputs import Arcs
from segflow.solver.stats import Tracker
from segflow.support.threads import each

_BLOCK = 2**16  # costs at a time: they stay in the processor's cache
_TASK = 2**21  # costs for one thread at a time


def cheapest(costs: Costs, prices: np.ndarray, count: int, tracker: Tracker, skip: Arcs | None = None) -> Arcs:
    """Return for each source about ``count`` arcs with the least ``cost - prices[target]``, the very least among them.

    The targets are dealt at random into ``count`` hands, and each hand gives its best. That is several times as fast
    as a true selection. Arcs in ``skip`` and missing arcs are left out.
    """
    sources, targets = costs.shape
    count = min(count, targets)
    hand = -(-targets // count)
    step = max(1, _BLOCK // targets)
    task = step * max(1, _TASK // _BLOCK)
    if skip is not None:
        skip = skip[np.argsort(skip.tail, kind="stable")]

    def scan(first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        tracker.seconds_left()
        deal = np.random.default_rng(first).permutation(count * hand)
        columns, seat = np.minimum(deal, targets - 1), np.argsort(deal)
        read, dealt_prices = costs.reader(columns), np.where(deal < targets, prices[columns], -np.inf)
        last = min(first + task, sources)
        best, cost = np.empty((last - first, count), np.intp), np.empty((last - first, count))
        for start in range(first, last, step):
            block = read(slice(start, min(start + step, last)))
            if skip is not None:
                low, high = np.searchsorted(skip.tail, [start, start + len(block)])
                block[skip.tail[low:high] - start, seat[skip.head[low:high]]] = np.inf
            seats = (block - dealt_prices).reshape(-1, count, hand).argmin(axis=2) + np.arange(count) * hand
            rows = slice(start - first, start - first + len(block))
            best[rows], cost[rows] = deal[seats], np.take_along_axis(block, seats, axis=1)
        real = (best < targets) & (cost < np.inf)
        return first + np.nonzero(real)[0], best[real], cost[real]

    parts = each(scan, range(0, sources, task))
    tail, head, cost = map(np.concatenate, zip(*parts, strict=True))
    return Arcs(tail, head, cost)


def cheapest_both_ways(costs: Costs, u: np.ndarray, v: np.ndarray, count: int, tracker: Tracker) -> Arcs:
    """Return the cheapest arcs of every source and of every target."""
    back = cheapest(costs.transposed, u, count, tracker)
    return union(cheapest(costs, v, count, tracker), reverse(back))


def best_price(arcs: Arcs, prices: np.ndarray, sources: int) -> np.ndarray:
    """Return the highest dual of each source that its arcs allow, or zero if it has none."""
    least = np.full(sources, np.inf)
    np.minimum.at(least, arcs.tail, arcs.cost - prices[arcs.head])
    return np.where(least < np.inf, least, 0)


def reverse(arcs: Arcs) -> Arcs:
    """Swap the ends of the arcs."""
    return Arcs(arcs.head, arcs.tail, arcs.cost)


def union(*lists: Arcs) -> Arcs:
    """Join lists of arcs, each arc once, sorted by source."""
    tail, head, cost = (np.concatenate([getattr(arcs, part) for arcs in lists]) for part in ("tail", "head", "cost"))
    keys = tail.astype(np.int64) * (int(head.max(initial=0)) + 1) + head
    order = np.argsort(keys)
    return Arcs(tail, head, cost)[order[np.diff(keys[order], prepend=-1) > 0]]
