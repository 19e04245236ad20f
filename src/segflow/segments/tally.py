"""Count a column for each group of rows, finely enough that any two groups can be compared from the counts alone.

Tallies of different rows add up, which is how a table beyond memory is counted.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from segflow.tables.text import Levels

FINE = 8192
"""Most distinct values that are counted one by one. Beyond that, neighbors share a cell."""

MISSING = "(missing)"


@dataclass(frozen=True)
class Rows:
    """Which rows belong to which group: group ``g`` is ``order[starts[g]:starts[g + 1]]``.

    Weights are in that order.
    """

    order: np.ndarray | slice
    starts: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def of(cls, group: np.ndarray, groups: int, weights: np.ndarray | None) -> "Rows":
        """Sort rows by group, leaving out those in group -1 and those that weigh nothing."""
        group = (group if weights is None else np.where(weights > 0, group, -1)).astype(np.int16)
        ends = np.cumsum(np.bincount(group + 1, minlength=groups + 1))
        in_order = not ends[0] and (group[1:] >= group[:-1]).all()
        order = slice(None) if in_order else np.argsort(group, kind="stable")[ends[0] :]
        return cls(order, ends - ends[0], None if weights is None else weights[order])

    def parts(self) -> list[slice]:
        return [slice(*ends) for ends in zip(self.starts[:-1], self.starts[1:], strict=True)]


@dataclass(frozen=True)
class Tally:
    """Rows, weight and squared weight for each group and cell. The last cell holds the missing values.

    For numbers, ``sums`` holds the weighted sum of each cell's finite values, and ``low`` and ``high`` its extremes.
    For categories, ``levels`` holds the name of each cell by its key.
    """

    counts: np.ndarray  # (3, groups, cells), or (1, groups, cells) where all three are the same
    sums: np.ndarray | None = None
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    levels: pd.Series | None = None

    def __add__(self, other: "Tally") -> "Tally":
        if self.levels is not None and other.levels is not None:
            levels = self.levels.combine_first(other.levels).sort_index()
            counts = np.zeros((max(len(self.counts), len(other.counts)), self.counts.shape[1], len(levels) + 1))
            for own, part in ((self.levels, self.counts), (other.levels, other.counts)):
                counts[..., np.append(levels.index.get_indexer(own.index), -1)] += part
            return Tally(counts, levels=levels)
        if self.sums is None or other.sums is None:
            return replace(self, counts=self.counts + other.counts)
        extremes = np.minimum(self.low, other.low), np.maximum(self.high, other.high)  # type: ignore[arg-type]
        return Tally(self.counts + other.counts, self.sums + other.sums, *extremes)


def weight_in(counts: np.ndarray) -> np.ndarray:
    """Return the weights among a tally's counts, which are the rows if there are no others."""
    return counts[min(1, len(counts) - 1)]


def fine_edges(values: np.ndarray, most: int = FINE) -> np.ndarray:
    """Return the left edges of cells that hold one distinct value each, or else about equal numbers of rows."""
    ranked = np.sort(values)
    ranked = ranked[: np.searchsorted(ranked, np.nan)]
    fresh = ranked[1:] != ranked[:-1]
    if np.count_nonzero(fresh) < most:
        # The outer cells stay empty, unless these values are a sample and the rest lie beyond them.
        return np.append(ranked[np.append(True, fresh)[: len(ranked)]], np.nextafter(ranked[-1:], np.inf))
    marks, repeats = np.unique(ranked[np.arange(most) * len(ranked) // most], return_counts=True)
    return np.union1d(marks[1:], np.nextafter(marks[repeats > 1], np.inf))


def count_numbers(values: np.ndarray, edges: np.ndarray, rows: Rows) -> Tally:
    """Count floats in the cells between ``edges``. Sorting each group is faster than looking up each value."""
    cells, values, parts = len(edges) + 2, values[rows.order], rows.parts()
    counts, sums = np.zeros((1 if rows.weights is None else 3, len(parts), cells)), np.zeros((len(parts), cells))
    low, high = np.full(cells, np.inf), np.full(cells, -np.inf)
    limits = np.concatenate([edges, [np.nan]])
    for group, part in enumerate(parts):
        if rows.weights is None:
            ranked, weights = np.sort(values[part]), None
        else:
            order = np.argsort(values[part])
            ranked, weights = values[part][order], rows.weights[part][order]
        bounds = np.concatenate([[0], np.searchsorted(ranked, limits), [len(ranked)]])
        counts[0, group] = sizes = np.diff(bounds)
        held = np.flatnonzero(sizes)
        if not len(held):
            continue
        starts = bounds[held]
        low[held], high[held] = np.fmin(low[held], ranked[starts]), np.fmax(high[held], ranked[bounds[held + 1] - 1])
        if np.isinf(low[held[0]]) or np.isinf(high[held]).any():
            ranked = np.where(np.isfinite(ranked), ranked, 0)
        sums[group, held] = np.add.reduceat(ranked if weights is None else ranked * weights, starts)
        if weights is not None:
            counts[1:, group, held] = np.add.reduceat([weights, weights**2], starts, axis=1)
    return Tally(counts, sums, low, high)


def count_codes(codes: np.ndarray, cells: int, rows: Rows) -> np.ndarray:
    """Count whole numbers below ``cells``, with -1 in one more cell at the end."""
    codes = codes[rows.order].astype(np.intp) + 1
    weights = [None] if rows.weights is None else [None, rows.weights, rows.weights**2]
    counts = [
        [np.bincount(codes[part], None if w is None else w[part], cells + 1) for part in rows.parts()] for w in weights
    ]
    return np.roll(np.array(counts, float), -1, axis=-1)


def count_levels(levels: Levels, rows: Rows) -> Tally:
    """Count the levels of a categorical column."""
    names = pd.Series(levels.names.to_pylist(), pd.Index(levels.keys.to_pylist(), dtype=object), dtype=object)
    return Tally(count_codes(levels.codes, len(names), rows), levels=names)
