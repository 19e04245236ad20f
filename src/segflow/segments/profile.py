"""The profile of one attribute in two segments: shared bins, and each segment's share of them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from segflow.segments import significance
from segflow.segments.bins import Bins
from segflow.segments.counts import Attribute, Joint
from segflow.segments.tally import MISSING, Tally
from segflow.tables.kinds import FEW_ROWS

RARE = 0.01
"""A level with less of the pooled rows does not count as the smallest, and may be pooled with its like."""

OTHER = "(other)"

_MANY_LEVELS = 20
_JOINT_BINS = 10

Sides = tuple[list[int], list[int]]
"""The groups that make up the segment, and those that make up the baseline."""


@dataclass(frozen=True)
class Profile:
    """Rows, weight and squared weight of both sides in each bin: ``counts`` has shape (3, 2, bins)."""

    kind: str
    counts: np.ndarray
    levels: list[str] = field(default_factory=list)  # of a categorical attribute
    rulers: tuple[Bins, ...] = ()  # of any other: one for each axis

    @cached_property
    def shares(self) -> np.ndarray:
        """The segment's shares, and the baseline's."""
        return self.counts[1] / self.counts[1].sum(axis=1, keepdims=True)

    @cached_property
    def rows(self) -> np.ndarray:
        """The pooled rows in each bin."""
        return self.counts[0].sum(axis=0)

    def spike(self) -> "Profile | None":
        """Return "is that value" as a category, where one value holds over half of the rows."""
        ruler, pooled = self.rulers[0], self.shares.mean(axis=0)
        at = int(pooled.argmax())
        if (
            self.kind == "joint"
            or ruler.own_bins
            or pooled[at] <= 0.5
            or ruler.low[at] != ruler.high[at]
            or len(pooled) < 2
        ):
            return None
        rest = np.delete(self.counts, at, axis=-1).sum(axis=-1)
        return Profile("categorical", np.stack([self.counts[..., at], rest], axis=-1), [ruler.name(at, at), OTHER])

    def shown(self) -> tuple[list[str], np.ndarray]:
        """Return the names and shares that may be shown: levels that few rows hold are one "(other)"."""
        if self.rulers:
            return self.bin_names(), self.shares
        named = (self.rows >= FEW_ROWS) & (np.array(self.levels, object) != OTHER)
        names = [level for level, shown in zip(self.levels, named, strict=True) if shown]
        if named.all():
            return names, self.shares
        return [*names, OTHER], np.column_stack([self.shares[:, named], self.shares[:, ~named].sum(axis=1)])

    def bin_names(self) -> list[str]:
        """Name the bins, or the cells of a grid in row-major order."""
        names = [ruler.names() for ruler in self.rulers]
        return names[0] if len(names) == 1 else [f"{x}; {y}" for x in names[0] for y in names[1]]


def by_side(counts: np.ndarray, sides: Sides) -> np.ndarray:
    """Add up the groups of each side, along the second to last axis."""
    return np.stack([counts[..., groups, :].sum(axis=-2) for groups in sides], axis=-2)


def profiles(attribute: Attribute, tally: Tally, sides: Sides) -> tuple[Profile | None, Profile | None]:
    """Return the profile of the values, if both sides have any, and of missing numbers, if there are any."""
    counts = by_side(tally.counts, sides)
    counts = np.broadcast_to(counts, (3, *counts.shape[1:]))
    if tally.levels is not None:
        return _categories(counts, [*tally.levels, MISSING]), None
    known, lacking = counts[..., :-1], counts[..., -1]
    missing = (
        Profile("categorical", np.stack([lacking, known.sum(axis=-1)], axis=-1), ["missing", "present"])
        if lacking.any()
        else None
    )
    if not known[0].any(axis=1).all():
        return None, missing
    starts, ruler = _bins(attribute, tally, sides, known, attribute.bins)
    return Profile(attribute.column.kind, _merge(known, starts), rulers=(ruler,)), missing


def joint_profile(joint: Joint, tallies: list[Tally], sides: Sides) -> Profile | None:
    """Return the profile of two attributes on a grid, if both sides have rows that hold both."""
    counts = by_side(tallies[0].counts, sides)[..., :-1]
    if not counts[0].any(axis=1).all():
        return None
    grid = np.broadcast_to(counts, (3, *counts.shape[1:])).reshape(3, 2, len(joint.axes[0].edges) + 1, -1)
    rulers = []
    for axis, tally in zip(joint.axes, tallies[1:], strict=True):
        grid = np.swapaxes(grid, -1, -2)
        starts, ruler = _bins(axis, tally, sides, grid.sum(axis=-2), min(axis.bins, _JOINT_BINS))
        grid = _merge(grid, starts)
        rulers.append(ruler)
    return Profile("joint", grid.reshape(3, 2, -1), rulers=tuple(rulers))


def _merge(cells: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(cells, starts, axis=-1)


def _bins(attribute: Attribute, tally: Tally, sides: Sides, counts: np.ndarray, bins: int) -> tuple[np.ndarray, Bins]:
    """Return the first cell of each bin, and the bins' places and names."""
    assert tally.sums is not None and tally.low is not None and tally.high is not None  # noqa: PT018
    weight = counts[1].sum(axis=0)
    pooled = (counts[1] / counts[1].sum(axis=1, keepdims=True)).mean(axis=0)
    held, low, high = (
        np.flatnonzero(weight),
        np.where(weight > 0, tally.low[:-1], np.inf),
        np.where(weight > 0, tally.high[:-1], -np.inf),
    )
    if bins:
        starts = held[_quantile_starts(pooled[held], bins)]
    elif attribute.column.kind == "ordered":
        starts = np.arange(len(weight))
    else:  # the two open ends count only if they hold something
        starts = np.arange(min(held[0], 1), max(held[-1] + 1, len(weight) - 1))
    share, sums = _merge(pooled, starts), _merge(by_side(tally.sums, sides)[:, :-1], starts)
    low, high, weights = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts), _merge(counts[1], starts)
    ruler = Bins.of(attribute, starts, share, low, high, sums, weights, _merge(counts[0].sum(axis=0), starts))
    return starts, ruler


def _quantile_starts(pooled: np.ndarray, bins: int) -> np.ndarray:
    """Cut after the cell that holds each quantile, and also before a cell that holds several."""
    if len(pooled) <= bins:
        return np.arange(len(pooled))
    holders = np.minimum(np.searchsorted(np.cumsum(pooled), np.arange(1, bins + 1) / bins - 1e-10), len(pooled) - 1)
    starts = np.unique(np.concatenate([[0], holders[:-1] + 1, holders[1:][holders[1:] == holders[:-1]]]))
    return starts[starts < len(pooled)]


def _categories(counts: np.ndarray, names: list[str]) -> Profile:
    """Leave out unused levels. Pool a long tail of rare ones, whose noise would swamp the score, unless it differs."""
    rows = counts[0].sum(axis=0)
    kept, rare = rows > 0, (rows > 0) & (rows < RARE * rows.sum())
    rare[-1] = False
    pool = kept.sum() > _MANY_LEVELS and rare.sum() > 1
    if pool and counts[0][:, rare].any(axis=1).all():
        pool = significance.category_p(counts[..., rare], 2000) > 1 / 2000
    if not pool:
        return Profile("categorical", counts[..., kept], [names[k] for k in np.flatnonzero(kept)])
    merged = np.concatenate([counts[..., kept & ~rare], counts[..., rare].sum(axis=-1, keepdims=True)], axis=-1)
    return Profile("categorical", merged, [*(names[k] for k in np.flatnonzero(kept & ~rare)), OTHER])
