"""Dates as people write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from segflow.tables.text import matching

CENTURY_START = 1940
"""A year of two digits is the one from this year on that ends in them."""

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_NUMBER = {name[:length]: k for k, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}
_ISO = r"^\d{4}-\d\d(-\d\d([t ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(z|utc|[-+]\d\d(:?\d\d)?)?)?)?$"
_PART = r"\d{1,4}|[a-z]{3,9}"
_WRITTEN = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>{_PART})(?:st|nd|rd|th)?[-/., ]+(?:(?P<second>{_PART})(?:st|nd|rd|th)?[-/., ]+)?(?P<third>\d{{1,4}})"
    r"(?:[t, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?)?$"
)


def readings(values: pa.Array) -> dict[str, np.ndarray]:
    """Read lower-case text as dates in UTC, day first and month first. A value that does not fit is NaT."""
    iso = matching(values, _ISO)
    base = np.full(len(values), np.datetime64("NaT", "us"))
    if iso.any():
        plain = pc.utf8_upper(pc.replace_substring(values.filter(iso), "utc", "z")).to_pandas()
        base[iso] = in_utc(pd.to_datetime(plain, format="ISO8601", utc=True, errors="coerce"))
    written = ~iso & matching(values, _WRITTEN)
    if not written.any():
        return {"day": base}
    parts = pc.extract_regex(values.filter(written), _WRITTEN)
    first, second, third, hour, minute, seconds = (_number(parts.field(k)) for k in range(6))
    named_first, named_second = (matching(parts.field(k), "[a-z]") for k in range(2))
    year_first, no_day = matching(parts.field(0), r"^\d{4}$"), matching(parts.field(1), "^$")
    year = np.where(matching(parts.field(2), r"^\d\d$"), CENTURY_START + (third - CENTURY_START) % 100, third)
    year = np.where(year_first, first, np.where(no_day & ~(named_first & (third > 999)), np.nan, year))
    year[no_day & year_first] = np.nan
    hour = np.where(matching(parts.field(6), "m"), hour % 12 + 12 * matching(parts.field(6), "p"), hour)
    clock = np.nan_to_num(hour) * 3600 + np.nan_to_num(minute) * 60 + np.nan_to_num(seconds)
    found = {}
    for order in ("day", "month"):
        month_first = named_first | ((order == "month") & ~named_second & ~year_first)
        month = np.where(month_first, first, second)
        day = np.where(no_day, 1, np.where(year_first, third, np.where(month_first, second, first)))
        found[order] = base.copy()
        found[order][written] = _calendar(year, month, day, clock)
    return found


def has_short_years(values: pa.Array) -> bool:
    """Tell whether any date leaves out its century."""
    return not matching(values, r"\d{4}").all()


def in_utc(moments: pd.Series) -> np.ndarray:
    """Return timestamps as microseconds in UTC. Those without a zone are taken as they are."""
    if moments.dt.tz is not None:
        moments = moments.dt.tz_convert("UTC").dt.tz_localize(None)
    return moments.astype("datetime64[us]").to_numpy()


def days(moments: np.ndarray) -> np.ndarray:
    """Count days since 1970, with NaN for a missing date."""
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def stamps(counted: np.ndarray) -> pd.DatetimeIndex:
    """Turn days since 1970 back into dates, to the second."""
    return pd.DatetimeIndex(np.round(counted * 86400).astype("datetime64[s]")).as_unit("us")


def _number(part: pa.Array) -> np.ndarray:
    coded = part.dictionary_encode()
    known = [
        float(word) if word[:1].isdigit() else _MONTH_NUMBER.get(word, np.nan) for word in coded.dictionary.to_pylist()
    ]
    return np.array(known, float)[coded.indices.to_numpy()]


def _calendar(year: np.ndarray, month: np.ndarray, day: np.ndarray, clock: np.ndarray) -> np.ndarray:
    valid = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1) & (clock < 86400)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype("datetime64[M]")
    dates = months + np.where(valid, day - 1, 0).astype("timedelta64[D]")
    moments = dates + np.round(clock * 1e6).astype("timedelta64[us]")
    return np.where(valid & (dates.astype("datetime64[M]") == months), moments, np.datetime64("NaT", "us"))
