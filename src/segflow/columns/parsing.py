"""Decide whether a column of text holds numbers or dates, and convert all of it in one notation.

A *notation* is a decimal mark for numbers, or an order of day and month for dates. A *reading* is the column as it
comes out in one notation. A *stray* is a value that fits no notation.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from segflow.columns import dates, numbers
from segflow.columns.names import is_key
from segflow.columns.text import MISSING_AMONG_NUMBERS, Text, among, lowered, matching
from segflow.errors import InputError, listing
from segflow.support.notes import counted

# A column is tried in full only if enough of its most common values fit. That keeps ordinary text cheap.
_SAMPLE_VALUES = 200
_MIN_SAMPLE_FIT = 0.3

# The share of the cells that may be strays, and become missing, in a column of numbers or dates.
_MAX_SHARE_OF_ONE_STRAY = 0.2  # a single cell is forgiven even in a short column
_MAX_SHARE_OF_WORDS = 0.05
_MAX_SHARE_WITH_DIGITS = 0.01  # "10+" says something that a blank would lose
_MAX_SHARE_IF_KIND_IS_GIVEN = 0.5

# With fewer strays than this, a column that stays text was probably meant as numbers or dates, and gets a note.
_NEAR_MISS_SHARE = 0.2

# A digit comes early in a number or a date, or after the name of a day or a month.
MAY_BE_NUMBER_OR_DATE = (
    r"^.{0,4}\d|^\W*\w{0,3}\W+\d|^(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|ju|aug|sep|oct|nov|dec).*\d"
)
_ORDER_MATTERS = r"^\d\d?\D\d"
_ALPHANUMERIC_CODE = r"^[a-z]+-?\d+$|^\d+-?[a-z]+$"  # such as C536379 or 85123A

CONTENT_NAMES = {"numeric": "numbers", "date": "dates"}
"""What notes and errors call the cells of each kind of column."""

NOTATION_NAMES = {
    numbers.DECIMAL_POINT: "a decimal point",
    numbers.DECIMAL_COMMA: "a decimal comma",
    dates.DAY_FIRST: "the day first",
    dates.MONTH_FIRST: "the month first",
}
_OPTION_OF_NOTATION = {
    numbers.DECIMAL_POINT: "decimal='.' (--decimal .)",
    numbers.DECIMAL_COMMA: "decimal=',' (--decimal ,)",
    dates.DAY_FIRST: "dayfirst=True (--dayfirst)",
    dates.MONTH_FIRST: "dayfirst=False (--monthfirst)",
}
_REMEDY_FOR_AMBIGUITY = {
    "numeric": "Say which mark is the decimal one: --decimal . or --decimal , (sf.read_table takes decimal=)",
    "date": "Say which comes first: --dayfirst or --monthfirst (sf.read_table takes dayfirst=)",
}


@dataclass(frozen=True)
class Style:
    """Which notation to prefer in a column that fits two. If it ``is_binding``, no cell may be in the other."""

    decimal: str | None = None
    dayfirst: bool | None = None
    comma_is_common: bool = False  # the file is of a kind in which 1.234 may well be a thousand
    is_binding: bool = False
    in_utc: bool = False  # a time with a zone is converted to UTC, and does not keep its local clock

    def notation(self, kind: str) -> str | None:
        """Return the notation for numbers or for dates, if there is one."""
        if kind == "numeric":
            return self.decimal
        if self.dayfirst is None:
            return None
        return dates.DAY_FIRST if self.dayfirst else dates.MONTH_FIRST


class CellError(InputError):
    """An error about one cell of a column. ``row`` lets a reader name the line."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


@dataclass(frozen=True)
class Parsed:
    """Text that was read as ``"numeric"`` or ``"date"``, or left as ``"text"``."""

    kind: str
    values: np.ndarray  # a number or a date for each distinct text, or empty if the column stays text
    style: Style  # reads more rows of the column in the same notation
    notes: list[str]


@dataclass(frozen=True)
class _FilledCells:
    """The distinct values of a column that are not a word for "missing", in lower case."""

    values: pa.Array
    counts: np.ndarray  # the number of cells that hold each
    positions: np.ndarray  # where each stands among all the distinct values of the column
    text: Text
    placeholder_cells: int  # cells that hold a word such as "n/a", and so are not blank

    @classmethod
    def of(cls, text: Text) -> _FilledCells:
        values = lowered(text.values)
        counts = text.counts()
        is_missing = among(values, MISSING_AMONG_NUMBERS)
        positions = np.flatnonzero(~is_missing & (counts > 0))
        is_placeholder = ~among(values.filter(is_missing), [""])
        return cls(
            values=values.take(positions),
            counts=counts[positions],
            positions=positions,
            text=text,
            placeholder_cells=int(counts[is_missing][is_placeholder].sum()),
        )

    def most_common(self, count: int) -> pa.Array:
        return self.values.take(np.argsort(-self.counts, kind="stable")[:count])

    def read(self, kind: str, style: Style) -> tuple[dict[str, np.ndarray], pa.Array]:
        """Return the readings as one kind, and the values that were read from text and not stored with a type."""
        if kind not in self.text.known:
            return _read(self.values, kind, style), self.values
        stored = self.text.known[kind][self.positions]
        is_text = pd.isna(stored)
        written = self.values.filter(is_text)
        readings = {}
        for notation, reading in _read(written, kind, style).items():
            readings[notation] = stored.copy()
            readings[notation][is_text] = reading
        return readings, written


def _read(values: pa.Array, kind: str, style: Style) -> dict[str, np.ndarray]:
    if kind == "date":
        return dates.readings(values, in_utc=style.in_utc)
    return numbers.readings(values, with_both_marks=style.decimal == numbers.DECIMAL_COMMA)


@dataclass(frozen=True)
class _Attempt:
    """The filled cells of a column, read as one kind in each of its notations."""

    kind: str
    cells: _FilledCells
    readings: dict[str, np.ndarray]
    written: pa.Array  # the values that were read from text
    is_stray: np.ndarray
    stray_cells: int
    stray_share: float

    @classmethod
    def of(cls, cells: _FilledCells, kind: str, style: Style) -> _Attempt:
        readings, written = cells.read(kind, style)
        is_stray = ~_fits_any(readings)
        stray_cells = int(cells.counts[is_stray].sum())
        stray_share = stray_cells / max(cells.counts.sum(), 1)
        return cls(kind, cells, readings, written, is_stray, stray_cells, stray_share)

    def first_value(self, where: np.ndarray) -> str:
        """Return the first value at which the mask is true, as an example for a message."""
        return self.cells.text.values[int(self.cells.positions[where.argmax()])].as_py()

    def error(self, where: np.ndarray, message: str) -> CellError:
        """Return an error about the first cell of the first value at which the mask is true."""
        return CellError(message, int((self.cells.text.codes == self.cells.positions[where.argmax()]).argmax()))


def parse(name: Hashable, text: Text, style: Style, wanted: str | None = None) -> Parsed:
    """Read the text as the ``wanted`` kind, ``"numeric"`` or ``"date"``, or as the kind that nearly all of it fits."""
    cells = _FilledCells.of(text)
    if wanted is None:
        return _infer_kind(name, cells, style)

    attempt = _Attempt.of(cells, wanted, style)
    if wanted == "date" and attempt.stray_share > _MAX_SHARE_IF_KIND_IS_GIVEN:
        as_numbers = _infer_kind(name, cells, style)
        if as_numbers.kind == "numeric":
            return Parsed("date", dates.from_numbers(name, as_numbers.values), style, [])
    if attempt.stray_share > _MAX_SHARE_IF_KIND_IS_GIVEN:
        raise InputError(
            f"Column {name!r} should hold {CONTENT_NAMES[wanted]}, but most of its cells do not. "
            "Check kinds and the file."
        )
    return _convert(name, attempt, style, earlier_notes=[])


def _infer_kind(name: Hashable, cells: _FilledCells, style: Style) -> Parsed:
    """Try numbers and then dates, and leave the column as text if it is neither."""
    sample = cells.most_common(_SAMPLE_VALUES)
    notes: list[str] = []
    if not matching(sample, MAY_BE_NUMBER_OR_DATE).any():
        return Parsed("text", np.zeros(0), style, notes)
    for kind in CONTENT_NAMES:
        if _fits_any(_read(sample, kind, style)).mean() < _MIN_SAMPLE_FIT:
            continue
        if kind == "numeric" and numbers.are_codes(cells.values, cells.counts, is_named_as_key=is_key(name)):
            break
        attempt = _Attempt.of(cells, kind, style)
        if _strays_may_be_missing(attempt):
            return _convert(name, attempt, style, notes)
        if attempt.stray_share < _NEAR_MISS_SHARE:
            notes.append(
                f"{name!r} is kept as text, because {attempt.stray_cells:,} of its cells are not "
                f"{CONTENT_NAMES[kind]}. If they are mistakes, set its kind to {kind}."
            )
    return Parsed("text", np.zeros(0), style, notes)


def _fits_any(readings: dict[str, np.ndarray]) -> np.ndarray:
    """Tell which values fit at least one notation."""
    return np.logical_or.reduce([~pd.isna(reading) for reading in readings.values()])


def _strays_may_be_missing(attempt: _Attempt) -> bool:
    """Tell whether the strays are few and meaningless enough to count as missing values."""
    if attempt.stray_cells <= 1:
        return attempt.stray_share <= _MAX_SHARE_OF_ONE_STRAY
    strays = attempt.cells.values.filter(attempt.is_stray)
    if matching(strays, _ALPHANUMERIC_CODE).any():
        return False
    if matching(strays, r"\d").any():
        return attempt.stray_share <= _MAX_SHARE_WITH_DIGITS
    return attempt.stray_share <= _MAX_SHARE_OF_WORDS


def _convert(name: Hashable, attempt: _Attempt, style: Style, earlier_notes: list[str]) -> Parsed:
    """Settle on one notation, and return its reading with a note on any choice that was made."""
    cells = attempt.cells
    notation = _choose_notation(name, attempt, style)
    made_missing = cells.placeholder_cells + attempt.stray_cells
    if attempt.kind == "numeric":
        values = np.full(len(cells.text.values), np.nan)
        settled_style = Style(decimal=notation)
        choices = _choices_on_numbers(name, attempt.written, notation)
    else:
        values = np.full(len(cells.text.values), dates.NOT_A_DATE)
        shows_order = matching(attempt.written, _ORDER_MATTERS).any()
        settled_style = Style(dayfirst=notation == dates.DAY_FIRST if shows_order else None)
        choices = [f"with {NOTATION_NAMES[notation]}"] if shows_order else []
        if matching(attempt.written.filter(~matching(attempt.written, r"\d{4}")), r"\d").any():
            choices.append(f"with short years as {dates.CENTURY_START} to {dates.CENTURY_START + 99}")
    values[cells.positions] = attempt.readings[notation]
    notes = conversion_notes(name, attempt.kind, choices, made_missing)
    return Parsed(attempt.kind, values, settled_style, earlier_notes + notes)


def _choose_notation(name: Hashable, attempt: _Attempt, style: Style) -> str:
    """Return the notation that fits every cell but the strays. Raise if there is none, or no way to choose."""
    misfits = {notation: pd.isna(reading) & ~attempt.is_stray for notation, reading in attempt.readings.items()}
    given = style.notation(attempt.kind)
    if style.is_binding and given in misfits:
        if misfits[given].any():
            raise attempt.error(
                misfits[given],
                f"{attempt.first_value(misfits[given])!r} in column {name!r} contradicts {_OPTION_OF_NOTATION[given]}. "
                "Correct the cell, or leave the option out, or keep the column as text with as_text= "
                "(--kind COLUMN=categorical).",
            )
        return given

    fitting = [notation for notation, is_misfit in misfits.items() if not is_misfit.any()]
    if not fitting:
        examples = " and ".join(
            f"{attempt.first_value(is_misfit)!r} does not fit {NOTATION_NAMES[notation]}"
            for notation, is_misfit in misfits.items()
        )
        rarer_misfits = min(misfits.values(), key=lambda is_misfit: attempt.cells.counts[is_misfit].sum())
        message = f"Column {name!r} mixes two styles: {examples}. Write the whole column in one."
        raise attempt.error(rarer_misfits, message)
    if len(fitting) == 1:
        return fitting[0]

    first, second = fitting
    readings_differ = (attempt.readings[first] != attempt.readings[second]) & ~attempt.is_stray
    if not readings_differ.any():
        return first
    preferred = _preferred_notation(attempt, style)
    if preferred is None:
        raise InputError(
            f"Column {name!r} is ambiguous: {attempt.first_value(readings_differ)!r} and all its other cells fit both "
            f"{NOTATION_NAMES[first]} and {NOTATION_NAMES[second]}. {_REMEDY_FOR_AMBIGUITY[attempt.kind]}."
        )
    return preferred


def _preferred_notation(attempt: _Attempt, style: Style) -> str | None:
    preferred = style.notation(attempt.kind)
    if preferred is None and attempt.kind == "numeric":
        return numbers.evident_decimal_mark(attempt.written, comma_is_common=style.comma_is_common)
    return preferred


def _choices_on_numbers(name: Hashable, values: pa.Array, decimal_mark: str) -> list[str]:
    """Say how the numbers were read, unless they were all plain. Refuse a mix of currencies."""
    if not matching(values, r"[^-+.\de]").any():
        are_grouped = decimal_mark == numbers.DECIMAL_COMMA and matching(values, r"\.").any()
        return ["with points between thousands"] if are_grouped else []
    if len(signs := numbers.currencies(values)) > 1:
        raise InputError(f"Column {name!r} mixes the currencies {listing(signs)}. Convert it to one.")
    percentages = ", and 1% as 0.01" if matching(values, "%").any() else ""
    return [f"with {NOTATION_NAMES[decimal_mark]}{percentages}"]


def conversion_notes(name: Hashable, kind: str, choices: list[str], cells_made_missing: int) -> list[str]:
    """Return a note on a conversion, unless it involved no choice."""
    sentence = f"{name!r} is read as {CONTENT_NAMES[kind]}, "
    if cells_made_missing:
        sentence += " and ".join([*choices, "with other text as missing"])
        return [counted(sentence, f"{cells_made_missing:,} of its cells")]
    return [f"{sentence}{' and '.join(choices)}."] if choices else []
