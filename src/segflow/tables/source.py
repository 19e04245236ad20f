"""What a text file and a sheet of a workbook have in common: numbered rows of cells."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from segflow.errors import InputError

SAMPLE_ROWS = 300
"""The separator, the header and the layout are found from this many rows."""

_CELLS_IN_BLOCK = 2**18


class Row(NamedTuple):
    """The cells of a row, and the lines on which it starts and ends. Lines count from 1."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()


class Block(NamedTuple):
    """Consecutive rows as columns of text. A row with too few cells is padded, and listed in ``short_lines``."""

    lines: np.ndarray
    columns: list[pa.Array]
    short_lines: list[int]


class Source(ABC):
    """A file that can be read as rows, any number of times."""

    name: str
    unit: str  # what the file's owner calls a row of it: "line" or "row"
    separator: str | None = None
    has_types = False

    @abstractmethod
    def rows(self, after: int = 0) -> Iterator[Row]:
        """Yield the rows that follow a line."""

    @abstractmethod
    def check_size(self, columns: int) -> None:
        """Refuse to read this many columns, if they hold too many cells."""

    def stored_values(self, column: int, lines: np.ndarray) -> list[object]:
        """Return some cells of a column with their types, if the file ``has_types``."""
        raise NotImplementedError

    @cached_property
    def top(self) -> list[Row]:
        """The first rows."""
        return list(islice(self.rows(), SAMPLE_ROWS))

    def blocks(self, after: int, width: int, kept_share: float = 1) -> Iterator[Block]:
        """Yield the rows that follow a line, in blocks of ``width`` columns.

        Large blocks are faster. A caller that keeps only a share of the columns gets smaller ones, to save memory.
        """
        rows = self.rows(after)
        while some_rows := list(islice(rows, math.ceil(kept_share * _CELLS_IN_BLOCK / width))):
            yield self._block(some_rows, width)

    def error(self, line: int, fault: str) -> InputError:
        """Return an error that names a line."""
        return InputError(f"{self.name}, {self.unit} {line}: {fault}")

    def width_error(self, line: int, width: int) -> InputError:
        return self.error(
            line,
            f"the row does not have the header's {width} cells when it is split at {self.separator!r}. "
            "Quote any cell that holds the separator, or complete the row. If it is the header that is wrong, "
            "give header_row= or names= (--header-row, --names).",
        )

    def _block(self, rows: list[Row], width: int) -> Block:
        cells: list[str] = []
        short_lines = []
        for row in rows:
            if len(row.cells) == width:
                cells += row.cells
                continue
            if "".join(row.cells[width:]).strip():
                raise self.width_error(row.line, width)
            if len(row.cells) < width:
                short_lines.append(row.line)
            cells += (row.cells + [""] * width)[:width]
        by_row = pa.array(cells, pa.large_string())
        columns = [by_row.take(np.arange(column, len(cells), width)) for column in range(width)]
        return Block(np.array([row.line for row in rows], np.uint32), columns, short_lines)
