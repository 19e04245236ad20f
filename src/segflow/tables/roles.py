"""Find the column that plays each role in a table of invoice lines, such as the customer or the price, and read it."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError, listing
from segflow.support.notes import Note
from segflow.tables.kinds import classify
from segflow.tables.names import MAX_LISTED_COLUMNS, compact_name, find_column
from segflow.tables.numbers import are_exact_integers

USUAL_NAMES = {
    "basket": ["basket", "invoice", "receipt", "order", "transaction", "ticket"],
    "item": ["item", "product", "sku", "stock", "article", "description"],
    "customer": ["customer", "client", "household", "member", "user"],
    "date": [
        "date",
        "invoicedate",
        "orderdate",
        "purchasedate",
        "transactiondate",
        "timestamp",
        "transactiontimestamp",
    ],
    "quantity": ["quantity", "qty", "units"],
    "price": ["price", "unitprice"],
    "amount": ["amount", "linetotal", "salesvalue", "revenue"],
    "category": ["category", "productcategory", "department"],
}
"""The names of each role's column, in the order tried. Case, spacing, punctuation and the endings below are ignored."""

_ENDINGS = ("", "id", "no", "number", "code", "name")


def role_column(columns: Iterable[Hashable], role: str, given: Hashable | None, *, needed: bool = False) -> Any:
    """Return the column that is ``given`` for a role, or else the one with a usual name.

    If there is none, the result is None, or an error if the role is ``needed``. Giving the role's own name, as in
    ``item="item"``, also searches the usual names.
    """
    names = list(columns)
    if given is not None and given != role:
        return find_column(names, given, role)

    by_compact_name: dict[str, Hashable] = {}
    for name in names:
        by_compact_name.setdefault(compact_name(name), name)
    for usual_name in USUAL_NAMES[role]:
        for ending in _ENDINGS:
            if usual_name + ending in by_compact_name:
                return by_compact_name[usual_name + ending]
    if needed:
        raise InputError(
            f"No column looks like the {role}. Name it with {role}= (--{role}). "
            f"The columns are {listing(names, MAX_LISTED_COLUMNS)}."
        )
    return None


def read_measure(lines: pd.DataFrame, column: Hashable, kind: str, notes: list[Note]) -> np.ndarray:
    """Read a column as ``"numeric"``, or as ``"date"`` in days since 1970, and append its notes to ``notes``.

    A date with a time zone keeps its local day. A column that cannot be read is all NaN.
    """
    cells = lines[column]
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        cells = cells.dt.tz_localize(None)
    classified, values = classify(column, cells, kind)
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
