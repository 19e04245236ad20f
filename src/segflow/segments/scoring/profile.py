"""The profile of one attribute: bins that the segment and the baseline share, and each side's share of every bin."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from segflow.columns.kinds import FEW_ROWS
from segflow.columns.text import MISSING
from segflow.segments.counting.tally import OTHER, ROWS, WEIGHT, Tally, with_all_layers
from segflow.segments.scoring.bins import Bins

RARE = 0.01
"""A level with less of the pooled rows does not count as the smallest, and may be pooled with other rare levels."""

# The positions of the two sides in an array of counts or shares.
SEGMENT, BASELINE = 0, 1

_POINT_MASS_ABOVE = 0.5  # one value must hold most of the rows

Sides = tuple[list[int], list[int]]
"""The groups that make up the segment, and those that make up the baseline."""


def by_side(counts: np.ndarray, sides: Sides) -> np.ndarray:
    """Add up the groups of each side, along the second to last axis."""
    return np.stack([counts[..., groups, :].sum(axis=-2) for groups in sides], axis=-2)


def shares_of(counts: np.ndarray) -> np.ndarray:
    """Return the share of each side's weight that lies in each bin."""
    return counts[WEIGHT] / counts[WEIGHT].sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Cells:
    """The cells of a number that either side occupies, which are finer than its bins."""

    numbers: np.ndarray  # of these cells among all of the attribute's
    counts: np.ndarray
    low: np.ndarray
    high: np.ndarray
    edges: np.ndarray  # the lower edge of each
    bin_starts: np.ndarray  # the first of these cells in each bin, and then their number

    def __len__(self) -> int:
        return len(self.numbers)

    def of_bins(self, start: int, stop: int) -> tuple[int, int]:
        """Return the cells of the bins from ``start`` up to ``stop``, in the same form."""
        return int(self.bin_starts[start]), int(self.bin_starts[stop])

    def is_private(self, cell: int) -> bool:
        """Tell whether too few rows are in a cell for its value to be named."""
        return bool(self.counts[ROWS, :, cell].sum() < FEW_ROWS)


@dataclass(frozen=True)
class Counted:
    """Where a profile's cells are found. The tally is shared by all pairs of sides, so keeping it costs no memory."""

    tally: Tally
    sides: Sides
    edges: np.ndarray
    starts: np.ndarray  # the first cell of each bin

    def cells(self) -> Cells:
        counts = by_side(self.tally.counts, self.sides)[..., :-1]
        numbers = np.flatnonzero(counts[ROWS].any(axis=0))
        return Cells(
            numbers,
            counts=with_all_layers(counts.take(numbers, axis=-1)),
            low=np.asarray(self.tally.low)[numbers],
            high=np.asarray(self.tally.high)[numbers],
            edges=np.append(-np.inf, self.edges)[numbers],
            bin_starts=np.append(np.searchsorted(numbers, self.starts), len(numbers)),
        )


@dataclass(frozen=True)
class Profile:
    """How both sides are spread over the bins of one attribute.

    Attributes
    ----------
    kind
        ``"categorical"``, ``"numeric"``, ``"date"``, ``"ordered"`` or ``"joint"``.
    counts
        The rows, weight and squared weight of each side in each bin, in shape (3, 2, bins). The bins of a joint profile
        form a grid, and are in row-major order.
    levels
        The names of the bins of a categorical profile.
    axes
        The bins along each axis: none for a categorical profile, two for a joint one, and otherwise one.
    is_missingness
        Whether this is the categorical profile that tells if a number is missing. Its first level is the missing one.
    attribute
        The name of the column.
    counted
        The source of the cells of a profile with one axis.
    leaves_out_missing, known_share
        Whether some rows are in no bin, because they lack the value, and the share of the segment that is in one.
    """

    kind: str
    counts: np.ndarray
    levels: list[str] = field(default_factory=list)
    axes: tuple[Bins, ...] = ()
    is_missingness: bool = False
    attribute: str = ""
    counted: Counted | None = None
    leaves_out_missing: bool = False
    known_share: float = 1.0

    def cells(self) -> Cells:
        """Return the cells of a profile that has one axis."""
        assert self.counted is not None
        return self.counted.cells()

    @property
    def missing_level(self) -> int | None:
        """The position of the level that holds the missing values, if there is one."""
        if self.is_missingness:
            return 0
        return self.levels.index(MISSING) if MISSING in self.levels else None

    @property
    def has_no_order(self) -> bool:
        """Whether there is no distance between bins, as in a category or in a grid with one."""
        return self.is_categorical or any(bins.kind == "categorical" for bins in self.axes)

    @property
    def is_categorical(self) -> bool:
        """Whether the bins have no order."""
        return not self.axes

    @property
    def is_line(self) -> bool:
        """Whether the bins lie along one axis."""
        return len(self.axes) == 1

    @property
    def is_joint(self) -> bool:
        """Whether the bins form a grid of two attributes."""
        return len(self.axes) == 2

    @property
    def bins(self) -> Bins:
        """The bins of a profile that has one axis."""
        (bins,) = self.axes
        return bins

    @cached_property
    def shares(self) -> np.ndarray:
        """The segment's shares, and the baseline's."""
        return shares_of(self.counts)

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows of both sides in each bin."""
        return self.counts[ROWS].sum(axis=0)

    def point_mass(self, scale: str) -> Profile | None:
        """Return the categorical profile "has that value or not", where one value holds over half of the rows.

        Such a value, like a spend of zero, takes up most of the percentile scale and would hide a change in the rest.
        """
        if scale != "percentile" or not self.is_line or self.bins.user_defined or len(self.bins) < 2:
            return None
        pooled_shares = self.shares.mean(axis=0)
        largest = int(pooled_shares.argmax())
        holds_one_value = self.bins.low[largest] == self.bins.high[largest]
        if pooled_shares[largest] <= _POINT_MASS_ABOVE or not holds_one_value:
            return None
        at_value = self.counts[..., largest]
        elsewhere = np.delete(self.counts, largest, axis=-1).sum(axis=-1)
        levels = [self.bins.name(largest, largest), OTHER]
        return Profile("categorical", np.stack([at_value, elsewhere], axis=-1), levels)

    def shown(self) -> tuple[list[str], np.ndarray]:
        """Return the names and shares that may be shown. Levels that few rows hold are merged into "(other)"."""
        if self.is_line:
            return self.bins.names(), self.shares
        if self.is_joint:
            x_names, y_names = [bins.names() for bins in self.axes]
            return [f"{x}; {y}" for x in x_names for y in y_names], self.shares

        is_named = (self.rows >= FEW_ROWS) & (np.array(self.levels, object) != OTHER)
        names = [level for level, named in zip(self.levels, is_named, strict=True) if named]
        if is_named.all():
            return names, self.shares
        other_shares = self.shares[:, ~is_named].sum(axis=1)
        return [*names, OTHER], np.column_stack([self.shares[:, is_named], other_shares])
