"""Collect the columns that were asked for, as text, and mark the rows that may not be data.

The file passes by in blocks, so a column that was not asked for takes no memory.
"""

from collections import deque
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from segflow.errors import InputError
from segflow.tables.header import FIGURE, Header
from segflow.tables.plain import PlainNumbers
from segflow.tables.source import Block, Source
from segflow.tables.text import MISSING_AMONG_NUMBERS, among, first_bytes, matching, text_bytes

LABEL_COLUMNS = 3
"""The label of a total is in one of this many first columns."""

_SUMMARY_WORDS = ("total", "sum", "gesamt", "average", "mean")
_FOOT_ROWS = 12  # remarks are expected among this many last rows that are not empty
_PADDING = ' \t\u00a0\x1a\ufeff"'  # \x1a ends a DOS file, and a byte-order mark starts each of several joined files

# A cell that only draws a line, such as "-----", counts as blank.
_RULE_MARKS = "-=_"
_BLANK_CELLS = ["", *(mark * length for mark in _RULE_MARKS for length in range(1, 30))]


class RawTable:
    """The rows below a header, numbered from 0, and the columns at some positions.

    The columns in ``numbers`` are converted while they are read. One that turns out to hold more than plain numbers is
    dropped from there, and :meth:`load` reads its text.
    """

    def __init__(
        self, source: Source, header: Header, positions: list[int], numbers: dict[int, PlainNumbers] | None = None
    ) -> None:
        self.source, self.header = source, header
        self.width = len(header.titles)
        self.numbers = dict(numbers or {})
        self.row_count = 0
        self.empty_rows: list[int] = []
        self.repeated_headers: list[int] = []
        self.short_rows: list[int] = []
        self.summaries: dict[int, list[str]] = {}  # the rows with a word such as "total", and otherwise figures
        self._last_filled: deque[tuple[int, Block, int]] = deque(maxlen=_FOOT_ROWS)
        self._chunks: dict[int, list[pa.Array]] = {k: [] for k in positions if k not in self.numbers}
        # The rows from which on the line is ahead of the row by another offset, as after a cell of several lines.
        self._offset_rows: list[int] = []
        self._offsets: list[int] = []

        source.check_size(len(positions))
        for block in source.blocks(header.last_line, self.width, max(len(positions), 1) / self.width):
            self._keep_columns(block)
            self._mark_rows(block)
            self.row_count += len(block.lines)

    @cached_property
    def foot(self) -> dict[int, list[str]]:
        """The cells of the last rows that are not empty."""
        return {row: [cells[k].as_py().strip() for cells in block.columns] for row, block, k in self._last_filled}

    def load(self, positions: list[int]) -> dict[int, pa.ChunkedArray]:
        """Return the text of some columns. The file is read again if that of one was not kept."""
        absent = [position for position in positions if position not in self._chunks]
        chunks = self._chunks | (RawTable(self.source, self.header, absent)._chunks if absent else {})
        return {position: pa.chunked_array(chunks[position]) for position in positions}

    def lines(self, rows: Any) -> Any:
        """Return the line of a row, or of each of an array of rows."""
        return rows + np.take(self._offsets, np.searchsorted(self._offset_rows, rows, side="right") - 1)

    def error(self, row: int, fault: str) -> InputError:
        return self.source.error(self.lines(row), fault)

    def _keep_columns(self, block: Block) -> None:
        for position, chunks in self._chunks.items():
            chunks.append(block.columns[position])
        self.numbers = {k: column for k, column in self.numbers.items() if column.add(block.columns[k])}

    def _mark_rows(self, block: Block) -> None:
        start = self.row_count
        rows = np.arange(start, start + len(block.lines))
        offsets = block.lines - rows
        is_new_offset = np.diff(offsets, prepend=-1) != 0
        self._offset_rows += rows[is_new_offset].tolist()
        self._offsets += offsets[is_new_offset].tolist()

        empty, repeated = _empty_rows_and_headers(self.source, block, self.header.titles)
        self.empty_rows += rows[empty].tolist()
        self.repeated_headers += rows[repeated].tolist()
        self.short_rows += rows[np.isin(block.lines, block.short_lines)].tolist()
        summaries = _summary_rows(block)
        self.summaries.update(zip(rows[summaries].tolist(), _cells(block, summaries), strict=True))
        last_filled = np.setdiff1d(rows[-_FOOT_ROWS - len(empty) :], rows[empty])[-_FOOT_ROWS:]
        self._last_filled.extend((row, block, row - start) for row in last_filled.tolist())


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
    initials = "".join(title[:1] for title in titles) + _PADDING + _RULE_MARKS + "\0"
    may_start = np.zeros(256, bool)
    may_start[list((initials + initials.upper()).encode())] = True
    rows = np.flatnonzero(may_start[first_bytes(block.columns[0])])  # a quick first sieve
    if len(rows):
        rows = rows[among(_bare(block.columns[0].take(rows)), _BLANK_CELLS + titles)]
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
        # Single letters are found far faster than words, and rule out most columns.
        words = [word for word in map(str.encode, _SUMMARY_WORDS) if all(letter in all_text for letter in word)]
        if any(word in all_text for word in words):
            is_labeled |= matching(cells, rf"(?i)\b(sub)?({'|'.join(_SUMMARY_WORDS)})")
    rows = np.flatnonzero(is_labeled)
    if not len(rows):
        return rows
    texts_in_row = np.zeros(len(rows), int)
    for column in block.columns:
        cells = _bare(column.take(rows))
        texts_in_row += ~(matching(cells, f"^({FIGURE.pattern})$") | among(cells, _BLANK_CELLS + MISSING_AMONG_NUMBERS))
    return rows[texts_in_row == 1]
