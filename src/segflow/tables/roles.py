"""Find the column that fills each role in a table of invoice lines, and read it."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError, listing
from segflow.tables.kinds import classify
from segflow.tables.names import find_column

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
"""What the column for each role is called, apart from case, spacing and an ending such as ID, No or Code."""


def role_column(columns: Iterable[Hashable], role: str, given: Hashable | None, *, needed: bool = False) -> Any:
    """Return the column that is ``given`` for a role, or else the one with its usual name, or None."""
    names = list(columns)
    if given is not None and given != role:
        return find_column(names, given, role)
    plain = {name: re.sub(r"[\W_]+", "", str(name).casefold()) for name in names}
    for usual in USUAL_NAMES[role]:
        for ending in ("", "id", "no", "number", "code", "name"):
            if found := [name for name in names if plain[name] == usual + ending]:
                return found[0]
    if needed:
        raise InputError(
            f"No column looks like the {role}. Name it with {role}= (--{role}). The columns are {listing(names, 30)}."
        )
    return None


def read_measure(lines: pd.DataFrame, column: Hashable, kind: str, notes: list[str]) -> np.ndarray:
    """Read a column as numbers, or as dates in days. A date with a zone keeps its local day."""
    cells = lines[column]
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        cells = cells.dt.tz_localize(None)
    found, values = classify(column, cells, kind)
    notes += found.notes
    return values if isinstance(values, np.ndarray) and len(values) else np.full(len(lines), np.nan)


def factorize_keys(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Number the distinct values as they are typed, with -1 for a missing or blank one."""
    try:
        codes, values = pd.factorize(cells)
    except TypeError:
        raise InputError(
            f"Column {cells.name!r} holds lists or other objects. Give each value a row, as explode does."
        ) from None
    values = pd.Index(np.asarray(values) if isinstance(cells.dtype, pd.CategoricalDtype) else values)
    if pd.api.types.infer_dtype(values) == "string" and (values.str.strip() != values).any() | (values == "").any():
        stripped = values.str.strip()
        merged, values = pd.factorize(stripped.where(stripped != ""))
        codes = np.append(merged, -1)[codes]
    elif values.dtype.kind == "f" and (values == np.round(values)).all() and (np.abs(values) < 2**53).all():
        values = values.astype(np.int64)  # a blank turned the whole numbers into floats
    return codes, values
