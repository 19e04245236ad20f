"""What the report says about itemsets, rules, coupons, back-tests and allocations."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from segflow.coupons.views import NOT_UPLIFT, backtest_view, coupons_view, rules_view
from segflow.reports import coupon_plots
from segflow.reports.section import Section, figure_card
from segflow.support.display import View
from segflow.support.notes import notes_on, worded

if TYPE_CHECKING:
    from segflow.coupons.result import Allocation

_TABLE_ROWS = 15

_BOUGHT_TOGETHER = "What is bought together"
_HOW_TO_READ_RULES = (
    "Confidence is the share of baskets with the first items that also hold the last. Lift is how many times as often "
    "they do as baskets at large. Items that go together need not cause each other."
)
_RESPONSE_IS_ASSUMED = "Values rest on the assumed response to a coupon, which baskets cannot show."


def itemsets(table: pd.DataFrame) -> list[Section]:
    """Describe frequent itemsets."""
    section = Section(
        title=_BOUGHT_TOGETHER,
        verdict=f"{len(table):,} frequent itemsets",
        overview=figure_card("Itemsets", coupon_plots.itemsets(table)),
        remarks=worded(notes_on(table)),
    )
    return [section]


def rules(table: pd.DataFrame) -> list[Section]:
    """Describe association rules, and list the first ones."""
    section = Section(
        title=_BOUGHT_TOGETHER,
        verdict=f"{len(table):,} rules",
        method=_HOW_TO_READ_RULES,
        overview=figure_card("Rules", coupon_plots.rules(table)),
        remarks=worded(notes_on(table)),
    )
    return [_with_details(section, rules_view(table, count=_TABLE_ROWS))]


def coupons(table: pd.DataFrame) -> list[Section]:
    """Describe the coupons that were chosen for receipts, and list the commonest ones."""
    section = Section(
        title="The coupon on each receipt",
        verdict=f"{len(table):,} coupons",
        method=_HOW_TO_READ_RULES,
        overview=figure_card("Coupons", coupon_plots.coupons(table)),
        remarks=worded(notes_on(table)),
    )
    return [_with_details(section, coupons_view(table, count=_TABLE_ROWS))]


def backtest(table: pd.DataFrame) -> list[Section]:
    """Describe a back-test by the ranking that has the highest hit rate, and list all rankings."""
    hit_rates = table["hit_rate"]
    best_ranking = hit_rates.idxmax()
    section = Section(
        title="Do the rules hold later?",
        verdict=f"{hit_rates[best_ranking]:.1%} hits by {best_ranking}",
        method=NOT_UPLIFT,
        overview=figure_card("Back-test", coupon_plots.backtest(table)),
        remarks=worded(notes_on(table)),
    )
    return [_with_details(section, backtest_view(table))]


def allocation(result: "Allocation") -> list[Section]:
    """Describe an allocation of coupons, and list the most valuable ones."""
    view = result.view()
    section = Section(
        title="Coupons under a budget",
        verdict=f"Expected value {result.value:,.2f}",
        lead=view.headline,
        method=" ".join([*view.remarks, _RESPONSE_IS_ASSUMED]),
        overview=figure_card("Value by coupon", coupon_plots.allocation(result)),
        table=View("The most valuable coupons", view.header, view.rows),
    )
    return [section]


def _with_details(section: Section, view: View) -> Section:
    """Add a table's printed view to its section: the headline as the lead, and the rows below the plot."""
    return replace(section, lead=f"{view.headline}.", table=View("In detail", view.header, view.rows))
