"""What the report says about comparisons of segments."""

from collections.abc import Hashable
from dataclasses import replace

import pandas as pd

from segflow.reports import match_sections, segment_plots
from segflow.reports.section import Card, Finding, Section, Tone, figure_card
from segflow.segments.result import Comparison, GroupComparison
from segflow.segments.scoring.labels import (
    NOT_DIFFERENT,
    SOMEWHAT_DIFFERENT,
    SOMEWHAT_DIFFERENT_FROM,
    VERY_DIFFERENT,
    VERY_DIFFERENT_FROM,
)
from segflow.support.display import View, remarks
from segflow.support.level import LEVEL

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
    "A mean or a rate that changes by a tenth or more, beyond noise, counts too, whatever its score. "
    "Arrows show which part of the baseline would have to move, and where, to look like the segment."
)


def comparison(result: Comparison) -> list[Section]:
    """Give the finding in one sentence, and then the detail."""
    finding = replace(_finding_section(result), notes=remarks(result.skipped, result.notes))
    shown = _shown_attributes(result, _MAX_PLOTS)
    detail = Section(
        title="The detail",
        verdict=_capitalized(result.verdict),
        tone=_TONE_OF_LABEL[result.label],
        lead=_count_of_differences(result),
        method=_HOW_TO_READ_SCORES,
        overview=figure_card("The attributes, ranked", segment_plots.ranking(result)) if len(shown) else None,
        is_detail=True,
    )
    matching = (
        [replace(section, is_detail=True) for section in match_sections.match(result.match)] if result.match else []
    )
    return [finding, _with_attributes(detail, result, _MAX_PLOTS), *matching]


def groups(result: GroupComparison) -> list[Section]:
    """Describe all groups together, and then each of those that differ most."""
    comparisons = list(result.values())
    if len(comparisons) == 1:
        return comparison(comparisons[0])
    if len(comparisons) == 2 and result.baseline is None and not result.is_matched:  # each mirrors the other
        return comparison(min(reversed(comparisons), key=lambda group: group.sizes[0]))
    comparisons.sort(key=lambda group: group.total, reverse=True)
    sections = [_all_groups_section(result)]
    for group in comparisons[:_MAX_GROUPS_IN_DETAIL]:
        if group.label != NOT_DIFFERENT:
            sections.append(_with_attributes(_finding_section(group), group, _MAX_PLOTS_PER_GROUP))
        if group.match:
            sections += match_sections.match(group.match, f"Like for like: {group.names[0]}")
    return [sections[0], *(replace(section, is_detail=True) for section in sections[1:])]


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
        notes=view.remarks,
    )


def _finding_section(result: Comparison) -> Section:
    """Give the leading finding with its chart, and the next few in a sentence each."""
    names = result.real_differences().index.tolist()
    segment_name, baseline_name = result.names
    overview = None
    if names and result.membership and len(result.grid(names[0])) < 2:
        overview = figure_card(f"{result.membership}, by {names[0]}", segment_plots.rates(result, names[0]))
    elif names:
        overview = figure_card(str(names[0]), segment_plots.profile(result, names[0], with_arrows=False))
    return Section(
        title=f"{segment_name} against {baseline_name}" + (", like for like" if result.match else ""),
        verdict=result.headline,
        tone=_TONE_OF_LABEL[result.label],
        lead=_sizes(result),
        findings=[Finding(str(name), result.in_brief(name)) for name in names[1:_MAX_FINDINGS]],
        overview=overview,
    )


def _shown_attributes(result: Comparison, max_plots: int) -> pd.DataFrame:
    findings = result.real_differences()
    return (result.attributes.head(_SHOWN_IF_NONE_DIFFERS) if findings.empty else findings).head(max_plots)


def _with_attributes(section: Section, result: Comparison, max_plots: int) -> Section:
    """Add a card for each of the first ``max_plots`` findings, and a table of the other attributes."""
    shown = _shown_attributes(result, max_plots)
    cards = [_attribute_card(result, name, row) for name, row in shown.iterrows()]
    others = result.attributes.drop(index=shown.index)
    rows = [(name, f"{row.score:.2f}", row.label, _in_brief(result, name, row)) for name, row in others.iterrows()]
    table = View("The other attributes", ("attribute", "score", "label", "summary"), rows) if rows else None
    return replace(section, cards=cards, table=table)


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def _sizes(result: Comparison) -> str:
    sizes = f"{result.sizes[0]:,} rows against {result.sizes[1]:,}"
    if result.match:
        return f"{sizes} that are like them in {', '.join(map(str, result.match.on))}."
    return f"{sizes}."


def _count_of_differences(result: Comparison) -> str:
    differing, compared = len(result.findings()), len(result.attributes)
    if compared == 1:
        return f"Only {result.attributes.index[0]} was compared."
    if differing:
        return f"They differ in {differing} of {compared} attributes, counting each fact once."
    return f"None of the {compared} attributes differs by enough to matter."


def _attribute_card(result: Comparison, name: Hashable, row: pd.Series) -> Card:
    return figure_card(
        str(name),
        segment_plots.profile(result, name),
        caption=row.summary,
        badge=f"{row.score:.2f} \N{MIDDLE DOT} {row.label}",
        tone=_TONE_OF_LABEL[row.label],
    )


def _in_brief(result: Comparison, name: Hashable, row: pd.Series) -> str:
    if row.explained_by is not None:
        if result.is_missing_with(name, row.explained_by):
            return f"Missing together with {row.explained_by}."
        return f"{row.explained_by} accounts for the difference."
    return "Within sampling noise." if row.p_holm > LEVEL else result.in_brief(name)
