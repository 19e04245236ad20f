"""Tell the rows of data from what people put among them: empty rows, repeated headers, units, totals and remarks."""

import re

import numpy as np

from segflow.support.notes import left_out
from segflow.tables import numbers
from segflow.tables.layout import FIGURE
from segflow.tables.text import GAPS, Text, among, lowered, matching

_DRAWN = ["", *(mark * length for mark in "-=_" for length in range(1, 30))]  # a row of these is empty
_TOTAL = r"(?i)^((grand |overall )?totals?|sum|summe|gesamt|totale?|average|mean)\s*(:.*|\(.*\))?$"
_SUBTOTAL = r"(?i)^sub-?total\b"
_PERHAPS_TOTAL = r"(?i)^(.+ (sub)?total|total .+):?$"
_LONGEST_GROUP = 5_000  # rows above a subtotal


class _Cells:
    """The table as text, with its numbers read only where a row is in doubt."""

    def __init__(self, texts: list[Text]) -> None:
        self.texts = texts
        self.blank = np.array([text.by_row(among(text.values, _DRAWN), True) for text in texts])
        self.filled: np.ndarray = len(texts) - self.blank.sum(axis=0)
        self._numbers: dict[int, list[np.ndarray]] = {}

    def row(self, row: int) -> dict[int, str]:
        """Return the cells that hold something, by column."""
        held = np.flatnonzero(~self.blank[:, row]).tolist()
        return {k: self.texts[k].values[int(self.texts[k].codes[row])].as_py() for k in held}

    def figures(self, row: int) -> list[int]:
        return [k for k, cell in self.row(row).items() if FIGURE.fullmatch(cell)]

    def sums(self, row: int, above: np.ndarray) -> np.ndarray:
        """Count the row's figures that are the sum of the last 1, 2, 3, ... of the rows ``above``."""
        found = np.zeros(len(above), int)
        for k in self.figures(row):
            if k not in self._numbers:
                self._numbers[k] = list(numbers.readings(lowered(self.texts[k].values)).values())
            codes, hits = self.texts[k].codes, np.zeros(len(above), bool)
            for values in self._numbers[k]:
                terms = np.nan_to_num(values[codes[above[::-1]]], posinf=0, neginf=0)
                hits |= np.isclose(np.cumsum(terms), values[codes[row]], rtol=1e-4) & (np.cumsum(terms != 0) > 1)
            found += hits
        return found


def data_rows(columns: dict[str, Text]) -> tuple[np.ndarray, list[str]]:
    """Tell which rows hold data, and say what the others were."""
    cells = _Cells(list(columns.values()))
    keep, notes = np.ones(len(cells.filled), bool), []

    def drop(rows: np.ndarray | list[int], what: str) -> None:
        keep[rows] = False
        notes.extend(left_out(len(rows), what))

    drop(np.flatnonzero(cells.filled == 0), "empty rows")
    repeated = keep & (len(columns) > 1)
    for name, text in list(columns.items())[:5]:
        repeated &= text.by_row(among(text.values, [name] + [""] * name.startswith("column ")), False)
    drop(np.flatnonzero(repeated), "repeated headers")
    drop(_units(cells, np.flatnonzero(keep)[:6]), "a row of units below the header")
    drop(_remarks(cells, np.flatnonzero(keep)[-3:]), "remarks below the table")
    drop(_totals(cells, np.flatnonzero(keep)), "total rows")
    return keep, notes


def _units(cells: _Cells, first: np.ndarray) -> list[int]:
    """Find a first row without a digit, whose words, such as EUR, mostly stand on columns of figures."""
    if len(first) < 4:
        return []
    words = {k: cell for k, cell in cells.row(first[0]).items() if cell.lower() not in GAPS}
    numeric = set(words).intersection(*map(cells.figures, first[1:]))
    return [first[0]] if len(numeric) > len(words) / 2 and not re.search(r"\d", "".join(words.values())) else []


def _remarks(cells: _Cells, last: np.ndarray) -> list[int]:
    """Find closing rows that hold nothing but a few words."""
    found = []
    for row in last[::-1] if len(cells.texts) > 2 else ():
        if cells.filled[row] > 1 or not re.search(r"[^\W\d]\S* ", "".join(cells.row(row).values())):
            break
        found.append(row)
    return found


def _totals(cells: _Cells, rows: np.ndarray) -> list[int]:
    """Find the rows of totals. A brand can be called Total too, so a label inside the table must be borne out."""
    found = set()
    for text in cells.texts[:3]:
        total, subtotal, perhaps = (
            text.by_row(matching(text.values, pattern), False)[rows] for pattern in (_TOTAL, _SUBTOTAL, _PERHAPS_TOTAL)
        )
        closing = total & ~total[:-3].any()
        for at in np.flatnonzero(total | subtotal | perhaps)[-2000:]:
            row, figures = rows[at], len(cells.figures(rows[at]))
            if cells.filled[row] > figures + 1:  # it has other text, as a customer does
                continue
            above = rows[0 if at >= len(rows) - 3 else max(at - _LONGEST_GROUP, 0) : at]
            needed = max(figures / 2, 1 if cells.filled[row] < len(cells.texts) else 2)
            if closing[at] or subtotal[at] or cells.sums(row, above).max(initial=0) >= needed:
                found.add(row)
    # The very last row may be a total without a label.
    if len(rows) > 3 and len(cells.figures(rows[-1])) == cells.filled[rows[-1]] < len(cells.texts):
        above = np.setdiff1d(rows[:-1], list(found), assume_unique=True)
        found |= {rows[-1]} if len(above) and cells.sums(rows[-1], above)[-1] >= cells.filled[rows[-1]] / 2 else set()
    return sorted(found)
