"""Refuse a baseline that holds the segment's own rows, each of which would be matched to itself."""

import numpy as np
import pandas as pd

from segflow.columns.names import is_key
from segflow.errors import InputError

_FEWEST_ROWS = 10  # fewer may agree by chance


def check_apart(a: pd.DataFrame, b: pd.DataFrame) -> None:
    """A row is in both tables if it has the same identifier, or else the same label, and the same cells."""
    shared = [name for name in a if name in b]
    key = next((name for name in shared if is_key(name) and a[name].is_unique and b[name].is_unique), None)
    own, others = (table.index if key is None else pd.Index(table[key]) for table in (a, b))
    if len(a) < _FEWEST_ROWS or not others.is_unique:
        return
    positions = others.get_indexer(own)
    rows = np.flatnonzero(positions >= 0)
    least = len(a) if key is None else len(a) / 2  # labels, such as row numbers, agree by chance more often
    for name in shared:
        if len(rows) < least:
            return
        mine, theirs = a[name].iloc[rows], b[name].iloc[positions[rows]]
        rows = rows[mine.to_numpy(object, na_value=None) == theirs.to_numpy(object, na_value=None)]
    if shared and len(rows) >= least:
        remedy = "b.drop(index=a.index)" if key is None else f"b[~b[{key!r}].isin(a[{key!r}])]"
        raise InputError(
            f"{len(rows):,} of the segment's rows are in the baseline too, and each would be matched to itself. "
            f"Take the rest as the baseline: {remedy}."
        )
