"""Encode baskets that come in any of their usual forms as one sparse matrix."""

from collections.abc import Hashable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from segflow.errors import InputError
from segflow.retail.line_columns import factorize_keys
from segflow.retail.purchases import (
    Baskets,
    baskets_in_table,
    customer_column,
    labels,
    long_columns,
    purchase_matrix,
)


def as_baskets(given: Any, basket: Hashable = None, item: Hashable = None, name: str = "baskets") -> Baskets:
    """Encode a long DataFrame, a one-hot DataFrame, or lists of items. ``name`` is what error messages call them."""
    if isinstance(given, Baskets):
        return given
    if isinstance(given, pd.DataFrame):
        return baskets_in_table(given, basket, item, name)
    if not is_list_like(given):
        raise InputError(
            f"{name} must be a DataFrame or a list of lists, not a {type(given).__name__}. "
            "For a file, use sf.read_baskets."
        )
    if isinstance(given, Mapping):
        return _from_lists(pd.Series(given, dtype=object), name)
    return _from_lists(given, name)


def as_baskets_with_customers(
    given: Any, basket: Hashable, item: Hashable, customer: Hashable, name: str = "baskets"
) -> Baskets:
    """Encode baskets as :func:`as_baskets` does, with the customer of each if a long table names them."""
    columns = long_columns(given, basket, item) if isinstance(given, pd.DataFrame) else None
    if columns is not None:
        return baskets_in_table(given, *columns, name, customer_column(given, columns, customer))
    if customer is not None and not isinstance(given, Baskets):
        raise InputError(f"customer names a column of invoice lines, but {name} has no basket and item columns.")
    return as_baskets(given, basket, item, name)


def as_items(given: Any) -> pd.Index:
    """Return the labels of a collection of items, or of a single item."""
    return labels(given if is_list_like(given) else [given])


def _from_lists(given: Any, name: str) -> Baskets:
    """Encode a collection of items for each basket. A Series names its baskets, and all others are numbered."""
    contents = list(given)
    is_one_hot_array = hasattr(given, "dtype") and given.dtype.kind == "b"
    if not all(map(is_list_like, contents)) or is_one_hot_array:
        raise InputError(f"{name} must hold a list of items for each basket, as in [['milk', 'tea'], ['tea']].")
    lists = [content.tolist() if isinstance(content, np.ndarray) else list(content) for content in contents]

    sizes = np.fromiter(map(len, lists), int)
    basket_codes = np.repeat(np.arange(len(lists)), sizes)
    item_codes, items = factorize_keys(pd.Series(labels(chain.from_iterable(lists)), name=name))
    names = given.index if isinstance(given, pd.Series) else pd.RangeIndex(len(lists))
    return Baskets(purchase_matrix(basket_codes, item_codes, (len(lists), len(items))), names, items)
