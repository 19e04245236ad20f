"""Read every attribute of a table once, and count it by group."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.kinds import Column, Values, check_kinds, classify
from segflow.columns.names import find_column
from segflow.columns.skip_reasons import SkipReason
from segflow.columns.text import MISSING, Levels, level_keys
from segflow.errors import InputError
from segflow.retail.customers import clusters_of, find_customer_column
from segflow.segments.counting.grouping import GroupedRows
from segflow.segments.counting.row_sample import RowSample
from segflow.segments.counting.tally import (
    MAX_CELLS,
    OTHER,
    Rows,
    Tally,
    cell_edges,
    count_codes,
    count_levels,
    count_numbers,
)
from segflow.segments.settings import DEFAULT_BINS, Request, check_bins, check_joint
from segflow.support.threads import LONG, each

_MAX_CELLS_ON_JOINT_AXIS = 60  # a grid has the square of this many cells, for each group
_MAX_LEVELS_ON_JOINT_AXIS = 20
_ROWS_WRITTEN_OUT = 200_000  # at most about this many, to decide the kinds of columns in a table of counts
_UNORDERED_KINDS = ("categorical", "skip")

GetColumn = Callable[[Hashable], pd.Series]
"""A function that returns the column of a given name."""


@dataclass(frozen=True)
class Attribute:
    """A column to compare, and the cells that it is counted in.

    Attributes
    ----------
    column
        What the column is, and how to read it.
    edges
        The edges between the cells. A categorical column has none.
    max_bins
        The most quantile bins to merge the cells into, or None if the cells are the bins.
    """

    column: Column
    edges: np.ndarray
    max_bins: int | None = None

    @classmethod
    def of(
        cls, column: Column, values: Values, bins: int | np.ndarray = DEFAULT_BINS, max_cells: int = MAX_CELLS
    ) -> Attribute:
        """Choose the cells. ``bins`` is a number of quantile bins, or the user's edges."""
        if column.kind == "ordered":
            if isinstance(bins, np.ndarray):
                raise InputError(f"bins gives edges for {column.name!r}, whose levels are bins already. Drop them.")
            return cls(column, edges=np.arange(1.0, len(column.steps)))
        if isinstance(values, Levels) or column.kind == "skip":
            return cls(column, edges=np.zeros(0))
        if isinstance(bins, np.ndarray):
            return cls(column, edges=_with_last_bin_closed(bins))
        return cls(column, edges=cell_edges(values, max_cells), max_bins=bins)

    @property
    def cells(self) -> int:
        """The number of cells that the edges make."""
        return len(self.edges) + 1

    def read(self, get_column: GetColumn) -> Values:
        """Read this attribute's values from a table."""
        return self.column.read(get_column(self.column.name))

    def count(self, values: Values, rows: Rows) -> Tally:
        """Count values by group and cell."""
        if isinstance(values, Levels):
            return count_levels(values, rows)
        return count_numbers(values, self.edges, rows)


@dataclass(frozen=True)
class LevelAxis(Attribute):
    """A category as one axis of a grid. Its commonest levels have a cell each, and then the others and the missing."""

    levels: Column | None = None  # reads the cells as levels

    @classmethod
    def of_levels(cls, column: Column, values: Levels) -> LevelAxis:
        commonest = np.sort(np.argsort(-values.counts, kind="stable")[:_MAX_LEVELS_ON_JOINT_AXIS])
        steps = [*values.names.take(commonest).to_pylist(), OTHER, MISSING]
        return cls(replace(column, steps=steps), np.arange(1.0, len(steps)), levels=column)

    def read(self, get_column: GetColumn) -> np.ndarray:
        assert self.levels is not None
        values = self.levels.read(get_column(self.column.name))
        assert isinstance(values, Levels)
        steps = self.column.steps
        positions = pd.Index(level_keys(steps[:-2])).get_indexer(values.keys.to_pylist())
        return np.append(np.where(positions < 0, len(steps) - 2, positions), len(steps) - 1.0)[values.codes]


def _with_last_bin_closed(edges: np.ndarray) -> np.ndarray:
    """Move the last edge up by the least amount, so that the last bin includes it, as in ``np.histogram``."""
    if len(edges) == 1:
        return edges
    return np.append(edges[:-1], np.nextafter(edges[-1], np.inf))


@dataclass(frozen=True)
class JointTally:
    """The counts of a grid, with its cells in row-major order, and the tally of each axis over the same rows."""

    grid: np.ndarray
    x: Tally
    y: Tally

    def __add__(self, other: JointTally) -> JointTally:
        return JointTally(self.grid + other.grid, self.x + other.x, self.y + other.y)


@dataclass(frozen=True)
class Joint:
    """Two attributes that are counted together, as the axes of a grid."""

    x: Attribute
    y: Attribute

    @property
    def name(self) -> str:
        """The name of the pair in a result."""
        return joint_name([self.x.column.name, self.y.column.name])

    def count(self, get_column: GetColumn, rows: Rows) -> JointTally:
        """Count the rows by group and cell. A row that lacks either value counts as missing on both axes."""
        x = np.asarray(self.x.read(get_column))
        y = np.asarray(self.y.read(get_column))
        is_missing = np.isnan(x) | np.isnan(y)
        x_cell = np.searchsorted(self.x.edges, x, side="right")
        y_cell = np.searchsorted(self.y.edges, y, side="right")
        grid_cell = np.where(is_missing, -1, x_cell * self.y.cells + y_cell)
        return JointTally(
            grid=count_codes(grid_cell, self.x.cells * self.y.cells, rows),
            x=self.x.count(np.where(is_missing, np.nan, x), rows),
            y=self.y.count(np.where(is_missing, np.nan, y), rows),
        )


def joint_name(columns: Iterable[Hashable]) -> str:
    """Name the row of a result that compares these columns together."""
    return " x ".join(map(str, columns))


@dataclass
class Counts:
    """All that a comparison needs to know of a table.

    Attributes
    ----------
    sizes
        The rows, weight and squared weight of each group, laid out as the counts of a tally with one cell.
    attributes, tallies
        The columns to compare, and the tally of each.
    joints, joint_tallies
        The pairs of columns to compare together, and the tally of each.
    skipped
        The reason for each column that is not compared.
    notes
        What was left out, merged or read as another type.
    sample
        Some of the rows that were counted, which no result keeps.
    customer
        The column that names the customers, if any of them has several rows.
    """

    sizes: np.ndarray
    attributes: list[Attribute] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    joint_tallies: list[JointTally] = field(default_factory=list)
    skipped: dict[Hashable, SkipReason] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    sample: RowSample | None = None
    customer: Hashable | None = None

    def without_tallies(self) -> Counts:
        """Return only the decisions on kinds and cells, which are small enough to send to every partition."""
        return replace(self, tallies=[], joint_tallies=[], sample=None)

    def recount(self, get_column: GetColumn, grouped: GroupedRows) -> Counts:
        """Count other rows in the same cells."""
        rows = grouped.sorted(None if self.customer is None else clusters_of(get_column(self.customer)))
        tallies = [attribute.count(attribute.read(get_column), rows) for attribute in self.attributes]
        joint_tallies = [joint.count(get_column, rows) for joint in self.joints]
        return replace(self, sizes=sizes_of(rows), tallies=tallies, joint_tallies=joint_tallies)

    def __add__(self, other: Counts) -> Counts:
        tallies = [ours + theirs for ours, theirs in zip(self.tallies, other.tallies, strict=True)]
        joint_tallies = [ours + theirs for ours, theirs in zip(self.joint_tallies, other.joint_tallies, strict=True)]
        return replace(self, sizes=self.sizes + other.sizes, tallies=tallies, joint_tallies=joint_tallies)


def select_columns(available: list[Hashable], columns: Any, used: Iterable[Hashable]) -> list[Hashable]:
    """Return the columns to compare: those asked for, or all, but never those ``used`` for groups or weights."""
    if columns is None:
        columns = available
    elif isinstance(columns, str):
        columns = [columns]
    found = [find_column(available, name, "columns") for name in columns]
    return [name for name in dict.fromkeys(found) if name not in used]


def sizes_of(rows: Rows) -> np.ndarray:
    """Count each group as a whole, in one cell."""
    sorted_rows = replace(rows, order=slice(None))
    counts = count_codes(np.zeros(rows.size, np.intp), 1, sorted_rows)
    return counts[..., :-1]  # without the cell of missing values


def count_columns(
    get_column: GetColumn,
    available: list[Hashable],
    selected: list[Hashable],
    grouped: GroupedRows,
    request: Request,
    may_name_customer: list[Hashable],
) -> Counts:
    """Decide what each ``selected`` column is, and count it. The request may name any ``available`` column.

    The customer is looked for among ``may_name_customer``: the columns that all rows have and that make no group.
    """
    kinds = check_kinds(request.kinds, available)
    reader = _AttributeReader(get_column, kinds, check_bins(request.bins, available), grouped.people)
    without_kind = [name for name in may_name_customer if kinds.get(name, "skip") == "skip"]
    customer = find_customer_column(without_kind, get_column)
    clusters = None if customer is None else clusters_of(get_column(customer))
    rows = grouped.sorted(clusters)

    def read_and_count(name: Hashable) -> tuple[Attribute, Tally | None]:
        attribute, values = reader.read(name)
        if attribute.column.kind == "skip":
            return attribute, None
        return attribute, attribute.count(values, rows)

    counts = Counts(sizes_of(rows), sample=RowSample(get_column, rows))
    if clusters is not None:
        counts.customer, counts.skipped[customer] = customer, SkipReason.CUSTOMER
        selected = [name for name in selected if name != customer]
    for attribute, tally in each(read_and_count, selected, threaded=rows.size > LONG):
        column = attribute.column
        counts.notes += column.notes
        if tally is None:
            assert column.reason is not None
            counts.skipped[column.name] = column.reason
        else:
            counts.attributes.append(attribute)
            counts.tallies.append(tally)

    for x_name, y_name in check_joint(request.joint, available):
        joint = reader.read_joint(x_name, y_name)
        counts.joints.append(joint)
        counts.joint_tallies.append(joint.count(get_column, rows))
    return counts


@dataclass(frozen=True)
class _AttributeReader:
    """Turns a table's columns into attributes, under the caller's ``kinds`` and ``bins``."""

    get_column: GetColumn
    kinds: dict[Hashable, Any]
    bins: dict[Hashable, int | np.ndarray]
    people: np.ndarray | None

    def read(self, name: Hashable, *, for_joint: bool = False) -> tuple[Attribute, Values]:
        column, values = self._classify(name, self.kinds.get(name))
        # Edges need numbers, and a grid prefers them. That overrules our guess at the kind, but not the caller's word.
        needs_numbers = isinstance(self.bins[name], np.ndarray) or (for_joint and bool(column.pair))
        if needs_numbers and column.kind in _UNORDERED_KINDS and name not in self.kinds:
            column, values = self._classify(name, "numeric")
        max_cells = _MAX_CELLS_ON_JOINT_AXIS if for_joint else MAX_CELLS
        return Attribute.of(column, values, self.bins[name], max_cells), values

    def read_joint(self, x_name: Hashable, y_name: Hashable) -> Joint:
        return Joint(self._read_axis(x_name), self._read_axis(y_name))

    def _read_axis(self, name: Hashable) -> Attribute:
        attribute, values = self.read(name, for_joint=True)
        column = attribute.column
        if column.reason is not None:
            raise InputError(
                f"joint names {name!r}, which is skipped ({column.reason.value}). Give it a kind in kinds."
            )
        return LevelAxis.of_levels(column, values) if isinstance(values, Levels) else attribute

    def _classify(self, name: Hashable, kind: Any) -> tuple[Column, Values]:
        """Decide a column's kind as if each row were written out for each of its customers."""
        cells = self.get_column(name)
        if self.people is None:
            return classify(name, cells, kind)
        repeats = np.ceil(self.people * min(_ROWS_WRITTEN_OUT / max(self.people.sum(), 1), 1)).astype(int)
        column, values = classify(name, cells.repeat(repeats), kind)
        return column, values if column.kind == "skip" else column.read(cells)
