"""How tables of rules, back-tests and coupons are shown, by themselves and together as a campaign."""

from typing import Any

import pandas as pd

from segflow.effects.regression import detectable_change_of_rate
from segflow.retail.item_names import ItemNames, names_on
from segflow.support.display import View, percent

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
    names = names_on(rules)
    rows = [
        (f"{rule.lift:.2f}", percent(rule.confidence), f"{rule.support:.2%}", rule_text(rule, names))
        for rule in rules.head(count).itertuples()
    ]
    remarks = []
    if not len(rules):
        remarks.append("No rule reaches the thresholds. Lower the minimum count, confidence or number of customers.")
    return View(headline, ("lift", "confidence", "support", "rule"), rows, remarks)


def rule_text(rule: Any, names: ItemNames) -> str:
    """Write a rule as ``a + b -> c``."""
    sides = (" + ".join(sorted(map(names.beside_code, side))) for side in (rule.antecedents, rule.consequents))
    return " -> ".join(sides)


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
    header = ("ranked by", "coverage", "hit rate", "base rate", "commonest coupon")
    return View(headline, header, rows, [backtest_verdict(table), NOT_UPLIFT])


def backtest_verdict(table: pd.DataFrame) -> str:
    """Say how the first ranking did, which is the one in use, beside its base rate and the best other one."""
    in_use = table.iloc[0]
    sentence = (
        f"Ranked by {in_use.name}, the coupon was the hidden item on {in_use['hit_rate']:.2%} of the receipts, "
        f"against {in_use['base_rate']:.2%} if the same coupons were dealt at random."
    )
    others = table["hit_rate"].iloc[1:]
    if not len(others):
        return sentence
    if MOST_POPULAR in others:
        sentence += f" Always offering the most popular item gave {others[MOST_POPULAR]:.2%}."
    if (best := others.idxmax()) != MOST_POPULAR:
        sentence += f" The best other ranking, by {best}, gave {others[best]:.2%}."
    if str(in_use.name).startswith("lift") and others.max() > in_use["hit_rate"]:
        sentence += " Lift does not aim at hits: it finds what suits a basket, and passes over what everybody buys."
    return sentence


def printed_coupons(coupons: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a table of coupons that are not withheld."""
    return coupons[coupons["coupon"].notna()]


def coupons_view(coupons: pd.DataFrame, count: int = _ROWS_SHOWN) -> View:
    """Show the commonest coupons, each with its commonest reason."""
    printed = printed_coupons(coupons)
    rows = []
    for coupon, prints in printed["coupon"].value_counts().head(count).items():
        own = printed[printed["coupon"] == coupon]
        rows.append(
            {
                "coupon": coupon,
                "name": own["name"].fillna("").iloc[0] if "name" in own else None,
                "prints": f"{prints:,}",
                "customers": f"{own['customer'].nunique():,}" if "customer" in own else None,
                "commonest reason": own["reason"].mode().iloc[0],
            }
        )
    table = pd.DataFrame(rows, dtype=object).dropna(axis="columns", how="all")
    return View(_coverage(coupons), tuple(table), table.to_numpy().tolist(), holdout_remarks(coupons))


def _coverage(coupons: pd.DataFrame) -> str:
    covered = f"{printed_coupons(coupons)['basket'].nunique():,}"
    if "receipts" in coupons.attrs:
        covered += f" of {coupons.attrs['receipts']:,}"
    return f"{covered} receipts {'could get' if coupons.attrs.get('are_candidates') else 'get'} a coupon"


def holdout_remarks(coupons: pd.DataFrame) -> list[str]:
    """Say how many coupons are withheld, if there is a holdout."""
    if not {"holdout", "withheld", "customer"} <= set(coupons):
        return []
    held = coupons[coupons["holdout"]]
    held_out, customers = held["customer"].nunique(), coupons["customer"].nunique()
    remarks = [
        f"Held out: {held_out:,} of the {customers:,} known customers for whom a coupon was chosen. "
        f"In all, {len(held):,} coupons are withheld."
    ]
    if 0 < held_out < customers and (change := detectable_change_of_rate(held_out, customers - held_out)) < 1:
        remarks.append(
            f"This holdout can detect a change of {100 * change:.2g} points in the share of customers who come back."
        )
    return remarks
