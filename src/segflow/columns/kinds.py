"""Decide what kind of data a column holds. Comparisons and personas share this one classifier."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from segflow.columns import dates
from segflow.columns.identifiers import are_identifiers, confirmed_hint, reason_to_skip_text
from segflow.columns.names import NameHint, find_column
from segflow.columns.numbers import EXACT_INTEGER_LIMIT, ROUNDING, from_single_precision
from segflow.columns.parsing import CONTENT_NAMES, Parsed, Style, parse
from segflow.columns.skip_reasons import SkipReason
from segflow.columns.text import Levels, Text, level_keys, spell
from segflow.errors import InputError, check_choice, listing

KINDS = ("numeric", "date", "ordered", "categorical", "skip")

FEW_ROWS = 5
"""A level that fewer rows hold is never named in a sentence, a plot or a stored file."""

Values = np.ndarray | Levels
"""The cells of a column: levels if it is categorical, and otherwise floats."""

_SAMPLE_ROWS = 1000  # enough to show that a column has many values, or fractions, without a pass over all of it
_MIN_ROWS_FOR_STRAY = 500  # among fewer rows, a value that occurs once may well be real

# What pandas infers for a column of Python objects.
_DATE_OBJECTS = ("date", "datetime", "datetime64")
_NUMBER_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "integer-na")


@dataclass(frozen=True)
class Column:
    """The kind of a column, and all that is needed to read more rows of it in the same way.

    Numbers, dates (in days since 1970) and ordered categories (by position) are read as floats with NaN for missing.
    A *flag* is a categorical column whose two levels are coded as numbers, such as 0 and 1.
    """

    name: Hashable
    kind: str
    steps: list[str] = field(default_factory=list)  # the levels of an ordered column, in order
    pair: list[float] = field(default_factory=list)  # the values of a flag, in ascending order
    style: Style = field(default_factory=Style)
    reason: SkipReason | None = None  # why it is skipped
    notes: list[str] = field(default_factory=list)
    spellings: list[str] = field(default_factory=list)  # of the levels that personas know, as the table writes them
    is_formatted: bool = False  # whether personas read its numbers or dates from text such as $1,234.50

    def read(self, cells: pd.Series) -> Values:
        """Read cells as this kind of column."""
        if self.kind == "ordered":
            return _positions_in_order(_levels(cells), self.steps)
        if self.pair:
            return _flag_levels(self._read_floats(cells), self.pair)
        if self.kind == "categorical":
            return _levels(cells)
        return self._read_floats(cells)

    def _read_floats(self, cells: pd.Series) -> np.ndarray:
        if cells.dtype.kind == "b":
            return cells.to_numpy(float, na_value=np.nan)
        native = _native_floats(cells, in_utc=self.style.in_utc)
        if native is not None:
            return _as_days(self.name, native) if self.kind == "date" else native.floats
        text = Text.of(cells)
        wanted = "date" if self.kind == "date" else "numeric"
        return _parsed_floats(text, parse(self.name, text, self.style, wanted))


def check_kinds(kinds: Any, columns: Iterable[Hashable]) -> dict[Hashable, Any]:
    """Check a caller's ``kinds``, and key it by the table's own column names."""
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping):
        raise InputError('kinds must map column names to kinds, as in kinds={"region": "categorical"}.')
    for name, kind in kinds.items():
        if not types.is_list_like(kind):
            check_choice(f"kinds[{name!r}], unless it lists levels in order,", kind, KINDS)
        elif isinstance(kind, set) or len(kind) < 2 or _has_equal_keys(kind):
            raise InputError(f"kinds[{name!r}] must list at least two different levels, in order.")
    return {find_column(columns, name, "kinds"): kind for name, kind in kinds.items()}


def classify(name: Hashable, cells: pd.Series, kind: Any = None) -> tuple[Column, Values]:
    """Decide the kind of a column, and read its cells.

    ``kind`` overrides the decision. It is one of :data:`KINDS`, or a list of levels in order.
    """
    if types.is_list_like(kind):
        return _as_ordered(name, cells, list(kind))
    if kind == "skip":
        return _skipped(name, SkipReason.ON_REQUEST)

    if isinstance(cells.dtype, pd.ArrowDtype) and pa.types.is_dictionary(cells.dtype.pyarrow_dtype):
        cells = pa.array(cells).to_pandas()  # Arrow's form of a Categorical
    is_ordered_categorical = isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered
    if is_ordered_categorical and kind in (None, "ordered"):
        if kind == "ordered" or len(cells.cat.categories) > 2:
            return _as_ordered(name, cells, list(cells.cat.categories))
        kind = "categorical"  # the order of two levels adds nothing

    native = _native_floats(cells)
    if kind == "ordered":
        if native is None:
            raise InputError(f"kinds[{name!r}] must list the levels in their order, as in ['low', 'mid', 'high'].")
        return _as_ordered(name, cells, sorted(cells.dropna().unique()))
    if native is None or kind == "categorical" or (kind is None and _has_long_integers(cells, native)):
        return _classify_text(name, cells, kind)
    if kind == "date":
        native = _NativeFloats("date", _as_days(name, native))
    return _classify_floats(Column(name, native.kind), native.floats, cells, kind_is_given=kind is not None)


def classify_covariate(name: Hashable, cells: pd.Series, kind: Any = None) -> tuple[Column, Values]:
    """Classify a column that the caller named to hold equal or to adjust for. Its numbers are never identifiers."""
    column, values = classify(name, cells, kind)
    if kind is None and column.reason is not None and column.reason.is_identifier and cells.dtype.kind in "iuf":
        return classify(name, cells, "numeric")
    return column, values


def _classify_text(name: Hashable, cells: pd.Series, kind: str | None) -> tuple[Column, Values]:
    """Classify cells by their text, which may turn out to hold numbers or dates."""
    try:
        text = Text.of(cells)
    except TypeError, NotImplementedError:
        return _skipped(name, SkipReason.NESTED_OBJECTS)

    kind_is_given = kind is not None
    # A pandas Categorical was made one on purpose, whatever its levels look like.
    if kind == "categorical" or (kind is None and isinstance(cells.dtype, pd.CategoricalDtype)):
        return _classify_levels(name, Levels.of(text), [], kind_is_given=kind_is_given)
    parsed = parse(name, text, Style(), kind)
    if parsed.kind == "text":
        return _classify_levels(name, Levels.of(text), parsed.notes, kind_is_given=kind_is_given)

    notes = parsed.notes or [f"{name!r} is text, and is read as {CONTENT_NAMES[parsed.kind]}."]
    column = Column(name, parsed.kind, style=parsed.style, notes=notes)
    return _classify_floats(column, _parsed_floats(text, parsed), cells, kind_is_given=kind_is_given)


def _classify_levels(name: Hashable, levels: Levels, notes: list[str], *, kind_is_given: bool) -> tuple[Column, Values]:
    """Take levels as categories, unless there are none or they are identifiers or free text."""
    if not len(levels.names):
        return Column(name, "skip", reason=SkipReason.EMPTY, notes=notes), levels
    reason = None if kind_is_given else reason_to_skip_text(name, levels)
    if reason is not None:
        return Column(name, "skip", reason=reason, notes=notes), levels
    return Column(name, "categorical", notes=notes + levels.notes(name)), levels


def _classify_floats(
    column: Column, floats: np.ndarray, cells: pd.Series, *, kind_is_given: bool
) -> tuple[Column, Values]:
    """Keep a column of numbers or dates as such, unless it is empty or holds a flag, identifiers or codes."""
    is_missing = np.isnan(floats)
    known = floats[~is_missing] if is_missing.any() else floats
    if not len(known):
        return replace(column, kind="skip", reason=SkipReason.EMPTY), floats
    if kind_is_given:
        return column, floats

    sampled_values = np.unique(known[:: len(known) // _SAMPLE_ROWS + 1])
    may_be_flag = len(sampled_values) <= 3  # two values and a stray one
    if may_be_flag and (flag := _as_flag_or_constant(column, floats, known, cells)):
        return flag

    are_whole_numbers = column.kind == "numeric" and (sampled_values == np.round(sampled_values)).all()
    if are_whole_numbers:
        hint = confirmed_hint(column.name, known)
        if are_identifiers(known, hint):
            return replace(column, kind="skip", reason=SkipReason.UNIQUE_VALUES), floats
        if hint in (NameHint.IDENTIFIER, NameHint.CODE) and np.isfinite(sampled_values).all():
            notes = [*column.notes, f"{column.name!r} is taken as codes, not quantities, because of its name."]
            return replace(column, kind="categorical", notes=notes), _levels(cells)
    return column, floats


def _as_flag_or_constant(
    column: Column, floats: np.ndarray, known: np.ndarray, cells: pd.Series
) -> tuple[Column, Values] | None:
    """Make numbers or dates categorical if they have at most two values. Return None if they have more."""
    values, counts = np.unique(known, return_counts=True)
    # One wild value among many rows must not turn a flag into a quantity.
    has_stray = column.kind == "numeric" and len(known) >= _MIN_ROWS_FOR_STRAY and np.count_nonzero(counts == 1) == 1
    if has_stray:
        values = values[counts > 1]
    if len(values) > 2 or (len(values) == 2 and np.isclose(values[0], values[1], rtol=ROUNDING, atol=0)):
        return None

    is_constant = len(values) == 1 and not has_stray
    if is_constant or column.kind == "date":
        return replace(column, kind="categorical"), _levels(cells)
    stray_note = f"{column.name!r} has one stray value, which counts as the nearest common one."
    notes = [*column.notes, stray_note] if has_stray else column.notes
    flag = replace(column, kind="categorical", pair=values.tolist(), notes=notes)
    return flag, _flag_levels(floats, flag.pair)


def _as_ordered(name: Hashable, cells: pd.Series, order: list[Any]) -> tuple[Column, Values]:
    """Read a column whose levels are all in ``order``."""
    steps = [spell(level).strip() for level in order]
    if _has_equal_keys(steps):
        raise InputError(f"Column {name!r} has ordered levels that differ only in case or spacing. Merge them.")
    try:
        levels = _levels(cells)
    except TypeError, NotImplementedError:
        raise InputError(f"Column {name!r} holds lists or other objects, which cannot be levels. Skip it.") from None
    is_unlisted = ~np.isin(levels.keys.to_pylist(), level_keys(steps))
    if is_unlisted.any():
        unlisted = levels.names.filter(is_unlisted).to_pylist()
        raise InputError(f"kinds[{name!r}] leaves out {listing(unlisted)}. List every level.")
    column = Column(name, "ordered", steps=steps, notes=levels.notes(name))
    return column, _positions_in_order(levels, steps)


def _skipped(name: Hashable, reason: SkipReason) -> tuple[Column, Values]:
    return Column(name, "skip", reason=reason), np.zeros(0)


def _has_equal_keys(levels: Any) -> bool:
    """Tell whether two of the levels are equal, apart from case and spacing."""
    return len(set(level_keys(levels))) < len(levels)


def _levels(cells: pd.Series) -> Levels:
    return Levels.of(Text.of(cells))


def _positions_in_order(levels: Levels, steps: list[str]) -> np.ndarray:
    """Return each row's position among the steps, with NaN for a missing or unknown level."""
    positions = pd.Index(level_keys(steps)).get_indexer(levels.keys.to_pylist())
    position_of_level = np.where(positions < 0, np.nan, positions)
    return np.append(position_of_level, np.nan)[levels.codes]  # the code -1 selects the appended NaN


def _flag_levels(floats: np.ndarray, pair: list[float]) -> Levels:
    """Give each row the nearer of a flag's values. A constant column with a stray value has only one."""
    low, high = pair[0], pair[-1]
    midpoint = low / 2 + high / 2
    is_high = (floats != low) & (floats >= midpoint) & (len(pair) > 1)
    codes = np.where(np.isnan(floats), -1, is_high)
    return Levels.of(Text.from_names(codes, pair))


def _parsed_floats(text: Text, parsed: Parsed) -> np.ndarray:
    """Return each row's number, or its date in days."""
    floats = dates.days(parsed.values) if parsed.kind == "date" else parsed.values
    return text.by_row(floats, np.nan)


class _NativeFloats(NamedTuple):
    """The cells of a column whose type already makes it ``"numeric"`` or ``"date"``."""

    kind: str
    floats: np.ndarray


def _as_days(name: Hashable, native: _NativeFloats) -> np.ndarray:
    return native.floats if native.kind == "date" else dates.days(dates.from_numbers(name, native.floats))


def _has_long_integers(cells: pd.Series, native: _NativeFloats) -> bool:
    """Tell whether integers have more digits than a float holds, as only identifiers and codes do."""
    may_be_long = cells.dtype.kind in "iuO" and native.kind == "numeric"
    return may_be_long and np.fmax.reduce(np.abs(native.floats), initial=0) >= EXACT_INTEGER_LIMIT


def _native_floats(cells: pd.Series, *, in_utc: bool = False) -> _NativeFloats | None:
    """Convert numbers, dates and durations to floats, with time in days. Return None for cells of any other type."""
    dtype = cells.dtype
    if isinstance(dtype, pd.PeriodDtype):
        return _native_floats(cells.dt.to_timestamp())
    has_numpy_dtype = isinstance(dtype, np.dtype)
    object_type = types.infer_dtype(cells) if dtype == np.dtype(object) else None

    if dtype.kind == "M" or object_type in _DATE_OBJECTS:
        return _NativeFloats("date", dates.days(dates.without_zone(cells, in_utc=in_utc)))
    if dtype.kind == "m" or object_type == "timedelta":
        days = pd.to_timedelta(cells) / pd.Timedelta(days=1)
        return _NativeFloats("numeric", days.to_numpy(float, na_value=np.nan))

    has_real_dtype = types.is_numeric_dtype(dtype) and dtype.kind not in "bc"  # neither boolean nor complex
    if has_real_dtype and dtype.kind == "f" and dtype.itemsize == 4:
        return _NativeFloats("numeric", from_single_precision(cells.to_numpy(np.float32, na_value=np.nan)))
    if has_real_dtype and has_numpy_dtype:
        return _NativeFloats("numeric", cells.to_numpy(float))
    if has_real_dtype or object_type in _NUMBER_OBJECTS:
        return _NativeFloats("numeric", cells.to_numpy(float, na_value=np.nan))
    return None
