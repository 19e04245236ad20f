"""Where an attribute's bins stand, and what they are called in the user's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segflow.segments.counts import Attribute
from segflow.tables.kinds import FEW_ROWS


@dataclass(frozen=True)
class Bins:
    """The bins along one attribute."""

    label: str
    kind: str
    own_bins: bool  # the user brought them, as edges or as ordered levels
    percentiles: np.ndarray  # each bin's pooled mid-percentile
    averages: np.ndarray
    low: np.ndarray  # the least value of each bin, or its left edge
    high: np.ndarray  # the greatest value of each bin, or its right edge
    means: np.ndarray  # of the segment and of the baseline
    steps: list[str]  # the names of ordered levels
    few: np.ndarray  # which bins few rows hold

    @classmethod
    def of(
        cls,
        attribute: Attribute,
        starts: np.ndarray,
        share: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
        sums: np.ndarray,
        weights: np.ndarray,
        rows: np.ndarray,
    ) -> "Bins":
        """Place bins, given their pooled share, their extremes, and each side's sum and weight in them."""
        column, steps, held = attribute.column, np.arange(len(starts), dtype=float), rows > 0
        finite = held & np.isfinite(low) & np.isfinite(high)
        means = sums.sum(axis=1) / weights.sum(axis=1) if (finite == held).all() else np.full(2, np.nan)
        # A bin that is empty, or that holds an infinity, takes its place from its finite end or its neighbors.
        mean = np.where(low == high, low, sums.sum(axis=0) / np.where(held, weights.sum(axis=0), 1))
        anchor = np.where(finite, mean, np.where(np.isfinite(low), low, high))
        placed = held & np.isfinite(anchor)
        averages = np.interp(steps, steps[placed], anchor[placed]) if placed.any() else steps
        if column.kind == "ordered":
            averages = low = high = steps
        elif not attribute.bins:
            edges = np.concatenate([[-np.inf], attribute.edges, [np.inf]])
            low, high = edges[starts], edges[starts + 1]
        return cls(
            str(column.name),
            column.kind,
            not attribute.bins,
            np.cumsum(share) - share / 2,
            averages,
            low,
            high,
            means,
            column.steps,
            rows < FEW_ROWS,
        )

    def positions(self, scale: str) -> np.ndarray:
        """Return where the bins stand for the score."""
        if scale == "value":
            return self.averages
        return np.arange(len(self.low), dtype=float) if self.own_bins else self.percentiles

    def name(self, first: int, last: int) -> str:
        """Name the bins from ``first`` to ``last``. The ends are open, so that no outlier is shown."""
        if self.kind == "ordered":
            ends = [f"level {k + 1}" if self.few[k] else self.steps[k] for k in dict.fromkeys((first, last))]
            return " to ".join(ends)
        low, high, dated = self.low[first], self.high[last], self.kind == "date"
        if low == high:
            return self.spell(low)
        at_start, at_end = (
            (low == -np.inf, high == np.inf) if self.own_bins else (first == 0, last == len(self.low) - 1)
        )
        if at_start and at_end:
            return "any value"
        if at_start:
            return f"{'before' if dated else 'under'} {self.spell(high if self.own_bins else self.low[last + 1])}"
        if at_end:
            return f"{self.spell(low)} or {'later' if dated else 'more'}"
        return f"{self.spell(low)} to {self.spell(high)}"

    def names(self) -> list[str]:
        """Name each bin."""
        return [self.name(k, k) for k in range(len(self.low))]

    def spell(self, value: float) -> str:
        """Write a value with just enough digits to tell the bins apart."""
        text = _spell(value, self.kind == "date", self._digits)
        are_years = self.averages[0] >= 1800 and self.averages[-1] <= 2200
        return text.replace(",", "") if are_years else text

    @cached_property
    def _digits(self) -> int:
        marks = np.unique(self.low)
        for digits in range(3, 17):
            if len({_spell(mark, self.kind == "date", digits) for mark in marks}) == len(marks):
                return digits
        return 17


def _spell(value: float, dated: bool, digits: int) -> str:
    if not dated or not np.isfinite(value):
        return number(value, digits)
    stamp = np.datetime64(round(value * 86400e3), "ms")
    return str(np.datetime_as_string(stamp, "D" if digits == 3 else "m" if digits == 4 else "ms")).replace("T", " ")


def number(value: float, digits: int = 3) -> str:
    """Write a number for a reader."""
    if value and not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}" if abs(value) > 1e-300 else "0"
    decimals = max(digits - 1 - int(np.floor(np.log10(abs(value) or 1))), 0)
    text = f"{value + 0.0:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text
