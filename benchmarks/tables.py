"""Measurements as Markdown tables."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

CASE = "Case"
OURS = "segflow"

_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")


@dataclass
class Row:
    """What one case measured. The three dictionaries are keyed by column."""

    table: str
    case: str
    seconds: float
    peer_seconds: dict[str, float] = field(default_factory=dict)
    other_seconds: dict[str, float] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)

    def cells(self) -> dict[str, str]:
        """Return the text for each column. Beside a peer's time stands its time divided by ours."""
        cells = {CASE: self.case, OURS: duration(self.seconds)}
        for peer, seconds in self.peer_seconds.items():
            cells[peer] = f"{duration(seconds)} (**{ratio(seconds / self.seconds)}**)"
        for column, seconds in self.other_seconds.items():
            cells[column] = duration(seconds)
        return cells | self.notes


@dataclass
class Table:
    """A table as text: its columns, and each case's cells by column."""

    columns: list[str]
    cases: dict[str, dict[str, str]]

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> "Table":
        """Lay rows out in the order given, with the peers' columns next to ours."""
        peers = dict.fromkeys(peer for row in rows for peer in row.peer_seconds)
        table = cls([CASE, OURS, *peers], {})
        table.update(rows)
        return table

    @classmethod
    def from_markdown(cls, text: str) -> "Table":
        """Read what :meth:`to_markdown` wrote. Blank text is a table with no rows."""
        lines = [_split_cells(line) for line in text.strip().splitlines()]
        if not lines:
            return cls([CASE, OURS], {})
        columns, _rule, *body = lines
        return cls(columns, {cells[0]: dict(zip(columns, cells, strict=False)) for cells in body})

    def update(self, rows: Iterable[Row]) -> None:
        """Replace the rows of these cases where they stand. New cases and new columns go last."""
        for row in rows:
            cells = row.cells()
            self.cases[row.case] = cells
            self.columns += [column for column in cells if column not in self.columns]

    def to_markdown(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns)]
        for cells in self.cases.values():
            lines.append([cells.get(column, "") for column in self.columns])
        return "\n".join(_join_cells(line) for line in lines)


def by_table(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Group rows by the title of their table."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row.table, []).append(row)
    return groups


def duration(seconds: float) -> str:
    """Write a time to three significant digits."""
    milliseconds = seconds * 1000
    if round(milliseconds) < 1000:
        return f"{milliseconds:.3g} ms"
    if round(seconds) < 1000:
        return f"{seconds:.3g} s"
    return f"{seconds:,.0f} s"


def ratio(value: float) -> str:
    """Write a ratio to two significant digits, or as a whole number from 10 up."""
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _join_cells(cells: Iterable[str]) -> str:
    escaped = [cell.replace("|", r"\|") for cell in cells]
    return f"| {' | '.join(escaped)} |"


def _split_cells(line: str) -> list[str]:
    inside = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace(r"\|", "|") for cell in _UNESCAPED_BAR.split(inside)]
