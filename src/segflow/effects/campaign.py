"""Turn invoice lines and the coupons of a campaign with a holdout into a table for :func:`effect`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from segflow.columns.text import level_keys, yes_level
from segflow.effects.effect import effect
from segflow.errors import InputError
from segflow.retail.customers import customer_keys
from segflow.retail.periods import spend_before_and_after
from segflow.support.display import percent
from segflow.support.level import POWER
from segflow.support.notes import left_out, notes_on

TREATMENT, OUTCOME, BEFORE = "coupon", "spend", "spend_before"


def campaign_table(lines: Any, roles: Mapping[str, Any], coupons: pd.DataFrame, start: Any) -> pd.DataFrame:
    """Return a row for each customer for whom a coupon was chosen, with zeros for those who did not come.

    ``coupons`` has the columns ``customer`` and ``holdout``. With no ``start``, the lines are cut in the middle.
    """
    known = coupons.dropna(subset="customer")
    flags = level_keys(known["holdout"].tolist())
    is_withheld = pd.Series(flags, index=customer_keys(known["customer"])) == yes_level(list(set(flags)))
    by_customer = is_withheld.groupby(level=0)
    is_held_out = by_customer.any()
    if in_both := (is_held_out != by_customer.all()).sum():
        raise InputError(
            f"Some customers are both held out and not ({in_both:,}). Give only files of one --holdout and one --seed."
        )
    if not is_held_out.any():
        raise InputError("The coupons need customers who were held out, and others who were not. Check the file.")

    spend = spend_before_and_after(lines, roles, start)
    by_key = spend.groupby(customer_keys(spend.index)).sum()
    if not is_held_out.index.isin(by_key.index).any():
        raise InputError("No customer of the coupons is in the lines. Check that both files name customers alike.")
    table = by_key.reindex(is_held_out.index, fill_value=0).rename(columns={"before": BEFORE, "after": OUTCOME})
    table = table.assign(**{TREATMENT: is_held_out.map({True: "no", False: "yes"})})
    guests = left_out(len(coupons) - len(known), "coupons for guests")
    table.attrs = {**spend.attrs, "notes": notes_on(spend) + guests}
    return table


def what_it_can_show(lines: Any, roles: Mapping[str, Any], coupons: pd.DataFrame) -> str:
    """Rehearse the measurement on the second half of the lines, in which no coupon has had an effect yet."""
    table = campaign_table(lines, roles, coupons, start=None)
    rehearsal = effect(table, TREATMENT, OUTCOME, adjust=BEFORE)
    if not rehearsal.without_treatment > 0:
        raise InputError("The customers' spend is not positive.")
    share = percent(rehearsal.detectable / rehearsal.without_treatment)
    return (
        f"Judged by these lines, {table.attrs['days_after']:,} days with this holdout can detect a change in spend of "
        f"{share} or more, with a chance of {POWER:.0%}. segflow effect measures it."
    )
