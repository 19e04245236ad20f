"""Which basket holds which item, as a sparse matrix, from a long or a one-hot DataFrame.

A long table has a row for each invoice line. A one-hot table has a row for each basket and a column for each item.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from segflow.columns.names import check_distinct_columns
from segflow.errors import InputError, listing
from segflow.retail.customers import factorize_customers
from segflow.retail.line_columns import factorize_keys, read_measure
from segflow.retail.roles import Roles
from segflow.support.notes import left_out, notes_on

# Fractional quantities that cancel, such as 0.1 + 0.2 - 0.3, leave a rounding error that is not a purchase.
_QUANTITY_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Baskets:
    """A boolean matrix with a row for each basket in ``names`` and a column for each item in ``items``.

    ``customers`` holds the customer of each basket, with a missing value for a guest. It is None if they are not known.
    """

    matrix: sparse.csc_array
    names: pd.Index
    items: pd.Index
    notes: list[str] = field(default_factory=list)
    customers: pd.Index | None = None

    def __len__(self) -> int:
        return len(self.names)

    @property
    def item_counts(self) -> np.ndarray:
        """The number of baskets that hold each item."""
        return np.diff(self.matrix.indptr).astype(np.int64)

    @property
    def sizes(self) -> np.ndarray:
        """The number of items in each basket."""
        return np.bincount(self.matrix.indices, minlength=len(self))

    @property
    def people(self) -> np.ndarray:
        """A number for the person behind each basket. Each guest is another person."""
        known = np.full(len(self), -1) if self.customers is None else pd.factorize(self.customers)[0]
        is_guest = known < 0
        return np.where(is_guest, known.max(initial=-1) + np.cumsum(is_guest), known).astype(np.int64)

    def take(self, rows: np.ndarray) -> Baskets:
        """Return the baskets at some positions."""
        customers = None if self.customers is None else self.customers[rows]
        return replace(self, matrix=self.matrix[rows], names=self.names[rows], customers=customers)

    def matrix_for(self, items: pd.Index) -> sparse.csc_array:
        """Return the matrix with a column for each of ``items``. The column of an unknown item is empty."""
        columns = self.items.astype(object).get_indexer(items.astype(object))
        is_known = columns >= 0
        known = self.matrix[:, columns[is_known]]
        # An empty column is one that starts where the next one does.
        known_before = np.concatenate([[0], np.cumsum(is_known)])
        column_starts = known.indptr[known_before]
        return sparse.csc_array((known.data, known.indices, column_starts), shape=(len(self), len(items)))


class LongColumns(NamedTuple):
    """The names of the two columns that make a table long."""

    basket: Hashable
    item: Hashable


def labels(values: Iterable[Hashable]) -> pd.Index:
    """Return an index that holds values of any types as they are. Tuples do not become a MultiIndex."""
    return pd.Index(np.fromiter(values, object), dtype=object)


def long_columns(table: Any, basket: Hashable, item: Hashable) -> LongColumns | None:
    """Return the basket and item columns of a long table, or None if the table is one-hot."""
    check_distinct_columns("The table of baskets", table)
    roles = Roles(table, {"basket": basket, "item": item})
    if not (roles.is_given("basket") or roles.is_given("item")):
        items = roles.candidates("item")
        # A one-hot table may have products that are called "ticket" and "stock".
        if not (items and roles.candidates("basket")) or table.dtypes[items[0]].kind == "b":
            return None
    return LongColumns(roles.needed("basket"), roles.needed("item"))


def quantity_column(table: Any, columns: LongColumns) -> Hashable | None:
    """Return the column of a long table that holds quantities, or None if there is none."""
    return Roles(table, columns._asdict()).optional("quantity")


def customer_column(table: Any, columns: LongColumns, customer: Hashable) -> Hashable | None:
    """Return the column of a long table that names the customers, or None if there is none."""
    return Roles(table, {**columns._asdict(), "customer": customer}).optional("customer")


def baskets_in_table(
    table: pd.DataFrame,
    basket: Hashable = None,
    item: Hashable = None,
    name: str = "baskets",
    customer: Hashable = None,
) -> Baskets:
    """Encode a long or a one-hot table, and any column ``customer``. ``name`` is what error messages call it."""
    columns = long_columns(table, basket, item)
    if columns is None:
        return _from_one_hot(table, name)
    return _from_long(table, columns, customer)


def basket_days(lines: pd.DataFrame, basket: Hashable, date: Hashable, names: pd.Index) -> np.ndarray:
    """Return the earliest date of each of the named baskets, in days since 1970."""
    codes, all_names = factorize_keys(lines[basket])
    days = pd.Series(read_measure(lines, date, "date", []))
    earliest = days.groupby(codes).min()
    return earliest.reindex(all_names.get_indexer(names)).to_numpy()


def basket_customers(basket_codes: np.ndarray, basket_count: int, cells: pd.Series, notes: list[str]) -> pd.Index:
    """Return the customer of each basket: the first that its lines name in ``cells``, or a missing value."""
    customer_codes, customers, guest_notes = factorize_customers(cells)
    notes += guest_notes
    named_lines = np.flatnonzero((basket_codes >= 0) & (customer_codes >= 0))
    first_lines = np.full(basket_count, len(cells))  # past the last line, where a guest's code is appended
    np.minimum.at(first_lines, basket_codes[named_lines], named_lines)
    codes = np.append(customer_codes, -1)[first_lines]
    if customers.dtype.kind in "iu" and codes.min(initial=0) < 0:
        customers = pd.Index(pd.array(customers.to_numpy()))  # whole numbers that can be missing
    return pd.Index(customers.array.take(codes, allow_fill=True))


def purchase_matrix(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], quantities: np.ndarray | None = None
) -> sparse.csc_array:
    """Build the matrix from the basket (row) and the item (column) of each line. A code of -1 drops the line.

    An item counts once in a basket, and only if its quantities there add up to more than zero.
    """
    values = np.ones(len(rows), bool) if quantities is None else quantities
    if rows.min(initial=0) < 0 or columns.min(initial=0) < 0:
        complete = (rows >= 0) & (columns >= 0)
        rows, columns, values = rows[complete], columns[complete], values[complete]
    # SciPy adds up the values of repeated entries.
    matrix = sparse.csc_array((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)
    if quantities is None:
        return matrix
    return matrix > _QUANTITY_TOLERANCE


def _from_long(table: pd.DataFrame, columns: LongColumns, customer: Hashable) -> Baskets:
    basket_codes, names = factorize_keys(table[columns.basket])
    item_codes, items = factorize_keys(table[columns.item])
    shape = (len(names), len(items))
    notes = notes_on(table) + left_out(int(np.count_nonzero(basket_codes < 0)), "lines without a basket")
    customers = None if customer is None else basket_customers(basket_codes, len(names), table[customer], notes)

    quantity = quantity_column(table, columns)
    if quantity is None:
        return Baskets(purchase_matrix(basket_codes, item_codes, shape), names, items, notes, customers)

    quantities = np.nan_to_num(read_measure(table, quantity, "numeric", notes), nan=1)
    notes += left_out(int(np.count_nonzero(quantities < 0)), "returned lines")
    notes += left_out(int(np.count_nonzero(quantities == 0)), "lines with a quantity of 0")
    baskets = Baskets(purchase_matrix(basket_codes, item_codes, shape, quantities), names, items, notes, customers)
    return baskets.take(np.flatnonzero(baskets.sizes))  # an invoice that holds only returns is not a basket


def _from_one_hot(table: pd.DataFrame, name: str) -> Baskets:
    rows_by_item = []
    for item, cells in table.items():
        rows = _rows_of_ones(cells)
        if rows is None:
            raise InputError(
                f"{name} has no basket and item columns, and is not one-hot: {item!r} holds more than 0 and 1. "
                f"Name the two columns with basket= and item=. The columns are {listing(table.columns)}."
            )
        rows_by_item.append(rows)
    basket_codes = np.concatenate([np.zeros(0, int), *rows_by_item])
    item_codes = np.repeat(np.arange(len(rows_by_item)), [len(rows) for rows in rows_by_item])
    return Baskets(purchase_matrix(basket_codes, item_codes, table.shape), table.index, labels(table.columns))


def _rows_of_ones(cells: pd.Series) -> np.ndarray | None:
    """Return where a column holds 1, or None if it holds anything but 0, 1 and missing values."""
    try:
        values = cells.to_numpy(float, na_value=0)
    except TypeError, ValueError:
        return None
    rows = np.flatnonzero(values)
    return rows if (values[rows] == 1).all() else None
