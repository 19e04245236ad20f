"""Arrange the cells of a text file or a workbook as a header and columns of text, and refuse rows that do not fit."""

import csv
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from segflow.errors import InputError
from segflow.support.notes import Note, left_out
from segflow.tables.header import find_header
from segflow.tables.splitting import SAMPLE_ROWS, count_widths, find_separator, first_rows, read_text, workbook_rows

MAX_COLUMNS = 10_000

_BLOCK_BYTES = 2**22  # Arrow parses this much at a time
_THREADED_FROM_CHARACTERS = 2**23  # threads need several blocks to share
_PADDING_SAMPLE_CHARACTERS = 2**16  # a file that pads its quoted cells shows it early

# A ragged line has another number of cells than the table. Only a few short remarks at the very end may be ragged.
_MAX_RAGGED_LINES = 100  # parsing stops here, since the file will be refused anyway
_MAX_FOOTER_LINES = 5
_MAX_FOOTER_CELLS = 2
_FOOTER_CHARACTERS = 10_000

_BLANK_CHARACTERS = ' \t\x1a"'  # \x1a is the end-of-file mark of DOS
_MAX_SEPARATORS_IN_PATTERN = 200  # keeps the regular expression for a whole row small


@dataclass(frozen=True)
class RawTable:
    """A header, the columns of text below it, and notes on the lines that were left out."""

    header: list[str]
    columns: list[pa.ChunkedArray]
    notes: list[Note]
    separator: str | None = None  # a workbook has none


@dataclass(frozen=True)
class _DelimitedFile:
    """A text file whose separator and number of columns are known."""

    name: str
    text: str
    separator: str
    width: int

    def is_blank(self, line: str) -> bool:
        return not line.strip(self.separator + _BLANK_CHARACTERS)

    def ragged_line_error(self, line: str) -> InputError:
        """Describe a line that has the wrong number of cells."""
        break_before = max(self.text.find(f"\n{line}\n"), self.text.find(f"\n{line}\r"))
        if break_before < 0:  # the last line may have no line break after it
            break_before = self.text.rfind(line) - 1
        previous_line_number = self.text.count("\n", 0, break_before) + 1
        return InputError(
            f"{self.name}, line {previous_line_number + 1}, does not have the header's {self.width} cells when split "
            f"at {self.separator!r}. "
            "Quote any cell that holds the separator, close any open quote, or complete the row."
        )


def from_workbook(path: Path, sheet: str | None) -> RawTable:
    """Read one sheet of a workbook."""
    rows = workbook_rows(path, sheet)
    header_row, notes = find_header(path.name, rows[:SAMPLE_ROWS])
    titled_columns = zip_longest(*rows[header_row:], fillvalue="")
    columns = [pa.chunked_array([cells[1:]], pa.large_string()) for cells in titled_columns]
    return RawTable(rows[header_row], columns, notes)


def from_text_file(path: Path, encoding: str, separator: str | None) -> RawTable:
    """Read a delimited text file. The separator is found from the text if none is given."""
    text = read_text(path, encoding)
    separator = separator or find_separator(text)
    sample = first_rows(text, separator)
    header_row, notes = find_header(path.name, sample.rows)
    header = sample.rows[header_row]
    file = _DelimitedFile(path.name, text, separator, _table_width(path, header, sample.rows[header_row + 1 :]))

    body = _without_padding_before_quotes(text[sample.ends[header_row] :], separator)
    table, ragged_lines = _parse_body(file, body)
    _check_ragged_lines_are_footer(file, ragged_lines)
    notes += left_out(len(ragged_lines), "short lines below the table")
    if '"' in body and file.width > 1:
        _check_quotes_are_closed(file, table)

    padded_header = header + [""] * file.width
    return RawTable(padded_header[: file.width], table.columns, notes, separator)


def _table_width(path: Path, header: list[str], rows_below: list[list[str]]) -> int:
    """Return the number of columns. It differs from the header's only by empty cells at the ends of the lines."""
    widths = count_widths(rows_below)
    usual_width = widths.most_common(1)[0][0] if widths else len(header)
    if usual_width > MAX_COLUMNS:
        raise InputError(
            f"{path.name} has {usual_width:,} columns, and the limit is {MAX_COLUMNS:,}. Keep those that you need."
        )
    has_titles_without_cells = any(header[usual_width:])
    has_cells_without_titles = usual_width > len(header) and any(
        "".join(row[len(header) :]).strip() for row in rows_below
    )
    if has_titles_without_cells or has_cells_without_titles:
        return len(header)  # the rows that do not match it are reported when they are parsed
    return usual_width


def _without_padding_before_quotes(body: str, separator: str) -> str:
    """Remove the space in ``a, "b"``, after which Arrow would not see the quote as one."""
    padded_quote = f'{separator} "'
    if padded_quote in body[:_PADDING_SAMPLE_CHARACTERS]:
        return body.replace(padded_quote, f'{separator}"')
    return body


def _parse_body(file: _DelimitedFile, body: str) -> tuple[pa.Table, list[str]]:
    """Split the text below the header into columns. Return them, and the ragged lines that were put aside."""
    ragged_lines: list[str] = []

    def put_aside(row: pyarrow.csv.InvalidRow) -> str:
        if not file.is_blank(row.text):
            ragged_lines.append(row.text)
        return "skip" if len(ragged_lines) < _MAX_RAGGED_LINES else "error"

    names = [str(position) for position in range(file.width)]
    use_threads = len(body) > _THREADED_FROM_CHARACTERS
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer((body or "\n").encode()),  # Arrow refuses an empty buffer
            pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=use_threads),
            pyarrow.csv.ParseOptions(delimiter=file.separator, newlines_in_values=True, invalid_row_handler=put_aside),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        raise file.ragged_line_error(ragged_lines[0] if ragged_lines else "") from None
    return table, ragged_lines


def _check_ragged_lines_are_footer(file: _DelimitedFile, ragged_lines: list[str]) -> None:
    """Accept a few short remarks at the very end. Any other line of the wrong width is an error."""
    if not ragged_lines:
        return
    if len(ragged_lines) > _MAX_FOOTER_LINES:
        raise file.ragged_line_error(ragged_lines[0])
    closing_lines = [line for line in file.text[-_FOOTER_CHARACTERS:].splitlines() if not file.is_blank(line)]
    footer = closing_lines[-len(ragged_lines) :]
    for line in ragged_lines:
        if line not in footer or not _is_remark(file, line):
            raise file.ragged_line_error(line)


def _is_remark(file: _DelimitedFile, line: str) -> bool:
    """Tell whether a line is short and starts with words, as "Exported by the shop" does."""
    cells = next(csv.reader([line], delimiter=file.separator))
    is_short = len(cells) < file.width and len(cells) <= _MAX_FOOTER_CELLS
    return is_short and any(character.isalpha() for character in cells[0])


def _check_quotes_are_closed(file: _DelimitedFile, table: pa.Table) -> None:
    """Refuse a cell that holds a whole row of the table, which is what an open quote leads to."""
    separators_in_row = min(table.num_columns - 1, _MAX_SEPARATORS_IN_PATTERN)
    cell_and_separator = rf"[^\r\n{file.separator}]*[{file.separator}]"
    whole_row = rf"[\r\n]({cell_and_separator}){{{separators_in_row}}}[^\r\n]*[\r\n]"
    for column in table.columns:
        row = pc.index(pc.match_substring_regex(column, whole_row), True).as_py()
        if row >= 0:
            raise InputError(f"{file.name} has a quote that is not closed, in data row {row + 1}. Close or remove it.")
