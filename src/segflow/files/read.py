"""Read a file into a DataFrame whose columns have the right types."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from segflow.columns.names import find_column, similar_column
from segflow.columns.parsing import CellError, Style
from segflow.errors import InputError
from segflow.files import conversion
from segflow.files.delimited import TextFile, find_separator
from segflow.files.header import find_header
from segflow.files.limits import check_cells
from segflow.files.non_data_rows import find_data_rows
from segflow.files.options import ReadOptions
from segflow.files.parquet import is_parquet, read_parquet
from segflow.files.source import Source
from segflow.files.unpacking import read_utf8
from segflow.files.workbook import WORKBOOKS, Sheet
from segflow.support.opening import opening
from segflow.support.threads import LONG, each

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
    totals: str | None = None,
    quotes: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, xlsx or Parquet file, and decide which columns are numbers, dates and text.

    The table's ``attrs["notes"]`` lists the rows that were left out and the choices that were made in converting text.
    Results that are computed from the table repeat these notes.

    Parameters
    ----------
    path
        The file. A text file may be packed as gz, bz2, xz, zst or zip. A folder of Parquet files is opened with Dask.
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
    totals
        ``"drop"``, ``"keep"`` or ``"refuse"``, for the rows that are labeled as totals. By default a last Total that
        holds the sums is dropped, and any other is refused.
    quotes
        ``"trust"`` if a quoted cell may hold what look like whole rows, and ``"ignore"`` if quotes are ordinary
        characters. It is needed only when an error message asks for it.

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

    options = ReadOptions(decimal, dayfirst, separator, sheet, encoding, header_row, names, totals, quotes)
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
    content = read_utf8(file, options.encoding)
    return TextFile(
        file.name, content, options.separator or find_separator(content, options.quotes) or ",", options.quotes
    )


def table_from(source: Source, choose: ColumnChooser, options: ReadOptions) -> FileTable:
    """Find the header, leave out the rows that are not data, and convert the chosen columns."""
    header = find_header(source, options)
    check_cells(source.name, 0, len(header.titles))
    position_of: dict[Any, int] = {name: position for position, name in enumerate(header.names)}
    names, kept_as_typed = choose(list(position_of))
    check_cells(source.name, source.line_count, len(names))
    cells = source.cells(header.last_line, len(header.titles))
    is_data, notes = find_data_rows(source, cells, header.titles, options.totals)
    lines = cells.lines[is_data]
    if not len(lines):
        raise NoRows(f"{source.name} has a header but no rows of data.")
    # Spreadsheets separate cells with semicolons in the countries that write a decimal comma.
    style = Style(options.decimal, options.dayfirst, comma_is_common=source.separator == ";", is_binding=True)

    def convert(name: Hashable) -> conversion.TypedColumn:
        column = cells.columns[position_of[name]]
        column = column if is_data.all() else column.filter(is_data)
        if name in kept_as_typed:
            return conversion.as_typed(column)
        try:
            return conversion.convert(name, column, source.stored_values(position_of[name], lines), style)
        except CellError as error:
            raise source.error(lines[error.row], str(error)) from None

    columns = {}
    for name, column in zip(names, each(convert, names, threaded=len(lines) > LONG), strict=True):
        title = header.titles[position_of[name]]
        if not title and pd.isna(column.cells).all():
            continue
        if name != title:
            fault = "the name of another" if title else "no name"
            notes.append(f"Column {position_of[name] + 1} has {fault}, and is called {name!r}.")
        columns[name] = column.cells
        notes += column.notes
    table = pd.DataFrame(columns, copy=False)
    table.attrs["notes"] = header.notes + notes
    return FileTable(table, lambda row: f"{source.name}, {source.unit} {lines[row]}")
