"""What the report says about comparisons of segments."""

from collections.abc import Hashable
from dataclasses import replace

import pandas as pd

from segflow.reports import segment_plots
from segflow.reports.section import Card, Finding, Section, Tone, figure_card
from segflow.segments.labels import (
    NOT_DIFFERENT,
    SOMEWHAT_DIFFERENT,
    SOMEWHAT_DIFFERENT_FROM,
    VERY_DIFFERENT,
    VERY_DIFFERENT_FROM,
)
from segflow.segments.result import Comparison, GroupComparison
from segflow.support.display import View

# Drawing takes nearly all of a report's time, so the number of plots is limited. The other attributes get a table row.
_MAX_PLOTS = 40
_MAX_PLOTS_PER_GROUP = 4
_MAX_GROUPS_IN_DETAIL = 20

_MAX_FINDINGS = 3

_TONE_OF_LABEL = {VERY_DIFFERENT: Tone.STRONG, SOMEWHAT_DIFFERENT: Tone.MODERATE, NOT_DIFFERENT: Tone.MUTED}

_HOW_TO_READ_SCORES = (
    "A score runs from 0 (the same) to 1 (as different as can be). "
    f"From {SOMEWHAT_DIFFERENT_FROM} an attribute is {SOMEWHAT_DIFFERENT}, "
    f"and from {VERY_DIFFERENT_FROM} {VERY_DIFFERENT}, unless sampling noise can explain it. "
    "Arrows show which part of the baseline would have to move, and where, to look like the segment."
)


def comparison(result: Comparison) -> list[Section]:
    """Describe how a segment differs from its baseline."""
    section = _comparison_section(result, _MAX_PLOTS)
    return [replace(section, method=_HOW_TO_READ_SCORES, remarks=result.remarks())]


def groups(result: GroupComparison) -> list[Section]:
    """Describe all groups together, and then each of those that differ most."""
    comparisons = list(result.values())
    if len(comparisons) == 1:
        return comparison(comparisons[0])
    comparisons.sort(key=lambda group: group.total, reverse=True)
    sections = [_all_groups_section(result)]
    sections += [_comparison_section(group, _MAX_PLOTS_PER_GROUP) for group in comparisons[:_MAX_GROUPS_IN_DETAIL]]
    return sections


def _all_groups_section(result: GroupComparison) -> Section:
    """Give the overview. It holds the method and the remarks, so that each group's section need not repeat them."""
    view = result.view()
    differing_count = sum(group.label != NOT_DIFFERENT for group in result.values())
    lead = ""
    if len(result) > _MAX_GROUPS_IN_DETAIL:
        lead = f"The {_MAX_GROUPS_IN_DETAIL} that differ most follow in detail."
    caption = "The sum of the scores. The darker, the more different."
    return Section(
        title=view.headline,
        verdict=f"{differing_count or 'None'} of {len(result)} groups differ",
        lead=lead,
        method=_HOW_TO_READ_SCORES,
        overview=figure_card("Every pair of groups", segment_plots.matrix(result), caption=caption),
        table=View("The groups", view.header, view.rows),
        remarks=view.remarks,
    )


def _comparison_section(result: Comparison, max_plots: int) -> Section:
    """Give the verdict, a card for each of the first ``max_plots`` attributes, and a table of the others."""
    attributes = result.attributes
    differing = attributes[attributes["label"] != NOT_DIFFERENT]
    segment_name, baseline_name = result.names
    return Section(
        title=f"{segment_name} against {baseline_name}",
        verdict=result.verdict.capitalize(),
        tone=_TONE_OF_LABEL[result.label],
        lead=_lead(result, len(differing)),
        findings=[Finding(str(name), summary) for name, summary in differing["summary"].head(_MAX_FINDINGS).items()],
        overview=figure_card("The attributes, ranked", segment_plots.ranking(result)),
        cards=[_attribute_card(result, name, row) for name, row in attributes.head(max_plots).iterrows()],
        table=_other_attributes(attributes.iloc[max_plots:]),
    )


def _lead(result: Comparison, differing_count: int) -> str:
    segment_size, baseline_size = result.sizes
    sizes = f"{segment_size:,} customers against {baseline_size:,}."
    attribute_count = len(result.attributes)
    if differing_count:
        return f"{sizes} They differ in {differing_count} of {attribute_count} attributes, most of all in these:"
    return (
        f"{sizes} None of the {attribute_count} attributes differs by enough to matter, beyond what chance would give."
    )


def _attribute_card(result: Comparison, name: Hashable, row: pd.Series) -> Card:
    return figure_card(
        str(name),
        segment_plots.profile(result, name),
        caption=row.summary,
        badge=f"{row.score:.2f} \N{MIDDLE DOT} {row.label}",
        tone=_TONE_OF_LABEL[row.label],
    )


def _other_attributes(attributes: pd.DataFrame) -> View | None:
    if attributes.empty:
        return None
    rows = [(name, f"{row.score:.2f}", row.label, row.summary) for name, row in attributes.iterrows()]
    return View("The other attributes", ("attribute", "score", "label", "summary"), rows)
