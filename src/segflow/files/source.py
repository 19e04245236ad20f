"""What a text file and a sheet of a workbook have in common: numbered rows of cells."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from segflow.errors import InputError

SAMPLE_ROWS = 300
"""The separator, the header and the layout are found from this many lines."""


class Row(NamedTuple):
    """The cells of a row, and the lines on which it starts and ends. Lines count from 1."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()


@dataclass(frozen=True)
class Cells:
    """The rows below a header, as columns of text. A row with too few cells is padded, and marked as short."""

    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    is_short: np.ndarray

    def of_row(self, row: int) -> list[str]:
        return [column[row].as_py().strip() for column in self.columns]

    def rows_where(self, holds: Callable[[int, pa.ChunkedArray], np.ndarray], rows: Any = None) -> np.ndarray:
        """Return the rows in which a test holds for every cell. It gets a position, and trimmed lower-case cells."""
        for position, column in enumerate(self.columns):
            passes = holds(
                position, pc.utf8_lower(pc.utf8_trim_whitespace(column if rows is None else column.take(rows)))
            )
            rows = np.flatnonzero(passes) if rows is None else rows[passes]
            if not len(rows):
                break
        return rows


class Source(ABC):
    """A file that can be read as rows, any number of times."""

    name: str
    unit: str  # what the file's owner calls a row of it: "line" or "row"
    line_count: int
    separator: str | None = None

    @abstractmethod
    def rows(self, after: int = 0, most_lines: int | None = None) -> list[Row]:
        """Return the rows that follow a line, each as wide as it is."""

    @abstractmethod
    def cells(self, after: int, width: int) -> Cells:
        """Return the rows that follow a line, as a table."""

    def stored_values(self, column: int, lines: np.ndarray) -> list[object] | None:
        """Return some cells of a column with their types, if the file stores types."""
        return None

    @cached_property
    def top(self) -> list[Row]:
        """The first rows."""
        return self.rows(most_lines=SAMPLE_ROWS)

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

    def as_columns(self, rows: list[Row], width: int) -> list[pa.Array]:
        """Pad or cut rows to a width, and refuse to cut off a cell that is not blank."""
        for row in rows:
            if "".join(row.cells[width:]).strip():
                raise self.width_error(row.line, width)
        return [
            pa.array([row.cells[k] if k < len(row.cells) else "" for row in rows], pa.string()) for k in range(width)
        ]
