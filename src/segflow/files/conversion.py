"""Give a file's column its type: integers, floats, dates or strings."""

from collections.abc import Hashable
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from segflow.columns import dates, numbers
from segflow.columns.names import is_key
from segflow.columns.parsing import Style, conversion_notes, parse
from segflow.columns.text import MISSING_AMONG_NUMBERS, MISSING_IN_ANY_COLUMN, Levels, Text, among, lowered, matching

_SAMPLE_CELLS = 1_000
_WHOLE = r"-?(0|[1-9]\d{0,14})"  # without the leading zero or the many digits of a code
_FRACTION = r"(\.\d+)?(e[-+]?\d\d?)?"
_FEW_DISTINCT_VALUES = 100  # this many values may be categories, however short the table is


class TypedColumn(NamedTuple):
    cells: pd.Series | np.ndarray
    notes: list[str]


def as_typed(cells: pa.ChunkedArray) -> TypedColumn:
    """Keep a column as text. Only the space around a cell is removed, and a blank is missing."""
    text = Text.of_strings(cells)
    return TypedColumn(_strings(text.values, text.codes), [])


def convert(name: Hashable, cells: pa.ChunkedArray, stored: list[Any] | None, style: Style) -> TypedColumn:
    """Convert a column to numbers or dates if it holds them. ``stored`` holds the values of a workbook's cells."""
    if stored is not None:
        return _from_text(name, _with_stored_values(cells, stored), style)
    return _plain_numbers(name, cells, style) or _from_text(name, Text.of_strings(cells), style)


def _plain_numbers(name: Hashable, cells: pa.ChunkedArray, style: Style) -> TypedColumn | None:
    """Cast numbers as programs write them, which is many times faster than parsing each distinct one."""
    sample = cells[:_SAMPLE_CELLS]
    shows_decimal_point = (
        matching(sample, rf"^{_WHOLE}\.\d+$") & ~matching(sample, numbers.MAY_GROUP_WITH_POINTS)
    ).any()
    may_have_fractions = shows_decimal_point and style.decimal != numbers.DECIMAL_COMMA and not is_key(name)
    pattern = f"^{_WHOLE}{_FRACTION if may_have_fractions else ''}$"
    if not matching(sample, pattern).any():
        return None
    is_number = matching(cells, pattern)
    others = lowered(cells.filter(~is_number))
    if not among(others, MISSING_AMONG_NUMBERS).all():
        return None
    known = pc.if_else(is_number, cells, None) if len(others) else cells
    values = np.require(pc.cast(known, pa.float64()).to_numpy(), requirements="W")
    placeholders = int(np.count_nonzero(~among(others, [""])))
    return TypedColumn(numbers.integers_if_whole(values), conversion_notes(name, "numeric", [], placeholders))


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
    return TypedColumn(_strings(levels.names, levels.codes), parsed.notes + levels.notes(name))


def _unmerged_strings(text: Text) -> pd.Series:
    """Return each row's text in its own spelling. Words such as "n/a" become missing."""
    is_missing = among(lowered(text.values), MISSING_IN_ANY_COLUMN)
    return _strings(text.values, np.where(is_missing[text.codes], -1, text.codes))


def _strings(values: pa.Array, codes: np.ndarray) -> pd.Series:
    """Return the value that each code selects. An empty value and the code -1 become missing."""
    values_or_null = pc.if_else(pc.equal(values, ""), pa.scalar(None, values.type), values)
    return values_or_null.take(pa.array(codes, mask=codes < 0)).to_pandas()
