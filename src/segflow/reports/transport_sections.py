"""What the report says about a transport plan."""

import pandas as pd

from segflow.flows.result import Transport
from segflow.reports import transport_plots
from segflow.reports.section import Section, figure_card


def plan(result: Transport) -> list[Section]:
    """Give the least cost, the size of the plan and the certificate's gap."""
    early = f"Cost {result.cost:,.6g}, and no plan under {result.bound:,.6g}"
    section = Section(
        title="Transport plan",
        verdict=f"Least cost {result.cost:,.6g}" if result.bound == result.cost else early,
        lead=f"{len(result.plan):,} arcs carry flow. The certificate's gap is {result.certificate.gap:.0e}.",
        overview=figure_card("The plan", transport_plots.plan(result)),
    )
    return [section]


def frontier(table: pd.DataFrame) -> list[Section]:
    """Give the range of the cost over the bounds that were tried."""
    costs = table["cost"].dropna()
    section = Section(
        title="Frontier",
        verdict=f"The cost runs from {costs.min():,.6g} to {costs.max():,.6g}" if len(costs) else "No plan was found",
        lead=f"Bounds with a plan: {len(costs):,} of {len(table):,}.",
        overview=figure_card("Cost against the bound", transport_plots.frontier(table)),
    )
    return [section]
