"""Who the customer of each row is. A code that stands for all guests names nobody."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.text import spell
from segflow.retail.line_columns import factorize_keys
from segflow.retail.roles import candidates

_FEWEST_CUSTOMERS = 20  # a column with fewer values may be a category, such as "member" or "household"

# A code for guests has this many rows, this share of them, and many times as many as the third busiest code.
_GUEST_ROWS, _GUEST_SHARE, _GUEST_FACTOR = 200, 0.1, 10
_RARE_FORM = 0.05
_SAMPLED_KEYS = 1_000


def customer_key(customer: object) -> str:
    """Write a customer so that 17850, 17850.0 and "17850.0", as different exports have it, are one person."""
    return spell(customer).strip().removesuffix(".0")


def customer_keys(customers: pd.Series | pd.Index) -> list[str]:
    """Return the key of each customer."""
    return list(map(customer_key, customers.tolist()))


def factorize_customers(cells: pd.Series) -> tuple[np.ndarray, pd.Index, list[str]]:
    """Return a code for each row, with -1 for a guest, the distinct keys, and a note on any key that means a guest."""
    codes, keys = factorize_keys(cells)
    guests = guest_codes(keys, np.bincount(codes + 1, minlength=len(keys) + 1)[1:])
    return np.where(np.isin(codes, guests), -1, codes) if guests else codes, keys, guest_notes(keys[guests])


def guest_codes(keys: pd.Index, counts: np.ndarray) -> list[int]:
    """Return the positions of the keys that stand for guests, given the number of rows that each has."""
    if len(keys) < _FEWEST_CUSTOMERS:
        return []
    is_dominant = counts >= max(_GUEST_ROWS, _GUEST_SHARE * counts.sum(), _GUEST_FACTOR * np.partition(counts, -3)[-3])
    return [code for code in np.flatnonzero(is_dominant).tolist() if _is_unlike_the_others(keys[code], keys)]


def guest_notes(guests: Iterable[Any]) -> list[str]:
    """Say which keys are taken for no customer."""
    return [f"The customer {customer_key(key)!r} is taken for a code that stands for guests." for key in guests]


def _is_unlike_the_others(key: Any, keys: pd.Index) -> bool:
    """Tell whether a key is such as 0, -1 or 99999, or has a form of letters and digits that few others have."""

    def form(other: Any) -> str:
        return re.sub(r"[^\W\d]", "a", re.sub(r"\d", "0", customer_key(other)))

    if re.fullmatch(r"-\d+|0+|9{3,}", customer_key(key)):
        return True
    forms = list(map(form, keys[:: len(keys) // _SAMPLED_KEYS + 1]))
    return forms.count(form(key)) <= _RARE_FORM * len(forms)


def find_customer_column(columns: Iterable[Hashable], get_column: Any) -> Hashable | None:
    """Return the first column that is named like the customer's, and has enough values to name people."""
    for name in candidates(columns, "customer"):
        cells = get_column(name)
        if cells.head(_SAMPLED_KEYS).nunique() >= _FEWEST_CUSTOMERS or cells.nunique() >= _FEWEST_CUSTOMERS:
            return name
    return None


def clusters_of(cells: pd.Series) -> np.ndarray | None:
    """Number the person behind each row, with each guest as another. Return None if nobody has two rows."""
    if cells.is_monotonic_increasing and (cells.array[1:] != cells.array[:-1]).all():  # far quicker to tell
        return None
    codes, keys, _ = factorize_customers(cells)
    is_guest = codes < 0
    people = np.where(is_guest, len(keys) + np.cumsum(is_guest), codes)
    return people if np.bincount(people).max(initial=0) > 1 else None
