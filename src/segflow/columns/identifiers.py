"""Recognize identifiers and free text, which tell rows apart but do not describe groups of them."""

from collections.abc import Hashable

import numpy as np
import pyarrow.compute as pc

from segflow.columns.names import NameHint, may_name_quantity, name_hint
from segflow.columns.skip_reasons import SkipReason
from segflow.columns.text import Levels, matching

# A column with more distinct values than this share of its rows, or than this count, is no set of categories.
_MANY_DISTINCT_SHARE = 0.45
_MANY_DISTINCT = 1000
# In a short table, the share alone would rule out ordinary categories. This many values are always allowed.
_FEW_DISTINCT_NUMBERS = 4
_FEW_DISTINCT_TEXTS = 20

# Whole numbers whose name says nothing are identifiers only if they repeat far less than random draws would.
_MIN_RANGE_PER_ROW = 0.95  # a narrower range has no room for a value in each row
_MIN_EXPECTED_REPEATS = 10  # if chance gives fewer, a lack of repeats shows nothing
_TIMES_RARER_THAN_CHANCE = 20
_MAX_REPEATED_SHARE = 0.02
_LONG_NUMBER = 1e8  # nine digits, as in account and phone numbers

_SHORTEST_TELEPHONE_NUMBER = 1e6
_PLACEHOLDER_CODE = -1  # stands for "unknown" among codes
_THIN_TAIL_SHARE = 0.15

_SAMPLE_LEVELS = 200  # enough to show what the text looks like
_EMAIL_ADDRESS = r"\S@\S+\.\S"
_MIN_SPACES_IN_PROSE = 3  # on average
_NEARLY_UNIQUE_SHARE = 0.9


def confirmed_hint(name: Hashable, whole_numbers: np.ndarray) -> NameHint | None:
    """Return what a column's name suggests, unless the name has two meanings and the numbers speak for the other.

    "store" may be a shop's number or the purchases made in shops, and "mobile" a telephone or the spend on one.
    """
    hint = name_hint(name)
    if hint is NameHint.CONTACT:
        return NameHint.IDENTIFIER if np.median(whole_numbers) >= _SHORTEST_TELEPHONE_NUMBER else None
    if may_name_quantity(name) and _look_measured(whole_numbers):
        return None
    return hint


def are_identifiers(whole_numbers: np.ndarray, hint: NameHint | None) -> bool:
    """Tell whether whole numbers were assigned rather than measured. ``hint`` is what their column's name suggests."""
    if hint is NameHint.QUANTITY:
        return False
    if hint is NameHint.IDENTIFIER:
        most_categories = max(_MANY_DISTINCT_SHARE * len(whole_numbers), _FEW_DISTINCT_NUMBERS)
        return _count_distinct(whole_numbers) > min(most_categories, _MANY_DISTINCT)
    return _repeat_less_than_chance(whole_numbers)


def reason_to_skip_text(name: Hashable, levels: Levels) -> SkipReason | None:
    """Return why a column of text cannot serve as categories, or None if it can."""
    distinct = len(levels.names)
    rows = int(levels.counts.sum())
    sample = levels.keys[:: distinct // _SAMPLE_LEVELS + 1]
    if matching(sample, _EMAIL_ADDRESS).mean() > 0.5:
        return SkipReason.EMAIL_ADDRESSES
    if distinct <= 2:
        return None

    most_rows_are_unique = np.count_nonzero(levels.counts == 1) > rows / 2
    has_too_many_levels = distinct > max(_MANY_DISTINCT_SHARE * rows, _FEW_DISTINCT_TEXTS)
    if most_rows_are_unique or has_too_many_levels:
        is_prose = np.mean(pc.count_substring(sample, " ")) >= _MIN_SPACES_IN_PROSE
        if distinct >= _NEARLY_UNIQUE_SHARE * rows and not is_prose:
            return SkipReason.UNIQUE_VALUES
        return SkipReason.FREE_TEXT
    if distinct > _MANY_DISTINCT and name_hint(name) in (NameHint.IDENTIFIER, NameHint.CONTACT):
        return SkipReason.NAMED_LIKE_IDENTIFIER
    return None


def _look_measured(whole_numbers: np.ndarray) -> bool:
    """Counts and amounts thin out towards their largest value, and may be negative. Assigned numbers do neither."""
    if not np.isfinite(whole_numbers).all() or whole_numbers.min() < _PLACEHOLDER_CODE:
        return True
    if _count_distinct(whole_numbers) <= _FEW_DISTINCT_NUMBERS:
        return False
    _, middle_third, top_third = np.histogram(whole_numbers, bins=3)[0] / len(whole_numbers)
    return bool(top_third < min(middle_third, _THIN_TAIL_SHARE))


def _repeat_less_than_chance(whole_numbers: np.ndarray) -> bool:
    """Measured quantities repeat by chance, as birthdays do. Numbers that were assigned do not."""
    rows = len(whole_numbers)
    low = float(whole_numbers.min())
    high = float(whole_numbers.max())
    possible_values = high - low + 1
    if possible_values < _MIN_RANGE_PER_ROW * rows:
        return False

    expected_repeats = rows * rows / 2 / possible_values
    are_long_and_of_one_magnitude = low >= _LONG_NUMBER and high < 10 * low
    if not (expected_repeats >= _MIN_EXPECTED_REPEATS or are_long_and_of_one_magnitude):
        return False
    repeats = rows - _count_distinct(whole_numbers)
    return repeats <= min(expected_repeats / _TIMES_RARER_THAN_CHANCE, _MAX_REPEATED_SHARE * rows)


def _count_distinct(values: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(values)))) + 1
