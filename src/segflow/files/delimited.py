"""Split a text file into cells, for tables and baskets alike. Arrow splits, and its result is checked for quotes."""

import re
from collections import Counter
from contextlib import suppress
from io import BytesIO
from itertools import groupby, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from segflow.files.source import SAMPLE_ROWS, Cells, Row, Source

SEPARATORS = ",\t;|"

# This row is put below the text. Its quote closes one that was left open, and the row then goes missing.
_END = 'end"'


class TextFile(Source):
    """UTF-8 text whose lines end in a line feed. ``quotes`` is the option of that name."""

    unit = "line"
    separator: str

    def __init__(self, name: str, content: bytes, separator: str, quotes: str | None = None) -> None:
        self.name, self.separator, self._quotes = name, separator, quotes
        self.original, self._content = content, _without_leading_spaces(content, separator)
        self.line_count = content.count(b"\n")

    def rows(self, after: int = 0, most_lines: int | None = None) -> list[Row]:
        single_cells, others = self._split(some_lines(self._content, after, most_lines), width=1)
        of_others, singles = self._cells_of(others), iter(single_cells[0].to_pylist())
        rows, line = [], after + 1
        for position in range(len(single_cells[0]) + len(others)):
            cells = of_others.get(position) or [next(singles)]
            rows.append(Row(line, line + "".join(cells).count("\n"), cells))
            line = rows[-1].last_line + 1
        return rows[:-1] if rows[-1].cells == [_END] else rows

    def cells(self, after: int, width: int) -> Cells:
        columns, others = self._split(some_lines(self._content, after), width)
        positions = np.arange(len(columns[0]) + len(others))
        of_others = self._cells_of(others)
        is_regular = ~np.isin(positions, list(of_others))
        breaks = np.zeros(len(positions), int)  # within each row
        if after + len(positions) <= self.line_count:
            breaks[is_regular] = sum(np.asarray(pc.count_substring(column, "\n")) for column in columns)
            breaks[~is_regular] = [row.text.count("\n") for row in others]
        lines = after + 1 + positions + np.cumsum(breaks) - breaks
        if breaks[-1]:
            raise self.error(lines[-1], f"a quote is not closed. Close or remove it, or {_IGNORE_QUOTES}.")

        is_short = np.zeros(len(positions), bool)
        if others:
            is_short[~is_regular] = [row.actual_columns < width for row in others]
            fitted = self.as_columns([Row(lines[k], lines[k], of_others[k]) for k in sorted(of_others)], width)
            order = np.argsort(np.argsort(~is_regular, kind="stable"))
            columns = [
                pa.chunked_array([*own.chunks, more]).take(order) for own, more in zip(columns, fitted, strict=True)
            ]
        cells = Cells([column[:-1] for column in columns], lines[:-1], is_short[:-1])
        for row in np.flatnonzero(breaks).tolist() if self._quotes is None else ():
            self._refuse_joined_rows([column[row].as_py() for column in columns], lines[row])
        return cells

    def _split(
        self, lines: bytes | memoryview, width: int
    ) -> tuple[list[pa.ChunkedArray], list[pyarrow.csv.InvalidRow]]:
        """Return the rows of this width as columns, and the text of the other rows."""
        content = b"".join([lines, (_END + self.separator * (width - 1)).encode()])
        names, others = list(map(str, range(width))), []
        reading = pyarrow.csv.ReadOptions(column_names=names)
        quote = False if self._quotes == "ignore" else '"'
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            quote_char=quote,
            newlines_in_values=b'"' in self._content,
            ignore_empty_lines=False,
        )
        as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)

        def split() -> list[pa.ChunkedArray]:
            return pyarrow.csv.read_csv(pa.py_buffer(content), reading, parsing, as_text).columns

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            others.append(row)
            return "skip"

        with suppress(pa.ArrowInvalid):
            return split(), []
        # Arrow numbers the rows that do not fit only on one thread, and a cell must lie within one block.
        reading.use_threads, reading.block_size, parsing.invalid_row_handler = False, len(content), set_aside
        return split(), others

    def _cells_of(self, rows: list[pyarrow.csv.InvalidRow]) -> dict[int, list[str]]:
        """Split rows of any widths, by position. Those of about one width are padded, and split together."""

        def padded_width(row: pyarrow.csv.InvalidRow) -> int:
            return 2 ** row.actual_columns.bit_length()

        cells = {}
        for width, grouped in groupby(sorted(rows, key=padded_width), padded_width):
            group = list(grouped)
            padded = "".join(row.text + self.separator * (width - row.actual_columns) + "\n" for row in group)
            columns = [column.to_pylist() for column in self._split(padded.encode(), width)[0]]
            for row, *of_row in zip(group, *columns, strict=False):
                cells[row.number - 1] = of_row[: row.actual_columns]
        return cells

    def _refuse_joined_rows(self, cells: list[str], line: int) -> None:
        """Refuse a cell of several lines if, without its quotes, it would end one full row and start another."""
        for position, cell in enumerate(cells):
            counts = [part.count(self.separator) for part in cell.split("\n")]
            if len(cells) > 1 < len(counts) and counts[0] >= len(cells) - 1 - position and counts[-1] >= position:
                raise self.error(
                    line,
                    f"a quote joins this line and the next into one row. If they are two rows, {_IGNORE_QUOTES}. "
                    "If the cell has several lines, give quotes='trust' (--quotes trust).",
                )


_IGNORE_QUOTES = "give quotes='ignore' (--quotes ignore) to take quotes as ordinary characters"


def some_lines(content: bytes, after: int = 0, most: int | None = None) -> bytes | memoryview:
    """Return the lines that follow a line."""
    stream = BytesIO(content)
    start = sum(map(len, islice(stream, after)))
    return memoryview(content)[start:] if most is None else b"".join(islice(stream, most))


def find_separator(content: bytes, quotes: str | None, *, rows_may_differ: bool = False) -> str | None:
    """Return the separator that splits the most rows, or None if none splits any.

    In a table, only rows of the most common width count. Baskets are rows that may differ in width.
    """
    sample, scores = bytes(some_lines(content, most=SAMPLE_ROWS)), {}
    for mark in filter(lambda mark: mark.encode() in sample, SEPARATORS):
        widths = [len(row.cells) for row in TextFile("", sample, mark, quotes).rows() if not row.is_blank]
        of_split_rows = Counter(width for width in widths if width > 1)
        for usual_width, usual_rows in of_split_rows.most_common(1):
            share = (of_split_rows.total() if rows_may_differ else usual_rows) / len(widths)
            scores[mark] = share, mark != ",", usual_width  # commas also occur inside cells, so they lose a tie
    return max(scores, key=scores.__getitem__, default=None)


def _without_leading_spaces(content: bytes, separator: str) -> bytes:
    """Remove the spaces before a cell where they matter: Arrow takes a quote after a space as an ordinary character."""
    ends = re.escape(separator.encode()) + b"\n"
    if separator != " " and not (b'"' in content and re.search(rb' "(?!")(?<=[%s ] ")' % ends, content)):
        return content
    return re.sub(rb'(?<![^%s])(?: *("[^"]*(?:""[^"]*)*")| +)' % ends, rb"\1", content)
