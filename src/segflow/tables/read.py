"""Read a file of customers into a typed DataFrame."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from segflow.errors import InputError, check_choice
from segflow.support.notes import worded
from segflow.support.partitions import header
from segflow.support.threads import LONG, each
from segflow.tables.extras import data_rows
from segflow.tables.layout import name_columns
from segflow.tables.names import find_column, is_key, similar_column
from segflow.tables.parsing import Style, parse
from segflow.tables.splitting import WORKBOOKS, split_text, split_workbook
from segflow.tables.text import BLANKS, Levels, Text, among, lowered

PARQUET = (".parquet", ".pq")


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

    Whatever is left out or read in any but the plainest way is listed in the table's ``attrs["notes"]``, and results
    that are computed from the table repeat it. A folder of Parquet files is opened as a Dask DataFrame.

    Parameters
    ----------
    columns
        Read only these.
    as_text
        Columns to keep as they are typed, such as item codes.
    decimal, dayfirst
        How to read a column that fits two styles, such as ``1,234`` or ``03/04/2024``. Without them it is an error.
    separator, sheet, encoding
        Only needed when the error message says so.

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
        return list(dict.fromkeys(wanted)), [similar_column(header, name) for name in as_text]

    return read_columns(path, choose, decimal, dayfirst, separator, sheet, encoding)


def read_columns(
    path: str | PathLike[str],
    choose: Callable[[list[Hashable]], tuple[list[Hashable], list[Hashable]]],
    decimal: str | None = None,
    dayfirst: bool | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read the columns that ``choose`` picks from the header. It also says which of them stay as typed."""
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    check_separator(separator)
    with opening(path) as file:
        if file.is_dir() or file.suffix.lower() in PARQUET:
            table = _open_folder(file) if file.is_dir() else pd.read_parquet(file)
            named = [name for name in header(table).index.names if name is not None and name not in table.columns]
            table = table.reset_index() if named else table
            return table[choose(list(table.columns))[0]]
        is_workbook = file.suffix.lower() in WORKBOOKS
        split = split_workbook(file, sheet) if is_workbook else split_text(file, encoding, separator)
    threaded = len(split.columns[0]) > LONG
    texts, notes = name_columns(split.header, each(_factorized, split.columns, threaded=threaded))
    keep, left_out = data_rows(texts)
    if not keep.any():
        raise InputError(f"{file.name} has a header but no rows of data.")
    notes = split.notes + notes + left_out
    style = Style(decimal, dayfirst, comma_is_common=split.separator == ";")
    names, verbatim = choose(list(texts))
    rows = slice(None) if keep.all() else keep

    def read(name: Any) -> tuple[Any, list[str]]:
        text = Text(texts[name].codes[rows], texts[name].values)
        return (_strings(text.values, text.codes), []) if name in verbatim else _typed(name, text, style)

    typed = each(read, names, threaded=threaded)
    table = pd.DataFrame({name: cells for name, (cells, _) in zip(names, typed, strict=True)}, copy=False)
    table.attrs["notes"] = worded(notes + [note for _, said in typed for note in said])
    return table


def check_separator(separator: str | None) -> None:
    """Refuse a separator that no file is split at."""
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n\\]^'):
        raise InputError(f"separator must be one plain character, such as ';', not {separator!r}.")


def _open_folder(folder: Path) -> Any:
    files = sorted(str(file) for file in folder.rglob("*") if file.suffix.lower() in PARQUET and file.is_file())
    if not files:
        raise InputError(f"{folder} cannot be read: it is a folder without Parquet files. Name a file.")
    try:
        import dask.dataframe
    except ImportError:
        raise InputError(f"{folder} is a folder, which needs Dask. Install segflow with its dask extra.") from None
    return dask.dataframe.read_parquet(folder, parquet_file_extension=PARQUET)


@contextmanager
def opening(path: Any) -> Iterator[Path]:
    """Turn the errors of reading a file into one that names it."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"path must name a file, not be a {type(path).__name__}.")
    file = Path(path).expanduser()
    try:
        file.stat()
        yield file
    except (OSError, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{file} cannot be read: {cause.rstrip('.')}. Check the path and the file's type.") from None


def _factorized(cells: pa.ChunkedArray) -> Text:
    return Text.of(pd.Series(cells, dtype=pd.ArrowDtype(cells.type)))


def _typed(name: Hashable, text: Text, style: Style) -> tuple[Any, list[str]]:
    parsed = parse(name, text, style)
    if parsed.kind == "text":
        if is_key(name) or len(text.values) > max(len(text.codes) / 2, 100):
            blank = among(lowered(text.values), BLANKS)  # aB1 and Ab1 may be two customers
            notes = [] if is_key(name) else parsed.notes
            return _strings(text.values, np.where(blank[text.codes], -1, text.codes)), notes
        levels = Levels.of(text)
        return _strings(levels.names, levels.codes), parsed.notes + levels.notes(name)
    values = parsed.values[text.codes]
    whole = parsed.kind == "numeric" and (values == np.round(values)).all() and (np.abs(values) < 2**53).all()
    return values.astype(np.int64) if whole else values, parsed.notes


def _strings(values: pa.Array, codes: np.ndarray) -> pd.Series:
    filled = pc.if_else(pc.equal(values, ""), pa.scalar(None, values.type), values)
    return filled.take(pa.array(codes, mask=codes < 0)).to_pandas()
