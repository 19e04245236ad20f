"""Read dates in their common notations, and convert between dates and days since 1970."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from segflow.errors import InputError
from segflow.tables.text import matching

DAY_FIRST = "day"
MONTH_FIRST = "month"

CENTURY_START = 1940
"""A year of two digits falls in the hundred years that start with this one."""

NOT_A_DATE = np.datetime64("NaT", "us")

_EPOCH_YEAR = 1970
_FIRST_YEAR = 1000  # a smaller number is not taken for a full year
_LAST_YEAR = 9999
_SECONDS_PER_DAY = 86_400

# A spreadsheet counts days from 30 December 1899. Numbers outside 1927 to 2119 are more likely something else.
_SERIAL_OF_EPOCH = 25_569
_SERIALS = range(10_000, 80_000)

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
# "sep", "sept" and "september" are all 9.
_MONTH_NUMBER = {
    spelling: number for number, name in enumerate(_MONTHS, start=1) for spelling in (name[:3], name[:4], name)
}

_ZONE = r"z|utc|[-+]\d\d(?::?\d\d)?"
_ISO = rf"^\d{{4}}-\d\d(-\d\d([t ]\d\d:\d\d(:\d\d(\.\d+)?)? ?({_ZONE})?)?)?$"

# Any other date has two or three fields, as in "mar 2024", "4/3/24" and "mon, april 13th, 2024 1:05 pm".
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_FIELD = r"\d{1,4}|[a-z]{3,9}"
_FIELD_END = r"(?:st|nd|rd|th)?[-/., ]+"
_TIME = r"[t, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?P<am_pm>[ap]m)?"
_FREE_FORM = (
    rf"^(?:{_WEEKDAY})?"
    rf"(?P<first>{_FIELD}){_FIELD_END}"
    rf"(?:(?P<middle>{_FIELD}){_FIELD_END})?"
    r"(?P<last>\d{1,4})"
    rf"(?:{_TIME}(?: ?(?:{_ZONE}))?)?$"
)


def readings(values: pa.Array, *, in_utc: bool = False) -> dict[str, np.ndarray]:
    """Read lower-case text as dates, with the day first and with the month first.

    A value that does not fit is NaT. If no value could depend on the order, there is only one reading. A time with a
    zone keeps its local clock, unless it is wanted ``in_utc``.
    """
    iso_dates = np.full(len(values), NOT_A_DATE)
    is_iso = matching(values, _ISO)
    if is_iso.any():
        iso_dates[is_iso] = _read_iso(values.filter(is_iso), in_utc)

    is_free_form = ~is_iso & matching(values, _FREE_FORM)
    if not is_free_form.any():
        return {DAY_FIRST: iso_dates}

    fields = _DateFields.of(values.filter(is_free_form))
    by_order = {}
    for order in (DAY_FIRST, MONTH_FIRST):
        by_order[order] = iso_dates.copy()
        by_order[order][is_free_form] = fields.read(order)
    return by_order


def has_short_years(values: pa.Array) -> bool:
    """Tell whether any date leaves out its century."""
    return not matching(values, r"\d{4}").all()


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
    if (known[is_known] >= _FIRST_YEAR * 10_000).any():
        year, month_and_day = np.divmod(known, 10_000)
        month, day = np.divmod(month_and_day, 100)
        moments = _from_calendar(np.where(year <= _LAST_YEAR, year, 0), month, day, np.zeros(len(values)))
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


def stamps(counted: np.ndarray, unit: Literal["s", "us"] = "s") -> pd.DatetimeIndex:
    """Turn days since 1970 back into timestamps, rounded to a unit."""
    ticks = np.round(counted * (np.timedelta64(1, "D") / np.timedelta64(1, unit)))
    return pd.DatetimeIndex(ticks.astype(f"datetime64[{unit}]")).as_unit("us")


def _read_iso(values: pa.Array, in_utc: bool) -> np.ndarray:
    if not in_utc:
        values = pc.replace_substring_regex(values, rf"(:\d\d(?:\.\d+)?) ?({_ZONE})$", r"\1")
    standard = pc.utf8_upper(pc.replace_substring(values, "utc", "z")).to_pandas()
    return without_zone(pd.to_datetime(standard, format="ISO8601", utc=True, errors="coerce"))


@dataclass(frozen=True)
class _DateFields:
    """The fields of free-form dates as numbers, before it is decided which is the day and which the month."""

    first: np.ndarray
    middle: np.ndarray
    last: np.ndarray
    year: np.ndarray
    seconds_into_day: np.ndarray
    first_is_year: np.ndarray
    first_is_month_name: np.ndarray
    middle_is_month_name: np.ndarray
    has_no_day: np.ndarray

    @classmethod
    def of(cls, values: pa.Array) -> "_DateFields":
        """Split values that are known to match the free form."""
        groups = pc.extract_regex(values, _FREE_FORM)
        first = _field_numbers(groups.field("first"))
        last = _field_numbers(groups.field("last"))
        first_is_year = matching(groups.field("first"), r"^\d{4}$")
        first_is_month_name = matching(groups.field("first"), "[a-z]")
        has_no_day = matching(groups.field("middle"), "^$")

        last_is_short_year = matching(groups.field("last"), r"^\d\d$")
        with_century = CENTURY_START + (last - CENTURY_START) % 100
        year = np.select([first_is_year, last_is_short_year], [first, with_century], default=last)
        # Two fields make a date only as in "mar 2024". "3/2024" and "1-5" may be anything.
        is_month_and_year = first_is_month_name & (last >= _FIRST_YEAR)
        year[has_no_day & ~is_month_and_year] = np.nan

        return cls(
            first=first,
            middle=_field_numbers(groups.field("middle")),
            last=last,
            year=year,
            seconds_into_day=_seconds_into_day(groups),
            first_is_year=first_is_year,
            first_is_month_name=first_is_month_name,
            middle_is_month_name=matching(groups.field("middle"), "[a-z]"),
            has_no_day=has_no_day,
        )

    def read(self, order: str) -> np.ndarray:
        """Return the dates. ``order`` applies only where neither a month's name nor a leading year settles it."""
        first_is_month = self.first_is_month_name
        if order == MONTH_FIRST:
            first_is_month = first_is_month | ~(self.middle_is_month_name | self.first_is_year)
        month = np.where(first_is_month, self.first, self.middle)
        day = np.select(
            [self.has_no_day, self.first_is_year, first_is_month], [1, self.last, self.middle], default=self.first
        )
        return _from_calendar(self.year, month, day, self.seconds_into_day)


def _field_numbers(field: pa.Array) -> np.ndarray:
    """Convert digits and the names of months to numbers. Any other word, and an absent field, is NaN."""
    encoded = field.dictionary_encode()
    distinct_numbers = [
        float(word) if word[:1].isdigit() else _MONTH_NUMBER.get(word, np.nan)
        for word in encoded.dictionary.to_pylist()
    ]
    return np.array(distinct_numbers, float)[encoded.indices.to_numpy()]


def _seconds_into_day(groups: pa.StructArray) -> np.ndarray:
    """Return the time of day in seconds. A date without a time is at midnight."""
    hour = _field_numbers(groups.field("hour"))
    minute = _field_numbers(groups.field("minute"))
    seconds = _field_numbers(groups.field("seconds"))
    has_am_pm = matching(groups.field("am_pm"), "m")
    is_pm = matching(groups.field("am_pm"), "p")
    hour = np.where(has_am_pm, hour % 12 + 12 * is_pm, hour)
    return np.nan_to_num(hour) * 3600 + np.nan_to_num(minute) * 60 + np.nan_to_num(seconds)


def _from_calendar(year: np.ndarray, month: np.ndarray, day: np.ndarray, seconds_into_day: np.ndarray) -> np.ndarray:
    """Assemble timestamps, with NaT for those that the calendar does not have."""
    in_range = (year >= _FIRST_YEAR) & (month >= 1) & (month <= 12) & (day >= 1) & (seconds_into_day < _SECONDS_PER_DAY)
    months = np.where(in_range, (year - _EPOCH_YEAR) * 12 + month - 1, 0).astype("datetime64[M]")
    dates = months + np.where(in_range, day - 1, 0).astype("timedelta64[D]")
    stays_in_month = dates.astype("datetime64[M]") == months  # 30 February does not
    moments = dates + np.round(seconds_into_day * 1e6).astype("timedelta64[us]")
    return np.where(in_range & stays_in_month, moments, NOT_A_DATE)
