"""The notes that are made while a table is read, classified or summed up by customer."""

from collections.abc import Hashable
from dataclasses import dataclass

from segflow.support.notes import Note
from segflow.tables.dates import CENTURY_START, DAY_FIRST, MONTH_FIRST
from segflow.tables.numbers import DECIMAL_COMMA, DECIMAL_POINT

NOTATION_NAMES = {
    DECIMAL_POINT: "a decimal point",
    DECIMAL_COMMA: "a decimal comma",
    DAY_FIRST: "the day first",
    MONTH_FIRST: "the month first",
}
"""What notes and errors call each way of writing a number or a date."""

CONTENT_NAMES = {"numeric": "numbers", "date": "dates"}
"""What notes and errors call the cells of each kind of column."""


@dataclass(frozen=True)
class RenamedColumn(Note):
    """A column's title was blank or already taken. ``position`` counts from 1."""

    position: int
    new_name: str
    was_duplicate: bool

    def __str__(self) -> str:
        problem = "the name of another" if self.was_duplicate else "no name"
        return f"Column {self.position} has {problem}, and is called {self.new_name!r}."


@dataclass(frozen=True)
class MergedSpellings(Note):
    """Some spellings of a level were replaced by its most common one."""

    column: Hashable
    count: int

    def __str__(self) -> str:
        return f"{self.column!r} has spellings that differ only in case or spacing, which are merged ({self.count:,})."


def merged_spellings(column: Hashable, count: int) -> list[Note]:
    """Return a note that some spellings were merged, or no note if none was."""
    return [MergedSpellings(column, count)] if count else []


@dataclass(frozen=True)
class KeptAsText(Note):
    """Most cells of a column are of one ``kind``, but too many are not."""

    column: Hashable
    kind: str
    unreadable_cells: int

    def __str__(self) -> str:
        return (
            f"{self.column!r} is kept as text, because {self.unreadable_cells:,} of its cells are not "
            f"{CONTENT_NAMES[self.kind]}. If they are mistakes, set its kind to {self.kind}."
        )


@dataclass(frozen=True)
class ConvertedFromText(Note):
    """A text column of a DataFrame holds plain numbers or dates, and is read as such."""

    column: Hashable
    kind: str

    def __str__(self) -> str:
        return f"{self.column!r} is text, and is read as {CONTENT_NAMES[self.kind]}."


@dataclass(frozen=True)
class ReadAsNumbers(Note):
    """Text was converted to numbers, and the conversion involved a choice."""

    column: Hashable
    decimal_mark: str
    is_formatted: bool  # some cell holds more than digits, a sign, points and an exponent
    has_percentages: bool
    cells_made_missing: int

    def __str__(self) -> str:
        details = []
        if self.is_formatted:
            mark = f"with {NOTATION_NAMES[self.decimal_mark]}"
            details.append(f"{mark}, and 1% as 0.01" if self.has_percentages else mark)
        elif self.decimal_mark == DECIMAL_COMMA:
            details.append("with points between thousands")
        return _conversion_sentence(self.column, "numeric", details, self.cells_made_missing)


@dataclass(frozen=True)
class ReadAsDates(Note):
    """Text was converted to dates, and the conversion involved a choice."""

    column: Hashable
    order: str | None  # of the day and the month, or None if no cell depends on it
    has_short_years: bool
    cells_made_missing: int

    def __str__(self) -> str:
        details = []
        if self.order is not None:
            details.append(f"with {NOTATION_NAMES[self.order]}")
        if self.has_short_years:
            details.append(f"with short years as {CENTURY_START} to {CENTURY_START + 99}")
        return _conversion_sentence(self.column, "date", details, self.cells_made_missing)


def _conversion_sentence(column: Hashable, kind: str, details: list[str], cells_made_missing: int) -> str:
    if cells_made_missing:
        details = [*details, f"with other text as missing ({cells_made_missing:,} of its cells)"]
    return f"{column!r} is read as {CONTENT_NAMES[kind]}, {' and '.join(details)}."


@dataclass(frozen=True)
class StrayValueInFlag(Note):
    """A column is read as a flag, although one row holds a value that no other row does."""

    column: Hashable

    def __str__(self) -> str:
        return f"{self.column!r} has one stray value, which counts as the nearest common one."


@dataclass(frozen=True)
class TakenAsCodes(Note):
    """A column of whole numbers is categorical, because it has a name such as ``zip`` or ``store_id``."""

    column: Hashable

    def __str__(self) -> str:
        return f"{self.column!r} is taken as codes, not quantities, because of its name."


@dataclass(frozen=True)
class LineValueColumns(Note):
    """The value of an invoice line is the ``money`` column, times the ``quantity`` column if one is named."""

    money: Hashable
    quantity: Hashable | None = None

    def __str__(self) -> str:
        if self.quantity is None:
            return f"A line's value is {self.money!r}."
        return f"A line's value is {self.quantity!r} times {self.money!r}."


@dataclass(frozen=True)
class GuestLinesLeftOut(Note):
    """Invoice lines without a customer were left out."""

    count: int
    amount: float

    def __str__(self) -> str:
        return f"Left out: guests' lines ({self.count:,}), worth {self.amount:,.2f}."


@dataclass(frozen=True)
class ReturnsNetted(Note):
    """Invoice lines of negative value were subtracted from their customers' spend."""

    count: int
    amount: float

    def __str__(self) -> str:
        return f"Netted: returned lines ({self.count:,}), worth {self.amount:,.2f}."


@dataclass(frozen=True)
class ShorterSpan(Note):
    """Later invoice lines cover somewhat fewer days than those on which personas were fitted."""

    days: int
    fitted_days: int

    def __str__(self) -> str:
        return f"The lines cover {self.days:,} days, against {self.fitted_days:,} at the fit."
