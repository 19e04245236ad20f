"""Read one sheet of a workbook as rows of cells that keep their types."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from segflow.columns.text import spell
from segflow.errors import InputError, listing
from segflow.files.source import Cells, Row, Source

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

MAX_SHEET_CELLS = 50_000_000
"""The most cells in the rectangle that holds a sheet's values. Each takes memory, even if it is empty."""

# A rectangle of more cells than this is refused if it is nearly empty, as a stray value far from the table makes it.
_SMALL_SHEET_CELLS = 2_000_000
_MIN_FILLED_SHARE = 0.01

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>\s*<[^/]""")
# A formula with no value after it. One whose value is empty text has the type "str".
_UNSAVED_FORMULA = re.compile(
    rb'<c (?![^>]*t="str")[^>]*?\br="(\w+)"[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_SCAN_BYTES = 2**22
_LETTERS = 26


class Sheet(Source):
    """The named sheet of a workbook, or else the only visible one with a table."""

    unit = "row"

    def __init__(self, path: Path, sheet_name: str | None) -> None:
        self.name = path.name
        try:
            with CalamineWorkbook.from_path(str(path)) as workbook:
                sheet = _choose_sheet(path, workbook, sheet_name)
        except (CalamineError, ElementTree.ParseError, KeyError) as error:
            raise InputError(
                f"{path.name} cannot be read as a workbook ({error}). Save it again, without a password."
            ) from None
        self._first_line = sheet.start[0] + 1 if sheet.start else 1
        self._values = sheet.to_python()
        self.line_count = len(self._values)

    def rows(self, after: int = 0, most_lines: int | None = None) -> list[Row]:
        rows = []
        for line in range(after + 1, self._first_line + len(self._values))[:most_lines]:
            values = self._values[line - self._first_line] if line >= self._first_line else []
            rows.append(Row(line, line, [value if isinstance(value, str) else spell(value) for value in values]))
        return rows

    def cells(self, after: int, width: int) -> Cells:
        rows = self.rows(after)
        columns = [pa.chunked_array([column]) for column in self.as_columns(rows, width)]
        return Cells(columns, after + 1 + np.arange(len(rows)), np.zeros(len(rows), bool))

    def stored_values(self, column: int, lines: np.ndarray) -> list[object]:
        return [self._values[row][column] for row in (lines - self._first_line).tolist()]


def _choose_sheet(path: Path, workbook: CalamineWorkbook, name: str | None) -> CalamineSheet:
    if name is not None:
        if name not in workbook.sheet_names:
            raise InputError(f"{path.name} has no sheet {name!r}. Its sheets are {listing(workbook.sheet_names)}.")
        return _load(path, workbook, name)

    visible = [
        _load(path, workbook, sheet.name)
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    with_rows = [sheet for sheet in visible if sheet.height > 1]
    with_tables = [sheet for sheet in with_rows if sheet.width > 1] or with_rows
    if len(with_tables) > 1 or not visible:
        names = [sheet.name for sheet in with_tables] or workbook.sheet_names
        raise InputError(
            f"{path.name} has tables on the sheets {listing(names)}. Choose one with --sheet (sheet= in Python)."
        )
    return (with_tables or visible)[0]


def _load(path: Path, workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        _check_xml(path, name)
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.height * sheet.width > MAX_SHEET_CELLS:
        raise _too_large(path, name, f"row {sheet.total_height + 1:,}")
    return sheet


def _check_xml(path: Path, name: str) -> None:
    """Refuse a formula without a value, which Calamine reads as blank, and too many cells, which it would allocate."""
    filled = last_row = last_column = 0
    with zipfile.ZipFile(path) as archive, archive.open(_sheet_member(archive, name)) as stream:
        unscanned = b""
        while piece := stream.read(_SCAN_BYTES):
            whole_rows, _, unscanned = (unscanned + piece).rpartition(b"row>")
            if b"<f" in whole_rows and (formula := _UNSAVED_FORMULA.search(whole_rows)):
                raise InputError(
                    f"{path.name}, sheet {name!r}, has a formula without a saved value in {formula[1].decode()}. "
                    "Open the workbook in a spreadsheet program, and save it."
                )
            cells = _FILLED_CELL.findall(whole_rows)
            if not cells:
                unscanned = unscanned[-_SCAN_BYTES:]
                continue
            filled += len(cells)
            column_letters = {letters for letters, _ in cells}
            widest = max(column_letters, key=_column_number)
            if _column_number(widest) > last_column:
                last_column = _column_number(widest)
                rightmost = next(letters + row for letters, row in cells if letters == widest)
            last_row = max(last_row, int(cells[-1][1]))
            spanned = last_row * last_column
            if spanned > MAX_SHEET_CELLS or spanned > max(_SMALL_SHEET_CELLS, filled / _MIN_FILLED_SHARE):
                corners = dict.fromkeys([b"".join(cells[-1]).decode(), rightmost.decode()])
                raise _too_large(path, name, "the cell " + " and ".join(corners))


def _sheet_member(archive: zipfile.ZipFile, name: str) -> str:
    """Return the file in which an xlsx archive keeps a sheet."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall("{*}sheets/{*}sheet")
    attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in attributes.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(relation.attrib["Target"] for relation in links if relation.get("Id") == link)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * _LETTERS + letter - ord("A") + 1
    return number


def _too_large(path: Path, sheet: str, reach: str) -> InputError:
    return InputError(
        f"{path.name}, sheet {sheet!r}, reaches to {reach}, and so spans too many cells: the limit is "
        f"{MAX_SHEET_CELLS:,}, or {_SMALL_SHEET_CELLS:,} if nearly all are empty. "
        "Clear any stray cell outside the table, or save the table as CSV."
    )
