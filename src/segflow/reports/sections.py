"""What the report says about each kind of result."""

from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

from segflow.display import View
from segflow.errors import InputError
from segflow.flows.result import Transport
from segflow.reports import segment_plots, transport_plot
from segflow.reports.canvas import data_url
from segflow.segments.judging import NOT_DIFFERENT
from segflow.segments.result import Comparison, GroupComparison

_PICTURES, _PICTURES_A_GROUP, _GROUPS = 40, 4, 20

_SCORES = (
    "A score runs from 0 (the same) to 1 (as different as can be). From 0.1 an attribute is somewhat different, "
    "and from 0.3 very different, unless sampling noise can explain it. Arrows show which part of the baseline "
    "would have to move, and where, to look like the segment."
)


@dataclass
class Card:
    """A title, a sentence and a picture."""

    title: str
    text: str = ""
    picture: str = ""
    badge: str = ""
    tone: str = ""


@dataclass
class Section:
    """The verdict first, then the evidence."""

    title: str
    verdict: str
    lead: str = ""
    tone: str = ""
    overview: list[Card] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    table: View | None = None
    remarks: list[str] = field(default_factory=list)
    method: str = ""
    findings: list[tuple[str, str]] = field(default_factory=list)


def card(title: str, figure: Figure, text: str = "", badge: str = "", tone: str = "") -> Card:
    """Draw the figure now, so that a long report never holds many."""
    return Card(title, text, data_url(figure), badge, tone)


def sections(result: Any) -> list[Section]:
    """Describe a result."""
    if isinstance(result, Comparison):
        return [_comparison(result, _PICTURES)]
    if isinstance(result, GroupComparison):
        return _groups(result)
    if isinstance(result, Transport):
        lead = f"{len(result.plan):,} arcs carry flow. The certificate's gap is {result.certificate.gap:.0e}."
        return [
            Section(
                "Transport plan",
                f"Least cost {result.cost:,.6g}",
                lead,
                overview=[card("The plan", transport_plot.plan(result))],
            )
        ]
    raise InputError(f"write_report takes the path first and then segflow's results, not a {type(result).__name__}.")


def _comparison(result: Comparison, pictures: int) -> Section:
    table = result.attributes
    differing = table.index[table["label"] != NOT_DIFFERENT]
    lead = f"{result.sizes[0]:,} customers against {result.sizes[1]:,}. "
    if len(differing):
        lead += f"They differ in {len(differing)} of {len(table)} attributes, most of all in these:"
    else:
        lead += f"None of the {len(table)} attributes differs by enough to matter, beyond what chance would give."
    cards = [
        card(
            str(name),
            segment_plots.profile(result, name),
            row.summary,
            f"{row.score:.2f} \u00b7 {row.label}",
            row.label.split()[0],
        )
        for name, row in table.head(pictures).iterrows()
    ]
    rest = [(name, f"{row.score:.2f}", row.label, row.summary) for name, row in table.iloc[pictures:].iterrows()]
    return Section(
        f"{result.names[0]} against {result.names[1]}",
        result.verdict.capitalize(),
        lead,
        result.label.split()[0],
        [card("The attributes, ranked", segment_plots.ranking(result))],
        cards,
        View("The other attributes", ("attribute", "score", "label", "summary"), rest) if rest else None,
        result.remarks(),
        _SCORES,
        [(str(name), table["summary"][name]) for name in differing[:3]],
    )


def _groups(result: GroupComparison) -> list[Section]:
    if len(result) == 1:
        return sections(next(iter(result.values())))
    view = result.view()
    differing = sum(part.label != NOT_DIFFERENT for part in result.values())
    leading = sorted(result.values(), key=lambda part: -part.total)[:_GROUPS]
    overview = Section(
        view.headline,
        f"{differing or 'None'} of {len(result)} groups differ",
        f"The {_GROUPS} that differ most follow in detail." * (len(result) > _GROUPS),
        overview=[
            card(
                "Every pair of groups",
                segment_plots.matrix(result),
                "The sum of the scores. The darker, the more different.",
            )
        ],
        table=View("The groups", view.header, view.rows),
        remarks=list(view.remarks),
        method=_SCORES,
    )
    parts = [_comparison(part, _PICTURES_A_GROUP) for part in leading]
    for part in parts:
        part.remarks, part.method = [], ""
    return [overview, *parts]
