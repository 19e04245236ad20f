"""Read a file of customers into a typed DataFrame."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from segflow.errors import InputError, check_choice
from segflow.tables.layout import data_rows, name_columns
from segflow.tables.names import find_column, similar_column
from segflow.tables.parsing import Style, parse
from segflow.tables.splitting import WORKBOOKS, split_text, split_workbook
from segflow.tables.text import Levels, Text
from segflow.threads import LONG, each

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
    that are computed from the table repeat it.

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
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n\\]^'):
        raise InputError(f"separator must be one plain character, such as ';', not {separator!r}.")
    with opening(path) as file:
        if file.suffix.lower() in PARQUET or file.is_dir():
            table = pd.read_parquet(file)
            table = table.reset_index(drop=not any(table.index.names) or bool(set(table.index.names) & set(table)))
            return table if columns is None else table[[find_column(table, name) for name in columns]]
        split = (
            split_workbook(file, sheet) if file.suffix.lower() in WORKBOOKS else split_text(file, encoding, separator)
        )
    threaded = len(split.columns[0]) > LONG
    texts, notes = name_columns(split.header, each(_factorized, split.columns, threaded=threaded))
    keep, left_out = data_rows(texts)
    if not keep.any():
        raise InputError(f"{file.name} has a header but no rows of data.")
    notes = split.notes + notes + left_out
    style = Style(decimal, dayfirst, comma_is_common=split.separator == ";")
    verbatim = {similar_column(texts, name) for name in as_text}
    names = list(texts if columns is None else dict.fromkeys(find_column(texts, name) for name in columns))
    rows = slice(None) if keep.all() else keep

    def read(name: str) -> tuple[Any, list[str]]:
        text = Text(texts[name].codes[rows], texts[name].values)
        return (_strings(text.values, text.codes), []) if name in verbatim else _typed(name, text, style)

    typed = each(read, names, threaded=threaded)
    table = pd.DataFrame({name: cells for name, (cells, _) in zip(names, typed, strict=True)}, copy=False)
    table.attrs["notes"] = notes + [note for _, said in typed for note in said]
    return table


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
        levels = Levels.of(text)
        return _strings(levels.names, levels.codes), parsed.notes + levels.notes(name)
    values = parsed.values[text.codes]
    whole = parsed.kind == "numeric" and (values == np.round(values)).all() and (np.abs(values) < 2**53).all()
    return values.astype(np.int64) if whole else values, parsed.notes


def _strings(values: pa.Array, codes: np.ndarray) -> pd.Series:
    filled = pc.if_else(pc.equal(values, ""), pa.scalar(None, values.type), values)
    return filled.take(pa.array(codes, mask=codes < 0)).to_pandas()
