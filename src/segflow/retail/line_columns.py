"""Read a column of invoice lines as keys, such as customers and items, or as a measure, such as a price or a date."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from segflow.columns.kinds import classify
from segflow.columns.numbers import are_exact_integers
from segflow.errors import InputError


def read_measure(lines: pd.DataFrame, column: Hashable, kind: str, notes: list[str]) -> np.ndarray:
    """Read a column as ``"numeric"``, or as ``"date"`` in days since 1970, and append its notes to ``notes``.

    A date with a time zone keeps its local day. A column that cannot be read is all NaN.
    """
    classified, values = classify(column, lines[column], kind)
    notes.extend(classified.notes)
    if isinstance(values, np.ndarray) and len(values):
        return values
    return np.full(len(lines), np.nan)


def factorize_keys(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Return a code for each row, with -1 for a missing or blank key, and the distinct keys.

    Keys such as customers and item codes are trimmed, but keep their case.
    """
    try:
        codes, keys = pd.factorize(cells)
    except TypeError:
        raise InputError(
            f"Column {cells.name!r} holds lists or other objects. Give each value a row, as explode does."
        ) from None
    if isinstance(cells.dtype, pd.CategoricalDtype):
        keys = np.asarray(keys)
    keys = pd.Index(keys)

    if pd.api.types.infer_dtype(keys) == "string":
        return _trim_keys(codes, keys)
    if keys.dtype.kind == "f" and are_exact_integers(keys):
        keys = keys.astype(np.int64)  # a blank turned the whole numbers into floats
    return codes, keys


def _trim_keys(codes: np.ndarray, keys: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Merge the keys that differ only in the space around them, and make blank ones missing."""
    trimmed = keys.str.strip()
    if not (trimmed != keys).any() and not (keys == "").any():
        return codes, keys
    new_codes, new_keys = pd.factorize(trimmed.where(trimmed != ""))
    return np.append(new_codes, -1)[codes], new_keys  # the code -1 selects the appended -1
