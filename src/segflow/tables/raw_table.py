"""Collect the columns that were asked for, as text, and mark the rows that may not be data.

The file passes by in blocks, so a column that was not asked for takes no memory.
"""

from collections import deque
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from segflow.errors import InputError
from segflow.tables.header import FIGURE, Header
from segflow.tables.source import Block, Source
from segflow.tables.text import MISSING_AMONG_NUMBERS, among, matching, text_bytes

LABEL_COLUMNS = 3
"""The label of a total is in one of this many first columns."""

_SUMMARY_WORDS = ("total", "sum", "gesamt", "average", "mean")
_FOOT_ROWS = 12  # remarks are expected among this many last rows that are not empty
_PADDING = ' \t\u00a0\x1a\ufeff"'  # \x1a ends a DOS file, and a byte-order mark starts each of several joined files

# A cell that only draws a line, such as "-----", counts as blank.
_BLANK_CELLS = ["", *(mark * length for mark in "-=_" for length in range(1, 30))]


@dataclass
class RawTable:
    """The rows below a header. Rows are numbered from 0, and ``lines`` holds the line of each."""

    source: Source
    header: Header
    lines: np.ndarray
    is_empty: np.ndarray
    repeats_header: np.ndarray
    is_short: np.ndarray
    columns: dict[int, pa.ChunkedArray]
    summaries: dict[int, list[str]]  # the cells of each row that holds a word such as "total", and otherwise figures
    foot: dict[int, list[str]]  # the cells of the last rows that are not empty

    @property
    def width(self) -> int:
        return len(self.header.titles)

    def load(self, positions: list[int]) -> dict[int, pa.ChunkedArray]:
        """Return some columns. The file is read again if one of them was not collected."""
        absent = [position for position in positions if position not in self.columns]
        return self.columns | (collect(self.source, self.header, absent).columns if absent else {})

    def error(self, row: int, fault: str) -> InputError:
        return self.source.error(int(self.lines[row]), fault)


@dataclass
class _Marks:
    """What the blocks so far have shown."""

    lines: list[np.ndarray] = field(default_factory=list)
    empty_rows: list[np.ndarray] = field(default_factory=list)
    repeated_headers: list[np.ndarray] = field(default_factory=list)
    short_lines: list[int] = field(default_factory=list)
    summaries: dict[int, list[str]] = field(default_factory=dict)
    foot: deque[tuple[int, Block, int]] = field(default_factory=lambda: deque(maxlen=_FOOT_ROWS))
    rows: int = 0

    def add(self, source: Source, block: Block, titles: list[str]) -> None:
        empty, repeated = _empty_rows_and_headers(source, block, titles)
        self.lines.append(block.lines)
        self.empty_rows.append(self.rows + empty)
        self.repeated_headers.append(self.rows + repeated)
        self.short_lines += block.short_lines
        summaries = _summary_rows(block)
        self.summaries.update(zip((self.rows + summaries).tolist(), _cells(block, summaries), strict=True))
        last_filled = np.delete(np.arange(len(block.lines)), empty)[-_FOOT_ROWS:]
        self.foot.extend((self.rows + row, block, row) for row in last_filled.tolist())
        self.rows += len(block.lines)

    def mask(self, rows: list[np.ndarray]) -> np.ndarray:
        is_marked = np.zeros(self.rows, bool)
        is_marked[np.concatenate(rows)] = True
        return is_marked


def collect(source: Source, header: Header, positions: list[int]) -> RawTable:
    """Read the rows below the header, and keep the columns at some positions."""
    source.check_size(len(positions))
    chunks: dict[int, list[pa.Array]] = {position: [] for position in positions}
    marks = _Marks()
    for block in source.blocks(header.last_line, len(header.titles)):
        marks.add(source, block, header.titles)
        for position in positions:
            chunks[position].append(block.columns[position])
    if not marks.rows:
        raise InputError(f"{source.name} has a header but no rows of data.")

    lines = np.concatenate(marks.lines)
    return RawTable(
        source,
        header,
        lines,
        is_empty=marks.mask(marks.empty_rows),
        repeats_header=marks.mask(marks.repeated_headers),
        is_short=marks.mask([np.searchsorted(lines, marks.short_lines)]),
        columns={position: pa.chunked_array(parts) for position, parts in chunks.items()},
        summaries=marks.summaries,
        foot={
            row: [cells[row_in_block].as_py().strip() for cells in block.columns]
            for row, block, row_in_block in marks.foot
        },
    )


def _cells(block: Block, rows: np.ndarray) -> list[list[str]]:
    if not len(rows):
        return []
    columns = [pc.utf8_trim_whitespace(cells.take(rows)).to_pylist() for cells in block.columns]
    return [list(cells) for cells in zip(*columns, strict=True)]


def _bare(cells: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim(cells, _PADDING))


def _empty_rows_and_headers(source: Source, block: Block, titles: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Find the rows whose cells are all blank, and those that repeat the titles. In one column, a title may be data."""
    titles = [title.lower() for title in titles]
    rows = np.flatnonzero(among(_bare(block.columns[0]), _BLANK_CELLS + titles))
    is_empty = np.ones(len(rows), bool)
    is_header = np.full(len(rows), len(titles) > 1)
    holds_only_titles = is_header.copy()
    for column, title in zip(block.columns, titles, strict=True):
        if not (is_empty.any() or holds_only_titles.any()):
            break
        cells = _bare(column.take(rows))
        is_empty &= among(cells, _BLANK_CELLS)
        is_header &= among(cells, [title])
        holds_only_titles &= among(cells, titles)

    reordered = rows[holds_only_titles & ~is_header & ~is_empty]
    for row, cells in zip(reordered, _cells(block, reordered), strict=True):
        if sorted(cell.strip(_PADDING).lower() for cell in cells) == sorted(titles):
            fault = "the header is repeated in another order. Give the parts of the file one order of columns."
            raise source.error(int(block.lines[row]), fault)
    return rows[is_empty], rows[is_header]


def _summary_rows(block: Block) -> np.ndarray:
    """Find the rows with a word such as "total" in one of the first cells, and no text in any other."""
    is_labeled = np.zeros(len(block.lines), bool)
    for cells in block.columns[:LABEL_COLUMNS]:
        all_text = text_bytes(cells).tobytes().lower()
        if any(word.encode() in all_text for word in _SUMMARY_WORDS):
            is_labeled |= matching(cells, rf"(?i)\b(sub)?({'|'.join(_SUMMARY_WORDS)})")
    rows = np.flatnonzero(is_labeled)
    if not len(rows):
        return rows
    texts_in_row = np.zeros(len(rows), int)
    for column in block.columns:
        cells = _bare(column.take(rows))
        texts_in_row += ~(matching(cells, f"^({FIGURE.pattern})$") | among(cells, _BLANK_CELLS + MISSING_AMONG_NUMBERS))
    return rows[texts_in_row == 1]
