"""Find the rows below the header that are not data. A row is left out only on proof."""

import re

import numpy as np

from segflow.support.notes import Note, left_out
from segflow.tables.raw_table import RawTable
from segflow.tables.totals import find_totals

_LETTER = re.compile(r"[^\W\d]")
_SEVERAL_WORDS = re.compile(r"[^\W\d]\S* \S|\S \S*[^\W\d]")


def find_data_rows(table: RawTable) -> tuple[np.ndarray, list[Note]]:
    """Return a mask of the rows that hold data, and notes on what the others were."""
    is_data = np.ones(table.row_count, bool)
    is_data[table.empty_rows + table.repeated_headers] = False
    totals = find_totals(table, is_data)
    is_data[totals] = False
    remarks = _closing_remarks(table, is_data)
    is_data[remarks] = False
    for row in table.short_rows:
        if is_data[row]:
            raise table.source.width_error(table.lines(row), table.width)

    last_filled = max(table.foot, default=0)
    return is_data, [
        *left_out(sum(row < last_filled for row in table.empty_rows), "empty rows"),
        *left_out(len(table.repeated_headers), "repeated headers"),
        *left_out(len(totals), "total rows"),
        *left_out(len(remarks), "remarks below the table"),
    ]


def _closing_remarks(table: RawTable, is_data: np.ndarray) -> list[int]:
    """Find the last rows that read as remarks and are set apart: by an empty row or a total, or by fewer cells.

    Directly below the data, a full row with one cell of words may be a customer of whom only the name is known.
    """
    closing: list[int] = []
    for row in reversed([row for row in table.foot if is_data[row]]):
        if not _reads_as_remark(table, row):
            break
        closing.insert(0, row)

    is_double_spaced = len(table.empty_rows) >= is_data.sum() - 1 > len(closing)
    for position, row in enumerate(closing):
        follows_empty_row = row - 1 in table.empty_rows
        follows_gap = not is_data[row - 1] and not (is_double_spaced and follows_empty_row)
        label, *others = filter(None, table.foot[row])
        is_prose = label.endswith(":") or (not others and _SEVERAL_WORDS.search(label))
        is_set_apart = follows_gap or (row in table.short_rows and (is_prose or follows_empty_row))
        if is_set_apart and is_data[:row].any():
            return closing[position:]
    return []


def _reads_as_remark(table: RawTable, row: int) -> bool:
    """Tell whether a row is words alone, or a label such as "Exported:" with its value, or short and led by words."""
    label, *others = filter(None, table.foot[row])
    if table.width == 1 or not _LETTER.search(label):
        return False
    if row in table.short_rows:
        return True
    if others:
        return len(others) == 1 and label.endswith(":")
    return _SEVERAL_WORDS.search(label) is not None
