"""Decode a text file or open a workbook, and split it into rows of cells. Tables and baskets both start here."""

import csv
import gzip
import io
import zlib
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from segflow.errors import InputError, listing
from segflow.tables.text import spell

MAX_BYTES = 2**31
"""The size of the largest text file, unpacked."""

MAX_WORKBOOK_BYTES = 2**28
"""The size of the largest workbook."""

SEPARATORS = ",\t;|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

SAMPLE_ROWS = 300
"""The separator and the header are found from this many rows."""

_SAMPLE_CHARACTERS = 2**22
_READ_BLOCK_BYTES = 2**24  # a file is unpacked in blocks, so that the limit applies before memory runs out
_BYTE_ORDER_MARK = "\ufeff"
_SHORT_FILE_ROWS = 50


class FirstRows(NamedTuple):
    """The first rows of a text, and the position of the character after each."""

    rows: list[list[str]]
    ends: list[int]


class _SeparatorScore(NamedTuple):
    """How well a separator splits a text. Scores compare field by field, in this order."""

    splits_rows: bool
    share_of_usual_width: float
    is_not_comma: bool  # commas also occur inside cells, so they lose a tie
    usual_width: int


def read_text(path: Path, encoding: str) -> str:
    """Return the text of a file, which may be gzipped."""
    content = _read_bytes(path)
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(f"encoding {encoding!r} is not known. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError:
        raise _wrong_encoding(path, encoding) from None
    if "\0" in text:  # a binary file, or UTF-16 that was decoded as something else
        raise _wrong_encoding(path, encoding)
    return text.removeprefix(_BYTE_ORDER_MARK)


def first_rows(text: str, separator: str) -> FirstRows:
    """Split the first rows of a text."""
    stream = io.StringIO(text[:_SAMPLE_CHARACTERS], newline="")
    reader = csv.reader(iter(stream.readline, ""), delimiter=separator, skipinitialspace=True)
    rows = []
    ends = []
    try:
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
            ends.append(stream.tell())
    except csv.Error:  # a cell is past the reader's limit, and the rows before it are sample enough
        pass
    return FirstRows(rows, ends)


def find_separator(text: str) -> str:
    """Return the separator under which most rows agree on a width, the header among them."""
    return max(SEPARATORS, key=lambda separator: _score_separator(text, separator))


def count_widths(rows: list[list[str]]) -> Counter[int]:
    """Count the rows that have each number of cells. Blank rows do not count."""
    return Counter(len(row) for row in rows if any(cell.strip() for cell in row))


def workbook_rows(path: Path, sheet: str | None) -> list[list[str]]:
    """Return the cells of one sheet of a workbook: the named one, or else the only one with a table."""
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise InputError(f"{path.name} is past the limit of {MAX_WORKBOOK_BYTES >> 20} MB. Save it as CSV or Parquet.")
    try:
        workbook = CalamineWorkbook.from_path(str(path))
        rows = _choose_sheet(path, workbook, sheet).to_python()
    except CalamineError as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook ({error}). Save it again, without a password."
        ) from None
    return [[spell(cell) for cell in row] for row in rows]


def _read_bytes(path: Path) -> bytearray:
    """Return the content of a file, unpacked if it is gzipped."""
    _check_size(path, path.stat().st_size)
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    content = bytearray()
    try:
        with open_file(path, "rb") as stream:
            while block := stream.read(_READ_BLOCK_BYTES):
                content += block
                _check_size(path, len(content))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path.name} is not a whole gzip file ({error}). Download or pack it again.") from None
    return content


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path.name} is past the limit of {MAX_BYTES >> 30} GB of text. Save it as Parquet.")


def _wrong_encoding(path: Path, encoding: str) -> InputError:
    return InputError(
        f"{path.name} is not text in the encoding {encoding}. Save it as CSV UTF-8, or name its encoding: "
        "--encoding cp1252 or --encoding utf-16 (encoding= in Python)."
    )


def _score_separator(text: str, separator: str) -> _SeparatorScore:
    """Score a separator on the first rows. A decimal comma in every row splits them evenly too, but not the header."""
    widths = count_widths(first_rows(text, separator).rows)
    usual_width = 1
    share = 0.0
    if widths:
        usual_width, rows_of_usual_width = widths.most_common(1)[0]
        share = rows_of_usual_width / widths.total()
    if widths.total() < _SHORT_FILE_ROWS:
        share = round(share, 2)
    return _SeparatorScore(usual_width > 1, share, separator != ",", usual_width)


def _choose_sheet(path: Path, workbook: CalamineWorkbook, name: str | None) -> CalamineSheet:
    if name is not None:
        if name not in workbook.sheet_names:
            raise InputError(f"{path.name} has no sheet {name!r}. Its sheets are {listing(workbook.sheet_names)}.")
        return workbook.get_sheet_by_name(name, load_merged_cells=False)

    sheets = [workbook.get_sheet_by_name(title, load_merged_cells=False) for title in workbook.sheet_names]
    with_tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1]
    if len(with_tables) > 1:
        raise InputError(
            f"{path.name} has tables on the sheets {listing(sheet.name for sheet in with_tables)}. "
            "Choose one with --sheet (sheet= in Python)."
        )
    return with_tables[0] if with_tables else sheets[0]
