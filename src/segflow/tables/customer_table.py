"""Sum up invoice lines into a row for each customer, with recency, frequency, spend and shares of categories."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError
from segflow.support.notes import left_out, notes_on, worded
from segflow.support.partitions import check_in_memory
from segflow.tables import dates
from segflow.tables.kinds import FEW_ROWS
from segflow.tables.line_columns import factorize_keys, read_measure
from segflow.tables.line_values import find_money
from segflow.tables.names import check_table
from segflow.tables.notes import GuestLinesLeftOut, ReturnsNetted
from segflow.tables.roles import Roles
from segflow.tables.text import Levels, Text

_MAX_CATEGORIES = 30  # the rest share one column

# Sums of money are rounded, so that a purchase and its return cancel exactly.
_SPEND_DECIMALS = 8
_REPORTED_DECIMALS = 6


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

    If the lines have a category, ``share_<category>`` is its part of the customer's spend. Returns, which are lines of
    negative value, are subtracted. Lines of guests, which have no customer, are left out. The table's ``attrs`` hold
    the ``notes``, and the counts and sums ``return_lines``, ``return_amount``, ``guest_lines`` and ``guest_amount``.

    Parameters
    ----------
    lines
        A table with a row for each invoice line.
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
    check_in_memory(lines, "customer_table needs the lines in memory. Pass the columns that it uses, with .compute().")
    lines = check_table("lines", lines)
    notes = notes_on(lines)
    given = {"customer": customer, "date": date, "quantity": quantity, "price": price, "amount": amount}
    roles = Roles(lines, given | {"category": category})
    customer, date, category = roles.needed("customer"), roles.needed("date"), roles.optional("category")

    money = find_money(lines, roles)
    values = money.values(lines, notes)
    notes.append(money.note)
    days = np.floor(read_measure(lines, date, "date", notes))
    customer_codes, customers = factorize_keys(lines[customer])
    has_customer = customer_codes >= 0
    is_readable = np.isfinite(values) & ~np.isnan(days)
    if not (is_readable & has_customer).any():
        raise InputError(f"No line has a customer, a date and a value. Check the columns {customer!r} and {date!r}.")

    last_day = days[is_readable].max() if as_of is None else _day_of(as_of)
    is_in_period = is_readable & (days <= last_day)
    is_sale = is_in_period & has_customer
    guests = _guest_lines(values[is_in_period & ~has_customer])
    returns = _returned_lines(values[is_sale & (values < 0)])
    notes += left_out(int((~is_readable).sum()), "lines without a date or a value")
    notes += left_out(int((is_readable & ~is_in_period).sum()), "lines after as_of")
    notes += [note for note in (guests, returns) if note.count]

    sales = pd.DataFrame({"customer": customer_codes[is_sale], "day": days[is_sale], "value": values[is_sale]})
    table = _recency_frequency_spend(sales, last_day)
    if category is not None:
        categories = Levels.of(Text.of(lines[category][is_sale]))
        table = table.join(_category_shares(sales, categories))
    table.index = customers[table.index].rename(customer)
    can_be_sorted = not pd.api.types.infer_dtype(customers).startswith("mixed")
    if can_be_sorted:
        table = table.sort_index()
    table.attrs = {
        "notes": worded(notes),
        "guest_lines": guests.count,
        "guest_amount": guests.amount,
        "return_lines": returns.count,
        "return_amount": returns.amount,
    }
    return table


def _day_of(as_of: Any) -> float:
    """Return the caller's date in whole days since 1970. A number is refused, because its unit is unknown."""
    try:
        moment = None if isinstance(as_of, int | float) else pd.to_datetime(as_of, format="ISO8601")
    except (TypeError, ValueError):
        moment = None
    if not isinstance(moment, pd.Timestamp):
        raise InputError(f"as_of must be a date, such as '2024-12-31', not {as_of!r}.")
    local_moment = moment.tz_localize(None).to_datetime64()
    return float(np.floor(dates.days(local_moment)))


def _guest_lines(values: np.ndarray) -> GuestLinesLeftOut:
    return GuestLinesLeftOut(len(values), round(float(values.sum()), _REPORTED_DECIMALS))


def _returned_lines(values: np.ndarray) -> ReturnsNetted:
    return ReturnsNetted(len(values), round(abs(float(values.sum())), _REPORTED_DECIMALS))


def _recency_frequency_spend(sales: pd.DataFrame, last_day: float) -> pd.DataFrame:
    """Sum up the sales by customer. A return lowers the spend, but its day is not a day of purchase."""
    purchase_days = sales[sales["value"] > 0].groupby("customer")["day"]
    spend = sales.groupby("customer")["value"].sum().round(_SPEND_DECIMALS)
    return pd.DataFrame(
        {
            "recency": last_day - purchase_days.max(),
            "purchase_days": purchase_days.nunique().reindex(spend.index, fill_value=0),
            "spend": spend + 0.0,  # turns -0.0 into 0.0
        }
    )


def _category_shares(sales: pd.DataFrame, categories: Levels) -> pd.DataFrame:
    """Divide each customer's net spend among the categories. A category with more returned than bought has none."""
    column_of_category, titles = pd.factorize(_share_titles(sales, categories), sort=True)
    by_customer_and_column = sales.groupby(["customer", column_of_category[categories.codes]])
    net_spend = by_customer_and_column["value"].sum().round(_SPEND_DECIMALS).clip(lower=0).unstack(fill_value=0)
    total_spend = net_spend.sum(axis=1).replace(0, np.nan)
    shares = net_spend.div(total_spend, axis=0)
    return shares.set_axis(titles[net_spend.columns], axis=1)


def _share_titles(sales: pd.DataFrame, categories: Levels) -> np.ndarray:
    """Return the title of the column for each category, and last for a missing one, whose code is -1.

    If there are too many categories, those with little spend or few lines join the missing one in ``share_(other)``.
    """
    category_count = len(categories.names)
    has_category = categories.codes >= 0
    spend = np.bincount(categories.codes[has_category], sales["value"][has_category], category_count)
    ranked = np.argsort(-spend, kind="stable")
    if category_count > _MAX_CATEGORIES:
        ranked = ranked[categories.counts[ranked] >= FEW_ROWS]

    titles = np.full(category_count + 1, "share_(other)", object)
    for category in ranked[:_MAX_CATEGORIES]:
        titles[category] = f"share_{categories.names[category].as_py()}"
    return titles
