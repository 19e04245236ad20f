"""Read baskets from a file of invoice lines, of one basket on each line, or of a column for each item."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import pandas as pd

from segflow.columns.dates import stamps
from segflow.errors import InputError, check_choice
from segflow.files import basket_lines, one_hot
from segflow.files.options import ReadOptions
from segflow.files.parquet import is_parquet
from segflow.files.read import ColumnChooser, FileTable, open_source, read_columns, table_from
from segflow.files.source import SAMPLE_ROWS, Source
from segflow.retail.line_columns import factorize_keys
from segflow.retail.products import with_products
from segflow.retail.purchases import basket_days, baskets_in_table
from segflow.retail.roles import Roles, candidates, columns_to_read
from segflow.support.notes import notes_on
from segflow.support.opening import opening
from segflow.support.partitions import check_in_memory, is_dask, map_partitions

LAYOUTS = ("auto", "baskets", "invoices", "lists", "onehot")

_KEY_ROLES = ("basket", "item", "customer")
_HEADER_SEARCH_ROWS = 20

TableReader = Callable[[ColumnChooser], FileTable]


class Lines(NamedTuple):
    """A file's lines, with a column for each role. Their items may be respelled before the purchases are taken."""

    table: Any
    may_hold_returns: bool = False


def read_baskets(
    path: str | PathLike[str],
    *,
    basket: Hashable | list[Hashable] | None = None,
    item: Hashable | None = None,
    date: Hashable | None = None,
    quantity: Hashable | None = None,
    customer: Hashable | None = None,
    name: Hashable | None = None,
    layout: str = "auto",
    separator: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    dayfirst: bool | None = None,
    header_row: int | Sequence[int] | None = None,
    names: Sequence[str] | None = None,
    totals: str | None = None,
    quotes: str | None = None,
) -> pd.DataFrame:
    """Read a file into a long table with a row for each purchase: ``basket`` and ``item``.

    It also has the item's ``name``, the ``date`` and the ``customer``, where the file does. Codes that differ only in
    case or spacing become one item, unless their names differ. Returned items are left out. ``attrs["notes"]`` says
    what was done.

    Parameters
    ----------
    basket, item, date, quantity, customer, name
        The columns of invoice lines, where their names and their data do not show them. ``basket`` may be a list of
        columns, such as the customer and the date.
    layout
        ``"invoices"`` for a table with a row for each item bought, ``"baskets"`` for one basket a line, ``"lists"``
        for one basket a cell, ``"onehot"`` for a column for each item, or ``"auto"``.
    separator, sheet, encoding, decimal, dayfirst, header_row, names, totals, quotes
        As in :func:`read_table`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("baskets.csv").write_text('"ham, smoked",007\\n007\\n')
    >>> read_baskets("baskets.csv")
       basket         item
    0       1  ham, smoked
    1       1          007
    2       2          007
    """
    options = ReadOptions(decimal, dayfirst, separator, sheet, encoding, header_row, names, totals, quotes)
    given = {"basket": basket, "item": item, "date": date, "quantity": quantity, "customer": customer, "name": name}
    lines, may_hold_returns = read_lines(path, given, layout, options)
    return purchases(with_products(lines, item="item", name="name"), may_hold_returns)


def read_lines(path: str | PathLike[str], given: dict[str, Any], layout: str, options: ReadOptions) -> Lines:
    """Read a file in its layout. ``given`` names the columns of some roles."""
    check_choice("layout", layout, LAYOUTS)
    with opening(path) as file:
        if is_parquet(file):
            read: TableReader = partial(read_columns, file, options=options)
            return _from_one_hot(read) if layout == "onehot" else _from_invoice_lines(file.name, read, given, layout)

        source = open_source(file, options)
        read = partial(table_from, source, options=options)
        names_columns = options.names is not None or any(column is not None for column in given.values())
        is_table = layout == "invoices" or names_columns or _has_invoice_header(source)
        if layout == "onehot" or (layout == "auto" and not is_table and one_hot.looks_one_hot(source)):
            return _from_one_hot(read)
        if is_table and layout != "baskets":
            return _from_invoice_lines(file.name, read, given, layout)
        return Lines(basket_lines.read_basket_lines(source, layout, options))


def _has_invoice_header(source: Source) -> bool:
    """Tell whether one of the first rows names an item, and a basket or else a customer and a date."""
    for row in source.top[:_HEADER_SEARCH_ROWS]:
        named = {role for role in (*_KEY_ROLES, "date") if candidates(row.cells, role)}
        if named >= {"item", "basket"} or named >= {"item", "customer", "date"}:
            return True
    return False


def _from_one_hot(read: TableReader) -> Lines:
    file = read(lambda header: (header, header))
    check_in_memory(file.table, "A one-hot folder needs no conversion. Open it with sf.read_table, and mine that.")
    table = one_hot.long_table(file)
    table.attrs["notes"] = ["Read as one basket a row, with a column for each item.", *notes_on(file.table)]
    return Lines(table)


def _from_invoice_lines(file_name: str, read: TableReader, given: dict[str, Any], layout: str) -> Lines:
    def choose(header: list[Hashable]) -> tuple[list[Hashable], list[Hashable]]:
        columns = columns_to_read(header, given, given, needed=["basket", "item"])
        keys = [name for role in (*_KEY_ROLES, "name") for name in columns[role] if name not in columns["date"]]
        return list(dict.fromkeys(name for names in columns.values() for name in names)), keys

    lines = read(choose).table
    roles = Roles(lines, given)
    basket_columns = roles.candidates("basket") if roles.is_given("basket") else [roles.needed("basket")]
    found = {role: roles.optional(role) for role in ("item", "date", "quantity")}
    found = {role: column for role, column in found.items() if column is not None}
    if found.get("item", basket_columns[0]) in basket_columns or len(set(found.values())) < len(found):
        raise InputError("basket, item, date and quantity must be different columns. Check their names.")
    found |= {role: column for role in ("name", "customer") if (column := roles.optional(role)) is not None}

    by_role = map_partitions(lines, _with_roles_as_names, basket_columns, found)
    if is_dask(lines):
        return Lines(by_role)  # a basket may span partitions, so its returns are netted when it is mined
    by_role = _with_lists_split(file_name, by_role, layout)
    found = {"basket": basket_columns[0] if len(basket_columns) == 1 else basket_columns, **found}
    described = ", ".join(f"the {role} is {column!r}" for role, column in found.items())
    by_role.attrs["notes"] = [f"Read as invoice lines: {described}.", *notes_on(lines)]
    return Lines(by_role, may_hold_returns=True)


def _with_roles_as_names(lines: pd.DataFrame, basket_columns: list[Any], found: dict[str, Any]) -> pd.DataFrame:
    """Name each column for its role. A basket of several columns is named by their values, as in ``7 / 2024-03-01``."""
    first, *others = (lines[name] for name in basket_columns)
    basket = first.astype("string").str.cat([cells.astype("string") for cells in others], " / ") if others else first
    return pd.DataFrame({"basket": basket} | {role: lines[column] for role, column in found.items()})


def _with_lists_split(file_name: str, lines: pd.DataFrame, layout: str) -> pd.DataFrame:
    """Give each item of a list a line of its own, or refuse what looks like lists if the layout does not say."""
    if layout == "lists":
        lists = lines["item"].map(lambda cell: basket_lines.listed_items(cell) if isinstance(cell, str) else cell)
        return lines.assign(item=lists).explode("item", ignore_index=True)
    sample = lines.head(SAMPLE_ROWS).dropna(subset="item")
    cells = [cell for cell in sample["item"] if isinstance(cell, str)]
    if layout == "auto" and sample["basket"].is_unique and basket_lines.hold_lists(cells):
        raise basket_lines.lists_error(file_name, max(cells, key=len), otherwise="invoices")
    return lines


def purchases(lines: Any, may_hold_returns: bool) -> Any:
    """Net the returns against the sales, and give each purchase that remains the date and customer of its basket."""
    if not may_hold_returns:
        return lines
    baskets = baskets_in_table(lines, "basket", "item", customer="customer" if "customer" in lines else None)
    rows, columns = baskets.matrix.tocsr().nonzero()
    table = pd.DataFrame({"basket": baskets.names[rows], "item": baskets.items[columns]})
    if "date" in lines:
        dates = stamps(basket_days(lines, "basket", "date", baskets.names))
        table["date"] = dates[rows]
    if baskets.customers is not None:
        table["customer"] = baskets.customers[rows]
    if "name" in lines:
        item_codes, items = factorize_keys(lines["item"])
        names = lines["name"].groupby(item_codes).first().reindex(items.get_indexer(baskets.items))
        table["name"] = names.array.take(columns)
    table.attrs["notes"] = list(map(str, baskets.notes))
    return table
