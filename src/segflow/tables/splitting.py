"""Split a text file into rows of cells, for tables and baskets alike.

Python's ``csv`` module says what the rows are. Arrow gives the same cells many times faster where each line is one row
of full width, so it reads a table for as long as that holds.
"""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from segflow.errors import InputError, listing
from segflow.support.threads import ahead
from segflow.tables.opening import MAX_CELLS, check_cells
from segflow.tables.source import SAMPLE_ROWS, Block, Row, Source
from segflow.tables.text import matching, text_bytes

MAX_BYTES = 2**31
"""The size of the largest text file, unpacked."""

SEPARATORS = ",\t;|"

_BYTE_ORDER_MARK = "\ufeff"
_READ_BYTES = 2**24  # a file is unpacked in pieces, so that the limit applies before memory runs out
_PIECE_BYTES = 2**22  # Arrow splits this much at a time
_SMALLEST_PIECE_SHARE = 1 / 8
_ONLY_CSV_READS = r'[\r\n]|^ +"'  # a cell with a line break, or with a space before its opening quote


class TextFile(Source):
    """A text file, which may be packed. Its separator is a comma until another is chosen with :meth:`split_at`."""

    unit = "line"
    separator: str = ","

    def __init__(self, path: Path, encoding: str) -> None:
        self.name = path.name
        self._path = path
        try:
            self._encoding = io.TextIOWrapper(io.BytesIO(), encoding).encoding
        except LookupError:
            raise InputError(f"encoding {encoding!r} is not known. Try utf-8, cp1252 or utf-16.") from None
        _check_bytes(path, path.stat().st_size)
        is_plain_file = path.is_file() and path.suffix.lower() not in _UNPACKERS
        self._content = None if is_plain_file else _read_whole(path)

    def split_at(self, separator: str) -> "TextFile":
        """Return the same file with a separator."""
        file = copy(self)
        file.__dict__.pop("top", None)
        file.separator = separator
        return file

    def lines(self, after: int = 0) -> Iterator[str]:
        """Yield the lines that follow a line, with their line breaks."""
        try:
            with io.TextIOWrapper(self._open(), self._encoding, newline="") as stream:
                for number, line in enumerate(islice(stream, after, None), after + 1):
                    if "\0" in line:
                        raise self._nul_error(number, line)
                    yield line.removeprefix(_BYTE_ORDER_MARK)
        except UnicodeError:
            raise self._encoding_error() from None

    def rows(self, after: int = 0) -> Iterator[Row]:
        lines_of_row: list[str] = []

        def remembered_lines() -> Iterator[str]:
            for line in self.lines(after):
                lines_of_row.append(line)
                yield line

        last_line = after
        try:
            for cells in self.split(remembered_lines()):
                if len(lines_of_row) > 1 or (cells and cells[-1].endswith(("\r", "\n"))):
                    self._check_quotes(lines_of_row)
                yield Row(last_line + 1, last_line + len(lines_of_row), cells)
                last_line += len(lines_of_row)
                lines_of_row.clear()
        except csv.Error:
            raise self.error(
                last_line + 1,
                f"a quote is not closed, or a cell has over {csv.field_size_limit():,} characters. "
                "Close or remove the quote, or shorten the cell.",
            ) from None

    def split(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        """Split lines at this file's separator."""
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)

    def blocks(self, after: int, width: int, kept_share: float = 1) -> Iterator[Block]:
        is_utf8 = codecs.lookup(self._encoding).name in ("utf-8", "utf-8-sig")
        if is_utf8 and self.separator != " ":  # csv takes a run of spaces as one separator, and Arrow does not
            pieces = self._pieces(after, int(_PIECE_BYTES * max(kept_share**2, _SMALLEST_PIECE_SHARE)))
            for columns in ahead(partial(_split_regular_lines, self.separator, width), pieces):
                if columns is None:
                    break
                rows = len(columns[0])
                yield Block(np.arange(after + 1, after + rows + 1, dtype=np.uint32), columns, [])
                after += rows
            else:
                return
        yield from super().blocks(after, width, kept_share)

    def check_size(self, columns: int) -> None:
        size = self._path.stat().st_size if self._content is None else len(self._content)
        lines = sum(1 for _ in self.lines()) if size > MAX_CELLS else 0  # each cell takes at least its separator
        check_cells(self.name, lines, columns)

    def _open(self) -> Any:
        return open(self._path, "rb") if self._content is None else io.BytesIO(self._content)

    def _pieces(self, after: int, size: int) -> Iterator[bytes]:
        """Yield the bytes that follow a line, in pieces of whole lines."""
        with io.TextIOWrapper(self._open(), "latin-1", newline="") as stream:  # a character for each byte
            start = sum(map(len, islice(stream, after)))
        with self._open() as file:
            file.seek(start)
            while piece := file.read(size):
                yield piece + file.readline()

    def _check_quotes(self, lines: list[str]) -> None:
        """Raise ``csv.Error`` unless lines that a quote joins into one row were meant to be one."""
        list(self.split(lines, strict=True))
        unquoted = [[cell.strip() for cell in line.split(self.separator)] for line in lines]
        are_equally_wide = len({len(cells) for cells in unquoted}) == 1
        are_ditto_marks = '"' in unquoted[0] and '"' in unquoted[-1]
        if are_equally_wide and are_ditto_marks and len(unquoted[0]) > 1:
            raise csv.Error

    def _encoding_error(self) -> InputError:
        return InputError(
            f"{self.name} is not text in the encoding {self._encoding}. Save it as CSV UTF-8, or name its encoding: "
            "--encoding cp1252 or --encoding utf-16 (encoding= in Python)."
        )

    def _nul_error(self, number: int, line: str) -> InputError:
        if number == 1 and line.count("\0") > 1:  # a binary file, or UTF-16 that was decoded as something else
            return self._encoding_error()
        return self.error(number, "there is a NUL byte, which text does not hold. Remove it, or export the file again.")


def find_separator(file: TextFile, *, rows_may_differ: bool = False) -> str | None:
    """Return the separator that splits the most rows, or None if none splits any.

    In a table, only rows of the most common width count. Baskets are rows that may differ in width.
    """
    lines = list(islice(file.lines(), SAMPLE_ROWS))
    scores = {mark: _score(file.split_at(mark).split(lines), mark, rows_may_differ) for mark in SEPARATORS}
    best = max(SEPARATORS, key=lambda mark: scores[mark])
    return best if scores[best].share_of_rows else None


class _SeparatorScore(NamedTuple):
    """How well a separator splits a text. Scores compare field by field, in this order."""

    share_of_rows: float
    is_not_comma: bool  # commas also occur inside cells, so they lose a tie
    usual_width: int


def _score(rows: Iterator[list[str]], separator: str, rows_may_differ: bool) -> _SeparatorScore:
    widths: Counter[int] = Counter()
    with suppress(csv.Error):  # a quote that this separator leaves open; the rows before it are sample enough
        widths.update(len(cells) for cells in rows if "".join(cells).strip())
    rows_in_all = widths.total()
    unsplit_rows = widths.pop(1, 0)
    if not widths:
        return _SeparatorScore(0, False, 1)
    usual_width, rows_of_usual_width = widths.most_common(1)[0]
    rows_that_count = rows_in_all - unsplit_rows if rows_may_differ else rows_of_usual_width
    return _SeparatorScore(rows_that_count / rows_in_all, separator != ",", usual_width)


def _split_regular_lines(separator: str, width: int, piece: bytes) -> list[pa.Array] | None:
    """Split lines into columns with Arrow. Return None if a line may not be one whole row."""
    if b"\0" in piece:
        return None
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(piece),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(piece)),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=not piece.isascii()
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks() for cells in table.columns]
    return None if b'"' in piece and any(map(_has_irregular_quote, columns)) else columns


def _has_irregular_quote(cells: pa.Array) -> bool:
    characters = text_bytes(cells)
    may_have = characters.min(initial=255) <= ord("\r") or (characters == ord('"')).any()
    return bool(may_have and matching(cells, _ONLY_CSV_READS).any())


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir() and "__MACOSX" not in member.filename]
        if len(members) != 1:
            names = listing(member.filename for member in members) or "nothing"
            raise InputError(f"{path.name} must hold one file, but holds {names}. Unpack it, and name the file.")
        try:
            return archive.open(members[0])
        except RuntimeError:
            raise InputError(f"{path.name} has a password or a rare compression. Unpack it first.") from None


_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def _read_whole(path: Path) -> bytes:
    """Return the content of a packed file or a pipe."""
    unpack = _UNPACKERS.get(path.suffix.lower())
    content = io.BytesIO()
    with unpack(path) if unpack else open(path, "rb") as stream:
        while piece := stream.read(_READ_BYTES):
            content.write(piece)
            _check_bytes(path, content.tell())
    return content.getvalue()


def _check_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path.name} is past the limit of {MAX_BYTES >> 30} GB of text. "
            "Save it as a folder of Parquet files, which is read in parts with Dask."
        )
