"""How tables of rules, back-tests and coupons are shown, by themselves and together as a campaign."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from segflow.support.display import View, percent

if TYPE_CHECKING:
    from segflow.coupons.campaign import Campaign

MOST_POPULAR = "most popular"
"""The back-test's row for always offering the most popular item."""

NOT_UPLIFT = "A hit means that the customer bought the item anyway. It does not show what a coupon would cause."

_ROWS_SHOWN = 8


def rules_view(rules: pd.DataFrame, thresholds: str = "", count: int = _ROWS_SHOWN) -> View:
    """Show the first rules. ``thresholds`` continues the headline, with those that the table does not record."""
    headline = f"{len(rules):,} rules"
    if "min_count" in rules.attrs:
        headline += f", each in at least {rules.attrs['min_count']:,} baskets"
    headline += thresholds
    rows = [
        (f"{rule.lift:.2f}", percent(rule.confidence), f"{rule.support:.2%}", _rule_text(rule))
        for rule in rules.head(count).itertuples()
    ]
    remarks = []
    if not len(rules):
        remarks.append("No rule reaches the thresholds. Lower the minimum count or the minimum confidence.")
    return View(headline, ("lift", "confidence", "support", "rule"), rows, remarks)


def backtest_view(table: pd.DataFrame) -> View:
    """Show the rates of each ranking in a back-test."""
    headline = "Back-test"
    if "tested" in table.attrs:
        headline += f" on {table.attrs['tested']:,} later receipts"
    headline += ", with one item hidden from each"
    rows = [
        (row.Index, f"{row.coverage:.1%}", f"{row.hit_rate:.2%}", f"{row.base_rate:.2%}", percent(row.top_share))
        for row in table.itertuples()
    ]
    return View(headline, ("ranked by", "coverage", "hit rate", "base rate", "commonest coupon"), rows, [NOT_UPLIFT])


def coupons_view(coupons: pd.DataFrame, count: int = _ROWS_SHOWN) -> View:
    """Show the commonest coupons, each with its commonest reason."""
    rows = []
    for coupon, prints in coupons["coupon"].value_counts().head(count).items():
        reasons = coupons["reason"][coupons["coupon"] == coupon]
        rows.append((coupon, f"{prints:,}", reasons.mode().iloc[0]))
    covered = f"{coupons['basket'].nunique():,}"
    if "receipts" in coupons.attrs:
        covered += f" of {coupons.attrs['receipts']:,}"
    return View(f"{covered} receipts get a coupon", ("coupon", "prints", "commonest reason"), rows)


def campaign_text(campaign: "Campaign") -> str:
    """Lay out the rules, the back-test, the coupons and the notes, one below the other."""
    thresholds = f" and a confidence of at least {percent(campaign.mining.min_confidence)}"
    views = [rules_view(campaign.rules, thresholds)]
    if campaign.backtest is not None:
        views.append(backtest_view(campaign.backtest))
    if campaign.allocation is None:
        views.append(coupons_view(campaign.coupons))
    else:
        views.append(campaign.allocation.view())
    views.append(View(headline="", header=(), rows=(), remarks=campaign.notes))
    blocks = [view.text().strip() for view in views]
    return "\n\n".join(block for block in blocks if block)


def _rule_text(rule: Any) -> str:
    """Write a rule as ``a + b -> c``."""
    antecedent = " + ".join(sorted(map(str, rule.antecedents)))
    consequent = " + ".join(sorted(map(str, rule.consequents)))
    return f"{antecedent} -> {consequent}"
