"""Find the table among what people put around it: titles, blank lines, repeated headers, totals and remarks."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from segflow.errors import InputError, left_out
from segflow.tables import numerals
from segflow.tables.text import GAPS, Text, among, matching

_FIGURE = re.compile(r"[-+(]?[$€£]? ?\d[\d.,:/ -]*[%)€]?")
_YEAR = re.compile(r"(19|20)\d\d(-\d\d)?")
_DRAWN = ["", *(mark * length for mark in "-=_" for length in range(1, 30))]  # a row of these is empty
_TOTAL = r"(?i)^((grand |overall )?totals?|sum|summe|gesamt|totale?|average|mean)\s*(:.*|\(.*\))?$"
_SUBTOTAL = r"(?i)^(sub-?total\b.*|.+ (sub)?total|total .+):?$"


def find_header(name: str, rows: list[list[str]]) -> tuple[int, list[str]]:
    """Return the position of the header among the first rows, and a note if anything stands above it."""
    filled = [{k for k, cell in enumerate(row) if cell.strip()} for row in rows]
    if not any(filled):
        raise InputError(f"{name} is empty. It needs a header row, and rows of data below it.")
    lengths = Counter(len(row) for row, cells in zip(rows, filled, strict=True) if cells)
    usual = max(lengths, key=lambda length: (lengths[length], length))
    used = set().union(*(cells for row, cells in zip(rows, filled, strict=True) if len(row) == usual))
    wide = [
        k for k, cells in enumerate(filled) if len(cells) > len(used) / 2 or (cells and cells >= used - {min(used)})
    ]
    wide = wide or [next(k for k, cells in enumerate(filled) if cells)]

    def figures(k: int) -> set[int]:
        return {j for j in filled[k] if _FIGURE.fullmatch(rows[k][j].strip())}

    # The header is the first full row (an index has no name), unless that is data below a header with gaps.
    at = next((k for k in wide[:30] if filled[k] >= used - {min(used)}), wide[0])
    if figures(at):
        at = next((k for k in reversed(wide) if k < at and not figures(k)), at)
    below = next((k for k in wide if k > at), at)
    cells = [rows[at][j].strip() for j in sorted(figures(at))]
    is_series = all(map(_YEAR.fullmatch, cells)) or cells == [str(k) for k in range(len(cells))]
    if not is_series and figures(at) >= figures(below):
        raise InputError(f"{name} seems to have no header: row {at + 1} holds data. Add a row that names the columns.")
    above = sum(map(bool, filled[:at]))
    return at, left_out(above, "lines above the header")


def name_columns(header: list[str], columns: list[Text]) -> tuple[dict[str, Text], list[str]]:
    """Give every column a name of its own, and leave out those with neither a name nor a cell."""
    named: dict[str, Text] = {}
    notes = []
    for k, (title, column) in enumerate(zip(header, columns, strict=True), 1):
        title = " ".join(title.split())
        if not title and among(column.values, [""]).all():
            continue
        name = title if title and title not in named else f"{title} (column {k})" if title else f"column {k}"
        if name != title:
            notes.append(f"Column {k} has {'the name of another' if title else 'no name'}, and is called {name!r}.")
        named[name] = column
    return named, notes


def data_rows(columns: dict[str, Text]) -> tuple[np.ndarray, list[str]]:
    """Tell which rows hold data, and say what the others were."""
    texts = list(columns.values())
    blanks = [text.by_row(among(text.values, _DRAWN), True) for text in texts]
    filled: np.ndarray = len(texts) - np.array(blanks).sum(axis=0)
    repeated = np.ones(len(filled), bool)
    for name, text in list(columns.items())[:5]:
        repeated &= text.by_row(among(text.values, [name] + [""] * name.startswith("column ")), False)
    repeated &= len(texts) > 1

    totals = np.zeros(len(filled), bool)
    last = np.flatnonzero(filled)[-3:]
    for text in texts[:3]:
        labelled = text.by_row(matching(text.values, _TOTAL), False)
        # A word that ordinary rows hold too is a level. So is one in a row as full of text as the others.
        closing = np.isin(np.arange(len(filled)), last) & (labelled.sum() == labelled[last].sum())
        inner = (labelled | text.by_row(matching(text.values, _SUBTOTAL), False)) & (filled < len(texts))
        totals |= labelled & closing
        for row in np.flatnonzero(inner)[:1000]:
            totals[row] |= (
                sum(not _is_figure(other, row) for other, blank in zip(texts, blanks, strict=True) if not blank[row])
                == 1
            )

    keep = (filled > 0) & ~repeated & ~totals
    units = _are_units(texts, np.flatnonzero(keep)[:6])
    keep[np.flatnonzero(keep)[: int(units)]] = False
    remarks = 0
    for row in last[::-1]:
        cell = next(_cell(text, row) for text, blank in zip(texts, blanks, strict=True) if not blank[row])
        if keep[row] and filled[row] == 1 and len(texts) > 2 and re.search(r"[^\W\d]\S* ", cell):
            keep[row], remarks = False, remarks + 1
        elif keep[row]:
            if filled[row] < len(texts) and _adds_up(texts, keep, row):
                keep[row], totals[row] = False, True
            break
    counts = {
        "empty rows": (filled == 0).sum(),
        "a row of units below the header": int(units),
        "repeated headers": repeated.sum(),
        "total rows": totals.sum(),
        "remarks below the table": remarks,
    }
    return keep, [note for what, count in counts.items() for note in left_out(count, what)]


def _cell(text: Text, row: int) -> str:
    return str(text.values[int(text.codes[row])].as_py())


def _is_figure(text: Text, row: int) -> bool:
    return bool(_FIGURE.fullmatch(_cell(text, row)))


def _are_units(texts: list[Text], rows: np.ndarray) -> bool:
    """Tell whether the first row has no figure, and a word such as EUR on top of a column of them."""
    if len(rows) < 4 or any(_is_figure(text, rows[0]) for text in texts):
        return False
    worded = [text for text in texts if _cell(text, rows[0]).lower() not in GAPS]
    numeric = [text for text in worded if all(_is_figure(text, row) for row in rows[1:])]
    return len(numeric) > len(worded) / 2 and not any(re.search(r"\d", _cell(text, rows[0])) for text in worded)


def _adds_up(texts: list[Text], keep: np.ndarray, row: int) -> bool:
    """Tell whether a row without a label holds only figures, most of them the sums of those above."""
    present = [text for text in texts if _cell(text, row)]
    if keep.sum() < 4 or not all(_is_figure(text, row) for text in present):
        return False
    sums = 0
    for text in present:
        for values in numerals.readings(pc.utf8_lower(text.values)).values():
            column = pd.Series(text.by_row(values, np.nan)[keep])
            if column.iloc[:-1].abs().gt(0).sum() > 2 and np.isclose(
                column.iloc[:-1].sum(), column.iloc[-1], rtol=1e-4
            ):
                sums += 1
                break
    return sums >= len(present) / 2
