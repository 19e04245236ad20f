"""Merge the cells in which an attribute was counted into the bins on which two sides are compared."""

from dataclasses import dataclass

import numpy as np

from segflow.columns.kinds import FEW_ROWS
from segflow.segments.counting.counts import Attribute
from segflow.segments.counting.tally import ROWS, SQUARED_WEIGHT, WEIGHT, Tally
from segflow.segments.scoring.bins import Bins
from segflow.segments.scoring.profile import Sides, by_side, shares_of

_QUANTILE_TOLERANCE = 1e-10  # a cumulative share that misses a quantile only by rounding has reached it


def merge_cells(cells: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Add up the cells of each bin along the last axis, given the first cell of each bin."""
    return np.add.reduceat(cells, starts, axis=-1)


def choose_bins(attribute: Attribute, tally: Tally, sides: Sides, counts: np.ndarray) -> tuple[np.ndarray, Bins]:
    """Return the first cell of each bin, and the bins.

    ``counts`` holds the counts of both sides in the attribute's cells, without the cell of missing values.
    """
    is_occupied = counts[WEIGHT].sum(axis=0) > 0
    pooled_shares = shares_of(counts).mean(axis=0)  # both sides count equally, whatever their sizes
    starts = _bin_starts(attribute, pooled_shares, is_occupied)
    contents = _BinContents.of(tally, sides, counts, starts, is_occupied)

    column = attribute.column
    if column.steps:
        averages = low = high = starts.astype(float)
    elif attribute.max_bins is None:
        edges = np.concatenate([[-np.inf], attribute.edges, [np.inf]])
        averages, low, high = contents.averages(), edges[starts], edges[starts + 1]
    else:
        averages, low, high = contents.averages(), contents.low, contents.high

    side_means = contents.side_means()
    bin_shares = merge_cells(pooled_shares, starts)
    bins = Bins(
        attribute=str(column.name),
        kind=column.kind,
        user_defined=attribute.max_bins is None,
        percentiles=np.cumsum(bin_shares) - bin_shares / 2,
        averages=averages,
        low=low,
        high=high,
        side_averages=contents.side_averages(averages),
        side_means=side_means,
        side_errors=_standard_errors(tally, sides, counts, side_means),
        levels=[column.steps[start] for start in starts] if column.steps else [],
        has_few_rows=contents.rows < FEW_ROWS,
    )
    return starts, bins


def _standard_errors(tally: Tally, sides: Sides, counts: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return the standard error of each side's weighted mean."""
    assert tally.moments is not None
    first, second = by_side(tally.moments, sides).T
    weight, squared_weight = counts[[WEIGHT, SQUARED_WEIGHT]].sum(axis=-1)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.sqrt(np.maximum(second - 2 * means * first + means**2 * squared_weight, 0)) / weight


def _bin_starts(attribute: Attribute, pooled_shares: np.ndarray, is_occupied: np.ndarray) -> np.ndarray:
    """Return the first cell of each bin."""
    cells = len(is_occupied)
    if attribute.max_bins is not None:
        occupied = np.flatnonzero(is_occupied)
        return occupied[_quantile_starts(pooled_shares[occupied], attribute.max_bins)]
    if attribute.column.kind == "ordered":
        return np.arange(cells)
    if attribute.column.kind == "categorical":
        return np.flatnonzero(is_occupied)
    # The open cells outside the user's edges become bins only if they hold something.
    first = 0 if is_occupied[0] else 1
    stop = cells if is_occupied[-1] else cells - 1
    return np.arange(first, stop)


def _quantile_starts(shares: np.ndarray, max_bins: int) -> np.ndarray:
    """Cut after the cell that holds each quantile, and also before a cell that holds several."""
    cells = len(shares)
    if cells <= max_bins:
        return np.arange(cells)
    quantiles = np.arange(1, max_bins + 1) / max_bins
    cell_of_quantile = np.searchsorted(np.cumsum(shares), quantiles - _QUANTILE_TOLERANCE)
    cell_of_quantile = np.minimum(cell_of_quantile, cells - 1)

    after_each_quantile = cell_of_quantile[:-1] + 1
    repeats_previous = cell_of_quantile[1:] == cell_of_quantile[:-1]
    holding_several = cell_of_quantile[1:][repeats_previous]
    starts = np.unique(np.concatenate([[0], after_each_quantile, holding_several]))
    return starts[starts < cells]


@dataclass(frozen=True)
class _BinContents:
    """What each bin holds. ``sums`` and ``weights`` have a row for each side, and the others pool both sides."""

    rows: np.ndarray
    low: np.ndarray
    high: np.ndarray
    sums: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls, tally: Tally, sides: Sides, counts: np.ndarray, starts: np.ndarray, is_occupied: np.ndarray
    ) -> _BinContents:
        assert tally.sums is not None and tally.low is not None and tally.high is not None  # noqa: PT018
        # A tally ends with the cell of missing values, and its extremes cover groups that may be on neither side.
        cell_low = np.where(is_occupied, tally.low[:-1], np.inf)
        cell_high = np.where(is_occupied, tally.high[:-1], -np.inf)
        cell_sums = by_side(tally.sums, sides)[:, :-1]
        return cls(
            rows=merge_cells(counts[ROWS].sum(axis=0), starts),
            low=np.minimum.reduceat(cell_low, starts),
            high=np.maximum.reduceat(cell_high, starts),
            sums=merge_cells(cell_sums, starts),
            weights=merge_cells(counts[WEIGHT], starts),
        )

    @property
    def is_finite(self) -> np.ndarray:
        """Which bins hold values, and only finite ones."""
        return np.isfinite(self.low) & np.isfinite(self.high)

    def side_means(self) -> np.ndarray:
        """Return the mean of each side, or NaN for both if any value is infinite."""
        if not self.is_finite[self.rows > 0].all():
            return np.full(2, np.nan)
        return self.sums.sum(axis=1) / self.weights.sum(axis=1)

    def side_averages(self, pooled: np.ndarray) -> np.ndarray:
        """Return each side's own average in each bin, or the ``pooled`` one where it has none."""
        has_own = (self.weights > 0) & self.is_finite & (self.low < self.high)
        return np.where(has_own, self.sums / np.where(has_own, self.weights, 1), pooled)

    def averages(self) -> np.ndarray:
        """Return the average of each bin, as a finite number.

        A bin that holds an infinity stands at its finite end. A bin with no finite end is placed by interpolation.
        """
        is_occupied = self.rows > 0
        averages = self.sums.sum(axis=0) / np.where(is_occupied, self.weights.sum(axis=0), 1)
        averages = np.where(self.low == self.high, self.low, averages)  # a single value is free of rounding
        finite_end = np.where(np.isfinite(self.low), self.low, self.high)
        averages = np.where(self.is_finite, averages, finite_end)

        is_known = is_occupied & np.isfinite(averages)
        steps = np.arange(len(averages), dtype=float)
        if not is_known.any():
            return steps
        return np.interp(steps, steps[is_known], averages[is_known])
