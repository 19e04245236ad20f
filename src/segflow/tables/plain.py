"""Convert a column at once if it holds numbers or dates as programs write them, which Arrow reads without help.

Each function returns None wherever ``parsing``, which looks at every distinct value, could come to another result.
"""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from segflow.tables import numbers
from segflow.tables.names import is_key
from segflow.tables.parsing import Style
from segflow.tables.text import text_bytes

_SAMPLE_CELLS = 50
_PLACEHOLDERS = ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A", "\\N", "-", "?"]
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_LONG_NUMBER = 1e15  # one of 16 digits may be a code


class PlainNumbers(NamedTuple):
    values: np.ndarray
    placeholders: int  # cells such as NA, which are missing


def read_numbers(name: Hashable, cells: pa.ChunkedArray, style: Style) -> PlainNumbers | None:
    """Read a column such as ``12``, ``-0.5`` and ``1e-05``, with blanks or the usual words for "missing"."""
    sample = [cell for cell in _sample(cells) if cell not in _PLACEHOLDERS]
    if not sample or not all(map(_NUMBER.fullmatch, sample)):
        return None
    # A point is a decimal point for certain if some number cannot have it between thousands.
    shows_decimal_point = not all(re.match(numbers.MAY_GROUP_WITH_POINTS, cell) for cell in sample if "." in cell)
    if not shows_decimal_point or style.decimal == numbers.DECIMAL_COMMA or is_key(name):
        only_digits_and_signs = not any(_has_any(chunk, b".eE") for chunk in cells.chunks)
        if not only_digits_and_signs:
            return None

    found = _cast_to_floats(cells)
    if found is None or _may_be_codes(cells, found.values):
        return None
    return found


def read_dates(cells: pa.ChunkedArray) -> np.ndarray | None:
    """Read a column of ISO dates or times that have no zone."""
    sample = _sample(cells)
    if not sample or not all(map(_LOCAL_TIME.fullmatch, sample)):
        return None
    try:
        return pc.cast(_with_nulls(cells, pc.equal(cells, "")), pa.timestamp("us")).to_numpy()
    except pa.ArrowInvalid:
        return None


def _sample(cells: pa.ChunkedArray) -> list[str]:
    """Return those of the first and the last cells that are not blank."""
    ends = cells[:_SAMPLE_CELLS].to_pylist() + cells[-_SAMPLE_CELLS:].to_pylist()
    return [cell for cell in ends if cell]


def _has_any(cells: pa.Array, characters: bytes) -> bool:
    all_text = text_bytes(cells).tobytes()
    return any(character in all_text for character in characters)


def _cast_to_floats(cells: pa.ChunkedArray) -> PlainNumbers | None:
    placeholders = 0
    is_missing = pc.equal(pc.binary_length(cells), 0)
    if any(_has_any(chunk, b"Nn?") for chunk in cells.chunks):
        is_placeholder = pc.is_in(cells, pa.array(_PLACEHOLDERS, cells.type))
        placeholders = pc.sum(is_placeholder).as_py()
        is_missing = pc.or_(is_missing, is_placeholder)
    try:
        floats = pc.cast(_with_nulls(cells, is_missing), pa.float64())
    except pa.ArrowInvalid:
        return None
    values = np.require(floats.to_numpy(), requirements="W")
    has_other_word_for_nan = np.count_nonzero(np.isnan(values)) > floats.null_count
    return None if has_other_word_for_nan else PlainNumbers(values, placeholders)


def _with_nulls(cells: pa.ChunkedArray, is_missing: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(is_missing, pa.scalar(None, cells.type), cells) if pc.any(is_missing).as_py() else cells


def _may_be_codes(cells: pa.ChunkedArray, values: np.ndarray) -> bool:
    """Tell whether most numbers are whole, and one has a leading zero or very many digits."""
    fractions = np.count_nonzero(values > np.floor(values))
    if 2 * fractions >= len(values):
        return False
    has_leading_zero = pc.any(pc.and_(pc.greater_equal(cells, "00"), pc.less(cells, "0:"))).as_py()
    return bool(has_leading_zero or (np.abs(values) >= _LONG_NUMBER).any())
