"""Split a text file or a workbook into a header and columns of text."""

import csv
import gzip
import io
import zlib
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from python_calamine import CalamineError, CalamineWorkbook

from segflow.errors import InputError, listing
from segflow.support.notes import left_out
from segflow.tables.layout import find_header
from segflow.tables.text import spell

MAX_BYTES = 2**31
"""Largest text file, unpacked."""

MAX_WORKBOOK_BYTES = 2**28
MAX_COLUMNS = 10_000
SEPARATORS = ",\t;|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

_GLANCE = 300  # rows that show the separator and the header


@dataclass
class Sheet:
    """A header, the columns of text below it, and what was passed over."""

    header: list[str]
    columns: list[pa.ChunkedArray]
    separator: str = ""
    notes: list[str] = field(default_factory=list)


def read_text(path: Path, encoding: str) -> str:
    """Return the text of a file, which may be gzipped."""
    too_large = InputError(f"{path.name} is past the limit of {MAX_BYTES >> 30} GB of text. Save it as Parquet.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    raw = bytearray()
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            while block := stream.read(2**24):
                raw += block
                if len(raw) > MAX_BYTES:
                    raise too_large
        text = raw.decode(encoding).removeprefix("\ufeff")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path.name} is not a whole gzip file ({error}). Download or pack it again.") from None
    except LookupError:
        raise InputError(f"encoding {encoding!r} is not known. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(
            f"{path.name} is not text in the encoding {encoding}. Save it as CSV UTF-8, or name its encoding: "
            "--encoding cp1252 or --encoding utf-16 (encoding= in Python)."
        )
    return text


def first_rows(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """Split the first rows, and say at which character each ends."""
    stream = io.StringIO(text[: 2**22], newline="")
    rows, ends = [], []
    try:
        for row in islice(csv.reader(iter(stream.readline, ""), delimiter=separator, skipinitialspace=True), _GLANCE):
            rows.append(row)
            ends.append(stream.tell())
    except csv.Error:  # an enormous cell: the rows before it will do
        pass
    return rows, ends


def find_separator(text: str) -> str:
    """Return the separator under which most rows agree on a width, the header among them."""

    def agreement(separator: str) -> tuple[bool, float, bool, int]:
        rows = [row for row in first_rows(text, separator)[0] if any(map(str.strip, row))]
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (1, 0)
        # A decimal comma on every row splits evenly too, but not the header.
        return (
            width > 1,
            round(count / max(len(rows), 1), 2) if len(rows) < 50 else count / len(rows),
            separator != ",",
            width,
        )

    return max(SEPARATORS, key=agreement)


def split_text(path: Path, encoding: str, separator: str | None) -> Sheet:
    """Split a delimited file."""
    text = read_text(path, encoding)
    separator = separator or find_separator(text)
    rows, ends = first_rows(text, separator)
    at, notes = find_header(path.name, rows)
    widths = Counter(len(row) for row in rows[at + 1 :] if any(map(str.strip, row)))
    header, width = rows[at], widths.most_common(1)[0][0] if widths else len(rows[at])
    if width > MAX_COLUMNS:
        raise InputError(
            f"{path.name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Keep those that you need."
        )
    if any(header[width:]) or (
        width > len(header) and any("".join(row[len(header) :]).strip() for row in rows[at + 1 :])
    ):
        width = len(header)  # the rows that do not match are reported below
    ragged: list[str] = []

    def put_aside(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(separator + ' \t\x1a"'):
            ragged.append(row.text)
        return "skip" if len(ragged) < 100 else "error"

    body, names = text[ends[at] :], [str(k) for k in range(width)]
    if f'{separator} "' in body[: 2**16]:
        body = body.replace(f'{separator} "', f'{separator}"')
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer((body or "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**22, use_threads=len(body) > 2**23),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=put_aside),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        raise _misfit(path, text, ragged[0] if ragged else "", separator, width) from None
    notes += _footers(path, text, ragged, separator, width)
    if '"' in body and width > 1:
        _refuse_runaway_quotes(path, table, separator)
    return Sheet((header + [""] * width)[:width], table.columns, separator, notes)


def _footers(path: Path, text: str, ragged: list[str], separator: str, width: int) -> list[str]:
    """Pass over a few short remarks at the very end. Any other row of the wrong width is an error."""
    tail = [line for line in text[-10_000:].splitlines() if line.strip(separator + ' \t\x1a"')][-len(ragged) :]
    for line in ragged:
        cells = next(csv.reader([line.splitlines()[0]], delimiter=separator))
        is_remark = len(cells) < width and len(cells) <= 2 and any(map(str.isalpha, cells[0]))
        if line not in tail or len(ragged) > 5 or not is_remark:
            raise _misfit(path, text, line, separator, width)
    return left_out(len(ragged), "short lines below the table")


def _misfit(path: Path, text: str, line: str, separator: str, width: int) -> InputError:
    at = max(text.find(f"\n{line}\n"), text.find(f"\n{line}\r"))
    number = text.count("\n", 0, at if at >= 0 else text.rfind(line) - 1) + 2
    return InputError(
        f"{path.name}, line {number}, does not have the header's {width} cells when split at {separator!r}. "
        "Quote any cell that holds the separator, close any open quote, or complete the row."
    )


def _refuse_runaway_quotes(path: Path, table: pa.Table, separator: str) -> None:
    """A quote that is not closed swallows whole rows into one cell."""
    whole_row = rf"[\r\n]([^\r\n{separator}]*[{separator}]){{{min(table.num_columns - 1, 200)}}}"
    for column in table.columns:
        row = pc.index(pc.match_substring_regex(column, whole_row + r"[^\r\n]*[\r\n]"), True).as_py()
        if row >= 0:
            raise InputError(f"{path.name} has a quote that is not closed, in data row {row + 1}. Close or remove it.")


def workbook_rows(path: Path, sheet: str | None) -> list[list[str]]:
    """Return the cells of one sheet of a workbook: the named one, or else the only one with a table."""
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise InputError(f"{path.name} is past the limit of {MAX_WORKBOOK_BYTES >> 20} MB. Save it as CSV or Parquet.")
    try:
        book = CalamineWorkbook.from_path(str(path))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path.name} has no sheet {sheet!r}. Its sheets are {listing(book.sheet_names)}.")
        names = book.sheet_names if sheet is None else [sheet]
        found = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        tables = [page for page in found if page.height > 1 and page.width > 1] or found[:1]
        if len(tables) > 1:
            raise InputError(
                f"{path.name} has tables on the sheets {listing(page.name for page in tables)}. "
                "Choose one with --sheet (sheet= in Python)."
            )
        return [[spell(cell) for cell in row] for row in tables[0].to_python()]
    except CalamineError as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook ({error}). Save it again, without a password."
        ) from None


def split_workbook(path: Path, sheet: str | None) -> Sheet:
    """Split one sheet of a workbook."""
    rows = workbook_rows(path, sheet)
    at, notes = find_header(path.name, rows[:_GLANCE])
    columns = [pa.chunked_array([cells[1:]], pa.large_string()) for cells in zip_longest(*rows[at:], fillvalue="")]
    return Sheet(rows[at], columns, notes=notes)
