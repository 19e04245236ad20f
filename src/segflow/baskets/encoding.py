"""Baskets in any of their usual forms, as one sparse matrix."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from segflow.errors import InputError, listing
from segflow.support.notes import left_out
from segflow.tables.roles import factorize_keys, read_measure, role_column


@dataclass(frozen=True)
class Baskets:
    """Which basket (a row) holds which item (a column)."""

    matrix: sparse.csc_array
    names: pd.Index
    items: pd.Index
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def counts(self) -> np.ndarray:
        """The number of baskets that hold each item."""
        return np.diff(self.matrix.indptr).astype(np.int64)

    @property
    def sizes(self) -> np.ndarray:
        """The number of items in each basket."""
        return np.bincount(self.matrix.indices, minlength=len(self))

    def take(self, rows: np.ndarray) -> "Baskets":
        """Keep some baskets."""
        return replace(self, matrix=self.matrix[rows], names=self.names[rows])

    def on(self, items: pd.Index) -> sparse.csc_array:
        """Return the matrix with a column for each of ``items``, empty for one that no basket holds."""
        found = self.items.astype(object).get_indexer(items.astype(object))
        held = self.matrix[:, found[found >= 0]]
        ends = held.indptr[np.concatenate([[0], np.cumsum(found >= 0)])]
        return sparse.csc_array((held.data, held.indices, ends), shape=(len(self), len(items)))


def labels(values: Iterable[Hashable]) -> pd.Index:
    """Hold values of any types as they are."""
    return pd.Index(np.fromiter(values, object), dtype=object)


def one_or_many(given: Any) -> pd.Index:
    """Take an item, or a collection of items."""
    return labels(given if pd.api.types.is_list_like(given) else [given])


def long_columns(table: Any, basket: Hashable, item: Hashable) -> tuple[Any, Any] | None:
    """Return the basket and item columns of a long table, or None if the table is one-hot."""
    named = basket != "basket" or item != "item"
    found = tuple(
        role_column(table.columns, role, given, needed=named) for role, given in (("basket", basket), ("item", item))
    )
    return None if None in found or table.dtypes[found[1]].kind == "b" else (found[0], found[1])


def as_baskets(given: Any, basket: Hashable = "basket", item: Hashable = "item", name: str = "baskets") -> Baskets:
    """Take a long DataFrame, a one-hot DataFrame, or lists of items."""
    if isinstance(given, Baskets):
        return given
    if isinstance(given, pd.DataFrame):
        if not given.columns.is_unique:
            raise InputError(f"{name} has two columns of one name. Rename one.")
        pair = long_columns(given, basket, item)
        return _one_hot(given, name) if pair is None else _long(given, *pair)
    if not pd.api.types.is_list_like(given):
        raise InputError(
            f"{name} must be a DataFrame or a list of lists, not a {type(given).__name__}. "
            "For a file, use sf.read_baskets."
        )
    given = pd.Series(given, dtype=object) if isinstance(given, Mapping) else given
    lists = list(given)
    if not all(map(pd.api.types.is_list_like, lists)) or getattr(given, "dtype", np.dtype(object)).kind == "b":
        raise InputError(f"{name} must hold a list of items for each basket, as in [['milk', 'tea'], ['tea']].")
    lists = [one.tolist() if isinstance(one, np.ndarray) else list(one) for one in lists]
    rows = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), int))
    columns, items = factorize_keys(pd.Series(labels(chain.from_iterable(lists)), name=name))
    names = given.index if isinstance(given, pd.Series) else pd.RangeIndex(len(lists))
    return Baskets(_matrix(rows, columns, (len(lists), len(items))), names, items)


def _matrix(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], amounts: np.ndarray | None = None
) -> sparse.csc_array:
    """An item counts once in a basket, and only if its amounts there add up to more than nothing."""
    known = slice(None) if min(rows.min(initial=0), columns.min(initial=0)) >= 0 else (rows >= 0) & (columns >= 0)
    amounts = np.ones(len(rows), bool) if amounts is None else amounts
    places = rows[known].astype(np.int32), columns[known].astype(np.int32)
    matrix = sparse.csc_array((amounts[known], places), shape=shape)
    return matrix if amounts.dtype == bool else matrix > 1e-9


def _long(table: pd.DataFrame, basket: Hashable, item: Hashable) -> Baskets:
    (rows, names), (columns, items) = factorize_keys(table[basket]), factorize_keys(table[item])
    notes = [*table.attrs.get("notes", ()), *left_out(int(np.count_nonzero(rows < 0)), "lines without a basket")]
    quantity = role_column([name for name in table if name not in (basket, item)], "quantity", None)
    if quantity is None:
        return Baskets(_matrix(rows, columns, (len(names), len(items))), names, items, notes)
    amounts = np.nan_to_num(read_measure(table, quantity, "numeric", notes), nan=1)
    notes += left_out(int(np.count_nonzero(amounts <= 0)), "returned lines")
    found = Baskets(_matrix(rows, columns, (len(names), len(items)), amounts), names, items, notes)
    return found.take(np.flatnonzero(found.sizes))  # a return is no basket


def _one_hot(table: pd.DataFrame, name: str) -> Baskets:
    holders = []
    for item, cells in table.items():
        try:
            values = cells.to_numpy(float, na_value=0)
        except (TypeError, ValueError):
            values = np.array([-1])
        holders.append(np.flatnonzero(values))
        if (values[holders[-1]] != 1).any():
            raise InputError(
                f"{name} has no basket and item columns, and is not one-hot: {item!r} holds more than 0 and 1. "
                f"Name the two columns with basket= and item=. The columns are {listing(table.columns)}."
            )
    columns = np.repeat(np.arange(len(holders)), [len(rows) for rows in holders])
    return Baskets(
        _matrix(np.concatenate([np.zeros(0, int), *holders]), columns, table.shape), table.index, labels(table.columns)
    )
