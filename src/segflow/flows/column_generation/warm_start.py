"""Guess the duals, and the arcs that an optimal plan uses.

The guess comes from Sinkhorn's iteration on a few arcs a node, first on a coarse copy of the problem and then on ever
finer ones. It only makes the solve faster: pricing against all arcs decides the answer.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from segflow.flows.column_generation.pricing import best_price, cheapest, cheapest_both_ways, reverse, union
from segflow.flows.costs import Costs
from segflow.models.inputs import Arcs
from segflow.solver.scaling import typical
from segflow.solver.stats import Tracker

_MERGE = 4  # nodes that become one on the next coarser level
_COARSEST = 20_000  # arcs of a problem that needs no coarser one
_NEIGHBORS = 16
_SWEEPS = 50
_REFRESHES = 3
_SAMPLED = 30  # an arc that carries this part of a node's amount or more is listed for certain
_TIED = 9  # arcs for each node
_NEAREST = 4


@dataclass(frozen=True)
class Guess:
    """Duals, and a blurred plan: for each arc, the share of its source's amount plus the share of its target's."""

    u: np.ndarray
    v: np.ndarray
    arcs: Arcs
    load: np.ndarray
    blur: float


@dataclass(frozen=True)
class Seed:
    """Arcs that nearly hold an optimal plan, and the targets' duals once the costs are nudged by up to ``noise``."""

    arcs: Arcs
    v: np.ndarray | None = None
    noise: float = 0.0

    def nudged(self, arcs: Arcs) -> Arcs:
        """Add to each cost a part of ``noise`` that looks random, and depends on the arc's ends alone."""
        return replace(
            arcs,
            cost=arcs.cost + self.noise * (np.sin(arcs.tail * 12.9898 + arcs.head * 78.233) * 43758.5 % 1),
        )


def seed(costs: Costs, supply: np.ndarray, demand: np.ndarray, tracker: Tracker) -> Seed:
    """Approximate the optimum. All amounts must be positive."""
    a, b = (np.maximum(side / side.sum(), 1e-6 / len(side)) for side in (supply, demand))
    found = _guess(costs, a, b, tracker, finest=True)
    nearest = cheapest_both_ways(costs, found.u, found.v, _NEAREST, tracker)
    chance = found.load / (1 - np.random.default_rng(0).random(len(found.load)))  # arcs are drawn by their load
    if np.count_nonzero(chance * _SAMPLED > 1) <= _TIED * sum(costs.shape):
        return Seed(union(found.arcs[chance * _SAMPLED > 1], nearest), found.v)
    # The plan stays spread over many arcs, so they are tied, and the simplex method would stall among them.
    tied = Seed(union(found.arcs[chance * _SAMPLED > 4], nearest), None, 8 * found.blur)
    return replace(
        tied,
        v=_sinkhorn(tied.nudged(tied.arcs), a, b, found.v, found.blur * 0.5 ** np.arange(-1, 7), _SWEEPS, tracker).v,
    )


def _guess(costs: Costs, a: np.ndarray, b: np.ndarray, tracker: Tracker, *, finest: bool) -> Guess:
    n, m = costs.shape
    if n * m <= _COARSEST or min(n, m) <= _NEIGHBORS:
        arcs = union(cheapest(costs, np.zeros(m), m, tracker))
        v = best_price(reverse(arcs), best_price(arcs, np.zeros(m), n), m)
        return _sinkhorn(
            arcs, a, b, v, _spacing(arcs, v, n) * 0.4 ** np.arange(8 if finest else 6), _SWEEPS // 2, tracker
        )

    (source_group, sources), (target_group, targets) = _groups(costs, m), _groups(costs.transposed, n)
    coarse_amounts = np.bincount(source_group, a), np.bincount(target_group, b)
    coarse = _guess(costs.subset(sources, targets), *coarse_amounts, tracker, finest=False)
    v = best_price(cheapest(costs.transposed.subset(np.arange(m), sources), coarse.u, 1, tracker), coarse.u, m)
    near = cheapest(costs, v, _NEIGHBORS, tracker)
    back = reverse(cheapest(costs.transposed, best_price(near, v, n), _NEIGHBORS, tracker))
    arcs = union(near, back, _children(costs, coarse.arcs[coarse.load > 0.02], source_group, target_group))
    # A blur below the errors of the inherited duals would leave the iteration stuck far from the amounts.
    found = _sinkhorn(arcs, a, b, v, max(_spacing(near, v, n), 8 * coarse.blur) * 0.5 ** np.arange(3), _SWEEPS, tracker)

    for refresh in range(1, _REFRESHES + 1):
        fresh = cheapest_both_ways(costs, found.u, found.v, _NEIGHBORS, tracker)
        overlooked = np.count_nonzero(fresh.cost - found.u[fresh.tail] - found.v[fresh.head] < -found.blur) / (n + m)
        halvings = np.log2(found.blur / _spacing(fresh, found.v, n)) + (6 if finest else 4)
        last = refresh == _REFRESHES or (overlooked < 0.05 and halvings < 5)
        steps = int(np.clip(halvings, 1, 4 if last else 2 if overlooked < 0.05 else 1))
        arcs, blurs = union(fresh, found.arcs[found.load > 2e-3]), found.blur * 0.5 ** np.arange(1, steps + 1)
        found = _sinkhorn(arcs, a, b, found.v, blurs, _SWEEPS * 2 if finest else _SWEEPS, tracker)
        if last:
            break
    return found


def _spacing(arcs: Arcs, v: np.ndarray, sources: int) -> float:
    """Return by how much a typical arc is worse than its source's best."""
    slack = arcs.cost - v[arcs.head] - best_price(arcs, v, sources)[arcs.tail]
    return max(typical(slack), 1e-9 * typical(arcs.cost)) or 1.0


def _sinkhorn(
    arcs: Arcs, a: np.ndarray, b: np.ndarray, v: np.ndarray, blurs: np.ndarray, sweeps: int, tracker: Tracker
) -> Guess:
    """Scale rows and columns in turn to their amounts, at each blur. The arcs are sorted by source."""
    starts = np.searchsorted(arcs.tail, np.arange(len(a) + 1))
    for blur in blurs:
        tracker.seconds_left()
        # Every node's best arc is made tight, so that no row or column of the kernel underflows.
        slack = arcs.cost - v[arcs.head] - best_price(arcs, v, len(a))[arcs.tail]
        lift = best_price(Arcs(arcs.head, arcs.tail, slack), np.zeros(len(a)), len(b))
        weights = np.exp(-np.minimum(slack - lift[arcs.head], 200 * blur) / blur)
        kernel = sparse.csr_array((weights, arcs.head, starts), shape=(len(a), len(b)))
        transposed = kernel.T
        p, q = np.ones(len(a)), np.ones(len(b))
        for sweep in range(sweeps):
            overshoot = 4 < sweep < sweeps - 2
            p = _rescale(p, a, kernel @ q, overshoot)
            q = _rescale(q, b, transposed @ p, overshoot)
        v = v + lift + blur * np.log(q)
    flows = weights * p[arcs.tail] * q[arcs.head]
    return Guess(best_price(arcs, v, len(a)), v, arcs, flows / a[arcs.tail] + flows / b[arcs.head], blur)


def _rescale(old: np.ndarray, amounts: np.ndarray, sums: np.ndarray, overshoot: bool) -> np.ndarray:
    new = amounts / (sums + 1e-60)
    if overshoot:  # over-relaxation carries a correction across the network many times as fast
        new *= 0.1 + 0.9 * np.minimum(new / old, 2)
    return np.minimum(np.maximum(new, 1e-60, out=new), 1e60, out=new)


def _groups(costs: Costs, others: int) -> tuple[np.ndarray, np.ndarray]:
    """Group similar sources by halving along the widest coordinate.

    Return each one's group, and each group's center.
    """
    places = costs.places()
    count = len(places)
    order, rank = np.arange(count), np.arange(count)
    if count * _MERGE < others:
        return order, order
    groups = -(-count // _MERGE)
    cuts = np.array([0, groups])
    while len(cuts) <= groups:
        starts, sorted_places = cuts[:-1] * _MERGE, places[order]
        part = np.searchsorted(starts, rank, side="right") - 1
        widest = (np.maximum.reduceat(sorted_places, starts) - np.minimum.reduceat(sorted_places, starts)).argmax(
            axis=1
        )
        order = order[np.lexsort((sorted_places[rank, widest[part]], part))]
        cuts = np.union1d(cuts, (cuts[:-1] + cuts[1:]) // 2)
    group = np.empty(count, np.intp)
    group[order] = rank // _MERGE
    means = np.add.reduceat(places[order], rank[::_MERGE]) / np.bincount(group)[:, None]
    return group, np.lexsort((np.abs(places - means[group]).sum(axis=1), group))[::_MERGE]


def _children(costs: Costs, coarse: Arcs, source_group: np.ndarray, target_group: np.ndarray) -> Arcs:
    """Return the arcs between the members of groups that a coarse arc joins."""
    rows, columns = (
        sparse.csr_array((np.ones(len(group)), (np.arange(len(group)), group)))
        for group in (source_group, target_group)
    )
    joined = sparse.csr_array(
        (np.ones(len(coarse)), (coarse.tail, coarse.head)), shape=(rows.shape[1], columns.shape[1])
    )
    tail, head = (rows @ joined @ columns.T).nonzero()
    arcs = Arcs(tail, head, costs.pairs(tail, head))
    return arcs[arcs.cost < np.inf]
