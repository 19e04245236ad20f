"""Find each node's arcs of lowest reduced cost, in one pass over all arcs and in little memory."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segflow.flows.costs import Costs
from segflow.flows.side_constraints import SideConstraints
from segflow.models.arcs import Arcs
from segflow.solver.stats import Tracker
from segflow.support.jit import kernel
from segflow.support.threads import each

_BLOCK_COSTS = 2**17  # read at a time, so that they stay in the processor's cache
_THREADED_FROM = 2**21  # costs in all
_FEWEST_LANES = 32  # running minima that are kept side by side, so that the processor updates several at once

# The fractional part of their product is a hash of an arc that looks uniform.
_SOURCE_HASH, _TARGET_HASH, _HASH_RANGE = math.sqrt(2) * 411, math.sqrt(3) * 313, 997.0


@dataclass(frozen=True)
class LagrangianCosts:
    """The costs less what the side constraints pay for each arc at given duals.

    Without ``uses_costs``, every arc that exists costs nothing, as in phase 1.
    """

    costs: Costs
    side: SideConstraints | None = None
    side_duals: np.ndarray | None = None
    uses_costs: bool = True

    def block(self, rows: np.ndarray) -> np.ndarray:
        """Return the costs from some sources to all targets."""
        block = self.costs.block(rows)
        if not self.uses_costs:
            block = np.where(block < np.inf, 0.0, np.inf)
        if self.side is not None and self.side_duals is not None:
            block -= self.side.priced_block(self.side_duals, rows)
        return block

    def of_arcs(self, arcs: Arcs) -> np.ndarray:
        """Return the costs of some arcs."""
        cost = arcs.cost if self.uses_costs else np.zeros(len(arcs))
        if self.side is None or self.side_duals is None:
            return cost
        return cost - self.side_duals @ self.side.on_arcs(arcs.tail, arcs.head)


class Selection(NamedTuple):
    """How many arcs to take for each node. ``noise`` is added to the costs in part, so that ties fall at random."""

    for_source: int
    for_target: int
    noise: float = 0.0


def best_arcs(
    costs: LagrangianCosts,
    v: np.ndarray,
    selection: Selection,
    tracker: Tracker,
    *,
    u: np.ndarray | None = None,
    highest_u: float = np.inf,
    skip: Arcs | None = None,
) -> Arcs:
    """Return arcs of low reduced cost for each source and each target, the lowest of each among them.

    The nodes across are dealt into interleaved groups, and the minimum of each group is taken. That is faster than a
    true selection, and it spreads the arcs more widely.

    Without ``u``, each source gets the highest dual that its arcs and ``highest_u`` allow. Arcs in ``skip`` and missing
    arcs are left out. The result is sorted by source, and holds the arcs' own costs.
    """
    n, m = costs.costs.shape
    groups = min(max(selection.for_target, 2), n)
    heads = np.full((n, min(selection.for_source, m)), -1, np.int64)
    tails, lowest = np.full((groups, m), -1, np.int64), np.full((groups, m), np.inf)
    source_hash, target_hash = _hashes(np.arange(n), np.arange(m))
    skip_starts, skip_heads = _by_source(skip, n)
    limits = np.full(n, highest_u) if u is None else np.ascontiguousarray(u)
    duals = np.ascontiguousarray(v), limits, u is None, source_hash, target_hash, selection.noise

    def scan(rows: np.ndarray) -> None:
        step = max(_BLOCK_COSTS // m, 1)
        for start in range(0, len(rows), step):
            tracker.check_deadline()
            some = rows[start : start + step]
            _scan(costs.block(some), some, *duals, skip_starts, skip_heads, heads, tails, lowest)

    # A target takes its best source from each of some interleaved groups, and a group belongs to one thread.
    each(scan, [np.arange(group, n, groups) for group in range(groups)] if n * m >= _THREADED_FROM else [np.arange(n)])

    pairs = (np.arange(n)[:, None] * m + heads)[heads >= 0]
    if selection.for_target:
        pairs = np.concatenate([pairs, (tails * m + np.arange(m))[tails >= 0]])
    pairs.sort()
    tail, head = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], m)
    return Arcs(tail, head, costs.costs.pairs(tail, head))


def c_transform(tail: np.ndarray, head: np.ndarray, cost: np.ndarray, head_duals: np.ndarray, count: int) -> np.ndarray:
    """Return the highest dual of each tail at which none of its arcs has a negative reduced cost, or 0 without arcs."""
    highest = np.full(count, np.inf)
    np.minimum.at(highest, tail, cost - head_duals[head])
    return np.where(highest < np.inf, highest, 0)


def uniform_hash(arcs: Arcs) -> np.ndarray:
    """Return for each arc the number between 0 and 1 by which its noise is multiplied."""
    source_hash, target_hash = _hashes(arcs.tail, arcs.head)
    product = source_hash * target_hash
    return product - np.floor(product)


def _hashes(sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (sources + 1) * _SOURCE_HASH % _HASH_RANGE, (targets + 1) * _TARGET_HASH % _HASH_RANGE


def _by_source(arcs: Arcs | None, sources: int) -> tuple[np.ndarray, np.ndarray]:
    if arcs is None:
        return np.zeros(sources + 1, np.int64), np.zeros(0, np.int64)
    order = np.argsort(arcs.tail, kind="stable")
    return np.searchsorted(arcs.tail[order], np.arange(sources + 1)).astype(np.int64), arcs.head[order].astype(np.int64)


@kernel
def _scan(
    block: np.ndarray,
    rows: np.ndarray,
    v: np.ndarray,
    u: np.ndarray,
    u_is_a_limit: bool,
    source_hash: np.ndarray,
    target_hash: np.ndarray,
    noise: float,
    skip_starts: np.ndarray,
    skip_heads: np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    lowest: np.ndarray,
) -> None:
    """Write each row's best targets into ``heads``, and update each target's best source in ``tails``.

    ``lowest`` holds the reduced costs of the arcs in ``tails``. The block is overwritten.
    """
    targets = len(v)
    groups = max(heads.shape[1], 1)
    lanes = groups * -(-_FEWEST_LANES // groups)
    lane_lowest, lane_target = np.empty(lanes), np.empty(lanes, np.int64)
    for position in range(len(rows)):
        source, row = rows[position], block[position]
        own_hash = source_hash[source]
        for target in range(targets):
            product = own_hash * target_hash[target]
            row[target] = (row[target] - v[target]) + noise * (product - np.floor(product))
        for skipped in range(skip_starts[source], skip_starts[source + 1]):
            row[skip_heads[skipped]] = np.inf

        _lane_minima(row, lane_lowest, lane_target)
        least = _group_minima(lane_lowest, lane_target, groups, heads[source])
        dual = min(least, u[source]) if u_is_a_limit else u[source]
        if least < np.inf:
            group = source % len(tails)
            _keep_lower(row, dual, source, lowest[group], tails[group])


@kernel
def _lane_minima(row: np.ndarray, lowest: np.ndarray, target_of: np.ndarray) -> None:
    lanes = len(lowest)
    for lane in range(lanes):
        lowest[lane] = np.inf
    for start in range(0, len(row), lanes):
        part = row[start : start + lanes]
        for lane in range(len(part)):
            is_lower = part[lane] < lowest[lane]
            lowest[lane] = part[lane] if is_lower else lowest[lane]
            target_of[lane] = start + lane if is_lower else target_of[lane]


@kernel
def _group_minima(lane_lowest: np.ndarray, lane_target: np.ndarray, groups: int, chosen: np.ndarray) -> float:
    """Fold the lanes into groups, write each group's best target into ``chosen``, and return the lowest value."""
    least = np.inf
    for group in range(groups):
        best = group
        for lane in range(group + groups, len(lane_lowest), groups):
            if lane_lowest[lane] < lane_lowest[best]:
                best = lane
        if group < len(chosen) and lane_lowest[best] < np.inf:
            chosen[group] = lane_target[best]
        least = min(least, lane_lowest[best])
    return least


@kernel
def _keep_lower(row: np.ndarray, dual: float, source: int, lowest: np.ndarray, source_of: np.ndarray) -> None:
    for target in range(len(row)):
        reduced = row[target] - dual
        is_lower = reduced < lowest[target]
        lowest[target] = reduced if is_lower else lowest[target]
        source_of[target] = source if is_lower else source_of[target]
