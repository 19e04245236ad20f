"""What each customer spent before a day, and from that day on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns import dates
from segflow.errors import InputError
from segflow.retail.ledger import Ledger, day_of
from segflow.retail.span import busy_span
from segflow.support.notes import left_out


def spend_before_and_after(lines: Any, given: Mapping[str, Any], start: Any) -> pd.DataFrame:
    """Return each customer's net spend ``before`` and ``after``. With no ``start``, the span is cut in the middle."""
    ledger = Ledger.of(lines, given, recipe=None, with_category=False)
    first_day, last_day = busy_span(ledger.lines_by_day())
    start_day = np.ceil((first_day + last_day) / 2) if start is None else day_of("start", start)
    if not first_day < start_day <= last_day:
        first, last = dates.written(first_day), dates.written(last_day)
        raise InputError(f"The lines run from {first} to {last}. They must cover days before the start, and after it.")
    before, after = ledger.totals(-np.inf, start_day - 1), ledger.totals(start_day, last_day)
    sums = {"before": before.spend, "after": after.spend}
    table = pd.DataFrame({name: spend.groupby("customer", sort=False)["value"].sum() for name, spend in sums.items()})
    days_after = int(last_day - start_day) + 1
    notes = [
        *ledger.notes,
        f"Spend is summed over the {days_after:,} days from {dates.written(start_day)}, "
        "with 0 for those who did not come.",
        *left_out(after.counts["unreadable"], "lines without a date or a value"),
        *left_out(after.counts["later"], "lines dated far after the rest"),
    ]
    table = table.fillna(0)
    table.attrs = {"notes": list(dict.fromkeys(notes)), "days_after": days_after}
    return table
