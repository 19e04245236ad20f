"""Read baskets from a file: one basket a line, or invoice lines."""

import csv
import io
import re
import unicodedata
from collections.abc import Hashable
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.encoding import as_baskets
from segflow.errors import InputError, check_choice, listing
from segflow.support.notes import left_out, worded
from segflow.support.partitions import is_dask
from segflow.tables.dates import stamps
from segflow.tables.read import PARQUET, check_separator, opening, read_columns
from segflow.tables.roles import factorize_keys, read_measure, role_column
from segflow.tables.splitting import SEPARATORS, WORKBOOKS, first_rows, read_text, workbook_rows
from segflow.tables.text import keys_of

_NUMBERED = re.compile(r"(items?|products?|articles?)[ _]?\d+", re.IGNORECASE)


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
    given = {"basket": basket, "item": item, "date": date, "quantity": quantity}
    with opening(path) as file:
        is_table = file.suffix.lower() in PARQUET or file.is_dir()
        if layout == "baskets" or not (is_table or layout == "invoices" or any(given.values())):
            rows = _basket_rows(file, layout == "baskets", separator, sheet, encoding)
            if rows is not None:
                return _from_rows(file, rows, layout == "baskets")
    roles: dict[str, Hashable] = {}

    def choose(header: list[Hashable]) -> tuple[list[Hashable], list[Hashable]]:
        found = {
            role: role_column(header, role, name, needed=role in ("basket", "item")) for role, name in given.items()
        }
        roles.update({role: name for role, name in found.items() if name is not None})
        if len(set(roles.values())) < len(roles):
            raise InputError(
                f"basket, item, date and quantity must be different columns, not {listing(roles.values())}."
            )
        return list(roles.values()), [roles["basket"], roles["item"]]

    table = read_columns(file, choose, separator=separator, sheet=sheet, encoding=encoding, **styles)
    table = table.rename(columns={name: role for role, name in roles.items()})
    return table if is_dask(table) else _purchases(table, roles)


def _purchases(lines: pd.DataFrame, roles: dict[str, Hashable]) -> pd.DataFrame:
    """Net the returns, and give every line its basket's date."""
    found = as_baskets(lines)
    rows, columns = found.matrix.tocsr().nonzero()
    table = pd.DataFrame({"basket": found.names[rows], "item": found.items[columns]})
    notes = [
        f"Read as invoice lines: {', '.join(f'the {role} is {name!r}' for role, name in roles.items())}.",
        *found.notes,
    ]
    if "date" in lines:
        table["date"] = stamps(basket_days(lines, "basket", "date", found.names))[rows]
    table.attrs["notes"] = worded(notes + _lookalikes(found.items))
    return table


def basket_days(lines: pd.DataFrame, basket: Hashable, date: Hashable, names: pd.Index) -> np.ndarray:
    """Return the earliest date of each of the named baskets, in days."""
    codes, known = factorize_keys(lines[basket])
    return (
        pd.Series(read_measure(lines, date, "date", []))
        .groupby(codes)
        .min()
        .reindex(known.get_indexer(names))
        .to_numpy()
    )


def _basket_rows(
    file: Path, certain: bool, separator: str | None, sheet: str | None, encoding: str
) -> list[list[str]] | None:
    """Split a file of one basket a line. Return None if it has the header of invoice lines."""
    if file.suffix.lower() in WORKBOOKS:
        rows: Any = workbook_rows(file, sheet)
        glance = rows[:300]
    else:
        # Differences that nobody can see, and so nobody typed, do not make two items.
        text = unicodedata.normalize("NFC", read_text(file, encoding)).replace("\u00a0", " ")
        separator = separator or _separator(file, text)
        glance, rows = (
            first_rows(text, separator)[0],
            csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=False),
        )
    if not certain and any(role_column(row, "basket", None) and role_column(row, "item", None) for row in glance[:20]):
        return None
    try:
        rows = [[cell.strip() for cell in row] for row in rows]
        runs_on = any("\n" in cell or "\r" in cell for cell in set(chain.from_iterable(rows)))
    except csv.Error:  # a cell grew past the reader's limit
        runs_on = True
    if runs_on:
        raise InputError(f"{file.name} has an item that runs over several lines. Close or remove its quote.")
    return rows


def _has_header(rows: list[list[str]]) -> bool:
    """Tell a table from baskets: its rows are equally wide, and what the first holds never comes again."""
    body = rows[1:1000]
    if len(body) < 4 or len(set(map(len, body[:-3]))) > 1 or len(body[0]) < 2:
        return False
    below = [cell for row in body for cell in row if cell]
    return len(set(below)) < len(below) and not set(rows[0]) & set(chain.from_iterable(rows[1:])) - {""}


def _separator(file: Path, text: str) -> str:
    split = {mark: sum(len(row) > 1 for row in first_rows(text, mark)[0]) for mark in reversed(SEPARATORS)}
    if any(split.values()):
        return max(split, key=split.__getitem__)
    if ".dat" in file.suffixes or re.fullmatch(r"[\d\s]*", text[:10_000]):
        return " "
    if not any(" " in row[0].strip() for row in first_rows(text.replace('"', ""), "\0")[0] if row) or '"' in text:
        return ","
    raise InputError(
        f"{file.name} has spaces but no other separator. "
        "Say --separator ' ' if they part the items, and else --separator , (separator= in Python)."
    )


def _from_rows(file: Path, rows: list[list[str]], certain: bool) -> pd.DataFrame:
    above = 0 if certain else _preamble(rows)
    notes = ["Read as one basket a line.", *left_out(sum(map(any, rows[:above])), "lines above the baskets")]
    rows = [row for row in rows[above:] if any(row)]
    if not rows:
        raise InputError(f"{file.name} is empty. It needs a basket on each line.")
    if not certain and _has_header(rows):
        raise InputError(
            f"{file.name} seems to start with a header or a title: {listing(filter(None, rows[0]))}. "
            "For invoice lines, name the columns with --basket and --item. "
            "If every line is a basket, say --layout baskets. (In Python: basket=, item=, layout=.)"
        )
    sizes = [len(row) for row in rows]
    table = pd.DataFrame(
        {"basket": np.repeat(np.arange(1, len(rows) + 1), sizes), "item": list(chain.from_iterable(rows))}
    )
    table = table[table["item"] != ""].reset_index(drop=True)
    table.attrs["notes"] = worded(notes + _lookalikes(table["item"].unique()))
    return table


def _preamble(rows: list[list[str]]) -> int:
    """Count the leading lines that are no baskets: a title, remarks, or a header such as ``Item 1, Item 2``.

    What they hold never comes again, and they are marked: by their form, or by an empty line below them.
    """
    above = 0
    for k, row in enumerate(rows[:10], 1):
        filled = [cell for cell in row if cell]
        if filled and not set(filled).isdisjoint(chain.from_iterable(islice(rows, k, None))):
            break
        is_marked = all(map(_NUMBERED.fullmatch, filled)) or (k == above + 1 and filled[0].startswith(("sep=", "# ")))
        if is_marked and sum(map(any, rows[k : k + 20])) >= (1 if filled else 5):
            above = k
    return above


def _lookalikes(items: Any) -> list[str]:
    """Items stay as typed, so say when some differ only in case or spacing."""
    names = pd.Series(list(items), dtype=object)
    alike = names[pd.Index(keys_of(names)).duplicated(keep=False)].sort_values(
        key=lambda part: pd.Series(keys_of(part))
    )
    return [f"Kept apart, though they differ only in case or spacing: {listing(alike, 4)}."] if len(alike) else []
