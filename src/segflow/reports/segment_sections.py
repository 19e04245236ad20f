"""What the report says about comparisons of segments."""

import re
from collections.abc import Hashable
from dataclasses import replace

import pandas as pd

from segflow.reports import match_sections, segment_plots
from segflow.reports.section import Card, Finding, Section, Tone, figure_card
from segflow.segments.inference.significance import LEVEL
from segflow.segments.result import Comparison, GroupComparison
from segflow.segments.scoring.labels import (
    NOT_DIFFERENT,
    SOMEWHAT_DIFFERENT,
    SOMEWHAT_DIFFERENT_FROM,
    VERY_DIFFERENT,
    VERY_DIFFERENT_FROM,
)
from segflow.support.display import View, remarks

# Drawing takes nearly all of a report's time, so the number of plots is limited. The other attributes get a table row.
_MAX_PLOTS = 40
_MAX_PLOTS_PER_GROUP = 4
_MAX_GROUPS_IN_DETAIL = 20

_MAX_FINDINGS = 3
_SHOWN_IF_NONE_DIFFERS = 2

_TONE_OF_LABEL = {VERY_DIFFERENT: Tone.STRONG, SOMEWHAT_DIFFERENT: Tone.MODERATE, NOT_DIFFERENT: Tone.MUTED}

_HOW_TO_READ_SCORES = (
    "A score runs from 0 (the same) to 1 (as different as can be). "
    f"From {SOMEWHAT_DIFFERENT_FROM} an attribute is {SOMEWHAT_DIFFERENT}, "
    f"and from {VERY_DIFFERENT_FROM} {VERY_DIFFERENT}, unless sampling noise can explain it. "
    "A rare outcome that changes by a large factor counts too, whatever its score. "
    "Arrows show which part of the baseline would have to move, and where, to look like the segment."
)


def comparison(result: Comparison) -> list[Section]:
    """Describe how a segment differs from its baseline."""
    section = _comparison_section(result, _MAX_PLOTS)
    sections = [replace(section, method=_HOW_TO_READ_SCORES, remarks=remarks(result.skipped, result.notes))]
    return sections + (match_sections.match(result.match) if result.match else [])


def groups(result: GroupComparison) -> list[Section]:
    """Describe all groups together, and then each of those that differ most."""
    comparisons = list(result.values())
    if len(comparisons) == 1:
        return comparison(comparisons[0])
    comparisons.sort(key=lambda group: group.total, reverse=True)
    sections = [_all_groups_section(result)]
    for group in comparisons[:_MAX_GROUPS_IN_DETAIL]:
        if group.label != NOT_DIFFERENT:
            sections.append(_comparison_section(group, _MAX_PLOTS_PER_GROUP))
        if group.match:
            sections += match_sections.match(group.match, f"Like for like: {group.names[0]}")
    return sections


def _all_groups_section(result: GroupComparison) -> Section:
    """Give the overview. It holds the method and the remarks, so that each group's section need not repeat them."""
    view = result.view()
    differing_count = sum(group.label != NOT_DIFFERENT for group in result.values())
    lead = ""
    if len(result) > _MAX_GROUPS_IN_DETAIL:
        lead = f"Up to {_MAX_GROUPS_IN_DETAIL} that differ most follow in detail."
    rows = [
        (
            group,
            f"{each.sizes[0]:,}",
            each.verdict,
            next(iter(each.findings()["summary"]), ""),
            ", ".join(map(str, each.findings().index[1 : _MAX_FINDINGS + 1])),
        )
        for group, each in sorted(result.items(), key=lambda item: -item[1].total)
    ]
    caption = "The darker, the more a group differs in that attribute."
    return Section(
        title=view.headline,
        verdict=f"{differing_count or 'None'} of {len(result)} groups differ",
        lead=lead,
        method=_HOW_TO_READ_SCORES,
        overview=figure_card("The scores", segment_plots.scores_by_group(result), caption=caption),
        table=View("The groups", ("group", "customers", "verdict", "largest difference", "also differs in"), rows),
        remarks=view.remarks,
    )


def _comparison_section(result: Comparison, max_plots: int) -> Section:
    """Give the verdict, a card for each of the first ``max_plots`` findings, and a table of the other attributes."""
    findings = result.findings()
    shown = (result.attributes.head(_SHOWN_IF_NONE_DIFFERS) if findings.empty else findings).head(max_plots)
    segment_name, baseline_name = result.names
    return Section(
        title=f"{segment_name} against {baseline_name}" + (", like for like" if result.match else ""),
        verdict=result.verdict.capitalize(),
        tone=_TONE_OF_LABEL[result.label],
        lead=_lead(result, len(findings)),
        findings=[
            Finding(str(name), _first_sentence(text)) for name, text in findings["summary"].head(_MAX_FINDINGS).items()
        ],
        overview=figure_card("The attributes, ranked", segment_plots.ranking(result)) if len(shown) else None,
        cards=[_attribute_card(result, name, row) for name, row in shown.iterrows()],
        table=_other_attributes(result.attributes.drop(index=shown.index)),
    )


def _first_sentence(summary: str) -> str:
    """Return the sentence with the two shares. The attribute's card has the rest."""
    match = re.match(r".*?, against .*?\.(?= |$)", summary)
    return match[0] if match else summary


def _lead(result: Comparison, differing_count: int) -> str:
    segment_size, baseline_size = result.sizes
    sizes = f"{segment_size:,} customers against {baseline_size:,}."
    if result.match:
        controls = ", ".join(map(str, result.match.on))
        sizes = f"{segment_size:,} customers against {baseline_size:,} who are like them in {controls}."
    attribute_count = len(result.attributes)
    if differing_count:
        return f"{sizes} They differ in {differing_count} of {attribute_count} attributes, counting each fact once."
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
    rows = [(name, f"{row.score:.2f}", row.label, _in_brief(row)) for name, row in attributes.iterrows()]
    return View("The other attributes", ("attribute", "score", "label", "summary"), rows)


def _in_brief(row: pd.Series) -> str:
    if row.explained_by is not None:
        return f"{row.explained_by} accounts for the difference."
    if row.p_holm > LEVEL:
        return "Within sampling noise."
    return _first_sentence(row.summary)
