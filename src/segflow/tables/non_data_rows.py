"""Find the rows below the header that are not data: empty rows, repeated headers, units, remarks and totals."""

import re

import numpy as np

from segflow.errors import InputError, listing
from segflow.support.notes import Note, left_out
from segflow.tables import numbers
from segflow.tables.header import FIGURE, may_be_untitled
from segflow.tables.text import MISSING_AMONG_NUMBERS, Text, among, lowered, matching

# A cell that only draws a line, such as "-----", counts as blank.
_BLANK_CELLS = ["", *(mark * length for mark in "-=_" for length in range(1, 30))]

_HEADER_COLUMNS_COMPARED = 5  # enough to tell a repeated header from data
_FOOT_ROWS = 3  # remarks and a grand total are expected among this many last rows

# A row of units is recognized by the figures in the rows below it.
_MIN_ROWS_BELOW_UNITS = 3
_MAX_ROWS_BELOW_UNITS = 5

_MIN_COLUMNS_FOR_REMARKS = 3  # in a narrower table, a row with one cell is ordinary
_SEVERAL_WORDS = re.compile(r"[^\W\d]\S* ")

_TOTAL = r"(?i)^((grand |overall )?totals?|sum|summe|gesamt|totale?)\s*(:.*|\(.*\))?$"
_AVERAGE = r"(?i)^(average|mean)\s*(:.*|\(.*\))?$"
_SUBTOTAL = r"(?i)^sub-?total\b"
_PERHAPS_TOTAL = r"(?i)^(.+ (sub)?total|total .+):?$"  # "North total", but also "Colgate Total"
_LABEL_COLUMNS = 3  # the label of a total is in one of the first columns
_SUM_TOLERANCE = 1e-4  # relative, since the figures in a file are rounded
_MEAN_TOLERANCE = 1e-2  # a mean is rounded to fewer digits than a sum
_MIN_ROWS_FOR_UNLABELED_TOTAL = 4
# Totals are checked one row at a time, so these two bound the work.
_MAX_LABELS_CHECKED = 2_000
_MAX_ROWS_IN_SUBTOTAL = 5_000


class _Cells:
    """The table as text. A column is read as numbers only when a suspected total needs it."""

    def __init__(self, columns: list[Text]) -> None:
        self.columns = columns
        self.width = len(columns)
        self._is_blank = np.array([text.by_row(among(text.values, _BLANK_CELLS), True) for text in columns])
        self.filled_count: np.ndarray = self.width - self._is_blank.sum(axis=0)  # for each row
        self._readings: dict[int, list[np.ndarray]] = {}

    def filled(self, row: int) -> dict[int, str]:
        """Return the cells of a row that hold something, by column."""
        cells = {}
        for column in np.flatnonzero(~self._is_blank[:, row]).tolist():
            text = self.columns[column]
            cells[column] = text.values[int(text.codes[row])].as_py()
        return cells

    def figure_columns(self, row: int) -> list[int]:
        """Return the columns in which a row holds a figure."""
        return [column for column, cell in self.filled(row).items() if FIGURE.fullmatch(cell)]

    def has_text_beside_label(self, row: int) -> bool:
        """Tell whether more than one cell of a row holds something other than a figure."""
        return bool(self.filled_count[row] > len(self.figure_columns(row)) + 1)

    def count_sums(self, row: int, rows_above: np.ndarray, least_terms: int = 2) -> np.ndarray:
        """Count the row's figures that equal the sum of the last 1, 2, 3, ... of ``rows_above``, in any notation."""
        counts = np.zeros(len(rows_above), int)
        for column in self.figure_columns(row):
            codes = self.columns[column].codes
            is_sum = np.zeros(len(rows_above), bool)
            for reading in self._numbers(column):
                terms = np.nan_to_num(reading[codes[rows_above[::-1]]], posinf=0, neginf=0)
                adds_up = np.isclose(np.cumsum(terms), reading[codes[row]], rtol=_SUM_TOLERANCE)
                is_sum |= adds_up & (np.cumsum(terms != 0) >= least_terms)
            counts += is_sum
        return counts

    def is_mean(self, row: int, column: int, rows_above: np.ndarray) -> bool:
        """Tell whether a figure is the mean of the numbers above it, in any notation."""
        codes = self.columns[column].codes
        for reading in self._numbers(column):
            terms = reading[codes[rows_above]]
            terms = terms[np.isfinite(terms)]
            if len(terms) > 1 and np.isclose(terms.mean(), reading[codes[row]], rtol=_MEAN_TOLERANCE):
                return True
        return False

    def _numbers(self, column: int) -> list[np.ndarray]:
        """Return a column's distinct values as numbers, once for each decimal mark."""
        if column not in self._readings:
            readings = numbers.readings(lowered(self.columns[column].values))
            self._readings[column] = list(readings.values())
        return self._readings[column]


def find_data_rows(columns: dict[str, Text]) -> tuple[np.ndarray, list[Note]]:
    """Return a mask of the rows that hold data, and notes on what the others were."""
    cells = _Cells(list(columns.values()))
    is_data = np.ones(len(cells.filled_count), bool)
    notes: list[Note] = []

    def leave_out(rows: np.ndarray | list[int], what: str) -> None:
        is_data[rows] = False
        notes.extend(left_out(len(rows), what))

    # Each step sees only the rows that the steps before it have kept.
    leave_out(np.flatnonzero(cells.filled_count == 0), "empty rows")
    leave_out(_repeated_headers(columns, is_data), "repeated headers")
    leave_out(_row_of_units(cells, np.flatnonzero(is_data)), "a row of units below the header")
    remarks = _closing_remarks(cells, np.flatnonzero(is_data))
    above_remarks = slice(min(remarks, default=len(is_data)))
    leave_out(_totals(cells, np.flatnonzero(is_data[above_remarks])), "total rows")
    _refuse_row_of_means(cells, np.flatnonzero(is_data[above_remarks]))
    # Directly below the data, such a row may be a customer of whom only the name is known.
    is_directly_below_data = is_data[above_remarks][-1:].any()
    if not is_directly_below_data:
        leave_out(remarks, "remarks below the table")
    return is_data, notes


def _repeated_headers(columns: dict[str, Text], is_data: np.ndarray) -> np.ndarray:
    """Find the rows that repeat the names of the columns. In a single column, such a row may be data."""
    if len(columns) < 2:
        return np.zeros(0, int)
    is_header = is_data.copy()
    for name, text in list(columns.items())[:_HEADER_COLUMNS_COMPARED]:
        titles = [name, ""] if may_be_untitled(name) else [name]
        is_header &= text.by_row(among(text.values, titles), False)
    return np.flatnonzero(is_header)


def _row_of_units(cells: _Cells, rows: np.ndarray) -> list[int]:
    """Find a first row without a digit whose words, such as EUR, mostly stand above columns of figures."""
    rows_below = rows[1 : 1 + _MAX_ROWS_BELOW_UNITS]
    if len(rows_below) < _MIN_ROWS_BELOW_UNITS:
        return []
    words = {
        column: cell for column, cell in cells.filled(rows[0]).items() if cell.lower() not in MISSING_AMONG_NUMBERS
    }
    above_figures = set(words)
    for row in rows_below:
        above_figures.intersection_update(cells.figure_columns(row))
    has_digit = re.search(r"\d", "".join(words.values()))
    if len(above_figures) > len(words) / 2 and not has_digit:
        return [rows[0]]
    return []


def _closing_remarks(cells: _Cells, rows: np.ndarray) -> list[int]:
    """Find the last rows that hold nothing but one cell of several words."""
    if cells.width < _MIN_COLUMNS_FOR_REMARKS:
        return []
    remarks = []
    for row in reversed(rows[-_FOOT_ROWS:]):
        if cells.filled_count[row] > 1 or not _SEVERAL_WORDS.search("".join(cells.filled(row).values())):
            break
        remarks.append(row)
    return remarks


def _totals(cells: _Cells, rows: np.ndarray) -> list[int]:
    """Find the rows of totals and subtotals."""
    totals: set[int] = set()
    for labels in cells.columns[:_LABEL_COLUMNS]:
        totals.update(_labeled_totals(cells, rows, labels))
    if _ends_with_unlabeled_total(cells, rows, totals):
        totals.add(rows[-1])
    return sorted(totals)


def _labeled_totals(cells: _Cells, rows: np.ndarray, labels: Text) -> list[int]:
    """Find the totals that one column labels as such.

    A brand can be called Total too, so a row must show that it is a total by adding up. If it does not, but says
    "subtotal", or says "total" at the foot of the table and nowhere else, only the table's owner can tell what it is.
    """

    def is_labeled(pattern: str) -> np.ndarray:
        return labels.by_row(matching(labels.values, pattern), False)[rows]

    says_total = is_labeled(_TOTAL)
    says_subtotal = is_labeled(_SUBTOTAL)
    is_candidate = says_total | says_subtotal | is_labeled(_PERHAPS_TOTAL)
    says_total_above_foot = says_total[:-_FOOT_ROWS].any()
    is_plain_label = says_subtotal if says_total_above_foot else says_subtotal | says_total

    is_total = np.zeros(len(rows), bool)
    for position in np.flatnonzero(is_candidate)[-_MAX_LABELS_CHECKED:]:
        row = rows[position]
        if cells.has_text_beside_label(row):  # as the row of a customer does
            continue
        is_at_foot = position >= len(rows) - _FOOT_ROWS
        above = slice(0 if is_at_foot else max(position - _MAX_ROWS_IN_SUBTOTAL, 0), position)
        is_total[position] = _adds_up(cells, row, rows[above][~is_total[above]], is_plain_label[position])
        if is_plain_label[position] and not is_total[position]:
            raise _doubtful_row(cells, row, "is labeled as a total, but its numbers are not the sums of the rows above")
    return list(rows[is_total])


def _adds_up(cells: _Cells, row: int, rows_above: np.ndarray, has_plain_label: bool) -> bool:
    """Tell whether at least half of a row's figures are sums over one run of rows just above it."""
    sums = cells.count_sums(row, rows_above, least_terms=0 if has_plain_label else 2).max(initial=0)
    # A row without a blank looks like data, so one sum, which may be chance, is not enough for it.
    min_sums = 1 if has_plain_label or cells.filled_count[row] < cells.width else 2
    return bool(sums >= max(len(cells.figure_columns(row)) / 2, min_sums))


def _refuse_row_of_means(cells: _Cells, rows: np.ndarray) -> None:
    """Refuse a closing row that says "average" and holds the means. An average customer would look the same."""
    for row in rows[-_FOOT_ROWS:]:
        figures = cells.figure_columns(row)
        is_labeled = any(re.match(_AVERAGE, cell) for cell in cells.filled(row).values())
        if not is_labeled or not figures or cells.has_text_beside_label(row):
            continue
        if all(cells.is_mean(row, column, rows[rows < row]) for column in figures):
            raise _doubtful_row(cells, row, "is labeled as an average, and holds the means of the rows above")


def _doubtful_row(cells: _Cells, row: int, doubt: str) -> InputError:
    return InputError(
        f"The row {listing(cells.filled(row).values())} {doubt}. "
        "Delete it from the file if it is a summary, or change its label if it is data."
    )


def _ends_with_unlabeled_total(cells: _Cells, rows: np.ndarray, labeled_totals: set[int]) -> bool:
    """Tell whether the last row holds only blanks and figures, of which at least half are sums of their column."""
    if len(rows) < _MIN_ROWS_FOR_UNLABELED_TOTAL:
        return False
    last_row = rows[-1]
    filled_count = cells.filled_count[last_row]
    if filled_count == cells.width or len(cells.figure_columns(last_row)) < filled_count:
        return False
    rows_above = np.setdiff1d(rows[:-1], list(labeled_totals), assume_unique=True)
    if not len(rows_above):
        return False
    column_sums = cells.count_sums(last_row, rows_above)[-1]
    return bool(column_sums >= filled_count / 2)
