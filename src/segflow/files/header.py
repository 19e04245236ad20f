"""Find the header below any titles, and give each column a name of its own."""

import re
from collections import Counter
from dataclasses import dataclass

from segflow.columns.text import MISSING_AMONG_NUMBERS
from segflow.errors import InputError
from segflow.files.options import ReadOptions
from segflow.files.source import SAMPLE_ROWS, Row, Source
from segflow.support.notes import left_out

FIGURE = re.compile(r"[-+(]?[$€£]? ?\.?\d[\d.,:/ '-]*([eE][-+]?\d+)?[%)€]?")
"""A *figure* is a cell that looks like a number, a date or a time, in any notation."""

_PERIOD_OR_BAND = re.compile(r"(19|20)\d\d(-\d\d)?|\d+ ?- ?\d+")  # figures that name columns, as 2024 and 18-25 do
_WORDS = re.compile(r"\D+|.*[^\W\d]{2}.* .*[^\W\d]{2}.*", re.DOTALL)  # no digit, or several words
_SURVEY_MARK = '{"ImportId"'  # starts the cells of the last heading of a survey export
_NOT_WORDS = {*MISSING_AMONG_NUMBERS, "inf", "-inf", "infinity"}

_MAX_HEADER_CANDIDATES = 30  # a complete row further down is data
_MOST_TABULAR_TITLES = 2
_MAX_EXTRA_HEADINGS = 3
_MIN_ROWS_OF_FIGURES = 3  # below a heading, to show that a column holds figures
_ADVICE = "Give the header's {unit} with header_row= (--header-row), or names= (--names) if there is no header."


@dataclass(frozen=True)
class Header:
    """The title of each column, which may be blank or repeated, and the line after which the data starts."""

    titles: list[str]
    last_line: int
    notes: list[str]

    @property
    def names(self) -> list[str]:
        """A different name for each column."""
        names: dict[str, None] = {}
        for position, title in enumerate(self.titles, start=1):
            name = title or f"column {position}"
            while name in names or (name != title and name in self.titles):
                name += f" (column {position})"
            names[name] = None
        return list(names)


def find_header(source: Source, options: ReadOptions) -> Header:
    """Return the header that the options give, or else the one that the first rows show."""
    if all(row.is_blank for row in source.top) and not options.header_rows:
        raise InputError(f"{source.name} is empty. It needs a header row, and rows of data below it.")
    if options.header_rows:
        first, last_line = _given_rows(source, options.header_rows)
    elif options.names is not None:
        first, last_line = Row(0, 0, []), 0
    else:
        first = _TopRows(source).header()
        last_line = first.last_line

    rows_below = [row.cells for row in source.rows(last_line, SAMPLE_ROWS) if not row.is_blank]
    cells = first.cells if options.names is None else list(options.names)
    titles = _as_wide_as_the_rows([" ".join(cell.split()) for cell in cells], rows_below)
    notes = left_out(sum(row.line < first.line and not row.is_blank for row in source.top), "lines above the header")
    notes += left_out(sum(first.line < row.line <= last_line for row in source.top), "further rows of the header")
    return Header(titles, last_line, notes)


def is_figure(cell: str) -> bool:
    return FIGURE.fullmatch(cell.strip()) is not None


def _given_rows(source: Source, lines: list[int]) -> tuple[Row, int]:
    """Return the row with the titles, and the last line of the header."""
    first = next(iter(source.rows(lines[0] - 1, SAMPLE_ROWS)), None)
    if first is None or first.is_blank:
        raise source.error(lines[0], "header_row names it, but it is empty. Count from 1, with the empty ones.")
    last = next(iter(source.rows(lines[-1] - 1, SAMPLE_ROWS)), first)
    return first, max(last.last_line, lines[-1])


def _as_wide_as_the_rows(titles: list[str], rows: list[list[str]]) -> list[str]:
    """Add or remove blank titles at the end, where only empty cells make the rows longer or shorter."""
    if not rows:
        return titles
    usual_width = Counter(map(len, rows)).most_common(1)[0][0]
    has_titles_without_cells = any(titles[usual_width:])
    has_cells_without_titles = any("".join(row[len(titles) :]).strip() for row in rows)
    if has_titles_without_cells or has_cells_without_titles:
        return titles  # the rows that do not match are reported when they are read
    return (titles + [""] * usual_width)[:usual_width]


class _TopRows:
    """The first rows of a file that are not blank, and the columns in which each has something."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.rows = [row for row in source.top if not row.is_blank]
        self.filled = [{column for column, cell in enumerate(row.cells) if cell.strip()} for row in self.rows]
        lengths = Counter(len(row.cells) for row in self.rows)
        self.usual_length = max(lengths, key=lambda length: (lengths[length], length))
        self.table_columns: set[int] = set()  # those that are filled in any row of the usual length
        for row, filled in zip(self.rows, self.filled, strict=True):
            if len(row.cells) == self.usual_length:
                self.table_columns |= filled

    def header(self) -> Row:
        """Return the header, or raise if another row could be it, or none."""
        wide_rows = [row for row in range(len(self.rows)) if self._is_wide(row)] or [0]
        header = self._likeliest_header(wide_rows)
        below = [row for row in wide_rows if row > header]
        if self._holds_data(header, below):
            raise self._doubt(header, "there seems to be no header, because this row holds data")
        if header and self._may_be_header_with_gaps(header - 1):
            raise self._doubt(header - 1, "either this row or the next may be the header")
        if self._is_below_another_table(header):
            raise self._doubt(
                header, "this row seems to be the header, but what stands above it looks like a table too"
            )
        self._refuse_further_headings(header)
        return self.rows[header]

    def _is_complete(self, row: int) -> bool:
        """Tell whether a row fills all columns of the table. The first is exempt, because an index has no name."""
        return self.filled[row] >= self.table_columns - {min(self.table_columns)}

    def _is_wide(self, row: int) -> bool:
        """Tell whether a row fills enough columns to belong to the table, which a title does not."""
        return len(self.filled[row]) > len(self.table_columns) / 2 or self._is_complete(row)

    def _cell(self, row: int, column: int) -> str:
        return self.rows[row].cells[column].strip() if column in self.filled[row] else ""

    def _figures(self, row: int) -> set[int]:
        """Return the columns in which a row holds a figure."""
        return {column for column in self.filled[row] if is_figure(self._cell(row, column))}

    def _likeliest_header(self, wide_rows: list[int]) -> int:
        """Return the first complete row, unless that is data below a header with gaps."""
        candidates = wide_rows[:_MAX_HEADER_CANDIDATES]
        first_complete = next(filter(self._is_complete, candidates), wide_rows[0])
        if not self._has_figures_of_data(first_complete):
            return first_complete
        without_figures = [row for row in candidates if row < first_complete and not self._has_figures_of_data(row)]
        return without_figures[0] if self._are_adjacent(without_figures) else (without_figures or [first_complete])[-1]

    def _are_adjacent(self, rows: list[int]) -> bool:
        return bool(rows) and self.rows[rows[-1]].line - self.rows[rows[0]].last_line == len(rows) - 1

    def _has_figures_of_data(self, row: int) -> bool:
        """Tell whether a row has figures that cannot be the titles of columns."""
        figures = [self._cell(row, column) for column in sorted(self._figures(row))]
        count_from_zero = len(figures) > 1 and figures == [str(position) for position in range(len(figures))]
        return not (count_from_zero or all(_PERIOD_OR_BAND.fullmatch(figure) for figure in figures))

    def _holds_data(self, row: int, below: list[int]) -> bool:
        """Tell whether a row has figures wherever the next one has, or if most of its cells recur in their columns."""
        if self._has_figures_of_data(row):
            return not below or self._figures(row) >= self._figures(below[0])
        others = [other for other in below[:_MAX_HEADER_CANDIDATES] if not self._repeats(other, row)]
        recurring = [
            column
            for column in self.filled[row]
            if any(self._cell(other, column) == self._cell(row, column) for other in others)
        ]
        return len(recurring) > len(self.filled[row]) / 2

    def _repeats(self, row: int, header: int) -> bool:
        return all(self._cell(row, column) == self._cell(header, column) for column in self.filled[header])

    def _may_be_header_with_gaps(self, row: int) -> bool:
        """Nothing tells a header with gaps from a title of several cells that stands directly above the header."""
        fills_a_gap = len(self.filled[row]) > 1 and bool(self.filled[row] & self.table_columns - self.filled[row + 1])
        is_like_header = len(self.rows[row].cells) == self.usual_length and (self._is_wide(row) or fills_a_gap)
        return (
            is_like_header and self._are_adjacent([row, row + 1]) and not self._figures(row) and not self._is_label(row)
        )

    def _is_label(self, row: int) -> bool:
        """Tell whether a row starts as "Exported:" does."""
        return self._cell(row, min(self.filled[row])).endswith(":")

    def _is_below_another_table(self, header: int) -> bool:
        """Tell whether the rows above repeat some of the header's titles, or if several are filled as data is."""
        above = [row for row in range(header) if len(self.filled[row]) > 1 and not self._is_label(row)]
        titles = set(self.rows[header].cells) - {""}
        tabular = [row for row in above if self._is_wide(row) or self._figures(row)]
        return len(tabular) > _MOST_TABULAR_TITLES or any(len(titles & set(self.rows[row].cells)) > 1 for row in above)

    def _refuse_further_headings(self, header: int) -> None:
        """Refuse rows of words above the figures. They may be units or survey questions, or customers."""
        following = range(header + 1, len(self.rows))
        for count in reversed(range(1, min(_MAX_EXTRA_HEADINGS, len(following)) + 1)):
            headings, data = following[:count], following[count:][:_MAX_HEADER_CANDIDATES]
            ends_survey_header = self.rows[headings[-1]].cells[0].startswith(_SURVEY_MARK)
            if ends_survey_header or self._are_words_above_figures(headings, data, header):
                first, last = self.rows[header].line, self.rows[headings[-1]].line
                lines = " and ".join(str(self.rows[row].line) for row in headings)
                raise InputError(
                    f"{self.source.name}, {self.source.unit} {lines}: there are headings or units where data should "
                    f"start. To leave them out, give header_row=({first}, {last}) (--header-row {first}-{last}). "
                    f"If they are data, give header_row={first}. If the header is {self.source.unit} {last}, "
                    f"give header_row={last}."
                )

    def _are_words_above_figures(self, headings: range, data: range, header: int) -> bool:
        if len(data) < _MIN_ROWS_OF_FIGURES:
            return False
        rows_with_figure = Counter(column for row in data for column in self._figures(row))
        figure_columns = {column for column, rows in rows_with_figure.items() if rows > len(data) / 2}
        for row in headings:
            cells = [self._cell(row, column) for column in figure_columns]
            has_words = any(_WORDS.fullmatch(cell) and cell.lower().strip("-=_") not in _NOT_WORDS for cell in cells)
            if not has_words or self._figures(row) or self._repeats(row, header):
                return False
        return True

    def _doubt(self, row: int, doubt: str) -> InputError:
        return self.source.error(self.rows[row].line, f"{doubt}. {_ADVICE.format(unit=self.source.unit)}")
