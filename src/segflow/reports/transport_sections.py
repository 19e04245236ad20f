"""What the report says about a transport plan."""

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
