"""Find the header row below any titles, and give each column a name of its own."""

import re
from collections import Counter
from dataclasses import dataclass

from segflow.errors import InputError
from segflow.support.notes import Note, left_out
from segflow.tables.notes import RenamedColumn
from segflow.tables.text import Text, among

FIGURE = re.compile(r"[-+(]?[$€£]? ?\d[\d.,:/ -]*[%)€]?")
"""A *figure* is a cell that looks like a number, a date or a time, in any notation."""

_YEAR_OR_MONTH = re.compile(r"(19|20)\d\d(-\d\d)?")
_MAX_HEADER_CANDIDATES = 30  # a complete row further down is data
_UNTITLED_PREFIX = "column "


@dataclass(frozen=True)
class _TopRows:
    """The first rows of a file, and the columns in which each has something."""

    rows: list[list[str]]
    filled: list[set[int]]
    table_columns: set[int]  # the columns that are filled in any row of the usual length

    def is_complete(self, row: int) -> bool:
        """Tell whether a row fills all columns of the table. The first is exempt, because an index has no name."""
        required = self.table_columns - {min(self.table_columns)}
        return bool(self.filled[row]) and self.filled[row] >= required

    def is_wide(self, row: int) -> bool:
        """Tell whether a row fills enough columns to belong to the table, which a title does not."""
        return len(self.filled[row]) > len(self.table_columns) / 2 or self.is_complete(row)

    def figures(self, row: int) -> set[int]:
        """Return the columns in which a row holds a figure."""
        return {column for column in self.filled[row] if FIGURE.fullmatch(self.rows[row][column].strip())}


def find_header(file_name: str, rows: list[list[str]]) -> tuple[int, list[Note]]:
    """Return the position of the header among the first rows, and a note if anything stands above it."""
    filled = [{column for column, cell in enumerate(row) if cell.strip()} for row in rows]
    if not any(filled):
        raise InputError(f"{file_name} is empty. It needs a header row, and rows of data below it.")
    top = _TopRows(rows, filled, _table_columns(rows, filled))

    table_rows = [row for row in range(len(rows)) if top.is_wide(row)]
    if not table_rows:
        table_rows = [next(row for row in range(len(rows)) if filled[row])]
    header_row = _likeliest_header(top, table_rows)
    row_below = next((row for row in table_rows if row > header_row), header_row)
    if _holds_data(top, header_row, row_below):
        raise InputError(
            f"{file_name} seems to have no header: row {header_row + 1} holds data. Add a row that names the columns."
        )

    lines_above = sum(1 for columns in filled[:header_row] if columns)
    return header_row, left_out(lines_above, "lines above the header")


def name_columns(header: list[str], columns: list[Text]) -> tuple[dict[str, Text], list[Note]]:
    """Give every column a name of its own, and leave out those with neither a title nor a cell."""
    named: dict[str, Text] = {}
    notes: list[Note] = []
    for position, (cell, column) in enumerate(zip(header, columns, strict=True), start=1):
        title = " ".join(cell.split())
        if title and title not in named:
            named[title] = column
        elif title or not among(column.values, [""]).all():
            name = f"{title} (column {position})" if title else f"{_UNTITLED_PREFIX}{position}"
            named[name] = column
            notes.append(RenamedColumn(position, name, was_duplicate=bool(title)))
    return named, notes


def may_be_untitled(name: str) -> bool:
    """Tell whether a name has the form that :func:`name_columns` gives to a column without a title."""
    return name.startswith(_UNTITLED_PREFIX)


def _table_columns(rows: list[list[str]], filled: list[set[int]]) -> set[int]:
    """Return the columns in use in the rows of the most common length. Of two such lengths, the longer wins."""
    lengths = Counter(len(row) for row, columns in zip(rows, filled, strict=True) if columns)
    usual_length = max(lengths, key=lambda length: (lengths[length], length))
    in_use: set[int] = set()
    for row, columns in zip(rows, filled, strict=True):
        if len(row) == usual_length:
            in_use |= columns
    return in_use


def _likeliest_header(top: _TopRows, table_rows: list[int]) -> int:
    """Return the first complete row, unless that is data below a header with gaps."""
    candidates = table_rows[:_MAX_HEADER_CANDIDATES]
    first_complete = next((row for row in candidates if top.is_complete(row)), table_rows[0])
    if top.figures(first_complete):
        for row in reversed(table_rows):
            if row < first_complete and not top.figures(row):
                return row
    return first_complete


def _holds_data(top: _TopRows, row: int, row_below: int) -> bool:
    """Tell whether a row has figures wherever the row below has, and they cannot be the titles of columns."""
    figure_columns = top.figures(row)
    figures = [top.rows[row][column].strip() for column in sorted(figure_columns)]
    are_periods = all(_YEAR_OR_MONTH.fullmatch(figure) for figure in figures)
    count_from_zero = figures == [str(position) for position in range(len(figures))]
    if are_periods or count_from_zero:  # both hold for a row without figures
        return False
    return figure_columns >= top.figures(row_below)
