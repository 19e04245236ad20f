"""Give a file's column its type: integers, floats, dates or strings."""

from collections.abc import Hashable
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from segflow.support.notes import Note
from segflow.tables import dates, numbers, plain
from segflow.tables.names import is_key
from segflow.tables.notes import ReadAsNumbers, merged_spellings
from segflow.tables.parsing import Style, parse
from segflow.tables.text import MISSING_IN_ANY_COLUMN, Levels, Text, among, lowered

_FEW_DISTINCT_VALUES = 100  # this many values may be categories, however short the table is


class TypedColumn(NamedTuple):
    cells: pd.Series | np.ndarray
    notes: list[Note]


def as_typed(cells: pa.ChunkedArray) -> TypedColumn:
    """Keep a column as text. Only the space around a cell is removed, and a blank is missing."""
    text = Text.of_strings(cells)
    return TypedColumn(_strings(text.values, text.codes), [])


def of_plain_numbers(name: Hashable, column: plain.PlainNumbers, rows: slice | np.ndarray) -> TypedColumn:
    """Finish a column that was converted while it was read."""
    note = ReadAsNumbers(name, numbers.DECIMAL_POINT, False, False, column.placeholders)
    return TypedColumn(column.values(rows), [note] if column.placeholders else [])


def convert(name: Hashable, cells: pa.ChunkedArray, stored: list[Any] | None, style: Style) -> TypedColumn:
    """Convert a column to numbers or dates if it holds them. ``stored`` holds the values of a workbook's cells."""
    if stored is not None:
        return _from_text(name, _with_stored_values(cells, stored), style)
    if (moments := plain.read_dates(cells)) is not None:
        return TypedColumn(moments, [])
    if plain.is_clean_text(name, cells):
        return TypedColumn(cells.to_pandas(), [])
    return _from_text(name, Text.of_strings(cells), style)


def _with_stored_values(cells: pa.ChunkedArray, stored: list[Any]) -> Text:
    """Factorize a workbook's column, and attach the number or date that the workbook holds for each value."""
    is_text = np.fromiter((isinstance(value, str) for value in stored), bool, len(stored))
    spelled = Text.of_strings(cells)
    # The number 1.125 and the text "1.125" are different values.
    _, first_rows, codes = np.unique(
        2 * spelled.codes.astype(np.int64) + is_text, return_index=True, return_inverse=True
    )
    distinct = [stored[row] for row in first_rows.tolist()]
    known = {
        "numeric": np.array([value if type(value) in (int, float) else np.nan for value in distinct], float),
        "date": np.array([value if isinstance(value, date) else None for value in distinct], dates.NOT_A_DATE.dtype),
    }
    return Text(codes, spelled.values.take(spelled.codes[first_rows]), known)


def _from_text(name: Hashable, text: Text, style: Style) -> TypedColumn:
    parsed = parse(name, text, style)
    if parsed.kind == "numeric":
        return TypedColumn(numbers.integers_if_whole(parsed.values[text.codes]), parsed.notes)
    if parsed.kind == "date":
        return TypedColumn(parsed.values[text.codes], parsed.notes)

    # Spellings are merged only in what may be categories: aB1 and Ab1 may be two customers.
    if is_key(name):
        return TypedColumn(_unmerged_strings(text), [])
    if len(text.values) > max(len(text.codes) / 2, _FEW_DISTINCT_VALUES):
        return TypedColumn(_unmerged_strings(text), parsed.notes)
    levels = Levels.of(text)
    return TypedColumn(_strings(levels.names, levels.codes), parsed.notes + merged_spellings(name, levels.merged))


def _unmerged_strings(text: Text) -> pd.Series:
    """Return each row's text in its own spelling. Words such as "n/a" become missing."""
    is_missing = among(lowered(text.values), MISSING_IN_ANY_COLUMN)
    return _strings(text.values, np.where(is_missing[text.codes], -1, text.codes))


def _strings(values: pa.Array, codes: np.ndarray) -> pd.Series:
    """Return the value that each code selects. An empty value and the code -1 become missing."""
    values_or_null = pc.if_else(pc.equal(values, ""), pa.scalar(None, values.type), values)
    return values_or_null.take(pa.array(codes, mask=codes < 0)).to_pandas()
