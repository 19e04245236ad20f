"""Show a result as text or as HTML from one description. The user's own words stay text in both."""

import html
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from segflow.errors import printable

_WIDTH = 110  # of a printed line
_WIDEST_CELL = 32  # in any column but the last, which wraps
_NARROWEST_LAST_COLUMN = 40
_COLUMN_GAP = 2
_NEARLY_NONE = 0.02

# Outside this range a number is written with an exponent.
MIN_PLAIN, MAX_PLAIN = 1e-4, 1e15
_PRACTICALLY_ZERO = 1e-300  # such as the edge that lies just above 0


@dataclass(frozen=True)
class View:
    """A headline, a small table of text, and remarks below it."""

    headline: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    remarks: Sequence[str] = ()

    def text(self) -> str:
        """Lay the view out for a terminal."""
        lines = [*textwrap.wrap(printable(self.headline), _WIDTH), ""]
        if self.rows:
            lines += [*self._table_lines(), ""]
        for remark in self.remarks:
            lines += textwrap.wrap(printable(remark), _WIDTH, subsequent_indent="  ")
        return "\n".join(lines).rstrip()

    def html(self) -> str:
        """Lay the view out for a notebook. The classes keep MathJax away from dollar signs."""
        body = "".join(f"<tr>{_elements('td', row)}</tr>" for row in self.rows)
        table = f"<table><thead><tr>{_elements('th', self.header)}</tr></thead><tbody>{body}</tbody></table>"
        content = f"<strong>{_elements('p', [self.headline])}</strong>{table}{_elements('p', self.remarks)}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'

    def _table_lines(self) -> list[str]:
        """Align the table in columns. The last one wraps."""
        rows = [row for row in [self.header, *self.rows] if row]
        leading_cells = [[_shortened(printable(cell)) for cell in row[:-1]] for row in rows]
        widths = [max(map(len, column)) + _COLUMN_GAP for column in zip(*leading_cells, strict=True)]
        indent = sum(widths)
        last_width = max(_WIDTH - indent, _NARROWEST_LAST_COLUMN)
        lines = []
        for cells, row in zip(leading_cells, rows, strict=True):
            aligned = "".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
            first, *further = textwrap.wrap(printable(row[-1]), last_width, break_on_hyphens=False) or [""]
            lines.append((aligned + first).rstrip())
            lines += [" " * indent + line for line in further]
        return lines


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _WIDEST_CELL else cell[: _WIDEST_CELL - len("...")] + "..."


def _elements(tag: str, texts: Sequence[object]) -> str:
    return "".join(f'<{tag} style="text-align:left">{html.escape(printable(text))}</{tag}>' for text in texts)


class Shown:
    """A result that prints as its :class:`View`."""

    def view(self) -> View:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.view().text()

    def _repr_html_(self) -> str:
        return self.view().html()


def remarks(skipped: Mapping[Any, str], notes: list[str]) -> list[str]:
    """Say which columns were skipped, and then what was noted."""
    return [f"Skipped {name} ({reason})." for name, reason in skipped.items()] + notes


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return rows as plain values that ``json.dumps`` takes, with None for NaN and infinity."""
    return [{str(key): _plain(value) for key, value in row.items()} for row in table.to_dict("records")]


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_plain(part) for part in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    return None if pd.isna(value) is True else str(value)


def percent(share: float, *, decimal_below: float = _NEARLY_NONE) -> str:
    """Write a share as a whole percentage, with one decimal where rounding would make it read as none or as all."""
    is_exactly_none_or_all = round(share, 12) in (0, 1)
    if is_exactly_none_or_all or decimal_below <= share <= 1 - _NEARLY_NONE or share >= 1 + _NEARLY_NONE:
        return f"{share:.0%}"
    return f"{share:.1%}"


def number(value: float, digits: int = 3) -> str:
    """Write a number for a reader, with at least ``digits`` significant digits but no trailing zeros.

    Examples
    --------
    >>> number(1234.56), number(0.5), number(2.5e-7)
    ('1,235', '0.5', '2.5e-07')
    """
    size = abs(value)
    if not size > _PRACTICALLY_ZERO:
        return "0"
    if not MIN_PLAIN <= size < MAX_PLAIN:
        return f"{value:.{digits}g}"
    exponent = math.floor(math.log10(size))
    decimals = max(digits - 1 - exponent, 0)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text
