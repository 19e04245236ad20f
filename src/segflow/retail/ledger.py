"""Invoice lines whose columns have been found, so that any period of them can be summed up."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns import dates
from segflow.columns.kinds import Column, classify
from segflow.columns.names import check_table
from segflow.errors import InputError
from segflow.retail.customers import guest_codes, guest_notes
from segflow.retail.line_totals import LineReader, LineTotals
from segflow.retail.line_values import find_money
from segflow.retail.recipe import Recipe
from segflow.retail.roles import Roles
from segflow.support import partitions
from segflow.support.notes import notes_on


@dataclass(frozen=True)
class Ledger:
    """A pandas or Dask table of lines, how it is read, and the notes on that."""

    lines: Any
    reader: LineReader
    notes: list[str]

    @classmethod
    def of(cls, lines: Any, given: Mapping[str, Any], recipe: Recipe | None, *, with_category: bool = True) -> Ledger:
        """Find the column for each role that is not ``given``."""
        if not partitions.is_dask(lines):
            lines = check_table("lines", lines)
        notes = notes_on(partitions.header(lines))
        reader = _reader(lines, Roles(lines, given), recipe, notes, with_category)
        quantity = reader.quantity and reader.quantity.name
        columns = dict.fromkeys([reader.customer, reader.date.name, reader.money.name, quantity, reader.category])
        return cls(lines[[name for name in columns if name is not None]], reader, notes)

    def lines_by_day(self) -> pd.Series:
        """Count the lines of each day."""
        counts = pd.concat(partitions.each_part(self.lines, self.reader.lines_by_day)).groupby(level=0).sum()
        if counts.empty:
            raise self.empty_error()
        return counts

    def totals(self, first_day: float, last_day: float) -> LineTotals:
        """Add up the lines of a period. If a code turns out to stand for guests, do so again without it."""
        totals = partitions.summed(self.lines, partial(self.reader.totals, first_day, last_day))
        lines = totals.spend.groupby("customer", sort=False)["lines"].sum()
        guests = lines.index[guest_codes(lines.index, lines.to_numpy())].tolist()
        if not guests:
            return totals
        self.notes.extend(guest_notes(guests))
        return partitions.summed(self.lines, partial(replace(self.reader, guests=guests).totals, first_day, last_day))

    def empty_error(self) -> InputError:
        """Say that nothing can be summed up."""
        return InputError(
            f"No line has a customer, a date and a value. Check the columns {self.reader.customer!r} and "
            f"{self.reader.date.name!r}, and as_of."
        )


def day_of(argument: str, given: Any) -> float:
    """Return the caller's date in whole days since 1970. A number is refused, because its unit is unknown."""
    try:
        moment = None if isinstance(given, int | float) else pd.to_datetime(given, format="ISO8601")
    except TypeError, ValueError:
        moment = None
    if not isinstance(moment, pd.Timestamp):
        raise InputError(f"{argument} must be a date, such as '2024-12-31', not {given!r}.")
    local_moment = moment.tz_localize(None).to_datetime64()
    return float(np.floor(dates.days(local_moment)))


def _reader(lines: Any, roles: Roles, recipe: Recipe | None, notes: list[str], with_category: bool) -> LineReader:
    """Find the columns, and decide on a sample how each is read. Append to ``notes`` what was decided."""
    customer, date = roles.needed("customer"), roles.needed("date")
    money = find_money(lines, roles, is_settled=recipe is not None)
    category = roles.optional("category") if with_category else None
    if recipe is not None:
        category = roles.needed("category") if recipe.share_columns else None
        if money.is_unit_price and recipe.quantity is not None:
            roles.needed("quantity")
    measures = [name for name in dict.fromkeys([date, money.column, money.quantity]) if name is not None]
    sample = partitions.in_memory("lines", lines[measures])

    def column(name: Hashable, kind: str) -> Column:
        classified, _ = classify(name, sample[name], kind)
        notes.extend(classified.notes)
        return Column(name, kind, style=classified.style)

    money_column = column(money.column, "numeric")
    quantity = None if money.quantity is None else column(money.quantity, "numeric")
    notes.append(money.note)
    return LineReader(customer, column(date, "date"), money_column, quantity, money.is_unit_price, category)
