"""Read a file with a row for each basket and a column for each item."""

import numpy as np
import pandas as pd

from segflow.columns.text import Text, among, lowered, matching
from segflow.errors import InputError
from segflow.files.header import is_figure
from segflow.files.read import FileTable
from segflow.files.source import Source
from segflow.retail.roles import candidates

_BOUGHT = ["1", "1.0", "true", "t", "yes", "y", "x"]
_NOT_BOUGHT = ["", "0", "0.0", "false", "f", "no", "n", "?", "nan"]
_COUNT = r"^\d+(\.0)?$"
_SEARCH_ROWS = 10  # for the header, below any titles


def looks_one_hot(source: Source) -> bool:
    """Tell whether a row of names stands above equally wide rows that hold only marks, apart from a first column."""
    marks = {*_BOUGHT, *_NOT_BOUGHT}
    rows = [[cell.strip().lower() for cell in row.cells] for row in source.top if not row.is_blank]
    for position, header in enumerate(rows[:_SEARCH_ROWS]):
        body = [row for row in rows[position + 1 :] if row != header]
        has_names = len(header) > 1 and all(cell not in marks for cell in header[1:])
        if position and any(map(is_figure, header)):  # item codes may be numbers, but then nothing stands above them
            return False
        if has_names and body and all(len(row) == len(header) and marks.issuperset(row[1:]) for row in body):
            return any(cell in ("0", "0.0", "1", "1.0", "true", "t", "yes", "x") for row in body for cell in row[1:])
    return False


def long_table(file: FileTable) -> pd.DataFrame:
    """Return a row for each item that a basket holds. A first column with a value for each row names the baskets."""
    table = file.table
    names = pd.Index(np.arange(1, len(table) + 1))
    first = table.iloc[:, 0]
    holds_marks = among(lowered(Text.of(first).values), _BOUGHT + _NOT_BOUGHT).all()
    is_named_as_key = candidates([first.name], "basket") or first.name in ("column 1", "id", "ID")
    if first.is_unique and (is_named_as_key or not holds_marks):
        names, table = pd.Index(first), table.iloc[:, 1:]

    is_bought = np.column_stack([_is_bought(file, cells) for _, cells in table.items()])
    rows, columns = np.nonzero(is_bought)
    return pd.DataFrame({"basket": names[rows], "item": table.columns[columns]})


def _is_bought(file: FileTable, cells: pd.Series) -> np.ndarray:
    text = Text.of(cells)
    values = lowered(text.values)
    is_absent = among(values, _NOT_BOUGHT)
    is_bought = ~is_absent & (among(values, _BOUGHT) | matching(values, _COUNT))
    for row in np.flatnonzero(text.by_row(~is_bought & ~is_absent, False)).tolist():
        raise InputError(
            f"{file.place(row)}: {cells.iloc[row]!r} in column {cells.name!r} does not say whether an item was bought. "
            "Write 1 or 0, or remove the column if it is no item."
        )
    return text.by_row(is_bought, False)
