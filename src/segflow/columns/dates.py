"""Read dates in their common notations, and convert between dates and days since 1970."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from segflow.columns.text import matching
from segflow.errors import InputError

DAY_FIRST = "day"
MONTH_FIRST = "month"

CENTURY_START = 1940
"""A year of two digits falls in the hundred years that start with this one."""

NOT_A_DATE = np.datetime64("NaT", "us")

_FIRST_CALENDAR_NUMBER = 1000_01_01

# A spreadsheet counts days from 30 December 1899. Numbers outside 1927 to 2119 are more likely something else.
_SERIAL_OF_EPOCH = 25_569
_SERIALS = range(10_000, 80_000)

_ZONE = r"z|utc|[-+]\d\d(?::?\d\d)?"
_ISO = rf"^\d{{4}}-\d\d(-\d\d([t ]\d\d:\d\d(:\d\d(\.\d+)?)? ?({_ZONE})?)?)?$"

# Any other date is cut into its day and its time, as in "mon, april 13th, 2024 1:05 pm".
_DAY_AND_TIME = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>[a-z\d]+(?:[-/., ]+[a-z\d]+){1,2}?)"
    rf"(?:[t, ]+(?P<time>\d\d?:\d\d(?::[0-5]\d(?:\.\d+)?)? ?(?:[ap]m)?) ?(?:{_ZONE})?)?$"
)
# Each pattern with its replacement, in the order in which they bring a day into the form of the formats.
_CLEANUPS = [
    (r"^(\d\.\d\d?|\d\d?\.\d)\.\d\d$", "a version"),  # 1.2.10 is no date, although 01.02.10 and 1.2.2010 are
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r"\b([a-z]{3})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)\b", r"\1"),
    (r"[-/., ]+", "-"),
]
_IN_EITHER_ORDER = ["%Y-%m-%d", "%Y-%b-%d", "%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y", "%b-%d-%y", "%b-%Y"]
_DAY_FORMATS = {DAY_FIRST: ["%d-%m-%Y", "%d-%m-%y"], MONTH_FIRST: ["%m-%d-%Y", "%m-%d-%y"]}
_TIME_FORMATS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%I:%M:%S.%f%p"]
_DAY_OF_A_BARE_TIME = np.datetime64("1900-01-01")


def readings(values: pa.Array, *, in_utc: bool = False) -> dict[str, np.ndarray]:
    """Read lower-case text as dates, with the day first and with the month first.

    A value that does not fit is NaT. If no value could depend on the order, there is only one reading. A time with a
    zone keeps its local clock, unless it is wanted ``in_utc``.
    """
    iso_dates = np.full(len(values), NOT_A_DATE)
    is_iso = matching(values, _ISO)
    if is_iso.any():
        iso_dates[is_iso] = _read_iso(values.filter(is_iso), in_utc)

    is_other = ~is_iso
    is_other[is_other] = matching(values.filter(is_other), _DAY_AND_TIME)
    if not is_other.any():
        return {DAY_FIRST: iso_dates}

    day, time = (
        part.dictionary_encode() for part in pc.extract_regex(values.filter(is_other), _DAY_AND_TIME).flatten()
    )
    clock = pc.replace_substring_regex(pc.replace_substring(time.dictionary, " ", ""), "^$", "0:00")
    into_day = (_first_fit(clock, _TIME_FORMATS) - _DAY_OF_A_BARE_TIME)[time.indices]
    calendar = day.dictionary
    for pattern, replacement in _CLEANUPS:
        calendar = pc.replace_substring_regex(calendar, pattern, replacement)
    by_order = {}
    for order, formats in _DAY_FORMATS.items():
        by_order[order] = iso_dates.copy()
        by_order[order][is_other] = _first_fit(calendar, formats + _IN_EITHER_ORDER)[day.indices] + into_day
    return by_order


def _first_fit(values: pa.Array, formats: list[str]) -> np.ndarray:
    """Read each value in the first of the formats that it fits."""
    texts, moments = values.to_numpy(zero_copy_only=False), np.full(len(values), NOT_A_DATE)
    for each in formats:
        if (is_open := np.isnat(moments)).any():
            found = pd.to_datetime(texts[is_open], format=each, errors="coerce").as_unit("us")
            if "%y" in each:  # pandas starts the century with 1969
                found = found.where(~(found.year >= CENTURY_START + 100), found - pd.DateOffset(years=100))
            moments[is_open] = found
    return moments


def without_zone(moments: pd.Series, *, in_utc: bool = False) -> np.ndarray:
    """Return timestamps as microseconds on their local clock, or ``in_utc``. They may be objects of several zones."""
    if moments.dtype == np.dtype(object) and not in_utc:
        moments = moments.map(lambda moment: moment.replace(tzinfo=None) if getattr(moment, "tzinfo", None) else moment)
    if moments.dtype.kind != "M":
        moments = pd.to_datetime(moments, utc=True)
    if isinstance(moments.dtype, pd.ArrowDtype):
        moments = pd.Series(pa.array(moments).to_pandas(date_as_object=False))
    if moments.dt.tz is not None:
        moments = (moments.dt.tz_convert("UTC") if in_utc else moments).dt.tz_localize(None)
    return moments.astype("datetime64[us]").to_numpy()


def from_numbers(name: Hashable, values: np.ndarray) -> np.ndarray:
    """Read numbers in a column of dates: all as year, month and day (19970101), or all as a spreadsheet's serials."""
    is_known = np.isfinite(values)
    known = np.where(is_known, values, 0)
    if (known >= _FIRST_CALENDAR_NUMBER).any():
        codes, distinct = pd.factorize(np.where(known >= _FIRST_CALENDAR_NUMBER, known, 0))
        moments = _first_fit(pa.array([f"{number:.0f}" for number in np.floor(distinct)]), ["%Y%m%d"])[codes]
    else:
        is_serial = (known >= _SERIALS.start) & (known < _SERIALS.stop)
        moments = stamps(np.where(is_serial, known - _SERIAL_OF_EPOCH, np.nan)).to_numpy()
    is_misfit = is_known & np.isnat(moments)
    if is_misfit.any():
        raise InputError(
            f"Column {name!r} should hold dates, but {values[is_misfit][0]:.12g} is neither a date such as 19970101 "
            "nor a spreadsheet's serial number. Format the column as dates, or convert it with pd.to_datetime."
        )
    return moments


def days(moments: Any) -> np.ndarray:
    """Count days since 1970, with NaN for a missing date."""
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def written(day: float) -> str:
    """Write a whole day since 1970 as an ISO date."""
    return str(np.datetime64(int(day), "D"))


def stamps(counted: np.ndarray, unit: Literal["s", "us"] = "s") -> pd.DatetimeIndex:
    """Turn days since 1970 back into timestamps, rounded to a unit."""
    ticks = np.round(counted * (np.timedelta64(1, "D") / np.timedelta64(1, unit)))
    return pd.DatetimeIndex(ticks.astype(f"datetime64[{unit}]")).as_unit("us")


def _read_iso(values: pa.Array, in_utc: bool) -> np.ndarray:
    if not in_utc:
        values = pc.replace_substring_regex(values, rf"(:\d\d(?:\.\d+)?) ?({_ZONE})$", r"\1")
    standard = pc.utf8_upper(pc.replace_substring(values, "utc", "z")).to_pandas()
    return without_zone(pd.to_datetime(standard, format="ISO8601", utc=True, errors="coerce"))
