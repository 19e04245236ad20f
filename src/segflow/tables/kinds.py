"""Decide what a column is, once, for comparison and personas alike."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pandas.api import types

from segflow.errors import InputError, check_choice, listing
from segflow.tables import dates
from segflow.tables.names import find_column, suggests
from segflow.tables.parsing import Style, parse
from segflow.tables.skip_reasons import SkipReason
from segflow.tables.text import Levels, Text, keys_of, matching, spell

KINDS = ("numeric", "date", "ordered", "categorical", "skip")

FEW_ROWS = 5
"""A level that fewer rows hold is never named in a sentence, a plot or a stored file."""


Values = np.ndarray | Levels


@dataclass(frozen=True)
class Column:
    """What a column is, and how to read more rows of it the same way.

    Numbers, dates (in days since 1970) and ordered categories (by position) are read as floats with NaN for missing.
    """

    name: Hashable
    kind: str
    steps: list[str] = field(default_factory=list)  # the levels of an ordered column
    pair: list[float] = field(default_factory=list)  # the two values of a flag that is coded as numbers
    style: Style = field(default_factory=Style)
    reason: SkipReason | None = None  # why it is skipped
    notes: list[str] = field(default_factory=list)

    def read(self, cells: pd.Series) -> Values:
        """Read cells as this kind of column."""
        if self.kind == "ordered":
            levels = Levels.of(Text.of(cells))
            steps = pd.Index(keys_of(self.steps)).get_indexer(levels.keys.to_pylist())
            return np.append(np.where(steps < 0, np.nan, steps), np.nan)[levels.codes]
        if self.kind == "categorical" and not self.pair:
            return Levels.of(Text.of(cells))
        is_flag = cells.dtype.kind == "b"
        numbers = cells.to_numpy(float, na_value=np.nan) if is_flag else _native(cells)[1]
        if numbers is None:
            text = Text.of(cells)
            parsed = parse(self.name, text, self.style, "date" if self.kind == "date" else "numeric")
            numbers = _by_row(text, parsed.kind, parsed.values)
        return _flag(numbers, self.pair) if self.pair else numbers


def check_kinds(kinds: Any, columns: Iterable[Hashable]) -> dict[Hashable, Any]:
    """Check a caller's ``kinds``, and key it by the table's own column names."""
    if not isinstance(kinds, Mapping | None):
        raise InputError('kinds must map column names to kinds, as in kinds={"region": "categorical"}.')
    for name, kind in (kinds or {}).items():
        if not types.is_list_like(kind):
            check_choice(f"kinds[{name!r}], unless it lists levels in order,", kind, KINDS)
        elif isinstance(kind, set) or not 1 < len(kind) == len(set(keys_of(kind))):
            raise InputError(f"kinds[{name!r}] must list at least two different levels, in order.")
    return {find_column(columns, name, "kinds"): kind for name, kind in (kinds or {}).items()}


def classify(name: Hashable, cells: pd.Series, kind: Any = None) -> tuple[Column, Values]:
    """Decide what the cells are, unless ``kind`` says so, and read them."""
    nothing = np.zeros(0)
    if types.is_list_like(kind):
        return _ordered(name, cells, list(kind))
    if kind == "skip":
        return Column(name, "skip", reason=SkipReason.ON_REQUEST), nothing
    if (
        kind in (None, "ordered")
        and getattr(cells.dtype, "ordered", False)
        and isinstance(cells.dtype, pd.CategoricalDtype)
    ):
        if kind or len(cells.cat.categories) > 2:
            return _ordered(name, cells, list(cells.cat.categories))
        kind = "categorical"
    found, numbers = _native(cells)
    if kind == "ordered":
        if numbers is None:
            raise InputError(f"kinds[{name!r}] must list the levels in their order, as in ['low', 'mid', 'high'].")
        return _ordered(name, cells, sorted(cells.dropna().unique()))
    column = Column(name, found)
    if numbers is None or kind == "categorical":
        try:
            text = Text.of(cells)
        except (TypeError, NotImplementedError):
            return Column(name, "skip", reason=SkipReason.NESTED_OBJECTS), nothing
        # A pandas Categorical was made one on purpose, whatever its levels look like.
        as_levels = kind == "categorical" or (kind is None and isinstance(cells.dtype, pd.CategoricalDtype))
        parsed = None if as_levels else parse(name, text, Style(), kind)
        if parsed is None or parsed.kind == "text":
            levels = Levels.of(text)
            reason = SkipReason.EMPTY if not len(levels.names) else None if kind else _why_not_levels(name, levels)
            notes = (parsed.notes if parsed else []) + ([] if reason else levels.notes(name))
            return Column(name, "skip" if reason else "categorical", reason=reason, notes=notes), levels
        said = parsed.notes or [f"{name!r} is text, and is read as {'dates' if parsed.kind == 'date' else 'numbers'}."]
        column = Column(name, parsed.kind, style=parsed.style, notes=said)
        numbers = _by_row(text, parsed.kind, parsed.values)
    elif kind == "date" and found != "date":
        raise InputError(
            f"Column {name!r} holds plain numbers, not dates. "
            "Format it as dates in the file, or convert it with pd.to_datetime."
        )
    return _of_numbers(column, numbers, cells, decided=kind is not None)


def _of_numbers(column: Column, numbers: np.ndarray, cells: pd.Series, *, decided: bool) -> tuple[Column, Values]:
    known = numbers[~np.isnan(numbers)] if np.isnan(numbers).any() else numbers
    if not len(known):
        return replace(column, kind="skip", reason=SkipReason.EMPTY), numbers
    if decided:
        return column, numbers
    glance = np.unique(known[:: len(known) // 1000 + 1])
    if len(glance) <= 3:
        values, counts = np.unique(known, return_counts=True)
        # One wild value among many rows must not turn a flag into a quantity.
        stray = column.kind == "numeric" and len(known) >= 500 and np.count_nonzero(counts == 1) == 1
        common = values[counts > 1] if stray else values
        if len(common) <= 2 and column.kind == "date":
            return replace(column, kind="categorical"), Levels.of(Text.of(cells))
        if len(common) <= 2 and (stray or len(common) == 2):
            note = [f"{column.name!r} has one stray value, which counts as the nearest common one."] if stray else []
            flag = replace(column, kind="categorical", pair=common.tolist(), notes=column.notes + note)
            return flag, _flag(numbers, flag.pair)
        if len(common) == 1:
            return replace(column, kind="categorical"), Levels.of(Text.of(cells))
    if column.kind == "numeric" and (glance == np.round(glance)).all():
        meaning = suggests(column.name)
        if _is_identifier(known, meaning):
            return replace(column, kind="skip", reason=SkipReason.UNIQUE_VALUES), numbers
        if meaning in ("identifier", "code") and np.isfinite(glance).all():
            note = [f"{column.name!r} is taken as codes, not quantities, because of its name."]
            return replace(column, kind="categorical", notes=column.notes + note), Levels.of(Text.of(cells))
    return column, numbers


def _is_identifier(whole: np.ndarray, meaning: str | None) -> bool:
    if meaning == "quantity":
        return False
    count, low, high = len(whole), float(whole.min()), float(whole.max())
    chance_repeats = count * count / 2 / (high - low + 1)
    long_and_even = low >= 1e8 and high < 10 * low
    if meaning != "identifier" and (high - low + 1 < 0.95 * count or not (chance_repeats >= 10 or long_and_even)):
        return False
    distinct = int(np.count_nonzero(np.diff(np.sort(whole)))) + 1
    if meaning == "identifier":
        return distinct > min(max(0.45 * count, 4), 1000)
    # Measured quantities repeat by chance. Numbers that were handed out do not.
    return count - distinct <= min(chance_repeats / 20, 0.02 * count)


def _why_not_levels(name: Hashable, levels: Levels) -> SkipReason | None:
    distinct, rows = len(levels.names), int(levels.counts.sum())
    glance = levels.keys[:: distinct // 200 + 1]
    if matching(glance, r"\S@\S+\.\S").mean() > 0.5:
        return SkipReason.EMAIL_ADDRESSES
    if distinct <= 2:
        return None
    wordy = np.mean(pc.count_substring(glance, " ")) >= 3
    if np.count_nonzero(levels.counts == 1) > rows / 2 or distinct > max(0.45 * rows, 20):
        return SkipReason.UNIQUE_VALUES if distinct >= 0.9 * rows and not wordy else SkipReason.FREE_TEXT
    return SkipReason.NAMED_LIKE_IDENTIFIER if distinct > 1000 and suggests(name) == "identifier" else None


def _ordered(name: Hashable, cells: pd.Series, order: list[Any]) -> tuple[Column, Values]:
    steps = [spell(level).strip() for level in order]
    keys = keys_of(steps)
    if len(set(keys)) < len(keys):
        raise InputError(f"Column {name!r} has ordered levels that differ only in case or spacing. Merge them.")
    levels = Levels.of(Text.of(cells))
    unknown = ~np.isin(levels.keys.to_pylist(), keys)
    if unknown.any():
        raise InputError(
            f"kinds[{name!r}] leaves out {listing(levels.names.filter(unknown).to_pylist())}. List every level."
        )
    column = Column(name, "ordered", steps=steps, notes=levels.notes(name))
    return column, column.read(cells)


def _native(cells: pd.Series) -> tuple[str, np.ndarray | None]:
    """Return the cells as floats, if their type makes them numbers or dates."""
    dtype = cells.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return _native(cells.dt.to_timestamp())
    inferred = types.infer_dtype(cells) if dtype == np.dtype(object) else ""
    if dtype.kind == "M" or inferred in ("date", "datetime", "datetime64"):
        stamps = cells if isinstance(dtype, np.dtype) and dtype.kind == "M" else pd.to_datetime(cells, utc=True)
        return "date", dates.days(dates.in_utc(stamps))
    if dtype.kind == "m" or inferred == "timedelta":
        return "numeric", (pd.to_timedelta(cells) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    is_number = types.is_numeric_dtype(dtype) and dtype.kind not in "bc"
    if is_number or inferred in ("integer", "floating", "mixed-integer-float", "decimal", "integer-na"):
        plain = isinstance(dtype, np.dtype) and is_number
        return "numeric", cells.to_numpy(float) if plain else cells.to_numpy(float, na_value=np.nan)
    return "categorical", None


def _by_row(text: Text, kind: str, values: np.ndarray) -> np.ndarray:
    return text.by_row(dates.days(values) if kind == "date" else values, np.nan)


def _flag(numbers: np.ndarray, pair: list[float]) -> Levels:
    nearer_second = (numbers != pair[0]) & (numbers >= pair[0] / 2 + pair[-1] / 2) & (len(pair) > 1)
    return Levels.of(Text.from_names(np.where(np.isnan(numbers), -1, nearer_second), pair))
