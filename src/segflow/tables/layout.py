"""Find the header below any titles, and name the columns."""

import re
from collections import Counter

from segflow.errors import InputError
from segflow.support.notes import left_out
from segflow.tables.text import Text, among

FIGURE = re.compile(r"[-+(]?[$€£]? ?\d[\d.,:/ -]*[%)€]?")
_YEAR = re.compile(r"(19|20)\d\d(-\d\d)?")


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
        return {j for j in filled[k] if FIGURE.fullmatch(rows[k][j].strip())}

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
