"""Find the rows of totals. A last Total that adds up goes. Any other may be a brand, and so is a question."""

import re

import numpy as np

from segflow.columns import numbers
from segflow.columns.text import MISSING_AMONG_NUMBERS, Text, among, lowered, matching
from segflow.errors import listing
from segflow.files.header import FIGURE, is_figure
from segflow.files.source import Cells, Source
from segflow.support.threads import LONG, each

BLANK = r"[-=_]*"
"""A cell that is empty, or only draws a line."""

TOTAL = re.compile(r"((grand |overall |sub-?)?total[se]?|sum|summe|gesamt)\s*(:.*|\(.*\))?", re.IGNORECASE)
_PERHAPS_TOTAL = r".+ (sub)?total:?|(sub-?)?total .+"  # "North total", but also "Colgate Total"
_OTHER_SUMMARY = re.compile(r"(average|mean)\b.*|", re.IGNORECASE)
_LABEL_COLUMNS = 3  # a label is in one of this many first columns
_SUM_TOLERANCE, _MEAN_TOLERANCE = 1e-4, 1e-2  # relative, since the figures in a file are rounded
_FEWEST_TERMS = 3  # that are not zero, before a row without the label of a total is suspected of being one


def rows_labeled_as_totals(cells: Cells) -> np.ndarray:
    """Return the rows that hold a label such as "Total", a figure, and no other text."""
    label = f"{TOTAL.pattern}|{_PERHAPS_TOTAL}"
    has_label = each(
        lambda column: matching(column, rf"(?i)^\s*({label})\s*$"),
        cells.columns[:_LABEL_COLUMNS],
        threaded=len(cells.lines) > LONG,
    )
    rows = cells.rows_where(
        lambda _, column: (
            matching(column, f"^({label}|{FIGURE.pattern}|{BLANK})$") | among(column, MISSING_AMONG_NUMBERS)
        ),
        np.flatnonzero(np.any(has_label, axis=0)),
    )
    return np.setdiff1d(rows, cells.rows_where(lambda _, column: ~matching(column, r"^\W*\d"), rows))


def find_totals(
    source: Source, cells: Cells, is_data: np.ndarray, labeled: np.ndarray, totals: str | None
) -> list[int]:
    """Return the rows to leave out. ``totals`` is the caller's option of that name."""
    if not is_data.any():
        return []
    last = int(np.flatnonzero(is_data)[-1])
    plain = [row for row in labeled.tolist() if any(map(TOTAL.fullmatch, cells.of_row(row)))]
    if plain == [last] and totals != "refuse" and _sums_up(cells, is_data, last):
        return plain

    suspects = labeled.tolist() if plain or (len(labeled) and _sums_up(cells, is_data, labeled[0])) else []
    if last not in suspects and _is_other_summary(cells, is_data, last):
        suspects.append(last)
    if not suspects or totals == "drop":
        return suspects
    row = (plain or suspects)[0]
    raise source.error(
        cells.lines[row],
        f"the row {listing(filter(None, cells.of_row(row)))} may be a summary or data: only a last Total that "
        "holds the sums is left out unasked. Give totals='drop' or totals='keep' (--totals drop, --totals keep).",
    )


def _is_other_summary(cells: Cells, is_data: np.ndarray, row: int) -> bool:
    """Tell whether a row holds the means under the label of an average, or the sums without a label."""
    label, *others = cells.of_row(row)
    if not _OTHER_SUMMARY.fullmatch(label) or not all(map(is_figure, filter(None, others))):
        return False
    return _sums_up(cells, is_data, row, as_means=bool(label), fewest_terms=_FEWEST_TERMS)


def _sums_up(cells: Cells, is_data: np.ndarray, row: int, *, as_means: bool = False, fewest_terms: int = 0) -> bool:
    """Tell whether at least half of a row's figures are the sums of the rows above. The others may be rates."""
    agree = []
    for column, cell in zip(cells.columns, cells.of_row(row), strict=True):
        if is_figure(cell):
            text = Text.of_strings(column[: row + 1])
            values = np.array(list(numbers.readings(lowered(text.values)).values()))[:, text.codes]  # by decimal mark
            above = values[:, :-1][:, is_data[:row]]
            terms = np.maximum(np.isfinite(above).sum(axis=1), 1) if as_means else 1
            tolerance = _MEAN_TOLERANCE if as_means else _SUM_TOLERANCE
            if np.isfinite(values[:, -1]).any() and above.size:
                is_close = np.isclose(np.nansum(above, axis=1) / terms, values[:, -1], rtol=tolerance)
                agree.append((is_close & (np.count_nonzero(np.nan_to_num(above), axis=1) >= fewest_terms)).any())
    return bool(agree) and 2 * sum(agree) >= len(agree)
