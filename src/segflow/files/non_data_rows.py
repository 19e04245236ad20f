"""Find the rows below the header that are not data. A row is left out only on proof."""

import re

import numpy as np

from segflow.columns.text import among, matching
from segflow.files.source import Cells, Source
from segflow.files.totals import BLANK, find_totals, rows_labeled_as_totals
from segflow.support.notes import left_out

_MOST_REMARKS = 12
_LETTER = re.compile(r"[^\W\d]")
_SEVERAL_WORDS = re.compile(r"[^\W\d]\S* \S|\S \S*[^\W\d]")


def find_data_rows(source: Source, cells: Cells, titles: list[str], totals: str | None) -> tuple[np.ndarray, list[str]]:
    """Return a mask of the rows that hold data, and notes on what the others were."""
    is_empty = np.zeros(len(cells.lines), bool)
    is_empty[cells.rows_where(lambda _, column: matching(column, f"^({BLANK})$"))] = True
    is_data = ~is_empty
    headers = _repeated_headers(source, cells, [title.lower() for title in titles], is_empty)
    is_data[headers] = False
    labeled = rows_labeled_as_totals(cells)
    remarks = _closing_remarks(cells, is_data & ~np.isin(np.arange(len(is_data)), labeled), is_empty)
    is_data[remarks] = False
    summaries = [] if totals == "keep" else find_totals(source, cells, is_data, labeled, totals)
    is_data[summaries] = False
    for line in cells.lines[cells.is_short & is_data]:
        raise source.width_error(line, len(titles))

    return is_data, [
        *left_out(int(np.trim_zeros(~is_empty, "b").size - (~is_empty).sum()), "empty rows"),
        *left_out(len(headers), "repeated headers"),
        *left_out(len(summaries), "total rows"),
        *left_out(len(remarks), "remarks below the table"),
    ]


def _repeated_headers(source: Source, cells: Cells, titles: list[str], is_empty: np.ndarray) -> list[int]:
    """Find the rows that repeat the titles. In a single column, a title may be data."""
    headers = []
    for row in cells.rows_where(lambda _, column: among(column, titles)).tolist() if len(titles) > 1 else ():
        found = [cell.lower() for cell in cells.of_row(row)]
        if found == titles and not is_empty[row]:
            headers.append(row)
        elif sorted(found) == sorted(titles) and not is_empty[row]:
            fault = "the header is repeated in another order. Give the parts of the file one order of columns."
            raise source.error(cells.lines[row], fault)
    return headers


def _closing_remarks(cells: Cells, is_data: np.ndarray, is_empty: np.ndarray) -> list[int]:
    """Find the last rows that read as remarks and are set apart: by an empty row or a total, or by fewer cells.

    Directly below the data, a full row with one cell of words may be a customer of whom only the name is known.
    """
    closing: list[int] = []
    for row in np.flatnonzero(is_data)[: -_MOST_REMARKS - 1 : -1].tolist():
        if len(cells.columns) == 1 or not _reads_as_remark(cells, row):
            break
        closing.insert(0, row)

    is_double_spaced = is_empty.sum() >= is_data.sum() - 1 > len(closing)
    for position, row in enumerate(closing):
        follows_gap = not is_data[row - 1] and not (is_double_spaced and is_empty[row - 1])
        is_set_apart = follows_gap or (cells.is_short[row] and (_is_prose(cells, row) or is_empty[row - 1]))
        if is_set_apart and is_data[:row].any():
            return closing[position:]
    return []


def _reads_as_remark(cells: Cells, row: int) -> bool:
    """Tell whether a row starts with a word, and is either prose or short."""
    return bool(_LETTER.search(next(filter(None, cells.of_row(row))))) and (
        cells.is_short[row] or _is_prose(cells, row)
    )


def _is_prose(cells: Cells, row: int) -> bool:
    """Tell whether a row is words alone, or a label such as "Exported:" with its value."""
    label, *others = filter(None, cells.of_row(row))
    return len(others) == 1 and label.endswith(":") if others else bool(_SEVERAL_WORDS.search(label))
