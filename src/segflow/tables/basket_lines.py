"""Read a file that holds one basket on each line, and tell it from a table of invoice lines."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from segflow.errors import InputError, listing
from segflow.support.notes import Note, left_out
from segflow.tables.roles import role_column
from segflow.tables.splitting import SEPARATORS, WORKBOOKS, first_rows, read_text, workbook_rows

Row = list[str]

_NUMBERED_HEADING = re.compile(r"(items?|products?|articles?)[ _]?\d+", re.IGNORECASE)
_REMARK_PREFIXES = ("sep=", "# ")  # Excel's hint at the separator, and a comment

# Only the top of a file is searched for its layout.
_HEADER_SEARCH_ROWS = 20
_PREAMBLE_SEARCH_ROWS = 10
_SAMPLE_ROWS = 1000
_SAMPLE_CHARACTERS = 10_000

_MIN_TABLE_ROWS = 4  # fewer rows may be equally wide by chance
_FOOTER_ROWS = 3  # totals and remarks at the end of a table need not have its width

# An empty line ends a title only if several baskets follow soon. In a tiny file it may just lie between baskets.
_MIN_BASKETS_BELOW_TITLE = 5
_LOOK_AHEAD_ROWS = 20


def split_lines(
    file: Path, separator: str | None, sheet: str | None, encoding: str, *, certain: bool
) -> list[Row] | None:
    """Split each line into its items.

    Unless it is ``certain`` that the lines are baskets, return None for a file with the header of invoice lines.
    """
    rows: Iterable[Row]
    if file.suffix.lower() in WORKBOOKS:
        rows = top_rows = workbook_rows(file, sheet)
    else:
        text = _without_invisible_differences(read_text(file, encoding))
        separator = separator or _find_separator(file, text)
        top_rows, _ = first_rows(text, separator)
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=False)
    if not certain and any(map(_is_invoice_header, top_rows[:_HEADER_SEARCH_ROWS])):
        return None
    return _stripped(file, rows)


def long_table(file: Path, rows: list[Row], *, certain: bool) -> tuple[pd.DataFrame, list[Note]]:
    """Return a table with a row for each item, in which baskets are numbered from 1, and notes on what was left out.

    Unless it is ``certain`` that every line is a basket, a title is left out, and what looks like a table is refused.
    """
    preamble = 0 if certain else _preamble_length(rows)
    notes = left_out(_count_filled(rows[:preamble]), "lines above the baskets")
    baskets = [row for row in rows[preamble:] if any(row)]
    if not baskets:
        raise InputError(f"{file.name} is empty. It needs a basket on each line.")
    if not certain and _looks_like_table(baskets):
        raise InputError(
            f"{file.name} seems to start with a header or a title: {listing(filter(None, baskets[0]))}. "
            "For invoice lines, name the columns with --basket and --item. "
            "If every line is a basket, say --layout baskets. (In Python: basket=, item=, layout=.)"
        )
    numbers = np.arange(1, len(baskets) + 1)
    sizes = [len(row) for row in baskets]
    table = pd.DataFrame({"basket": np.repeat(numbers, sizes), "item": list(chain.from_iterable(baskets))})
    return table[table["item"] != ""].reset_index(drop=True), notes


def _without_invisible_differences(text: str) -> str:
    """Unify composed characters and non-breaking spaces, so that names that look the same are one item."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def _find_separator(file: Path, text: str) -> str:
    """Return the separator that splits the most lines. A space is one only where the items cannot contain spaces."""
    # A tie goes to the rarer separator, because a comma is the likeliest to be part of a name.
    lines_split = {separator: _count_split_lines(text, separator) for separator in reversed(SEPARATORS)}
    if any(lines_split.values()):
        return max(lines_split, key=lambda separator: lines_split[separator])

    only_numbers = re.fullmatch(r"[\d\s]*", text[:_SAMPLE_CHARACTERS])
    if ".dat" in file.suffixes or only_numbers:
        return " "
    if '"' in text or not _has_inner_spaces(text):
        return ","  # each line is one item
    raise InputError(
        f"{file.name} has spaces but no other separator. "
        "Say --separator ' ' if they part the items, and else --separator , (separator= in Python)."
    )


def _count_split_lines(text: str, separator: str) -> int:
    rows, _ = first_rows(text, separator)
    return sum(len(row) > 1 for row in rows)


def _has_inner_spaces(text: str) -> bool:
    whole_lines, _ = first_rows(text, "\0")  # no text holds this separator
    return any(" " in row[0].strip() for row in whole_lines if row)


def _is_invoice_header(row: Row) -> bool:
    return bool(role_column(row, "basket", None) and role_column(row, "item", None))


def _stripped(file: Path, rows: Iterable[Row]) -> list[Row]:
    """Trim the cells, and refuse a file in which an open quote joins several lines into one item."""
    open_quote = InputError(f"{file.name} has an item that runs over several lines. Close or remove its quote.")
    try:
        stripped = [[cell.strip() for cell in row] for row in rows]
    except csv.Error:  # the cell grew past the reader's limit
        raise open_quote from None
    distinct_cells = set(chain.from_iterable(stripped))
    if any("\n" in cell or "\r" in cell for cell in distinct_cells):
        raise open_quote
    return stripped


def _count_filled(rows: list[Row]) -> int:
    return sum(any(row) for row in rows)


def _preamble_length(rows: list[Row]) -> int:
    """Count the leading lines that are not baskets: a title, remarks, or a header such as ``Item 1, Item 2``.

    What they hold never appears again, and they are marked, either by their form or by an empty line below them.
    """
    length = 0
    for position, row in enumerate(rows[:_PREAMBLE_SEARCH_ROWS]):
        cells = [cell for cell in row if cell]
        below = position + 1
        baskets_below = _count_filled(rows[below : below + _LOOK_AHEAD_ROWS])
        if not cells:
            if baskets_below >= _MIN_BASKETS_BELOW_TITLE:
                length = below
            continue
        if _appear_again(cells, islice(rows, below, None)):
            break
        is_header = all(_NUMBERED_HEADING.fullmatch(cell) for cell in cells)
        is_leading_remark = position == length and cells[0].startswith(_REMARK_PREFIXES)
        if (is_header or is_leading_remark) and baskets_below:
            length = below
    return length


def _looks_like_table(rows: list[Row]) -> bool:
    """Tell a table from baskets: its rows are equally wide, its values repeat, and its headings never appear again."""
    body = rows[1:_SAMPLE_ROWS]
    if len(body) < _MIN_TABLE_ROWS or len(body[0]) < 2:
        return False
    widths = {len(row) for row in body[:-_FOOTER_ROWS]}
    if len(widths) > 1:
        return False
    values = [cell for row in body for cell in row if cell]
    values_repeat = len(set(values)) < len(values)
    headings = [cell for cell in rows[0] if cell]
    return values_repeat and not _appear_again(headings, islice(rows, 1, None))


def _appear_again(cells: Row, later_rows: Iterable[Row]) -> bool:
    """Tell whether any of the cells is in one of the later rows."""
    return not set(cells).isdisjoint(chain.from_iterable(later_rows))
