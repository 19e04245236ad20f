"""Find the rows of totals. A brand can be called Total too, so a row must prove that it is one by adding up."""

import re
from collections import deque
from typing import NamedTuple

import numpy as np

from segflow.errors import InputError, listing
from segflow.tables import numbers
from segflow.tables.header import is_figure
from segflow.tables.raw_table import LABEL_COLUMNS, RawTable
from segflow.tables.text import Text, lowered

_TOTAL = re.compile(r"((grand |overall )?totals?|sum|summe|gesamt|totale?)\s*(:.*|\(.*\))?", re.IGNORECASE)
_SUBTOTAL = re.compile(r"sub-?total\b.*", re.IGNORECASE)
_PERHAPS_TOTAL = re.compile(r"(.+ (sub)?total|total .+):?", re.IGNORECASE)  # "North total", but also "Colgate Total"
_AVERAGE = re.compile(r"(average|mean)\s*(:.*|\(.*\))?", re.IGNORECASE)

_SUM_TOLERANCE = 1e-4  # relative, since the figures in a file are rounded
_MEAN_TOLERANCE = 1e-2  # a mean is rounded to fewer digits than a sum
_MIN_TERMS_WITHOUT_LABEL = 3
_MAX_NESTED_GROUPS = 200  # a subtotal may add up this many smaller groups
_LAST_ROWS = 3  # a grand total is expected among these


class _Sums(NamedTuple):
    """Running totals at some row, each with a row for each decimal mark and a column for each column of figures."""

    total: np.ndarray
    numbers: np.ndarray  # how many numbers were added
    terms: np.ndarray  # how many of them are not zero

    def less(self, other: "_Sums") -> "_Sums":
        return _Sums(*(mine - theirs for mine, theirs in zip(self, other, strict=True)))

    def plus(self, other: "_Sums") -> "_Sums":
        return _Sums(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    @classmethod
    def of(cls, figures: np.ndarray) -> "_Sums":
        is_number = np.isfinite(figures)
        addends = np.where(is_number, figures, 0)
        return cls(addends, is_number.astype(int), (addends != 0).astype(int))


class _Suspect(NamedTuple):
    """A row that may be a summary, with its figures as numbers and the sums of all data above it."""

    row: int
    cells: list[str]
    figures: np.ndarray
    above: _Sums

    def is_labeled(self, pattern: re.Pattern[str]) -> bool:
        return any(pattern.fullmatch(cell) for cell in self.cells[:LABEL_COLUMNS])

    @property
    def figure_count(self) -> int:
        return int(np.isfinite(self.figures).any(axis=0).sum())

    def count_equal(self, values: np.ndarray, tolerance: float, where: np.ndarray) -> int:
        """Count the figures that equal the values under either decimal mark."""
        return int((np.isclose(values, self.figures, rtol=tolerance) & where).any(axis=0).sum())


def find_totals(table: RawTable, is_data: np.ndarray) -> list[int]:
    """Return the rows that are labeled as totals and hold the sums. Refuse a row that only its owner can judge."""
    last_rows = [row for row, cells in table.foot.items() if is_data[row] and any(map(is_figure, cells))][-_LAST_ROWS:]
    suspects = _suspects(table, is_data, last_rows)
    if not suspects:
        return []
    nothing = _Sums.of(np.full_like(suspects[0].figures, np.nan))
    totals: list[int] = []
    in_totals = nothing
    group_starts: deque[_Sums] = deque(maxlen=_MAX_NESTED_GROUPS)
    is_a_customers_name = False

    for suspect in suspects:
        above = suspect.above.less(in_totals)
        groups = (above.less(start) for start in [*reversed(group_starts), nothing])
        says_total = suspect.is_labeled(_TOTAL)
        is_plain_label = suspect.is_labeled(_SUBTOTAL) or (says_total and not is_a_customers_name)
        is_labeled = is_plain_label or says_total or suspect.is_labeled(_PERHAPS_TOTAL)
        is_last = suspect.row in last_rows
        # Equal to a single row above it, a first total in mid-table proves nothing.
        is_evident = bool(totals) or (is_plain_label and (is_last or not says_total))

        if is_labeled and any(_adds_up(suspect, group, is_evident) for group in groups):
            totals.append(suspect.row)
            in_totals = in_totals.plus(_Sums.of(suspect.figures))
            group_starts.append(above)
        elif is_plain_label and (is_last or not says_total):
            raise _doubt(table, suspect, "is labeled as a total, but its numbers are not the sums of the rows above")
        elif is_last:
            _refuse_other_summary(table, suspect, above)
        else:
            is_a_customers_name |= says_total
    return totals


def _suspects(table: RawTable, is_data: np.ndarray, last_rows: list[int]) -> list[_Suspect]:
    """Return the rows with the label of a summary and a figure, and a last row of figures whose label is blank."""
    labels = (_TOTAL, _SUBTOTAL, _PERHAPS_TOTAL, _AVERAGE)
    cells_by_row = {
        row: cells
        for row, cells in table.summaries.items()
        if is_data[row] and any(map(is_figure, cells))
        if any(label.fullmatch(cell) for label in labels for cell in cells[:LABEL_COLUMNS])
    }
    for row in last_rows[-1:]:
        if not table.foot[row][0] and all(map(is_figure, filter(None, table.foot[row]))):
            cells_by_row[row] = table.foot[row]
    if not cells_by_row:
        return []

    rows = np.array(sorted(cells_by_row))
    positions = sorted({k for cells in cells_by_row.values() for k, cell in enumerate(cells) if is_figure(cell)})
    columns = table.load(positions)
    figures, sums_above = [], []
    for position in positions:
        values = np.where(is_data, _under_each_mark(Text.of_strings(columns[position])), np.nan)
        figures.append(values[:, rows])
        sums_above.append([(np.cumsum(part, axis=1) - part)[:, rows] for part in _Sums.of(values)])
    figures_by_row = np.transpose(figures)  # row, mark, column
    sums_by_row = np.transpose(sums_above, (3, 1, 2, 0))  # row, field, mark, column
    return [
        _Suspect(row, cells_by_row[row], figures_by_row[k], _Sums(*sums_by_row[k]))
        for k, row in enumerate(rows.tolist())
    ]


def _under_each_mark(text: Text) -> np.ndarray:
    """Return each row's number with a decimal point, and with a decimal comma."""
    readings = numbers.readings(lowered(text.values))
    with_point = readings[numbers.DECIMAL_POINT]
    return np.array([with_point, readings.get(numbers.DECIMAL_COMMA, with_point)])[:, text.codes]


def _adds_up(suspect: _Suspect, group: _Sums, is_evident: bool) -> bool:
    """Tell whether at least half of a row's figures are a group's sums. The others may be rates or averages."""
    sums = suspect.count_equal(group.total, _SUM_TOLERANCE, where=group.terms >= (0 if is_evident else 2))
    # A row without a blank looks like data, so one sum, which may be chance, is not enough for it.
    is_weak_label = not (is_evident or suspect.is_labeled(_TOTAL))
    min_sums = 2 if is_weak_label and all(suspect.cells) and suspect.figure_count > 1 else 1
    return sums >= max(suspect.figure_count / 2, min_sums)


def _refuse_other_summary(table: RawTable, suspect: _Suspect, above: _Sums) -> None:
    """Refuse a closing row of means, or of sums without a label. A customer could look the same."""
    if not suspect.figure_count:
        return
    means = above.total / np.maximum(above.numbers, 1)
    are_means = suspect.count_equal(means, _MEAN_TOLERANCE, where=above.numbers > 1) == suspect.figure_count
    if are_means and suspect.is_labeled(_AVERAGE):
        raise _doubt(table, suspect, "is labeled as an average, and holds the means of the rows above")
    sums = suspect.count_equal(above.total, _SUM_TOLERANCE, where=above.terms >= _MIN_TERMS_WITHOUT_LABEL)
    if sums >= suspect.figure_count / 2 and all(map(is_figure, filter(None, suspect.cells))):
        raise _doubt(table, suspect, "has no label, but holds the sums of the rows above")


def _doubt(table: RawTable, suspect: _Suspect, doubt: str) -> InputError:
    return table.error(
        suspect.row,
        f"the row {listing(filter(None, suspect.cells))} {doubt}. "
        "Delete it from the file if it is a summary, or change its label if it is data.",
    )
