"""Read a file into a DataFrame whose columns have the right types."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.errors import InputError
from segflow.support.notes import Note, worded
from segflow.support.threads import LONG, each
from segflow.tables import conversion
from segflow.tables.header import Header, find_header
from segflow.tables.names import find_column, similar_column
from segflow.tables.non_data_rows import find_data_rows
from segflow.tables.notes import RenamedColumn
from segflow.tables.opening import check_cells, opening
from segflow.tables.options import ReadOptions
from segflow.tables.parquet import is_parquet, read_parquet
from segflow.tables.parsing import CellError, Style
from segflow.tables.plain import PlainNumbers
from segflow.tables.raw_table import RawTable
from segflow.tables.source import Source
from segflow.tables.splitting import TextFile, find_separator
from segflow.tables.workbook import WORKBOOKS, Sheet

ColumnChooser = Callable[[list[Hashable]], tuple[list[Hashable], list[Hashable]]]
"""A function from a file's column names to the columns to read, and those of them that stay as typed."""


class NoRows(InputError):
    """A file has a header and nothing below it."""


class FileTable(NamedTuple):
    """A table, and a function that says where in the file one of its rows stands."""

    table: Any
    place: Callable[[int], str]


def read_table(
    path: str | PathLike[str],
    *,
    columns: Iterable[Hashable] | None = None,
    as_text: Iterable[Hashable] = (),
    decimal: str | None = None,
    dayfirst: bool | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    header_row: int | Sequence[int] | None = None,
    names: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx or Parquet file, and decide which columns are numbers, dates and text.

    The table's ``attrs["notes"]`` lists the rows that were left out and the choices that were made in converting text.
    Results that are computed from the table repeat these notes.

    Parameters
    ----------
    path
        The file. A text file may be packed as gz, bz2, xz or zip. A folder of Parquet files is opened with Dask.
    columns
        The columns to read. By default, all are read.
    as_text
        Columns to keep as they are typed, such as item codes.
    decimal, dayfirst
        How the file writes numbers and dates. They are needed for a column that fits two styles, such as ``1,234`` or
        ``03/04/2024``. A cell that contradicts them is an error.
    separator, sheet, encoding
        The separator of a text file, the sheet of a workbook and the text's encoding. They are needed only when an
        error message asks for them.
    header_row
        The line of the header, counted from 1. For a header of several rows, give the first line and the last: the
        first names the columns, and the others are left out.
    names
        The names of the columns, for a file without a header. With ``header_row``, they replace the file's names.

    Examples
    --------
    >>> _ = Path("sales.csv").write_text("Sales report\\n\\nTier;Spend\\nGold;1.234,50\\ngold ;n/a\\nGold;7\\n")
    >>> read_table("sales.csv")
       Tier   Spend
    0  Gold  1234.5
    1  Gold     NaN
    2  Gold     7.0
    """

    def choose(header: list[Hashable]) -> tuple[list[Hashable], list[Hashable]]:
        wanted = header if columns is None else [find_column(header, name) for name in columns]
        without_repeats = list(dict.fromkeys(wanted))
        return without_repeats, [similar_column(header, name) for name in as_text]

    options = ReadOptions(decimal, dayfirst, separator, sheet, encoding, header_row, names)
    return read_columns(path, choose, options).table


def read_columns(path: str | PathLike[str], choose: ColumnChooser, options: ReadOptions) -> FileTable:
    """Read a file as :func:`read_table` does, for a caller that must see the header to choose its columns."""
    with opening(path) as file:
        if not is_parquet(file):
            return table_from(open_source(file, options), choose, options)
        if options.header_row is not None or options.names is not None:
            raise InputError(f"{file.name} is Parquet, which names its own columns. Leave out header_row and names.")
        table = read_parquet(file, lambda header: choose(header)[0])
        return FileTable(table, lambda row: f"{file.name}, row {row + 1}")


def column_names(path: str | PathLike[str], options: ReadOptions) -> list[Hashable]:
    """Return the names of a file's columns, without reading its rows."""
    names: list[Hashable] = []

    def keep_names(header: list[Hashable]) -> list[Hashable]:
        names.extend(header)
        return []

    with opening(path) as file:
        if is_parquet(file):
            read_parquet(file, keep_names)
        else:
            names += find_header(open_source(file, options), options).names
    return names


def open_source(file: Path, options: ReadOptions) -> Source:
    """Open a workbook or a text file."""
    if file.suffix.lower() in WORKBOOKS:
        return Sheet(file, options.sheet)
    text = TextFile(file, options.encoding)
    return text.split_at(options.separator or find_separator(text) or ",")


def table_from(source: Source, choose: ColumnChooser, options: ReadOptions) -> FileTable:
    """Find the header, leave out the rows that are not data, and convert the chosen columns."""
    header = find_header(source, options)
    check_cells(source.name, 0, len(header.titles))
    position_of: dict[Any, int] = {name: position for position, name in enumerate(header.names)}
    names, kept_as_typed = choose(list(position_of))
    # Spreadsheets separate cells with semicolons in the countries that write a decimal comma.
    style = Style(options.decimal, options.dayfirst, comma_is_common=source.separator == ";", is_binding=True)
    to_convert = {position_of[name]: name for name in names if name not in kept_as_typed}
    raw = RawTable(
        source, header, [position_of[name] for name in names], _plain_numbers(source, header, to_convert, style)
    )
    is_data, row_notes = find_data_rows(raw)
    row_count = int(is_data.sum())
    if not row_count:
        raise NoRows(f"{source.name} has a header but no rows of data.")
    rows = slice(row_count) if is_data[:row_count].all() else is_data  # a slice copies nothing
    texts = raw.load([position_of[name] for name in names if position_of[name] not in raw.numbers])

    def line_of(row: Any) -> Any:
        return raw.lines(np.flatnonzero(is_data)[row])

    def convert(name: Hashable) -> conversion.TypedColumn:
        position = position_of[name]
        if position in raw.numbers:
            return conversion.of_plain_numbers(name, raw.numbers[position], rows)
        cells = texts[position][rows] if isinstance(rows, slice) else texts[position].filter(rows)
        if name in kept_as_typed:
            return conversion.as_typed(cells)
        stored = source.stored_values(position, line_of(slice(None))) if source.has_types else None
        try:
            return conversion.convert(name, cells, stored, style)
        except CellError as error:
            raise source.error(line_of(error.row), str(error)) from None

    columns, column_notes = {}, []
    for name, column in zip(names, each(convert, names, threaded=row_count > LONG), strict=True):
        title = header.titles[position_of[name]]
        if title or not pd.isna(column.cells).all():
            columns[name] = column.cells
            column_notes += _note_on_name(name, title, position_of[name]) + column.notes
    table = pd.DataFrame(columns, copy=False)
    table.attrs["notes"] = worded(header.notes + row_notes + column_notes)
    return FileTable(table, lambda row: f"{source.name}, {source.unit} {line_of(row)}")


def _plain_numbers(source: Source, header: Header, names: dict[int, Hashable], style: Style) -> dict[int, PlainNumbers]:
    """Start converting those of the columns whose first cells are plain numbers."""
    if source.has_types:
        return {}
    first_rows = [
        row.cells for row in source.top if row.line > header.last_line and len(row.cells) == len(header.titles)
    ]
    started = {k: PlainNumbers.for_column(name, [row[k] for row in first_rows], style) for k, name in names.items()}
    return {position: column for position, column in started.items() if column is not None}


def _note_on_name(name: Hashable, title: str, position: int) -> list[Note]:
    return [] if name == title else [RenamedColumn(position + 1, str(name), was_duplicate=bool(title))]
