"""The bins along one attribute: where they stand, and what they are called in the user's units."""

from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property
from typing import Literal

import numpy as np

from segflow.columns.dates import days, stamps
from segflow.retail.recipe import SHARE_PREFIX
from segflow.support.display import MAX_PLAIN, MIN_PLAIN, number

_MIN_DIGITS = 3
_MAX_DIGITS = 17  # enough to tell any two floats apart

# A date has no digits to add, so it gains minutes and then milliseconds as more precision is asked for.
_DATE_UNITS: dict[int, Literal["D", "m", "ms"]] = {_MIN_DIGITS: "D", _MIN_DIGITS + 1: "m"}
_MILLISECONDS_IN_DAY = 86_400e3

# Numbers that all lie in this range are taken for years, and written without a thousands separator.
_FIRST_YEAR, _LAST_YEAR = 1800, 2200


class Extent(Enum):
    """What a run of neighboring bins covers, which decides how it is named."""

    LEVELS = auto()  # of an ordered category
    ONE_VALUE = auto()
    BOUNDED = auto()
    OPEN_BELOW = auto()
    OPEN_ABOVE = auto()
    EVERYTHING = auto()


@dataclass(frozen=True)
class Bins:
    """The bins along a numeric, date or ordered attribute.

    Attributes
    ----------
    attribute
        The name of the attribute.
    kind
        ``"numeric"``, ``"date"`` or ``"ordered"``, or ``"categorical"`` on an axis of a grid.
    user_defined
        Whether the user gave the bins, as edges or as ordered levels. Otherwise they are quantile bins.
    percentiles
        The mid-percentile of each bin, with both sides pooled.
    averages
        The average value in each bin.
    low, high
        The least and the greatest value of each quantile bin, or the edges of each user-defined bin.
    side_averages
        The average value of each side in each bin.
    side_means, side_errors
        The mean of the segment and of the baseline, or NaN if a value is infinite, and their standard errors.
    levels
        The names of the ordered levels.
    has_few_rows
        Which bins hold too few rows for their level to be named.
    """

    attribute: str
    kind: str
    user_defined: bool
    percentiles: np.ndarray
    averages: np.ndarray
    low: np.ndarray
    high: np.ndarray
    side_averages: np.ndarray
    side_means: np.ndarray
    side_errors: np.ndarray
    levels: list[str]
    has_few_rows: np.ndarray

    def __len__(self) -> int:
        return len(self.low)

    def positions(self, scale: str) -> np.ndarray:
        """Return where the bins stand for the score."""
        if scale == "value":
            return self.averages
        if self.user_defined:
            return np.arange(len(self), dtype=float)
        return self.percentiles

    def gaps(self, scale: str) -> np.ndarray:
        """Return the distance from each bin to the next."""
        return np.diff(self.positions(scale))

    def extent(self, first: int, last: int) -> Extent:
        """Tell what the bins from ``first`` to ``last`` cover. The end bins are open, so that no outlier is shown."""
        if self.kind in ("ordered", "categorical"):
            return Extent.LEVELS
        if self.low[first] == self.high[last]:
            return Extent.ONE_VALUE
        if self.user_defined:
            open_below = self.low[first] == -np.inf
            open_above = self.high[last] == np.inf
        else:
            open_below = first == 0
            open_above = last == len(self) - 1
        if open_below and open_above:
            return Extent.EVERYTHING
        if open_below:
            return Extent.OPEN_BELOW
        if open_above:
            return Extent.OPEN_ABOVE
        return Extent.BOUNDED

    def name(self, first: int, last: int) -> str:
        """Name the bins from ``first`` to ``last``."""
        low, high = self.low[first], self.high[last]
        is_date = self.kind == "date"
        match self.extent(first, last):
            case Extent.LEVELS:
                if first == last:
                    return self._level_name(first)
                return f"{self._level_name(first)} to {self._level_name(last)}"
            case Extent.ONE_VALUE:
                return self.format(low)
            case Extent.BOUNDED:
                return f"{self.format(low)} to {self.format(high)}"
            case Extent.OPEN_BELOW:
                # A quantile bin includes its greatest value, so the limit is where the next bin starts.
                limit = self.format(high if self.user_defined else self.low[last + 1])
                return f"before {limit}" if is_date else f"under {limit}"
            case Extent.OPEN_ABOVE:
                limit = self.format(low)
                return f"{limit} or later" if is_date else f"{limit} or more"
            case Extent.EVERYTHING:
                return "any value"

    def names(self) -> list[str]:
        """Name each bin."""
        return [self.name(position, position) for position in range(len(self))]

    def format(self, value: float) -> str:
        """Write a value with just enough digits to tell the bins apart."""
        return self._as_year_if_one(self._format_with(value, self._digits))

    def average(self, value: float) -> str:
        """Write a mean. That of years needs a decimal to say anything."""
        return self._as_year_if_one(self._format_with(value, _MIN_DIGITS + 2 * self._are_years))

    def rounded(self, value: float, digits: int) -> tuple[float, str]:
        """Round a value to some digits, or a date to a unit of time. Return it with a text that says exactly that."""
        if not np.isfinite(value):
            return value, str(value)
        if self.kind == "date":
            text = _date(value, max(digits, _MIN_DIGITS))
            return float(days(np.datetime64(text))), text
        value = float(f"{value:.{digits}g}")
        return value, self.exactly(value)

    def exactly(self, value: float) -> str:
        """Write a value with all of its digits."""
        if self.kind == "date":
            return str(stamps(np.array([value]), "us")[0]).removesuffix(" 00:00:00")
        if self._are_shares:
            return f"{(100 * Decimal(repr(float(value)))).normalize():f}%"
        is_plain = value == 0 or MIN_PLAIN <= abs(value) < MAX_PLAIN
        return self._as_year_if_one(f"{float(value) + 0.0:,}".removesuffix(".0") if is_plain else str(float(value)))

    def condition(self, part: slice) -> str:
        """Word some bins at one end, or one level, as a condition that holds for exactly their rows."""
        first, last = part.start, part.stop - 1
        if self.extent(first, last) is Extent.LEVELS:
            return f"{self.attribute} {'=' if first == last else 'from'} {self.name(first, last)}"
        cut = part.stop if first == 0 else first
        limits = (self.rounded(self.low[cut], digits) for digits in range(_MIN_DIGITS, _MAX_DIGITS))
        between = (text for value, text in limits if self.high[cut - 1] < value <= self.low[cut])
        limit = next(between, self.exactly(self.low[cut]))
        if self.kind == "date":
            return f"{self.attribute} {'before' if first == 0 else 'on or after'} {limit}"
        return f"{self.attribute} under {limit}" if first == 0 else f"{self.attribute} of {limit} or more"

    @property
    def _are_shares(self) -> bool:
        """Whether the attribute is a category's share of spend, which is written as a percentage."""
        return (
            self.attribute.startswith(SHARE_PREFIX)
            and self.kind == "numeric"
            and bool(self.low[0] >= 0 and self.high[-1] <= 1)
        )

    @property
    def _are_years(self) -> bool:
        return self.kind == "numeric" and bool(self.averages[0] >= _FIRST_YEAR and self.averages[-1] <= _LAST_YEAR)

    def _as_year_if_one(self, text: str) -> str:
        return text.replace(",", "") if self._are_years else text

    def _level_name(self, position: int) -> str:
        return f"level {position + 1}" if self.has_few_rows[position] else self.levels[position]

    def _format_with(self, value: float, digits: int) -> str:
        if self._are_shares:
            return f"{number(100 * value, digits)}%"
        if self.kind == "date" and np.isfinite(value):
            return _date(value, digits)
        return number(value, digits)

    @cached_property
    def _digits(self) -> int:
        """The fewest significant digits with which the starts of all bins read differently."""
        starts = np.unique(self.low)
        for digits in range(_MIN_DIGITS, _MAX_DIGITS):
            texts = {self._format_with(start, digits) for start in starts}
            if len(texts) == len(starts):
                return digits
        return _MAX_DIGITS


def _date(days_since_1970: float, digits: int) -> str:
    timestamp = np.datetime64(round(days_since_1970 * _MILLISECONDS_IN_DAY), "ms")
    iso_text = np.datetime_as_string(timestamp, unit=_DATE_UNITS.get(digits, "ms"))
    return str(iso_text).replace("T", " ")
