"""Decide whether a column of text holds numbers or dates, and read it in one style."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from segflow.errors import InputError, listing
from segflow.tables import dates, numbers
from segflow.tables.text import GAPS, Text, among, lowered, matching

_STRAY_SHARE = 0.05  # of the cells may be words, and the column still counts as numbers or dates
_GLANCE = 200  # distinct values that show whether reading all of them is worth it

_STYLE_NAMES = {".": "a decimal point", ",": "a decimal comma", "day": "the day first", "month": "the month first"}
_REMEDY = {
    "numeric": "Say which mark is the decimal one: --decimal . or --decimal , (sf.read_table takes decimal=)",
    "date": "Say which comes first: --dayfirst or --monthfirst (sf.read_table takes dayfirst=)",
}


@dataclass(frozen=True)
class Style:
    """How to read a column that fits two styles."""

    decimal: str | None = None
    dayfirst: bool | None = None
    comma_is_common: bool = False  # the file is of a kind in which 1.234 may well be a thousand


@dataclass(frozen=True)
class Parsed:
    """Text read as ``"numeric"`` or ``"date"``, or left as ``"text"``, with what a user should know about it."""

    kind: str
    values: np.ndarray  # one for each distinct text
    style: Style
    notes: list[str]


def parse(name: Hashable, text: Text, style: Style, wanted: str | None = None) -> Parsed:
    """Read the text as the ``wanted`` kind, or as the kind that nearly all of it fits."""
    lower, counts = lowered(text.values), text.counts()
    gap = among(lower, GAPS)
    filled = np.flatnonzero(~gap & (counts > 0))
    values, rows, notes = lower.take(filled), counts[filled], []
    glance = values.take(np.argsort(-rows, kind="stable")[:_GLANCE])
    has_digits = matching(glance, r"\d").any()
    for kind, reader in (("numeric", numbers.readings), ("date", dates.readings)):
        if wanted not in (None, kind) or not (wanted or (has_digits and _fits(reader(glance)).mean() >= 0.3)):
            continue
        if kind == "numeric" and not wanted and numbers.are_codes(values):
            break
        options = reader(values)
        stray = ~_fits(options)
        strays, share = int(rows[stray].sum()), rows[stray].sum() / max(rows.sum(), 1)
        what = "numbers" if kind == "numeric" else "dates"
        if wanted and share > 0.5:
            raise InputError(
                f"Column {name!r} should hold {what}, but most of its cells do not. Check kinds and the file."
            )
        if not wanted and not _are_slips(values.filter(stray), strays, share):
            if share < 0.2:
                notes.append(
                    f"{name!r} is kept as text, because {strays:,} of its cells are not {what}. "
                    f"If they are mistakes, set its kind to {kind}."
                )
            continue
        chosen = _choose(name, kind, values, options, stray, style)
        result = np.full(len(counts), np.nan if kind == "numeric" else np.datetime64("NaT", "us"))
        result[filled] = options[chosen]
        unread = int(counts[gap & ~among(lower, [""])].sum()) + strays
        notes += _remarks(name, kind, values, chosen, unread)
        settled = Style(chosen, None) if kind == "numeric" else Style(None, chosen == "day")
        return Parsed(kind, result, settled, notes)
    return Parsed("text", np.zeros(0), style, notes)


def _are_slips(values: pa.Array, cells: int, share: float) -> bool:
    """Tell whether the cells that do not fit may count as missing.

    One with a digit, such as C536379 or 10+, says something that a blank would lose, so fewer of those are let pass.
    """
    if cells <= 1:
        return share <= 0.2
    if matching(values, r"^[a-z]+-?\d+$|^\d+-?[a-z]+$").any():
        return False
    return share <= (0.01 if matching(values, r"\d").any() else _STRAY_SHARE)


def _fits(options: dict[str, np.ndarray]) -> np.ndarray:
    return np.logical_or.reduce([~pd.isna(values) for values in options.values()])


def _choose(
    name: Hashable, kind: str, values: pa.Array, options: dict[str, np.ndarray], stray: np.ndarray, style: Style
) -> str:
    """Return the one style that fits every cell, or raise."""
    misfits = {key: pd.isna(read) & ~stray for key, read in options.items()}
    whole = [key for key, misfit in misfits.items() if not misfit.any()]
    if not whole:
        examples = " and ".join(
            f"{values[int(bad.argmax())].as_py()!r} does not fit {_STYLE_NAMES[key]}" for key, bad in misfits.items()
        )
        raise InputError(f"Column {name!r} mixes two styles: {examples}. Write the whole column in one.")
    differ = (options[whole[0]] != options[whole[-1]]) & ~stray
    if not differ.any():
        return whole[0]
    if kind == "date":
        chosen = None if style.dayfirst is None else "day" if style.dayfirst else "month"
    else:
        chosen = style.decimal or numbers.evident_mark(values, comma_is_common=style.comma_is_common)
    if chosen is None:
        raise InputError(
            f"Column {name!r} is ambiguous: {values[int(differ.argmax())].as_py()!r} and all its other cells fit both "
            f"{_STYLE_NAMES[whole[0]]} and {_STYLE_NAMES[whole[1]]}. {_REMEDY[kind]}."
        )
    return chosen


def _remarks(name: Hashable, kind: str, values: pa.Array, chosen: str, unread: int) -> list[str]:
    """Say what was read in any but the plainest way."""
    how = []
    if kind == "numeric" and matching(values, r"[^-+.\de]").any():
        signs = numbers.currencies(values)
        if len(signs) > 1:
            raise InputError(f"Column {name!r} mixes the currencies {listing(signs)}. Convert it to one.")
        how.append(f"with {_STYLE_NAMES[chosen]}" + (", and 1% as 0.01" if matching(values, "%").any() else ""))
    elif kind == "numeric" and chosen == ",":
        how.append("with points between thousands")
    elif kind == "date" and matching(values, r"^\d\d?\D\d").any():
        how.append(f"with {_STYLE_NAMES[chosen]}")
    if kind == "date" and dates.has_short_years(values.filter(matching(values, r"\d"))):
        how.append(f"with short years as {dates.CENTURY_START} to {dates.CENTURY_START + 99}")
    if unread:
        how.append(f"with other text as missing ({unread:,} of its cells)")
    return [f"{name!r} is read as {'numbers' if kind == 'numeric' else 'dates'}, {' and '.join(how)}."] if how else []
