"""What the report says about itemsets, rules, coupons, back-tests and allocations."""

from collections import Counter

import pandas as pd

from segflow.coupons.views import NOT_UPLIFT, backtest_verdict, backtest_view, coupons_view, printed_coupons, rules_view
from segflow.reports import coupon_plots
from segflow.reports.section import Finding, Section, figure_card
from segflow.retail.item_names import ItemNames, names_on
from segflow.support.display import View, percent
from segflow.support.notes import notes_on
lazy from segflow.coupons.allocation.result import Allocation

_TABLE_ROWS = 15
_FINDINGS = 3

_BOUGHT_TOGETHER = "What is bought together"
_HOW_TO_READ_RULES = (
    "Confidence is the share of baskets with the first items that also hold the last. Lift is how many times as often "
    "they do as baskets at large. Items that go together need not cause each other."
)
_RESPONSE_IS_ASSUMED = "Baskets cannot show how customers respond to a coupon. A holdout can."


def itemsets(table: pd.DataFrame) -> list[Section]:
    """Describe frequent itemsets."""
    section = Section(
        title=_BOUGHT_TOGETHER,
        verdict=f"{len(table):,} frequent itemsets",
        overview=figure_card("Itemsets", coupon_plots.itemsets(table)),
        notes=notes_on(table),
    )
    return [section]


def rules(table: pd.DataFrame) -> list[Section]:
    """Describe association rules, and list the first ones."""
    view = rules_view(table, count=_TABLE_ROWS)
    section = Section(
        title=_BOUGHT_TOGETHER,
        verdict=f"Lifts of up to {table['lift'].max():,.1f}" if len(table) else "No rules",
        method=_HOW_TO_READ_RULES,
        lead=f"{view.headline}.",
        overview=figure_card("The strongest rules", coupon_plots.rules(table)),
        table=View("In detail", view.header, view.rows),
        notes=notes_on(table),
    )
    return [section]


def coupons(table: pd.DataFrame) -> list[Section]:
    """Say which coupons were chosen or could be, for whom and why."""
    view = coupons_view(table, count=_TABLE_ROWS)
    printed = printed_coupons(table)
    are_candidates = table.attrs.get("are_candidates", False)
    section = Section(
        title="The coupons that receipts could get" if are_candidates else "The coupon on each receipt",
        verdict=f"{len(printed):,} {'candidates, none chosen yet' if are_candidates else 'coupons'}",
        lead=" ".join([f"{view.headline}.", *view.remarks]),
        findings=_leading_coupons(printed, names_on(table)),
        method="Items that go together need not cause each other.",
        overview=figure_card("The commonest coupons", coupon_plots.coupons(table)),
        table=View("Which coupons, and why", view.header, view.rows),
        notes=notes_on(table),
    )
    return [section]


def _leading_coupons(printed: pd.DataFrame, names: ItemNames) -> list[Finding]:
    """Say who gets the commonest coupons."""
    findings = []
    for coupon, count in printed["coupon"].value_counts().head(_FINDINGS).items():
        own = printed[printed["coupon"] == coupon]
        text = f"On {count:,} receipts"
        if "customer" in own:
            text += f", for {own['customer'].nunique():,} known customers"
        if "antecedents" in own:
            triggers = Counter(item for items in own["antecedents"] for item in items)
            for item, times in triggers.most_common(1):
                text += f". Buying {names.name(item) or item} led to {percent(times / count)} of them"
        findings.append(Finding(names.beside_code(coupon), f"{text}."))
    return findings


def backtest(table: pd.DataFrame) -> list[Section]:
    """Describe a back-test by its first ranking, which is the one in use, and list all rankings."""
    view = backtest_view(table)
    in_use = table.iloc[0]
    section = Section(
        title="Do the rules hold later?",
        verdict=f"{in_use['hit_rate']:.1%} hits by {in_use.name}",
        lead=f"{view.headline}. {backtest_verdict(table)}",
        method=NOT_UPLIFT,
        overview=figure_card("Back-test", coupon_plots.backtest(table)),
        table=View("In detail", view.header, view.rows),
        notes=notes_on(table),
    )
    return [section]


def allocation(result: Allocation) -> list[Section]:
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
