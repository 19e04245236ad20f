"""Numbers as people write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from segflow.tables.text import matching

_CURRENCY = r"(?:(?:us|[acr])?[$£€¥₹₩₽₺₪₫฿¢]|usd|eur|gbp|chf|cad|aud|jpy|inr|sek|nok|dkk|pln|kr\.?|zł)"
_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_STYLES = {
    ".": _PLAIN + r"|^[-+]?[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ ']\d{3})+)(\.\d*)?$",
    ",": r"^[-+]?((\d+,?\d*|,\d+)(e[-+]?\d+)?|inf|[1-9]\d{0,2}([. ']\d{3})+(,\d*)?)$",
}
_REWRITES = [
    ("\u2212", "-"),
    ("\u2019", "'"),
    (rf" *{_CURRENCY} *| *%", ""),
    (r"^\((.*)\)$|^([\d.,' ]+)-$", r"-\1\2"),
]


def readings(values: pa.Array) -> dict[str, np.ndarray]:
    """Read lower-case text with each decimal mark. A value that does not fit is NaN."""
    if matching(values, _PLAIN).all() and not matching(values, r"^-?[1-9]\d{0,2}(\.\d{3})?$").all():
        return {".": pc.cast(values, pa.float64()).to_numpy()}
    scale = np.where(matching(values, r"%\)?$"), 100, 1)
    for pattern, replacement in _REWRITES:
        values = pc.replace_substring_regex(values, pattern, replacement)
    found = {}
    for mark, pattern in _STYLES.items():
        digits = pc.replace_substring(
            pc.replace_substring_regex(values, "[, ']" if mark == "." else "[. ']", ""), ",", "."
        )
        fitting = pc.if_else(pc.match_substring_regex(values, pattern), digits, pa.scalar("nan", digits.type))
        found[mark] = pc.cast(fitting, pa.float64()).to_numpy() / scale
    return found


def evident_mark(values: pa.Array, *, comma_is_common: bool) -> str | None:
    """Settle a column that reads with either decimal mark, where its own cells leave no real doubt."""
    if matching(values, "[$£]").any():
        return "."
    if comma_is_common or matching(values, ",|€").any():
        return None
    # Software that prints 12.500 prints 950.000 too, so 950 beside 12.500 suggests thousands.
    return None if matching(values, r"\.\d\d0").any() and not matching(values, r"\.").all() else "."


def are_codes(values: pa.Array) -> bool:
    """Tell whether digits would lose something as a number: a leading zero, or more of them than a float holds."""
    return bool(matching(values, r"^(0\d+|\d{16,})$").any() and matching(values, r"^\d+$").mean() > 0.5)


def currencies(values: pa.Array) -> list[str]:
    """List the currency signs in use."""
    found = pc.struct_field(pc.extract_regex(values, rf"(?P<sign>{_CURRENCY})"), "sign")
    return sorted(pc.unique(found.drop_null()).to_pylist())
