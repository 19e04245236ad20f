"""What the report says about each kind of result."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from segflow.coupons.result import Allocation
from segflow.errors import InputError
from segflow.flows.result import Transport
from segflow.reports import coupon_plots, persona_plots, segment_plots, transport_plot
from segflow.reports.canvas import data_url
from segflow.reports.plotting import is_personas, plot
from segflow.segments.labels import NOT_DIFFERENT
from segflow.segments.result import Comparison, GroupComparison
from segflow.support.display import View

_PICTURES, _PICTURES_A_GROUP, _GROUPS = 40, 4, 20

_SCORES = (
    "A score runs from 0 (the same) to 1 (as different as can be). From 0.1 an attribute is somewhat different, "
    "and from 0.3 very different, unless sampling noise can explain it. Arrows show which part of the baseline "
    "would have to move, and where, to look like the segment."
)
_ASSUMED = "Values rest on the assumed response to a coupon, which baskets cannot show."
_LIFT = (
    "Confidence is the share of baskets with the first items that also hold the last. Lift is how many times as often "
    "they do as baskets at large. Items that go together need not cause each other."
)


@dataclass
class Card:
    """A title, some sentences and a picture."""

    title: str
    lines: list[str]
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
    return Card(title, [text] if text else [], data_url(figure), badge, tone)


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
    if is_personas(result):
        return [_personas(result.result_)]
    if isinstance(result, Allocation):
        view = result.view()
        verdict = f"Expected value {result.value:,.2f}"
        table = View("The most valuable coupons", view.header, view.rows)
        return [
            Section(
                "Coupons under a budget",
                verdict,
                view.headline,
                overview=[card("Value by coupon", plot(result))],
                table=table,
                method=" ".join([*view.remarks, _ASSUMED]),
            )
        ]
    if kind := coupon_plots.kind_of(result):
        return [_baskets(result, kind)]
    if hasattr(type(result), "results"):  # what the coupons command finds
        return [section for part in result.results() for section in sections(part)]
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


def _personas(fitted: Any) -> Section:
    cards = [
        Card(
            f"{persona}: {row['name']}",
            row["description"].splitlines(),
            badge=f"{row['share']:.0%} \u00b7 {row['flag'] or 'stable'}",
            tone="very" if row["flag"] else "",
        )
        for persona, row in fitted.profiles.iterrows()
    ]
    if len(fitted.scores) > 1:
        cards.append(
            card("How many personas?", persona_plots.choice_of_k(fitted), "The gray band marks the chosen number.")
        )
    return Section(
        f"Personas among {fitted.profiles['size'].sum():,} customers",
        f"{len(fitted.centers)} {fitted.verdict} personas",
        fitted.explanation,
        overview=[card("Typical values", persona_plots.heat(fitted))],
        cards=cards,
        remarks=fitted.remarks(),
        method="Each persona is compared with all other customers. It is stable if it comes back in resamples.",
        findings=[
            (f"{row['share']:.0%} in persona {persona}", row["name"])
            for persona, row in fitted.profiles.head(6).iterrows()
        ],
    )


def _baskets(table: pd.DataFrame, kind: str) -> Section:
    from segflow.coupons import views

    view: View | None = None
    if kind == "rules":
        view = views.rules_view(table, count=15)
        title, verdict, method = "What is bought together", f"{len(table):,} rules", _LIFT
    elif kind == "coupons":
        view = views.coupons_view(table, 15)
        title, verdict, method = "The coupon on each receipt", f"{len(table):,} coupons", _LIFT
    elif kind == "backtest":
        view, best = views.backtest_view(table), table["hit_rate"].idxmax()
        title, verdict, method = (
            "Do the rules hold later?",
            f"{table['hit_rate'][best]:.1%} hits by {best}",
            views.NOT_UPLIFT,
        )
    else:
        title, verdict, method = "What is bought together", f"{len(table):,} frequent itemsets", ""
    return Section(
        title,
        verdict,
        "" if view is None else f"{view.headline}.",
        overview=[card(kind.capitalize().replace("Backt", "Back-t"), plot(table))],
        table=None if view is None else replace(view, headline="In detail"),
        remarks=list(table.attrs.get("notes", ())),
        method=method,
    )
