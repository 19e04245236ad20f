"""Convert a column quickly if it holds numbers, dates or words as programs write them.

Each conversion declines wherever ``parsing``, which looks at every distinct value, could come to another result.
"""

import re
from collections.abc import Hashable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from segflow.tables import numbers
from segflow.tables.names import is_key
from segflow.tables.parsing import MAY_BE_NUMBER_OR_DATE, Style
from segflow.tables.text import MISSING_IN_ANY_COLUMN, Levels, among, first_bytes, lowered, matching, text_bytes

_SAMPLE_CELLS = 50
_PLACEHOLDERS = ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A", "\\N", "?"]
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_KEY_WITH_LETTERS = r"^[a-z]+-?\d+$"
_LONGEST_MISSING_WORD = max(map(len, MISSING_IN_ANY_COLUMN))
_LONG_NUMBER = 1e15  # one of 16 digits may be a code
_VALUES_AT_ONCE = 2**16


class PlainNumbers:
    """A column such as ``12``, ``-0.5`` and ``1e-05``, converted block by block so that its text need not be kept.

    It may have blanks, and the usual words for "missing", which ``placeholders`` counts.
    """

    def __init__(self, may_have_fractions: bool) -> None:
        self._may_have_fractions = may_have_fractions
        self._floats = bytearray()  # grows without a copy
        self._are_whole = True
        self.placeholders = 0

    @classmethod
    def for_column(cls, name: Hashable, first_cells: list[str], style: Style) -> "PlainNumbers | None":
        """Start a column, if its first cells are plain numbers."""
        sample = [cell for cell in first_cells if cell and cell not in _PLACEHOLDERS][:_SAMPLE_CELLS]
        if not sample or not all(map(_NUMBER.fullmatch, sample)):
            return None
        with_point = [cell for cell in sample if "." in cell]
        # A point is a decimal point for certain if some number cannot have it between thousands.
        shows_decimal_point = not all(re.match(numbers.MAY_GROUP_WITH_POINTS, cell) for cell in with_point)
        may_have_fractions = shows_decimal_point and style.decimal != numbers.DECIMAL_COMMA and not is_key(name)
        return cls(may_have_fractions) if may_have_fractions or not with_point else None

    def add(self, cells: pa.Array) -> bool:
        """Convert the next cells, and tell whether they too were plain."""
        text = text_bytes(cells).tobytes()
        if not self._may_have_fractions and any(character in text for character in b".eE"):
            return False
        first = first_bytes(cells)
        is_missing = first == 0
        if any(character in text for character in b"Nn?"):
            is_placeholder = among(cells, _PLACEHOLDERS)
            self.placeholders += int(is_placeholder.sum())
            is_missing |= is_placeholder
        try:
            floats = pc.cast(_with_nulls(cells, is_missing), pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            return False

        has_other_word_for_nan = np.count_nonzero(np.isnan(floats)) > np.count_nonzero(is_missing)
        has_leading_zero = ((first == ord("0")) & (floats >= 1)).any() or _has_zero_as_code(cells, floats)
        if has_other_word_for_nan or has_leading_zero or (np.abs(floats) >= _LONG_NUMBER).any():
            return False
        self._are_whole = self._are_whole and bool((is_missing | (floats == np.floor(floats))).all())
        self._floats += floats.data
        return True

    def values(self, rows: slice | np.ndarray) -> np.ndarray:
        """Return the numbers of some rows, as integers if all are whole. This can be called once."""
        floats = np.frombuffer(self._floats)[rows]
        if not self._are_whole or np.isnan(floats.min()):
            return numbers.integers_if_whole(floats)
        integers = floats.view(np.int64)
        for start in range(0, len(floats), _VALUES_AT_ONCE):  # in place
            part = slice(start, start + _VALUES_AT_ONCE)
            integers[part] = floats[part].astype(np.int64)
        return integers


def read_dates(cells: pa.ChunkedArray) -> np.ndarray | None:
    """Read a column of ISO dates or times that have no zone."""
    sample = _sample(cells)
    if not sample or not all(map(_LOCAL_TIME.fullmatch, sample)):
        return None
    try:
        moments = pc.cast(_with_nulls(cells, np.asarray(pc.equal(cells, ""))), pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None
    return np.require(moments.to_numpy(), requirements="W")


def is_clean_text(name: Hashable, cells: pa.ChunkedArray) -> bool:
    """Tell whether a column is words or keys to be kept as they are: none is missing, padded or spelled in two ways."""
    sample = lowered(pa.array(_sample(cells), cells.type))
    if is_key(name):
        return bool(matching(sample, _KEY_WITH_LETTERS).any()) and all(map(_are_bare_and_known, cells.chunks))
    if matching(sample, MAY_BE_NUMBER_OR_DATE).any():
        return False
    values = pc.unique(cells)
    is_text = not matching(lowered(values), MAY_BE_NUMBER_OR_DATE).any()
    return is_text and _are_bare_and_known(values) and not Levels.would_merge(values)


def _has_zero_as_code(cells: pa.Array, floats: np.ndarray) -> bool:
    is_zero = floats == 0
    return bool(is_zero.any() and pc.any(pc.starts_with(cells.filter(is_zero), "00")).as_py())


def _are_bare_and_known(values: pa.Array) -> bool:
    short_values = values.filter(pc.less_equal(pc.binary_length(values), _LONGEST_MISSING_WORD))
    has_missing = among(lowered(short_values), MISSING_IN_ANY_COLUMN).any()
    return not has_missing and pc.utf8_trim_whitespace(values).equals(values)


def _sample(cells: pa.ChunkedArray) -> list[str]:
    """Return those of the first and the last cells that are not blank."""
    ends = cells[:_SAMPLE_CELLS].to_pylist() + cells[-_SAMPLE_CELLS:].to_pylist()
    return [cell for cell in ends if cell]


def _with_nulls(cells: pa.Array, is_missing: np.ndarray) -> pa.Array:
    return pc.if_else(is_missing, pa.scalar(None, cells.type), cells) if is_missing.any() else cells
