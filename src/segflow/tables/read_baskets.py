"""Read baskets from a file, which holds either invoice lines or one basket on each line."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from segflow.errors import InputError, check_choice, listing
from segflow.support.notes import Note, worded
from segflow.support.partitions import is_dask
from segflow.tables import basket_lines
from segflow.tables.dates import stamps
from segflow.tables.purchases import basket_days, baskets_in_table
from segflow.tables.read import PARQUET, check_separator, opening, read_columns
from segflow.tables.roles import role_column
from segflow.tables.text import level_keys

_REQUIRED_ROLES = ("basket", "item")
_LOOKALIKES_SHOWN = 4


@dataclass(frozen=True)
class ReadAsBasketLines(Note):
    """Each line of the file was taken as a basket."""

    def __str__(self) -> str:
        return "Read as one basket a line."


@dataclass(frozen=True)
class ReadAsInvoiceLines(Note):
    """The file was taken as invoice lines, with these columns in each role."""

    column_by_role: dict[str, Hashable]

    def __str__(self) -> str:
        roles = ", ".join(f"the {role} is {column!r}" for role, column in self.column_by_role.items())
        return f"Read as invoice lines: {roles}."


@dataclass(frozen=True)
class LookalikeItems(Note):
    """Some items differ only in case or spacing. They stay distinct, because items are kept as they are typed."""

    items: tuple[Hashable, ...]

    def __str__(self) -> str:
        return f"Kept apart, though they differ only in case or spacing: {listing(self.items, _LOOKALIKES_SHOWN)}."


def read_baskets(
    path: str | PathLike[str],
    *,
    basket: Hashable | None = None,
    item: Hashable | None = None,
    date: Hashable | None = None,
    quantity: Hashable | None = None,
    layout: str = "auto",
    separator: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    **styles: Any,
) -> pd.DataFrame:
    """Read a file into a long table with a row for each purchase: ``basket``, ``item``, and ``date`` if there is one.

    Item codes stay as they are typed. Returned items are left out, and ``attrs["notes"]`` says how many.

    Parameters
    ----------
    basket, item, date, quantity
        The columns of invoice lines, where they do not have one of the usual names.
    layout
        ``"baskets"`` for one basket a line, ``"invoices"`` for a table with a header, or ``"auto"``.
    separator, sheet, encoding, decimal, dayfirst
        As in :func:`read_table`.

    Examples
    --------
    >>> _ = Path("baskets.csv").write_text('"ham, smoked",007\\n007\\n')
    >>> read_baskets("baskets.csv")
       basket         item
    0       1  ham, smoked
    1       1          007
    2       2          007
    """
    check_choice("layout", layout, ("auto", "baskets", "invoices"))
    check_separator(separator)
    given_columns = {"basket": basket, "item": item, "date": date, "quantity": quantity}
    with opening(path) as file:
        is_parquet = file.suffix.lower() in PARQUET or file.is_dir()
        surely_invoices = is_parquet or layout == "invoices" or any(given_columns.values())
        surely_baskets = layout == "baskets"
        if surely_baskets or not surely_invoices:
            rows = basket_lines.split_lines(file, separator, sheet, encoding, certain=surely_baskets)
            if rows is not None:
                table, notes = basket_lines.long_table(file, rows, certain=surely_baskets)
                table.attrs["notes"] = worded([ReadAsBasketLines(), *notes, *_lookalikes(table["item"].unique())])
                return table
    return _read_invoice_lines(file, given_columns, separator=separator, sheet=sheet, encoding=encoding, **styles)


def _read_invoice_lines(file: Path, given_columns: dict[str, Hashable], /, **options: Any) -> pd.DataFrame:
    column_by_role: dict[str, Hashable] = {}

    def choose_columns(header: list[Hashable]) -> tuple[list[Hashable], list[Hashable]]:
        column_by_role.update(_find_roles(header, given_columns))
        kept_as_typed = [column_by_role["basket"], column_by_role["item"]]
        return list(column_by_role.values()), kept_as_typed

    lines = read_columns(file, choose_columns, **options)
    lines = lines.rename(columns={column: role for role, column in column_by_role.items()})
    if is_dask(lines):
        return lines  # a basket may span partitions, so its returns are netted when it is mined
    return _purchases(lines, column_by_role)


def _find_roles(header: list[Hashable], given_columns: dict[str, Hashable]) -> dict[str, Hashable]:
    """Return the column for each role that the header fills."""
    column_by_role = {}
    for role, given in given_columns.items():
        column = role_column(header, role, given, needed=role in _REQUIRED_ROLES)
        if column is not None:
            column_by_role[role] = column
    columns = list(column_by_role.values())
    if len(set(columns)) < len(columns):
        raise InputError(f"basket, item, date and quantity must be different columns, not {listing(columns)}.")
    return column_by_role


def _purchases(lines: pd.DataFrame, column_by_role: dict[str, Hashable]) -> pd.DataFrame:
    """Net the returns against the sales, and give each purchase that remains the date of its basket."""
    baskets = baskets_in_table(lines)
    rows, columns = baskets.matrix.tocsr().nonzero()
    table = pd.DataFrame({"basket": baskets.names[rows], "item": baskets.items[columns]})
    if "date" in lines:
        dates = stamps(basket_days(lines, "basket", "date", baskets.names))
        table["date"] = dates[rows]
    table.attrs["notes"] = worded([ReadAsInvoiceLines(column_by_role), *baskets.notes, *_lookalikes(baskets.items)])
    return table


def _lookalikes(items: Iterable[Hashable]) -> list[Note]:
    """Return a note on the items that differ from another only in case or spacing, if there are any."""
    names = pd.Series(list(items), dtype=object)
    has_lookalike = pd.Index(level_keys(names)).duplicated(keep=False)
    side_by_side = names[has_lookalike].sort_values(key=lambda alike: pd.Series(level_keys(alike)))
    return [LookalikeItems(tuple(side_by_side))] if len(side_by_side) else []
