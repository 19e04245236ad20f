"""Count a column for each group of rows, finely enough that any two groups can be compared from the counts alone.

A *cell* is the unit of counting: one level of a category, or a narrow range of numbers. Cells are merged into bins only
once the two sides of a comparison are known. Tallies of different rows add up, which is how a table beyond memory is
counted.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from segflow.columns.numbers import ROUNDING
from segflow.columns.text import Levels

MAX_CELLS = 8192
"""Most distinct values that are counted one by one. Beyond that, neighbors share a cell."""

_CANCELLED = 1e-3  # of the typical size: a smaller value may be what is left of a difference

OTHER = "(other)"
"""The name of a level that stands for several."""

# The first axis of an array of counts holds these three layers. Squared weights give the effective sample size.
ROWS, WEIGHT, SQUARED_WEIGHT = 0, 1, 2
LAYERS = 3


@dataclass(frozen=True)
class Rows:
    """Which rows belong to which group: group ``g`` is ``order[starts[g]:starts[g + 1]]``.

    ``layers`` holds what each row adds to the three layers of the counts. It is sorted by ``order`` already, and is
    None if every row is one customer of weight 1.
    """

    order: np.ndarray | slice
    starts: np.ndarray
    layers: np.ndarray | None

    @classmethod
    def of(
        cls,
        group: np.ndarray,
        groups: int,
        weights: np.ndarray | None,
        people: np.ndarray | None = None,
        clusters: np.ndarray | None = None,
    ) -> Rows:
        """Sort rows by group, leaving out those in group -1 and those that weigh nothing.

        ``people`` says how many customers each row stands for, and ``clusters`` which rows are one customer's.
        """
        layers = None
        if weights is not None or people is not None or clusters is not None:
            powers = np.ones((LAYERS, len(group))) if weights is None else weights ** np.arange(LAYERS)[:, None]
            layers = powers if people is None else powers * people
            if clusters is not None:  # a cluster's squared weight is that of its total, as if all its rows were alike
                cluster = pd.factorize(clusters * (groups + 1) + group)[0]
                layers[SQUARED_WEIGHT] = layers[WEIGHT] * np.bincount(cluster, layers[WEIGHT])[cluster]
            group = np.where(layers[WEIGHT] > 0, group, -1)
        group = group.astype(np.int16)  # NumPy sorts 16-bit integers in linear time
        ends = np.cumsum(np.bincount(group + 1, minlength=groups + 1))
        left_out = ends[0]
        is_sorted = left_out == 0 and (group[1:] >= group[:-1]).all()
        order = slice(None) if is_sorted else np.argsort(group, kind="stable")[left_out:]
        return cls(order, starts=ends - left_out, layers=None if layers is None else layers[:, order])

    @property
    def size(self) -> int:
        """The number of rows in all groups together."""
        return int(self.starts[-1])

    def group_slices(self) -> list[slice]:
        """Return the stretch of the sorted rows that each group takes up."""
        return [slice(start, stop) for start, stop in pairwise(self.starts)]


@dataclass(frozen=True)
class Tally:
    """The counts of one column for each group and cell. The last cell holds the missing values.

    Attributes
    ----------
    counts
        Rows, weight and squared weight, in shape (3, groups, cells). Without weights the three are equal, and the shape
        is (1, groups, cells).
    sums
        For numbers, the weighted sum of the finite values in each group and cell.
    low, high
        For numbers, the least and the greatest value in each cell.
    moments
        For numbers, the sums of squared weight times value, and times squared value, in each group.
    levels
        For categories, the name of each cell, indexed by the level's key.
    """

    counts: np.ndarray
    sums: np.ndarray | None = None
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    moments: np.ndarray | None = None
    levels: pd.Series | None = None

    def __add__(self, other: Tally) -> Tally:
        if self.levels is not None:
            return self._add_levels(other)
        return self._add_numbers(other)

    def _add_levels(self, other: Tally) -> Tally:
        """Add tallies of categories, each of which may have met levels that the other has not."""
        assert self.levels is not None
        levels = self.levels.combine_first(other.levels).sort_index()
        layers = max(len(self.counts), len(other.counts))
        groups = self.counts.shape[1]
        counts = np.zeros((layers, groups, len(levels) + 1))
        for tally in (self, other):
            assert tally.levels is not None
            level_cells = levels.index.get_indexer(tally.levels.index)
            counts[..., np.append(level_cells, -1)] += tally.counts  # missing values stay in the last cell
        return Tally(counts, levels=levels)

    def _add_numbers(self, other: Tally) -> Tally:
        """Add tallies of numbers, which have the same cells."""
        return Tally(
            counts=self.counts + other.counts,
            sums=np.add(self.sums, other.sums),  # type: ignore[arg-type]
            low=np.minimum(self.low, other.low),  # type: ignore[arg-type]
            high=np.maximum(self.high, other.high),  # type: ignore[arg-type]
            moments=np.add(self.moments, other.moments),  # type: ignore[arg-type]
        )


def weight_in(counts: np.ndarray) -> np.ndarray:
    """Return the layer of weights. Counts of unweighted rows have only the layer of rows, which then serves."""
    return counts[WEIGHT] if len(counts) == LAYERS else counts[ROWS]


def with_all_layers(counts: np.ndarray) -> np.ndarray:
    """Return a view of the counts that has all three layers, even if the rows are unweighted."""
    return np.broadcast_to(counts, (LAYERS, *counts.shape[1:]))


def cell_edges(values: np.ndarray, max_cells: int) -> np.ndarray:
    """Return the left edges of cells that hold one distinct value each, or else about equal numbers of rows.

    Values that differ only by rounding, as 0.3 and 0.1 + 0.2 do, share a cell.
    """
    ranked = np.sort(values)
    ranked = ranked[: np.searchsorted(ranked, np.nan)]  # NaN sorts last
    finite = ranked[np.searchsorted(ranked, -np.inf, side="right") : np.searchsorted(ranked, np.inf)]
    typical = np.median(np.abs(finite[:: len(finite) // max_cells + 1])) if len(finite) else 0

    def beyond_rounding(values: np.ndarray, sign: int) -> np.ndarray:
        sizes = np.maximum(np.abs(values), _CANCELLED * typical, where=np.isfinite(values), out=np.zeros(len(values)))
        return values + sign * np.maximum(ROUNDING * sizes, np.finfo(float).smallest_subnormal)

    is_first_of_its_value = np.append(True, ranked[1:] != ranked[:-1])[: len(ranked)]
    if np.count_nonzero(is_first_of_its_value) <= max_cells:
        distinct = ranked[is_first_of_its_value]
        edges = beyond_rounding(distinct, -1)
        is_apart = np.append(True, edges[1:] > distinct[:-1])[: len(edges)]
        # The outer cells stay empty, unless these values are a sample and the rest lie beyond them.
        return np.append(edges[is_apart], beyond_rounding(distinct[-1:], 1))

    quantiles = ranked[np.arange(max_cells) * len(ranked) // max_cells]
    edges = beyond_rounding(quantiles, -1)
    is_apart = np.append(True, edges[1:] > quantiles[:-1])
    # A value that spans several quantiles gets a cell of its own, which ends just above it.
    ends_repeats = ~is_apart & np.append(is_apart[1:], True)
    return np.union1d(edges[is_apart][1:], beyond_rounding(quantiles[ends_repeats], 1))


def count_numbers(values: np.ndarray, edges: np.ndarray, rows: Rows) -> Tally:
    """Count floats in the cells between ``edges``. Sorting each group is faster than looking up each value."""
    values = values[rows.order]
    group_slices = rows.group_slices()
    cells = len(edges) + 2  # one more than the edges, and one for missing values
    counts = np.zeros((1 if rows.layers is None else LAYERS, len(group_slices), cells))
    sums = np.zeros((len(group_slices), cells))
    moments = np.zeros((len(group_slices), 2))
    low = np.full(cells, np.inf)
    high = np.full(cells, -np.inf)
    edges_and_nan = np.concatenate([edges, [np.nan]])

    for group, members in enumerate(group_slices):
        ranked, layers = _sorted_by_value(values[members], None if rows.layers is None else rows.layers[:, members])
        bounds = np.concatenate([[0], np.searchsorted(ranked, edges_and_nan), [len(ranked)]])
        rows_in_cell = np.diff(bounds)
        counts[ROWS, group] = rows_in_cell
        occupied = np.flatnonzero(rows_in_cell)
        if not len(occupied):
            continue

        first_rows = bounds[occupied]
        last_rows = bounds[occupied + 1] - 1
        low[occupied] = np.fmin(low[occupied], ranked[first_rows])
        high[occupied] = np.fmax(high[occupied], ranked[last_rows])

        # The cell of missing values keeps its infinite extremes, so this finds NaN as well as infinities.
        has_non_finite = np.isinf(low[occupied[0]]) or np.isinf(high[occupied]).any()
        if has_non_finite:
            ranked = np.where(np.isfinite(ranked), ranked, 0)
        if layers is not None:
            counts[:, group, occupied] = np.add.reduceat(layers, first_rows, axis=1)
        with np.errstate(over="ignore", invalid="ignore"):
            sums[group, occupied] = np.add.reduceat(ranked if layers is None else ranked * layers[WEIGHT], first_rows)
            weighted = ranked if layers is None else ranked * layers[SQUARED_WEIGHT]
            moments[group] = weighted.sum(), np.einsum("i,i", weighted, ranked)
    return Tally(counts, sums, low, high, moments)


def _sorted_by_value(values: np.ndarray, layers: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    if layers is None:
        return np.sort(values), None
    order = np.argsort(values)
    return values[order], layers.take(order, axis=1)


def count_codes(codes: np.ndarray, cells: int, rows: Rows) -> np.ndarray:
    """Count whole numbers below ``cells``. The code -1 means missing, and is counted in one more cell at the end."""
    shifted = codes[rows.order].astype(np.intp) + 1  # np.bincount takes no negative numbers

    def count_layer(weights: np.ndarray | None) -> list[np.ndarray]:
        return [
            np.bincount(shifted[members], None if weights is None else weights[members], minlength=cells + 1)
            for members in rows.group_slices()
        ]

    layers = [count_layer(None)] if rows.layers is None else list(map(count_layer, rows.layers))
    return np.roll(np.array(layers, float), -1, axis=-1)  # undo the shift


def count_levels(levels: Levels, rows: Rows) -> Tally:
    """Count the levels of a categorical column."""
    keys = pd.Index(levels.keys.to_pylist(), dtype=object)
    names = pd.Series(levels.names.to_pylist(), index=keys, dtype=object)
    return Tally(count_codes(levels.codes, len(names), rows), levels=names)
