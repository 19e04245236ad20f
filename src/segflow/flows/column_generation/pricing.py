"""Find each node's arcs of lowest reduced cost, in one pass over all arcs and in little memory."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from segflow.flows.problem.side_constraints import SideConstraints
from segflow.models.arcs import Arcs
from segflow.solver.stats import Tracker
from segflow.support.jit import kernel
from segflow.support.threads import each

_BLOCK_COSTS = 2**17  # read at a time, so that they stay in the processor's cache
_THREADED_FROM = 2**21  # costs in all
_FEWEST_LANES = 32  # running minima that are kept side by side, so that the processor updates several at once


@dataclass(frozen=True)
class LagrangianCosts:
    """The costs less what the side constraints pay for each arc at given duals.

    Without ``uses_costs``, every arc that exists costs nothing, as in phase 1.
    """

    costs: Any  # Costs, or a part of them
    side: SideConstraints | None = None
    side_duals: np.ndarray | None = None
    uses_costs: bool = True

    def part(self, rows: np.ndarray, columns: np.ndarray) -> LagrangianCosts:
        """Keep some sources and targets, for one pass over their arcs."""
        return replace(self, costs=self.costs.part(rows, columns), side=self.side and self.side.subset(rows, columns))

    def block(self, rows: np.ndarray) -> np.ndarray:
        """Return the costs from some sources to all targets."""
        block = self.costs.block(rows)
        if not self.uses_costs:
            block = np.where(block < np.inf, 0.0, np.inf)
        if self.side is not None and self.side_duals is not None:
            self.side.subtract_prices(self.side_duals, rows, block)
        return block

    def of_arcs(self, arcs: Arcs) -> np.ndarray:
        """Return the costs of some arcs."""
        cost = arcs.cost if self.uses_costs else np.zeros(len(arcs))
        if self.side is None or self.side_duals is None:
            return cost
        return cost - self.side_duals @ self.side.on_arcs(arcs.tail, arcs.head)


class Selection(NamedTuple):
    """How many arcs to take for each node.

    With a ``noise`` for each source, an arc is drawn with a chance in proportion to ``exp(-reduced_cost / noise)``.
    """

    for_source: int
    for_target: int
    noise: np.ndarray | None = None


def best_arcs(
    costs: LagrangianCosts,
    v: np.ndarray,
    selection: Selection,
    tracker: Tracker,
    *,
    u: np.ndarray | None = None,
    skip: Arcs | None = None,
) -> Arcs:
    """Return arcs of low reduced cost for each source and each target, the lowest of each among them.

    The nodes across are dealt into interleaved groups, and the minimum of each group is taken. That is faster than a
    true selection, and it spreads the arcs more widely.

    Without ``u``, each source gets the highest dual that its arcs allow. Arcs in ``skip`` and missing arcs are
    left out. The result is sorted by source, and holds the arcs' own costs.
    """
    n, m = costs.costs.shape
    groups = min(max(selection.for_target, 2), n)
    heads = np.full((n, min(selection.for_source, m)), -1, np.int64)
    tails, lowest = np.full((groups, m), -1, np.int64), np.full((groups, m), np.inf)
    skip_starts, skip_heads = _by_source(skip, n)
    given_u = np.zeros(0) if u is None else np.ascontiguousarray(u)
    duals, noise = (np.ascontiguousarray(v), given_u), _noise(selection, n, m, seed=len(skip_heads))

    def scan(rows: np.ndarray) -> None:
        step = max(_BLOCK_COSTS // m, 1)
        for start in range(0, len(rows), step):
            tracker.check_deadline()
            some = rows[start : start + step]
            _scan(costs.block(some), some, *duals, *noise, skip_starts, skip_heads, heads, tails, lowest)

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


def _noise(selection: Selection, n: int, m: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each source's scale of noise, and where its row starts in one table of Gumbel variates that all share."""
    if selection.noise is None:
        return np.zeros(n), np.zeros(n, np.int64), np.zeros(m)
    random = np.random.default_rng(seed)
    return np.ascontiguousarray(selection.noise), random.integers(n + m, size=n), random.gumbel(size=n + 2 * m)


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
    noise_scales: np.ndarray,
    noise_starts: np.ndarray,
    noise_table: np.ndarray,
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
        scale, noise = noise_scales[source], noise_table[noise_starts[source] :]
        for target in range(targets):
            row[target] = (row[target] - v[target]) - scale * noise[target]
        for skipped in range(skip_starts[source], skip_starts[source + 1]):
            row[skip_heads[skipped]] = np.inf

        _lane_minima(row, lane_lowest, lane_target)
        least = _group_minima(lane_lowest, lane_target, groups, heads[source])
        dual = u[source] if len(u) else least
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
