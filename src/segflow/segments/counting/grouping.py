"""Which rows form which group, and what each row weighs."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.columns.names import find_column
from segflow.columns.text import Levels, Text, level_keys
from segflow.errors import InputError, listing
from segflow.segments.counting.tally import Rows
from segflow.support.checks import aligned, amounts

MAX_GROUPS = 100


def row_values(name: str, given: Any, table: pd.DataFrame) -> tuple[Hashable | None, pd.Series]:
    """Read the argument ``name``, which is either the name of a column or a value for each row.

    Return the name of the column, or None if values were given, and the values.
    """
    is_tuple_name = isinstance(given, tuple) and given in table
    if is_tuple_name or not pd.api.types.is_list_like(given):
        column = find_column(table, given, name)
        return column, table[column]
    if np.ndim(given) != 1 or len(given) != len(table):
        raise InputError(f"{name} must name one column, or hold a value for each of the {len(table):,} rows.")
    return None, pd.Series(aligned(name, given, table.index, "the table"))


def weights_of(given: Any, table: pd.DataFrame, name: str = "weights") -> tuple[Hashable | None, np.ndarray | None]:
    """Return the column that holds the weights, if one does, and the weights."""
    if given is None:
        return None, None
    column, values = row_values(name, given, table)
    if not len(values):  # a partition may be empty
        return column, np.zeros(0)
    return column, amounts(name, values)


def people_of(given: Any, table: pd.DataFrame) -> tuple[Hashable | None, np.ndarray | None]:
    """Return the column that says how many customers each row stands for, if one does, and those counts."""
    column, people = weights_of(given, table, "counts")
    if people is not None and (people != np.floor(people)).any():
        raise InputError("counts must be whole numbers of customers. For shares or survey weights, use weights.")
    return column, people


def check_group_count(by: Hashable, count: int) -> None:
    """Refuse too few groups, or too many."""
    if not 2 <= count <= MAX_GROUPS:
        raise InputError(
            f"A comparison needs 2 to {MAX_GROUPS} groups, and {by!r} makes {count:,}. "
            "Choose another column, or bin this one first."
        )


@dataclass(frozen=True)
class Groups:
    """The groups that a column makes.

    Attributes
    ----------
    by
        The name of the grouping.
    labels
        The value of each group, as the user has it.
    keys
        The value of each group as text, with case and spacing folded.
    """

    by: Hashable
    labels: list[Hashable]
    keys: list[str]

    @classmethod
    def of(cls, by: Hashable, column: pd.Series) -> Groups:
        """Find the groups, sorted, with spellings merged."""
        levels = Levels.of(Text.of(column))
        count = len(levels.names)
        check_group_count(by, count)

        _, first_rows = np.unique(levels.codes, return_index=True)
        first_rows = first_rows[-count:]  # the code of missing values sorts first
        values = column.iloc[first_rows].reset_index(drop=True)
        # Text takes its commonest spelling. Any other value keeps its type.
        labels = [
            spelling if isinstance(value, str) else value
            for spelling, value in zip(levels.names.to_pylist(), values.tolist(), strict=True)
        ]

        # Levels come sorted as text, which is wrong for numbers, dates and a Categorical's own order.
        sorts_as_text = values.dtype == object or pd.api.types.infer_dtype(values) == "string"
        order = range(count) if sorts_as_text else values.argsort()
        keys = levels.keys.to_pylist()
        return cls(by, [labels[level] for level in order], [keys[level] for level in order])

    def find(self, label: Hashable, argument: str) -> int:
        """Return the position of the group that the caller named in an argument."""
        (key,) = level_keys([label])
        if key in self.keys:
            return self.keys.index(key)
        if label in self.labels:
            return self.labels.index(label)
        raise InputError(f"{argument} {label!r} is not one of the groups: {listing(self.labels, 30)}.")


def group_of_rows(column: pd.Series, keys: list[str]) -> np.ndarray:
    """Return the position of each row's group among ``keys``, or -1 where the row has none."""
    levels = Levels.of(Text.of(column))
    group_of_level = pd.Index(keys).get_indexer(levels.keys.to_pylist())
    return np.append(group_of_level, -1)[levels.codes]  # the code -1 picks the appended entry


class GroupedRows(NamedTuple):
    """The group of each row among ``groups``, or -1, and any weights and counts of customers."""

    group: np.ndarray
    groups: int
    weights: np.ndarray | None
    people: np.ndarray | None

    def sorted(self, clusters: np.ndarray | None) -> Rows:
        return Rows.of(*self, clusters)
