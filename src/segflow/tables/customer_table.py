"""Invoice lines: find their columns, and sum them up for each customer."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError
from segflow.support.notes import left_out, worded
from segflow.support.partitions import is_dask
from segflow.tables import dates
from segflow.tables.kinds import FEW_ROWS
from segflow.tables.names import check_table
from segflow.tables.roles import factorize_keys, read_measure, role_column
from segflow.tables.text import Levels, Text

_MOST_CATEGORIES = 30


def customer_table(
    lines: pd.DataFrame,
    *,
    customer: Hashable | None = None,
    date: Hashable | None = None,
    quantity: Hashable | None = None,
    price: Hashable | None = None,
    amount: Hashable | None = None,
    category: Hashable | None = None,
    as_of: Any = None,
) -> pd.DataFrame:
    """Turn invoice lines into a row for each customer: ``recency`` in days, ``purchase_days`` and net ``spend``.

    Where there is a category, ``share_<category>`` gives its part of the spend. Returns, which are lines of negative
    value, are netted. Guests, who have no customer, are left out. ``attrs`` says how many lines and how much money
    that touched, as ``notes`` and as ``return_lines``, ``return_amount``, ``guest_lines`` and ``guest_amount``.

    Parameters
    ----------
    customer, date, quantity, price, amount, category
        The columns, where they do not have one of the usual names. A line's value is its ``amount``, or else its
        ``quantity`` times its ``price``.
    as_of
        The day from which recency is counted. Later lines are left out. By default, the last day in the data.

    Examples
    --------
    >>> lines = pd.DataFrame({"CustomerID": [7, 7, None], "Date": ["2024-01-01", "2024-01-05", "2024-01-11"],
    ...                       "Qty": [3, -1, 1], "UnitPrice": 2.5})
    >>> customer_table(lines)
                recency  purchase_days  spend
    CustomerID
    7              10.0              1    5.0
    """
    if is_dask(lines):
        raise InputError("customer_table needs the lines in memory. Pass the columns that it uses, with .compute().")
    lines = check_table("lines", lines)
    notes = list(lines.attrs.get("notes", ()))
    customer, date = (
        role_column(lines, role, given, needed=True) for role, given in (("customer", customer), ("date", date))
    )
    category = role_column(lines, "category", category)
    value, day = _values(lines, quantity, price, amount, notes), np.floor(read_measure(lines, date, "date", notes))
    who, people = factorize_keys(lines[customer])
    unread = ~np.isfinite(value) | np.isnan(day)
    if (unread | (who < 0)).all():
        raise InputError(f"No line has a customer, a date and a value. Check the columns {customer!r} and {date!r}.")
    today = day[~unread].max() if as_of is None else np.floor(day_of("as_of", as_of))
    usable = ~unread & (day <= today)
    guests, kept = usable & (who < 0), usable & (who >= 0)
    returns = kept & (value < 0)
    touched = {
        "guest": (int(guests.sum()), round(float(value[guests].sum()), 6)),
        "return": (int(returns.sum()), round(float(0 - value[returns].sum()), 6)),
    }
    notes += left_out(int(unread.sum()), "lines without a date or a value")
    notes += left_out(int((~unread & ~usable).sum()), "lines after as_of")
    for key, said in (("guest", "Left out: guests' lines"), ("return", "Netted: returned lines")):
        count, worth = touched[key]
        if count:
            notes.append(f"{said} ({count:,}), worth {worth:,.2f}.")

    sales = pd.DataFrame({"who": who[kept], "day": day[kept], "value": value[kept]})
    bought = sales[sales["value"] > 0].groupby("who")["day"]
    spend = sales.groupby("who")["value"].sum().round(8) + 0.0
    table = pd.DataFrame(
        {
            "recency": today - bought.max(),
            "purchase_days": bought.nunique().reindex(spend.index, fill_value=0),
            "spend": spend,
        }
    )
    if category is not None:
        table = table.join(_shares(sales, Levels.of(Text.of(lines[category][kept]))))
    table.index = people[table.index].rename(customer)
    table = table if pd.api.types.infer_dtype(people).startswith("mixed") else table.sort_index()
    table.attrs = {"notes": worded(notes)} | {
        f"{who}_{what}": n for who, pair in touched.items() for what, n in zip(("lines", "amount"), pair, strict=True)
    }
    return table


def day_of(name: str, given: Any) -> float:
    """Return a date that the caller gave, in days."""
    try:
        stamp = pd.to_datetime(given, format="ISO8601") if not isinstance(given, int | float) else pd.NaT
    except (TypeError, ValueError):
        stamp = pd.NaT
    if not isinstance(stamp, pd.Timestamp):
        raise InputError(f"{name} must be a date, such as '2024-12-31', not {given!r}.")
    return float(dates.days(stamp.tz_localize(None).to_datetime64()))


def _values(lines: pd.DataFrame, quantity: Any, price: Any, amount: Any, notes: list[str]) -> np.ndarray:
    """Return each line's value. It is negative if the quantity or the money is, as some systems negate both."""
    amount = None if price is not None and amount is None else role_column(lines, "amount", amount)
    money = role_column(lines, "price", price, needed=True) if amount is None else amount
    quantity = role_column(lines, "quantity", quantity)
    each, count = (
        read_measure(lines, money, "numeric", notes),
        np.ones(len(lines)) if quantity is None else read_measure(lines, quantity, "numeric", notes),
    )
    multiplied = amount is None and quantity is not None
    notes.append(f"A line's value is {f'{quantity!r} times ' * multiplied}{money!r}.")
    return np.abs(each * count if multiplied else each) * np.where((each < 0) | (count < 0), -1, 1)


def _shares(sales: pd.DataFrame, levels: Levels) -> pd.DataFrame:
    """Divide each customer's net spend among the categories. Small, rarely bought and missing ones are one."""
    known = levels.codes >= 0
    totals = np.bincount(levels.codes[known], sales["value"][known], len(levels.names))
    leading = [
        k for k in np.argsort(-totals, kind="stable") if levels.counts[k] >= FEW_ROWS or len(totals) <= _MOST_CATEGORIES
    ]
    names = np.full(len(totals) + 1, "share_(other)", object)
    for k in leading[:_MOST_CATEGORIES]:
        names[k] = f"share_{levels.names[k].as_py()}"
    column, titles = pd.factorize(names, sort=True)
    net = sales.groupby(["who", column[levels.codes]])["value"].sum().round(8).clip(lower=0).unstack(fill_value=0)
    return net.div(net.sum(axis=1).replace(0, np.nan), axis=0).set_axis(titles[net.columns], axis=1)
