"""Which rows form which group, and what each row weighs."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError, listing
from segflow.support.checks import aligned, amounts
from segflow.tables.names import find_column
from segflow.tables.text import Levels, Text, keys_of

MAX_GROUPS = 100


def row_values(name: str, given: Any, table: pd.DataFrame) -> tuple[Hashable | None, pd.Series]:
    """Take a column by its name, or a value for each row. Return the column's name if it is one, and the values."""
    if not pd.api.types.is_list_like(given) or (isinstance(given, tuple) and given in table):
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
    return column, amounts(name, values) if len(values) else np.zeros(0)


def check_group_count(by: Hashable, count: int) -> None:
    """Refuse too few groups, or too many."""
    if not 2 <= count <= MAX_GROUPS:
        raise InputError(
            f"A comparison needs 2 to {MAX_GROUPS} groups, and {by!r} makes {count:,}. "
            "Choose another column, or bin this one first."
        )


@dataclass(frozen=True)
class Groups:
    """The distinct values of a grouping column, as the user has them, and their folded keys."""

    labels: list[Hashable]
    keys: list[str]

    @classmethod
    def of(cls, by: Hashable, cells: pd.Series) -> "Groups":
        """Find the groups, sorted, with spellings merged."""
        levels = Levels.of(Text.of(cells))
        check_group_count(by, len(levels.names))
        first = np.unique(levels.codes, return_index=True)[1][-len(levels.names) :]
        held = cells.iloc[first].reset_index(drop=True)
        labels = [
            name if isinstance(value, str) else value
            for name, value in zip(levels.names.to_pylist(), held.tolist(), strict=True)
        ]
        order = (
            range(len(labels)) if held.dtype == object or pd.api.types.infer_dtype(held) == "string" else held.argsort()
        )
        return cls([labels[k] for k in order], [levels.keys[k].as_py() for k in order])

    def of_rows(self, cells: pd.Series) -> np.ndarray:
        """Return each row's group, or -1 where it is missing."""
        levels = Levels.of(Text.of(cells))
        return np.append(pd.Index(self.keys).get_indexer(levels.keys.to_pylist()), -1)[levels.codes]

    def find(self, label: Hashable) -> int:
        """Return the position of the baseline."""
        key = keys_of([label])[0]
        if key not in self.keys and label not in self.labels:
            raise InputError(f"baseline {label!r} is not one of the groups: {listing(self.labels, 30)}.")
        return self.keys.index(key) if key in self.keys else self.labels.index(label)
