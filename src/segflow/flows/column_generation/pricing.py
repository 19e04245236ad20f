"""Find each node's cheapest arcs under given duals, in one pass over the costs and in little memory."""

import math
from functools import partial

import numpy as np

from segflow.flows.costs import Costs
from segflow.models.arcs import Arcs, concatenate, union
from segflow.solver.stats import Tracker
from segflow.support.threads import each

_BLOCK_COSTS = 2**16  # read at a time, so that they stay in the processor's cache
_BLOCKS_A_TASK = 32  # for one thread at a time


def cheapest_arcs(
    costs: Costs, target_duals: np.ndarray, count: int, tracker: Tracker, skip: Arcs | None = None
) -> Arcs:
    """Return for each source about ``count`` arcs of low reduced cost, the lowest among them.

    The targets are split at random into ``count`` groups, and the minimum of each group is taken. That is several
    times as fast as a true selection. Arcs in ``skip`` and missing arcs are left out.
    """
    sources, targets = costs.shape
    block_rows = max(1, _BLOCK_COSTS // targets)
    task_rows = block_rows * _BLOCKS_A_TASK
    tasks = [range(first, min(first + task_rows, sources), block_rows) for first in range(0, sources, task_rows)]
    if skip is not None:
        skip = skip[np.argsort(skip.tail, kind="stable")]
    return concatenate(*each(partial(_scan, costs, target_duals, min(count, targets), skip, tracker), tasks))


def cheapest_arcs_both_ways(costs: Costs, u: np.ndarray, v: np.ndarray, count: int, tracker: Tracker) -> Arcs:
    """Return the cheapest arcs of every source and of every target, under the duals ``u`` and ``v`` of the two."""
    of_sources = cheapest_arcs(costs, v, count, tracker)
    of_targets = cheapest_arcs(costs.transposed, u, count, tracker).reversed()
    return union(of_sources, of_targets)


def c_transform(arcs: Arcs, head_duals: np.ndarray, tail_count: int) -> np.ndarray:
    """Return the highest dual of each tail at which none of its arcs has a negative reduced cost, or 0 without arcs."""
    highest = np.full(tail_count, np.inf)
    np.minimum.at(highest, arcs.tail, arcs.cost - head_duals[arcs.head])
    return np.where(highest < np.inf, highest, 0)


def _scan(
    costs: Costs, target_duals: np.ndarray, groups: int, skip: Arcs | None, tracker: Tracker, block_starts: range
) -> Arcs:
    """Take the minimum of each group of targets, for the sources of some blocks."""
    tracker.check_deadline()
    targets = costs.shape[1]
    group_size = math.ceil(targets / groups)
    # The columns of a block are the targets in a random order, padded to whole groups.
    target_in_column = np.random.default_rng(block_starts.start).permutation(groups * group_size)
    column_of_target = np.argsort(target_in_column)
    padded_targets = np.minimum(target_in_column, targets - 1)
    column_duals = np.where(target_in_column < targets, target_duals[padded_targets], -np.inf)
    read_block = costs.block_reader(padded_targets)
    first_columns = np.arange(groups) * group_size

    heads, arc_costs = [], []
    for start in block_starts:
        block = read_block(slice(start, min(start + block_starts.step, block_starts.stop)))
        if skip is not None:
            low, high = np.searchsorted(skip.tail, [start, start + len(block)])
            block[skip.tail[low:high] - start, column_of_target[skip.head[low:high]]] = np.inf
        best_columns = first_columns + (block - column_duals).reshape(-1, groups, group_size).argmin(axis=2)
        heads.append(target_in_column[best_columns])
        arc_costs.append(np.take_along_axis(block, best_columns, axis=1))

    head, cost = np.concatenate(heads), np.concatenate(arc_costs)
    exists = (head < targets) & (cost < np.inf)
    return Arcs(block_starts.start + np.nonzero(exists)[0], head[exists], cost[exists])
