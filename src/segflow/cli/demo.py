"""``segflow demo``."""

from pathlib import Path
from typing import Annotated

from typer import Option
lazy import pandas as pd

import segflow as sf
from segflow.cli import shared
lazy from segflow.coupons.campaign import Campaign, Policy
lazy from segflow.coupons.mining import MiningSettings
lazy from segflow.coupons.rulebook import Rulebook
lazy from segflow.coupons.terms import Terms

_DEFAULT_REPORT = Path("segflow-demo.html")
_CUSTOMERS = 2000

# The terms of the synthetic offers: the margin as a share of the item's price, the discount as an amount of money, and
# the share of customers who are assumed to respond.
_MARGIN_SHARE = 0.4
_DISCOUNT = 0.25
_RESPONSE = 0.2

_BUDGET = 200
_MAX_PRINTS = 3000


def demo(report: Annotated[Path | None, Option(metavar="FILE", help=f"[default: {_DEFAULT_REPORT}]")] = None) -> None:
    """Show the three jobs on a synthetic retailer, and write their report."""
    report = report or _DEFAULT_REPORT
    shared.check_outputs([], report)
    with shared.waiting("Making up a retailer"):
        customers = sf.datasets.customers(_CUSTOMERS)
        lines = sf.datasets.invoice_lines(_CUSTOMERS)
        churn = sf.compare_groups(customers, "churned", baseline="no")["yes"]
    personas = sf.Personas(progress=shared.on_terminal()).fit(customers)
    with shared.waiting("Mining and testing rules"):
        campaign = _plan_campaign(lines)
    shared.write_report(report, churn, personas, campaign, title="A synthetic retailer")

    print(f"A synthetic retailer: {len(customers):,} customers and {len(lines):,} invoice lines.")
    _show("1. How do the customers who left differ?", churn)
    _show("2. Which personas do the customers form?", personas)
    _show(f"3. Which coupon goes on each receipt, with a budget of {_BUDGET}?", campaign)


def _plan_campaign(lines: pd.DataFrame) -> Campaign:
    """Offer a coupon for each item that a planted rule leads to, and spend the budget on the retailer's receipts."""
    offered_items = list(sf.datasets.PLANTED_RULES.values())
    prices = lines.groupby("item")["price"].first()[offered_items]
    offers = pd.DataFrame(
        {"coupon": prices.index, "margin": _MARGIN_SHARE * prices, "discount": _DISCOUNT, "response": _RESPONSE}
    )
    book = Rulebook.mine(lines, MiningSettings(), terms=Terms.checked(offers, anyway=None))
    return Campaign.plan(book, lines, Policy(offers=offers, budget=_BUDGET, max_prints=_MAX_PRINTS))


def _show(question: str, answer: object) -> None:
    underline = "=" * len(question)
    print(f"\n{question}\n{underline}\n{answer}", flush=True)
