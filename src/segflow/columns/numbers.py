"""Read numbers that are written with thousands separators, currency signs, percent signs or a decimal comma."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from segflow.columns.text import matching

DECIMAL_POINT = "."
DECIMAL_COMMA = ","

EXACT_INTEGER_LIMIT = 2**53
"""A float holds every whole number below this exactly."""

ROUNDING = 1e-12
"""Numbers that differ by a smaller share of their size are taken for one."""

_DIGITS_OF_SINGLE = 7
_FIRST_VALUES = 100  # most columns of fractions show one among these

_CURRENCY = r"(?:(?:us|[acr])?[$£€¥₹₩₽₺₪₫฿¢]|usd|eur|gbp|chf|cad|aud|jpy|inr|sek|nok|dkk|pln|kr\.?|zł)"

# 1234.5, .5, 1e3 and inf, which Arrow converts without help.
_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
# 1,234.5, 12,34,567, 1 234.5 and 1'234.5.
_GROUPED_WITH_DECIMAL_POINT = r"^[-+]?[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ ']\d{3})+)(\.\d*)?$"
# 1234,5, 1.234,5 and 1 234,5.
_WITH_DECIMAL_COMMA = r"^[-+]?((\d+,?\d*|,\d+)(e[-+]?\d+)?|inf|[1-9]\d{0,2}([. ']\d{3})+(,\d*)?)$"
# 950 and 12.500, which are plain but also fit a notation with points between thousands.
MAY_GROUP_WITH_POINTS = r"^-?[1-9]\d{0,2}(\.\d{3})?$"

_NUMBER_PATTERN = {DECIMAL_POINT: f"{_PLAIN}|{_GROUPED_WITH_DECIMAL_POINT}", DECIMAL_COMMA: _WITH_DECIMAL_COMMA}
_THOUSANDS_SEPARATOR = {DECIMAL_POINT: "[, ']", DECIMAL_COMMA: "[. ']"}

# Each pattern with its replacement, in the order in which they apply.
_CLEANUPS = [
    ("\u2212", "-"),  # the typographic minus
    ("\u2019", "'"),  # the typographic apostrophe
    (r"^'([-+])", r"\1"),  # the apostrophe with which exporters keep a spreadsheet from seeing a formula
    (rf" *{_CURRENCY} *| *%", ""),
    (r"^\((.*)\)$|^([\d.,' ]+)-$", r"-\1\2"),  # (12) and 12-, as accountants write a negative amount
]


def readings(values: pa.Array, *, with_both_marks: bool = False) -> dict[str, np.ndarray]:
    """Read lower-case text as numbers, once for each decimal mark that it may use. A value that does not fit is NaN."""
    are_plain = matching(values, _PLAIN).all() and not matching(values, MAY_GROUP_WITH_POINTS).all()
    if are_plain and not with_both_marks:
        return {DECIMAL_POINT: pc.cast(values, pa.float64()).to_numpy()}

    is_percentage = matching(values, r"%\)?$")
    divisor = np.where(is_percentage, 100, 1)
    for pattern, replacement in _CLEANUPS:
        values = pc.replace_substring_regex(values, pattern, replacement)
    return {mark: _read_with_mark(values, mark) / divisor for mark in (DECIMAL_POINT, DECIMAL_COMMA)}


def _read_with_mark(values: pa.Array, decimal_mark: str) -> np.ndarray:
    ungrouped = pc.replace_substring_regex(values, _THOUSANDS_SEPARATOR[decimal_mark], "")
    plain = pc.replace_substring(ungrouped, ",", ".")
    fits = pc.match_substring_regex(values, _NUMBER_PATTERN[decimal_mark])
    plain_or_nan = pc.if_else(fits, plain, pa.scalar("nan", plain.type))
    return pc.cast(plain_or_nan, pa.float64()).to_numpy()


def evident_decimal_mark(values: pa.Array, *, comma_is_common: bool) -> str | None:
    """Return the decimal mark of a column that fits both, or None if its cells leave real doubt."""
    if matching(values, "[$£]").any():
        return DECIMAL_POINT
    if comma_is_common or matching(values, ",|€").any():
        return None
    # Software that prints 12.500 prints 950.000 too, so 950 beside 12.500 suggests thousands.
    has_trailing_zero = matching(values, r"\.\d\d0").any()
    if has_trailing_zero and not matching(values, r"\.").all():
        return None
    return DECIMAL_POINT


def are_codes(values: pa.Array, counts: np.ndarray, *, is_named_as_key: bool) -> bool:
    """Tell whether cells would lose something as numbers. ``counts`` holds the number of cells of each value.

    Whole numbers lose a leading zero, or more digits than a float holds. A key such as 12E3 or 1.10 loses its identity.
    """
    if is_named_as_key and _has_keys_that_are_not_numbers(values):
        return True
    would_lose_digits = matching(values, r"^(0\d+|[-+]?(\d[, ']?){16,})$").any()
    return bool(would_lose_digits and counts[matching(values, r"^[-+]?\d[\d, ']*$")].sum() > counts.sum() / 2)


def _has_keys_that_are_not_numbers(values: pa.Array) -> bool:
    fractions = values.filter(matching(values, r"^\d+\.\d*[1-9]0*$"))
    would_merge = len(pc.unique(pc.cast(fractions, pa.float64()))) < len(pc.unique(fractions))
    return bool(would_merge or matching(values, r"^(\d+e\d+|[a-z]+-?\d+|\d+-?[a-z]+)$").any())


def are_exact_integers(values: np.ndarray) -> bool:
    """Tell whether all of the floats can become integers without loss."""
    if not (values[:_FIRST_VALUES] == np.round(values[:_FIRST_VALUES])).all():
        return False
    return bool((values == np.round(values)).all() and (np.abs(values) < EXACT_INTEGER_LIMIT).all())


def integers_if_whole(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int64) if are_exact_integers(values) else values


def from_single_precision(singles: np.ndarray) -> np.ndarray:
    """Widen floats. If they were typed with few digits, as prices are, 9.99 stays 9.99 and not 9.9899998."""
    if np.array_equal(
        _with_few_digits(singles[:_FIRST_VALUES]).astype(np.float32), singles[:_FIRST_VALUES], equal_nan=True
    ):
        rounded = _with_few_digits(singles)
        return np.where(rounded.astype(np.float32) == singles, rounded, singles)
    return singles.astype(float)


def _with_few_digits(singles: np.ndarray) -> np.ndarray:
    doubles = singles.astype(float)
    sizes = np.where(np.isfinite(doubles) & (doubles != 0), np.abs(doubles), 1)
    scale = 10 ** np.maximum(_DIGITS_OF_SINGLE - 1 - np.floor(np.log10(sizes)), 0)
    return np.round(doubles * scale) / scale


def currencies(values: pa.Array) -> list[str]:
    """List the currency signs in use."""
    signs = pc.struct_field(pc.extract_regex(values, rf"(?P<sign>{_CURRENCY})"), "sign")
    return sorted(pc.unique(signs.drop_null()).to_pylist())
