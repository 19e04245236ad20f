"""The options that say how a file is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass

from pandas.api.types import is_list_like

from segflow.columns.numbers import DECIMAL_COMMA, DECIMAL_POINT
from segflow.errors import InputError, check_choice, check_count

_CHOICES = {
    "decimal": (DECIMAL_POINT, DECIMAL_COMMA),
    "totals": ("drop", "keep", "refuse"),
    "quotes": ("trust", "ignore"),
}
_FORBIDDEN_SEPARATORS = '"\r\n\0'  # these have a meaning of their own in a CSV file


@dataclass(frozen=True)
class ReadOptions:
    """The options of :func:`read_table`, checked. None leaves a choice to the reader."""

    decimal: str | None = None
    dayfirst: bool | None = None
    separator: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    header_row: int | Sequence[int] | None = None
    names: Sequence[str] | None = None
    totals: str | None = None
    quotes: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        if self.separator is not None:
            _check_separator(self.separator)
        if self.header_row is not None:
            _check_header_rows(self.header_rows)
        if self.names is not None:
            _check_names(self.names)

    @property
    def header_rows(self) -> list[int]:
        """The first and the last line of the header, or its one line. Empty if it is to be found."""
        if self.header_row is None:
            return []
        return list(self.header_row) if is_list_like(self.header_row) else [self.header_row]  # type: ignore[arg-type,list-item]


def _check_separator(separator: str) -> None:
    if len(separator) != 1 or not separator.isascii() or separator in _FORBIDDEN_SEPARATORS:
        raise InputError(f"separator must be one plain character, such as ';', not {separator!r}.")


def _check_header_rows(rows: list[int]) -> None:
    for row in rows:
        check_count("header_row, which counts from 1,", row)
    if len(rows) not in (1, 2) or rows != sorted(rows):
        raise InputError(f"header_row must be one line, or the first and the last of several, not {rows}.")


def _check_names(names: Sequence[str]) -> None:
    are_words = is_list_like(names) and all(isinstance(name, str) and name.strip() for name in names)
    if not are_words or not len(names) or len(set(names)) < len(names):
        raise InputError(f"names must list a different name for each column, as in ['age', 'spend'], not {names!r}.")
