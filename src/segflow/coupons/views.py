"""How tables of rules, back-tests and coupons are shown."""

from typing import Any

import pandas as pd

from segflow.support.display import View

NOT_UPLIFT = "A hit means that the customer bought the item anyway. It does not show what a coupon would cause."


_SHOWN = 8


def rule_text(rule: Any) -> str:
    """Write a rule with an arrow."""
    return " -> ".join(" + ".join(sorted(map(str, side))) for side in (rule.antecedents, rule.consequents))


def rules_view(rules: pd.DataFrame, thresholds: str = "", count: int = _SHOWN) -> View:
    """Show the first rules."""
    behind = f", each in at least {rules.attrs['min_count']:,} baskets" if "min_count" in rules.attrs else ""
    rows = [
        (f"{rule.lift:.2f}", f"{rule.confidence:.0%}", f"{rule.support:.2%}", rule_text(rule))
        for rule in rules.head(count).itertuples()
    ]
    advice = (
        [] if len(rules) else ["No rule reaches the thresholds. Lower the minimum count or the minimum confidence."]
    )
    return View(f"{len(rules):,} rules{behind}{thresholds}", ("lift", "confidence", "support", "rule"), rows, advice)


def backtest_view(table: pd.DataFrame) -> View:
    """Show a back-test."""
    rows = [
        (row.Index, f"{row.coverage:.1%}", f"{row.hit_rate:.2%}", f"{row.base_rate:.2%}", f"{row.top_share:.0%}")
        for row in table.itertuples()
    ]
    tested = f" on {table.attrs['tested']:,} later receipts" if "tested" in table.attrs else ""
    return View(
        f"Back-test{tested}, with one item hidden from each",
        ("ranked by", "coverage", "hit rate", "base rate", "commonest coupon"),
        rows,
        [NOT_UPLIFT],
    )


def coupons_view(coupons: pd.DataFrame, count: int = _SHOWN) -> View:
    """Show the commonest coupons, each with its commonest reason."""
    prints = coupons["coupon"].value_counts().head(count)
    rows = [
        (coupon, f"{total:,}", coupons["reason"][coupons["coupon"] == coupon].mode().iloc[0])
        for coupon, total in prints.items()
    ]
    of = f" of {coupons.attrs['receipts']:,}" if "receipts" in coupons.attrs else ""
    return View(
        f"{coupons['basket'].nunique():,}{of} receipts get a coupon", ("coupon", "prints", "commonest reason"), rows
    )
