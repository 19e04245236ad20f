"""Add up invoice lines by customer. The totals of a table's partitions add up to those of the table."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from segflow.columns.kinds import Column
from segflow.columns.text import Text
from segflow.retail.line_columns import factorize_keys
from segflow.retail.line_values import line_values


@dataclass(frozen=True)
class LineTotals:
    """What some lines add up to.

    Attributes
    ----------
    spend
        The net ``value`` and the number of ``lines`` of each ``customer`` and ``category``, which is "" if missing.
    visits
        Each ``customer`` and ``day`` with a purchase.
    counts
        The lines that were left out or netted, and their worth.
    """

    spend: pd.DataFrame
    visits: pd.DataFrame
    counts: Counter[str]

    def __add__(self, other: LineTotals) -> LineTotals:
        spend = _stacked(self.spend, other.spend).groupby(["customer", "category"], sort=False, as_index=False).sum()
        counts = self.counts.copy()
        counts.update(other.counts)  # unlike +, this keeps negative sums
        return LineTotals(spend, _stacked(self.visits, other.visits).drop_duplicates(), counts)


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([part for part in (first, second) if len(part)] or [first], ignore_index=True)


@dataclass(frozen=True)
class LineReader:
    """The columns of invoice lines, each of which is read in one style in all partitions."""

    customer: Hashable
    date: Column
    money: Column
    quantity: Column | None
    is_unit_price: bool
    category: Hashable | None
    guests: Sequence[Hashable] = ()  # the customers' codes that stand for guests

    def days_and_values(self, lines: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return each line's day and value. The day is NaN if either cannot be read."""
        units = None if self.quantity is None else _floats(self.quantity, lines)
        values = line_values(_floats(self.money, lines), units, self.is_unit_price)
        return np.where(np.isfinite(values), np.floor(_floats(self.date, lines)), np.nan), values

    def lines_by_day(self, lines: pd.DataFrame) -> pd.Series:
        days, _ = self.days_and_values(lines)
        return pd.Series(days).value_counts(sort=False)

    def totals(self, first_day: float, last_day: float, lines: pd.DataFrame) -> LineTotals:
        """Add up the lines of a period."""
        days, values = self.days_and_values(lines)
        codes, customers = factorize_keys(lines[self.customer])
        if self.guests:
            codes = np.where(np.append(customers.isin(self.guests), True)[codes], -1, codes)
        is_in_period = (first_day <= days) & (days <= last_day)
        is_sale, is_guest = is_in_period & (codes >= 0), is_in_period & (codes < 0)
        is_return = is_sale & (values < 0)
        counts = Counter(
            unreadable=int(np.isnan(days).sum()),
            earlier=int((days < first_day).sum()),
            later=int((days > last_day).sum()),
            guest_lines=int(is_guest.sum()),
            guest_amount=values[is_guest].sum(),
            return_lines=int(is_return.sum()),
            return_amount=-values[is_return].sum(),
        )

        sales = pd.DataFrame({"customer": codes, "category": -1, "day": days, "value": values})
        spellings = np.array([""], object)
        if self.category is not None:
            text = Text.of(lines[self.category])
            sales["category"], spellings = text.codes, np.array([*text.values.to_pylist(), ""], object)
        sales = sales[is_sale]
        spend = sales.groupby(["customer", "category"], as_index=False)["value"].agg(value="sum", lines="size")
        # A return lowers the spend, but its day is not a day of purchase.
        visits = sales.loc[sales["value"] > 0, ["customer", "day"]].drop_duplicates()
        return LineTotals(
            spend.assign(customer=customers[spend["customer"]], category=spellings[spend["category"]]),
            visits.assign(customer=customers[visits["customer"]]),
            counts,
        )


def _floats(column: Column, lines: pd.DataFrame) -> np.ndarray:
    values = column.read(lines[column.name])
    assert isinstance(values, np.ndarray)
    return values
