"""Read every attribute of a table once, and tally it by group."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError
from segflow.segments.settings import check_bins, check_joint
from segflow.segments.tally import FINE, Rows, Tally, count_codes, count_levels, count_numbers, fine_edges
from segflow.support.threads import LONG, each
from segflow.tables.kinds import Column, Values, check_kinds, classify
from segflow.tables.names import find_column
from segflow.tables.text import Levels

_JOINT_FINE = 60

Cells = Callable[[Hashable], pd.Series]


@dataclass(frozen=True)
class Attribute:
    """A column, the cells that it is counted in, and how many bins to make of them (0 if they are the bins)."""

    column: Column
    edges: np.ndarray
    bins: int

    @classmethod
    def of(cls, column: Column, values: Values, bins: int | np.ndarray = 20, fine: int = FINE) -> "Attribute":
        """Choose the cells. ``bins`` is a number of quantile bins, or the user's edges."""
        if column.kind == "ordered":
            if isinstance(bins, np.ndarray):
                raise InputError(f"bins gives edges for {column.name!r}, whose levels are bins already. Drop them.")
            return cls(column, np.arange(1.0, len(column.steps)), 0)
        if isinstance(values, Levels) or column.kind == "skip":
            return cls(column, np.zeros(0), 0)
        if isinstance(bins, np.ndarray):  # the last edge closes its bin, as in np.histogram
            return cls(column, np.append(bins[:-1], np.nextafter(bins[-1], np.inf)) if len(bins) > 1 else bins, 0)
        return cls(column, fine_edges(values, fine), bins)

    def count(self, values: Values, rows: Rows) -> Tally:
        return count_levels(values, rows) if isinstance(values, Levels) else count_numbers(values, self.edges, rows)


@dataclass(frozen=True)
class Joint:
    """Two attributes, counted together."""

    axes: tuple[Attribute, Attribute]

    @property
    def name(self) -> str:
        return " x ".join(str(axis.column.name) for axis in self.axes)

    def count(self, cells: Cells, rows: Rows) -> list[Tally]:
        """Return the tally of the grid, and of each axis."""
        x, y = (np.asarray(axis.column.read(cells(axis.column.name))) for axis in self.axes)
        i, j = (
            np.searchsorted(axis.edges, values, side="right") for axis, values in zip(self.axes, (x, y), strict=True)
        )
        height, width = (len(axis.edges) + 1 for axis in self.axes)
        lacking = np.isnan(x) | np.isnan(y)
        grid = Tally(count_codes(np.where(lacking, -1, i * width + j), height * width, rows))
        return [
            grid,
            *(
                axis.count(np.where(lacking, np.nan, values), rows)
                for axis, values in zip(self.axes, (x, y), strict=True)
            ),
        ]


@dataclass
class Counts:
    """All that a comparison needs to know of a table."""

    sizes: np.ndarray  # rows, weight and squared weight of each group, laid out as a tally's counts
    attributes: list[Attribute] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    joint_tallies: list[list[Tally]] = field(default_factory=list)
    skipped: dict[Hashable, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def blank(self) -> "Counts":
        """Return the decisions without the counts."""
        return replace(self, tallies=[], joint_tallies=[])

    def recount(self, cells: Cells, rows: Rows) -> "Counts":
        """Count other rows in the same cells."""
        tallies = [item.count(item.column.read(cells(item.column.name)), rows) for item in self.attributes]
        joint_tallies = [joint.count(cells, rows) for joint in self.joints]
        return replace(self, sizes=sizes_of(rows), tallies=tallies, joint_tallies=joint_tallies)

    def __add__(self, other: "Counts") -> "Counts":
        tallies = list(map(add, self.tallies, other.tallies))
        joint_tallies = [list(map(add, *pair)) for pair in zip(self.joint_tallies, other.joint_tallies, strict=True)]
        return replace(self, sizes=np.add(self.sizes, other.sizes), tallies=tallies, joint_tallies=joint_tallies)


def select(available: list[Hashable], columns: Any, used: Iterable[Hashable]) -> list[Hashable]:
    """Return the columns to compare: those asked for, or all, but never those ``used`` for groups or weights."""
    asked = available if columns is None else [columns] if isinstance(columns, str) else columns
    return [
        name for name in dict.fromkeys(find_column(available, name, "columns") for name in asked) if name not in used
    ]


def sizes_of(rows: Rows) -> np.ndarray:
    """Count each group as a whole."""
    return count_codes(np.zeros(rows.starts[-1], np.intp), 1, Rows(slice(None), rows.starts, rows.weights))[..., :1]


def take_census(
    cells: Cells, available: list[Hashable], names: list[Hashable], rows: Rows, kinds: Any, bins: Any, joint: Any
) -> Counts:
    """Decide what each of the named columns is, and count it."""
    kinds, bins = check_kinds(kinds, available), check_bins(bins, available)

    def describe(name: Hashable, *, for_joint: bool = False) -> tuple[Attribute, Values]:
        own_edges = isinstance(bins[name], np.ndarray)
        column, values = classify(name, cells(name), kinds.get(name))
        if (own_edges or for_joint) and column.kind in ("categorical", "skip") and name not in kinds:
            column, values = classify(name, cells(name), "numeric")
        return Attribute.of(column, values, bins[name], _JOINT_FINE if for_joint else FINE), values

    def survey(name: Hashable) -> tuple[Attribute, Tally | None]:
        attribute, values = describe(name)
        return attribute, None if attribute.column.kind == "skip" else attribute.count(values, rows)

    census = Counts(sizes_of(rows))
    for attribute, tally in each(survey, names, threaded=rows.starts[-1] > LONG):
        census.notes += attribute.column.notes
        if tally is None:
            census.skipped[attribute.column.name] = attribute.column.reason.value
        else:
            census.attributes.append(attribute)
            census.tallies.append(tally)
    for first, second in check_joint(joint, available):
        pair = Joint((describe(first, for_joint=True)[0], describe(second, for_joint=True)[0]))
        if any(axis.column.kind in ("categorical", "skip") for axis in pair.axes):
            raise InputError(f"joint needs numbers, dates or ordered categories, and {pair.name!r} has another kind.")
        census.joints.append(pair)
        census.joint_tallies.append(pair.count(cells, rows))
    return census
