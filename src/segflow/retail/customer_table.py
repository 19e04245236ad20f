"""Sum up invoice lines into a row for each customer, with recency, frequency, spend and shares of categories."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns import dates
from segflow.columns.kinds import FEW_ROWS
from segflow.columns.names import similar_column
from segflow.columns.text import MISSING_IN_ANY_COLUMN, level_keys
from segflow.retail.ledger import Ledger, day_of
from segflow.retail.line_totals import LineReader, LineTotals
from segflow.retail.recipe import FREQUENCY, OTHER_SHARE, RECENCY, SHARE_PREFIX, SPEND, Recipe
from segflow.retail.span import busy_span
from segflow.support.notes import left_out

_MAX_CATEGORIES = 30  # the rest share one column
_RARE_SHARE = 0.05  # of the lines; only in a tiny table do a few lines make up more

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
    They also hold the ``recipe``, by which personas that are fitted on the table make the same one from later lines.

    Parameters
    ----------
    lines
        A pandas or Dask DataFrame with a row for each invoice line. The result is in memory either way.
    customer, date, quantity, price, amount, category
        The columns, where they do not have one of the usual names. A line's value is its ``amount``, or else its
        ``quantity`` times its ``price``.
    as_of
        The day from which recency is counted. Later lines are left out. By default it is the last day in the
        data, apart from a few lines that are dated far after the rest.

    Examples
    --------
    >>> lines = pd.DataFrame({"CustomerID": [7, 7, None], "Date": ["2024-01-01", "2024-01-05", "2024-01-11"],
    ...                       "Qty": [3, -1, 1], "UnitPrice": 2.5})
    >>> customer_table(lines)
                recency  purchase_days  spend
    CustomerID
    7              10.0              1    5.0
    """
    given = {"customer": customer, "date": date, "quantity": quantity, "price": price, "amount": amount}
    return _summed_up(lines, given | {"category": category}, as_of, recipe=None)


def follow_recipe(lines: Any, recipe: Recipe, given: Mapping[str, Any], as_of: Any = None) -> pd.DataFrame:
    """Make a table with the recipe's categories, from the latest span of its length. ``given`` renames columns."""
    return _summed_up(lines, roles_for_recipe(lines.columns, recipe, given), as_of, recipe)


def roles_for_recipe(columns: Any, recipe: Recipe, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the column for each role: the one that is given, or else the recipe's if it is still there."""
    saved = {role: name for role, name in recipe.roles.items() if similar_column(columns, name) is not None}
    given = {role: name for role, name in given.items() if name is not None}
    if "price" in given or "amount" in given:
        saved = {role: name for role, name in saved.items() if role not in ("price", "amount")}
    return dict.fromkeys(recipe.roles) | saved | given


def _summed_up(lines: Any, given: Mapping[str, Any], as_of: Any, recipe: Recipe | None) -> pd.DataFrame:
    ledger = Ledger.of(lines, given, recipe)
    reader, notes = ledger.reader, ledger.notes
    lines_by_day = ledger.lines_by_day()
    if as_of is None:
        first_day, last_day = busy_span(lines_by_day)
    else:
        last_day = day_of("as_of", as_of)
        first_day, _ = busy_span(lines_by_day[lines_by_day.index <= last_day])
    if recipe is not None and first_day <= last_day:
        recipe.check_covered(int(last_day - first_day) + 1)
        first_day = max(first_day, last_day - recipe.days + 1)
    totals = ledger.totals(-np.inf if recipe is None else last_day - recipe.days + 1, last_day)
    if totals.spend.empty:
        raise ledger.empty_error()
    if as_of is None:
        notes += left_out(totals.counts["later"], "lines dated far after the rest, which as_of can bring in")
    else:
        notes += left_out(totals.counts["later"], "lines after as_of")

    span = int(last_day - first_day) + 1
    if recipe is None:
        recipe = _new_recipe(reader, totals.spend, span)
    elif span < recipe.days:
        notes.append(f"The lines cover {span:,} days, against {recipe.days:,} at the fit.")
    table = _recency_frequency_spend(totals, last_day)
    if recipe.share_columns:
        table = table.join(_category_shares(totals.spend, recipe))
    table = table.rename_axis(reader.customer)
    can_be_sorted = not pd.api.types.infer_dtype(table.index).startswith("mixed")
    if can_be_sorted:
        table = table.sort_index()
    table.attrs = _attrs(totals, notes, replace(recipe, days=span)) | {"as_of": dates.written(last_day)}
    return table


def _attrs(totals: LineTotals, notes: list[str], recipe: Recipe) -> dict[str, Any]:
    counts = totals.counts
    figures: dict[str, Any] = {name: counts[name] for name in ("guest_lines", "return_lines")}
    figures |= {
        name: round(float(counts[name]) + 0.0, _REPORTED_DECIMALS) for name in ("guest_amount", "return_amount")
    }
    notes = [
        *notes,
        *left_out(counts["unreadable"], "lines without a date or a value"),
        *left_out(counts["earlier"], f"lines before the latest {recipe.days:,} days"),
    ]
    if counts["guest_lines"]:
        notes.append(f"Left out: guests' lines ({counts['guest_lines']:,}), worth {counts['guest_amount']:,.2f}.")
    if counts["return_lines"]:
        notes.append(f"Netted: returned lines ({counts['return_lines']:,}), worth {counts['return_amount']:,.2f}.")
    return {"notes": notes, **figures, "recipe": recipe.to_dict()}


def _recency_frequency_spend(totals: LineTotals, last_day: float) -> pd.DataFrame:
    purchase_days = totals.visits.groupby("customer", sort=False)["day"]
    spend = totals.spend.groupby("customer", sort=False)["value"].sum().round(_SPEND_DECIMALS)
    return pd.DataFrame(
        {
            RECENCY: last_day - purchase_days.max().reindex(spend.index),
            FREQUENCY: purchase_days.size().reindex(spend.index, fill_value=0),
            SPEND: spend + 0.0,  # turns -0.0 into 0.0
        }
    )


def _new_recipe(reader: LineReader, spend: pd.DataFrame, days: int) -> Recipe:
    """Choose the categories that get a column: those with the most spend, unless they are on only a few lines."""
    spellings = spend.groupby("category", as_index=False)[["value", "lines"]].sum()
    spellings = spellings.assign(key=level_keys(spellings["category"])).sort_values(
        "lines", ascending=False, kind="stable"
    )
    is_missing = spellings["key"].isin(MISSING_IN_ANY_COLUMN)
    levels = spellings[~is_missing].groupby("key").agg({"category": "first", "value": "sum", "lines": "sum"})
    ranked = levels.round(_REPORTED_DECIMALS).sort_values("value", ascending=False, kind="stable")
    is_rare = ranked["lines"] < min(FEW_ROWS, _RARE_SHARE * spellings["lines"].sum())
    ranked = ranked[~is_rare].head(_MAX_CATEGORIES)
    has_other = reader.category is not None and bool(is_missing.any() or len(ranked) < len(levels))
    price, amount = (reader.money.name, None) if reader.is_unit_price else (None, reader.money.name)
    quantity = reader.quantity and reader.quantity.name
    return Recipe(
        reader.customer,
        reader.date.name,
        quantity,
        price,
        amount,
        reader.category,
        sorted(ranked["category"]),
        has_other,
        days,
    )


def _category_shares(spend: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """Divide each customer's net spend among the categories. A category with more returned than bought has none."""
    codes, spellings = pd.factorize(spend["category"])
    title_of_key = dict(zip(level_keys(recipe.categories), recipe.categories, strict=True))
    titles = np.array(
        [SHARE_PREFIX + title_of_key[key] if key in title_of_key else OTHER_SHARE for key in level_keys(spellings)],
        object,
    )
    by_column = spend.groupby(["customer", titles[codes]], sort=False)["value"].sum()
    net_spend = by_column.round(_SPEND_DECIMALS).clip(lower=0).unstack(fill_value=0)
    total_spend = net_spend.sum(axis=1).replace(0, np.nan)
    return net_spend.reindex(columns=recipe.share_columns, fill_value=0).div(total_spend, axis=0)
