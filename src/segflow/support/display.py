"""Show a result as text or as HTML from one description. The user's own words stay text in both."""

import html
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from segflow.errors import printable

_WIDTH = 110
_NEARLY_NONE = 0.02


@dataclass(frozen=True)
class View:
    """A headline, a small table of text, and remarks below it."""

    headline: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    remarks: Sequence[str] = ()

    def text(self) -> str:
        """Lay the table out in columns. The last one wraps."""
        cells = [[printable(cell) for cell in row] for row in [self.header, *self.rows] if row]
        cells = [[cell if len(cell) <= 32 else cell[:29] + "..." for cell in row[:-1]] + row[-1:] for row in cells]
        widths = [max(len(row[k]) for row in cells) for k in range(len(self.header) - 1)]
        lines = [*textwrap.wrap(printable(self.headline), _WIDTH), ""]
        for row in cells if self.rows else ():
            lead = "".join(cell.ljust(width + 2) for cell, width in zip(row, widths, strict=False))
            wrapped = textwrap.wrap(row[-1], max(_WIDTH - len(lead), 40), break_on_hyphens=False) or [""]
            lines += [(lead + wrapped[0]).rstrip(), *(" " * len(lead) + line for line in wrapped[1:])]
        below = [
            line for remark in self.remarks for line in textwrap.wrap(printable(remark), _WIDTH, subsequent_indent="  ")
        ]
        return "\n".join(lines + [""] * bool(below and self.rows) + below).rstrip()

    def html(self) -> str:
        """Lay the table out for a notebook. The classes keep MathJax away from dollar signs."""

        def tags(name: str, cells: Sequence[object]) -> str:
            return "".join(f'<{name} style="text-align:left">{html.escape(printable(cell))}</{name}>' for cell in cells)

        body = "".join(f"<tr>{tags('td', row)}</tr>" for row in self.rows)
        table = f"<table><thead><tr>{tags('th', self.header)}</tr></thead><tbody>{body}</tbody></table>"
        content = f"<strong>{tags('p', [self.headline])}</strong>{table}{tags('p', self.remarks)}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>'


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

    def plain(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return [plain(part) for part in value]
        if isinstance(value, float):
            return value if abs(value) < float("inf") else None
        return value if isinstance(value, str | int | None) else None if pd.isna(value) is True else str(value)

    return [{str(key): plain(value) for key, value in row.items()} for row in table.to_dict("records")]


def percent(share: float, *, decimal_below: float = _NEARLY_NONE) -> str:
    """Write a share as a whole percentage, with one decimal where rounding would make it read as none or as all."""
    is_exactly_none_or_all = round(share, 12) in (0, 1)
    if is_exactly_none_or_all or decimal_below <= share <= 1 - _NEARLY_NONE:
        return f"{share:.0%}"
    return f"{share:.1%}"
