"""``segflow demo``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import segflow as sf
from segflow.cli import shared


def demo(report: Annotated[Path | None, Option(metavar="FILE", help="[default: segflow-demo.html]")] = None) -> None:
    """Show the three jobs on a synthetic retailer, and write their report."""
    shared.check_outputs([], report)
    with shared.waiting("Making up a retailer"):
        import pandas as pd

        from segflow.coupons.campaign import Campaign
        from segflow.coupons.mining import Mining

        customers, lines = sf.datasets.customers(2000), sf.datasets.invoice_lines(2000)
        churn = sf.compare_groups(customers, "churned", baseline="no")["yes"]
    print(f"A synthetic retailer: {len(customers):,} customers and {len(lines):,} invoice lines.")
    _show("1. How do the customers who left differ?", churn)

    personas = sf.Personas(progress=shared.on_terminal()).fit(customers)
    _show("2. Which personas do the customers form?", personas)

    with shared.waiting("Mining and testing rules"):
        price = lines.groupby("item")["price"].first()[list(sf.datasets.PLANTED_RULES.values())]
        offers = pd.DataFrame({"coupon": price.index, "margin": 0.4 * price, "discount": 0.25, "response": 0.2})
        campaign = Campaign.plan(lines, lines, Mining(), offers=offers, budget=200, max_prints=3000)
    _show("3. Which coupon goes on each receipt, with a budget of 200?", campaign)

    print()
    shared.write_report(report or Path("segflow-demo.html"), churn, personas, campaign, title="A synthetic retailer")


def _show(question: str, answer: object) -> None:
    print(f"\n{question}\n{'=' * len(question)}\n{answer}", flush=True)
