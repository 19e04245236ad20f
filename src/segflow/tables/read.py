"""Read a file into a DataFrame whose columns have the right types."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from segflow.errors import InputError, check_choice
from segflow.support import partitions
from segflow.support.notes import Note, worded
from segflow.support.threads import LONG, each
from segflow.tables import numbers, raw_table
from segflow.tables.header import name_columns
from segflow.tables.names import find_column, is_key, similar_column
from segflow.tables.non_data_rows import find_data_rows
from segflow.tables.notes import merged_spellings
from segflow.tables.parsing import Style, parse
from segflow.tables.raw_table import RawTable
from segflow.tables.splitting import WORKBOOKS
from segflow.tables.text import MISSING_IN_ANY_COLUMN, Levels, Text, among, lowered

PARQUET = (".parquet", ".pq")

ColumnChooser = Callable[[list[Hashable]], tuple[list[Hashable], list[Hashable]]]
"""A function from a file's column names to the columns to read, and those of them that stay as typed."""

# These have a meaning of their own in a CSV file, or in the character class that finds open quotes.
_FORBIDDEN_SEPARATORS = '"\r\n\\]^'
_FEW_DISTINCT_VALUES = 100  # this many values may be categories, however short the table is


class _TypedColumn(NamedTuple):
    cells: pd.Series | np.ndarray
    notes: list[Note]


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
) -> pd.DataFrame:
    """Read a CSV, TSV, gzipped, xlsx or Parquet file, and decide which columns are numbers, dates and text.

    The table's ``attrs["notes"]`` lists the rows that were left out and the choices that were made in converting text.
    Results that are computed from the table repeat these notes.

    Parameters
    ----------
    path
        The file. A folder of Parquet files is opened as a Dask DataFrame.
    columns
        The columns to read. By default, all are read.
    as_text
        Columns to keep as they are typed, such as item codes.
    decimal, dayfirst
        How to read a column that fits two styles, such as ``1,234`` or ``03/04/2024``. Without them, such a column
        is an error.
    separator, sheet, encoding
        The separator of a text file, the sheet of a workbook and the text's encoding. They are needed only when an
        error message asks for them.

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

    return read_columns(path, choose, decimal, dayfirst, separator, sheet, encoding)


def read_columns(
    path: str | PathLike[str],
    choose: ColumnChooser,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read a file as :func:`read_table` does, for a caller that must see the header to choose its columns."""
    if decimal is not None:
        check_choice("decimal", decimal, (numbers.DECIMAL_POINT, numbers.DECIMAL_COMMA))
    check_separator(separator)
    with opening(path) as file:
        if file.is_dir() or file.suffix.lower() in PARQUET:
            return _read_parquet(file, choose)
        if file.suffix.lower() in WORKBOOKS:
            raw = raw_table.from_workbook(file, sheet)
        else:
            raw = raw_table.from_text_file(file, encoding, separator)
    # Spreadsheets separate cells with semicolons in the countries that write a decimal comma.
    style = Style(decimal, dayfirst, comma_is_common=raw.separator == ";")
    return _typed_table(file, raw, choose, style)


def check_separator(separator: str | None) -> None:
    """Refuse a separator at which a file cannot be split."""
    if separator is None:
        return
    if len(separator) != 1 or not separator.isascii() or separator in _FORBIDDEN_SEPARATORS:
        raise InputError(f"separator must be one plain character, such as ';', not {separator!r}.")


@contextmanager
def opening(path: Any) -> Iterator[Path]:
    """Yield the path of a file that exists, and turn any error in reading it into one that names it."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"path must name a file, not be a {type(path).__name__}.")
    file = Path(path).expanduser()
    try:
        file.stat()
        yield file
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{file} cannot be read: {cause.rstrip('.')}. Check the path and the file's type.") from None


def _read_parquet(path: Path, choose: ColumnChooser) -> Any:
    """Read a Parquet file or folder, whose columns have types already. A named index becomes a column."""
    table = _open_parquet_folder(path) if path.is_dir() else pd.read_parquet(path)
    index_names = partitions.header(table).index.names
    if any(name is not None and name not in table.columns for name in index_names):
        table = table.reset_index()
    names, _ = choose(list(table.columns))
    return table[names]


def _open_parquet_folder(folder: Path) -> Any:
    if not any(file.suffix.lower() in PARQUET and file.is_file() for file in folder.rglob("*")):
        raise InputError(f"{folder} cannot be read: it is a folder without Parquet files. Name a file.")
    try:
        import dask.dataframe
    except ImportError:
        raise InputError(f"{folder} is a folder, which needs Dask. Install segflow with its dask extra.") from None
    return dask.dataframe.read_parquet(folder, parquet_file_extension=PARQUET)


def _typed_table(file: Path, raw: RawTable, choose: ColumnChooser, style: Style) -> pd.DataFrame:
    """Name the columns, leave out the rows that are not data, and convert the chosen columns."""
    threaded = len(raw.columns[0]) > LONG
    texts, naming_notes = name_columns(raw.header, each(_factorize, raw.columns, threaded=threaded))
    is_data, row_notes = find_data_rows(texts)
    if not is_data.any():
        raise InputError(f"{file.name} has a header but no rows of data.")
    data_rows = slice(None) if is_data.all() else is_data  # a slice copies nothing
    names, kept_as_typed = choose(list(texts))

    def convert(name: Any) -> _TypedColumn:
        text = Text(texts[name].codes[data_rows], texts[name].values)
        if name in kept_as_typed:
            return _TypedColumn(_strings(text.values, text.codes), [])
        return _typed_column(name, text, style)

    columns = each(convert, names, threaded=threaded)
    table = pd.DataFrame({name: column.cells for name, column in zip(names, columns, strict=True)}, copy=False)
    column_notes = [note for column in columns for note in column.notes]
    table.attrs["notes"] = worded(raw.notes + naming_notes + row_notes + column_notes)
    return table


def _factorize(cells: pa.ChunkedArray) -> Text:
    return Text.of(pd.Series(cells, dtype=pd.ArrowDtype(cells.type)))


def _typed_column(name: Hashable, text: Text, style: Style) -> _TypedColumn:
    """Convert a column to integers, floats or dates if it holds them, and otherwise to strings."""
    parsed = parse(name, text, style)
    if parsed.kind != "text":
        cells = parsed.values[text.codes]
        if parsed.kind == "numeric" and numbers.are_exact_integers(cells):
            cells = cells.astype(np.int64)
        return _TypedColumn(cells, parsed.notes)

    # Spellings are merged only in what may be categories: aB1 and Ab1 may be two customers.
    if is_key(name):
        return _TypedColumn(_unmerged_strings(text), [])
    if len(text.values) > max(len(text.codes) / 2, _FEW_DISTINCT_VALUES):
        return _TypedColumn(_unmerged_strings(text), parsed.notes)
    levels = Levels.of(text)
    return _TypedColumn(_strings(levels.names, levels.codes), parsed.notes + merged_spellings(name, levels.merged))


def _unmerged_strings(text: Text) -> pd.Series:
    """Return each row's text in its own spelling. Words such as "n/a" become missing."""
    is_missing = among(lowered(text.values), MISSING_IN_ANY_COLUMN)
    return _strings(text.values, np.where(is_missing[text.codes], -1, text.codes))


def _strings(values: pa.Array, codes: np.ndarray) -> pd.Series:
    """Return the value that each code selects. An empty value and the code -1 become missing."""
    values_or_null = pc.if_else(pc.equal(values, ""), pa.scalar(None, values.type), values)
    return values_or_null.take(pa.array(codes, mask=codes < 0)).to_pandas()
