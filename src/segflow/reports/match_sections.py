"""What the report says about matches and pockets."""

from dataclasses import replace

import pandas as pd

from segflow.matching.result import Match
from segflow.reports import match_plots
from segflow.reports.section import Finding, Section, Tone, figure_card
from segflow.segments.pockets import pocket_words, pockets_view
from segflow.support.display import percent
from segflow.support.notes import notes_on

_MAX_FINDINGS = 3


def match(result: Match, title: str = "Like for like") -> list[Section]:
    """Show who was matched, and the balance before and after."""
    view = result.view()
    held_equal, *others = result.remarks()
    section = Section(
        title=title,
        verdict=f"{percent(1 - len(result.unmatched) / result.sizes[0])} of the segment matched",
        lead=f"{view.headline}. {held_equal}",
        method=f"Each customer is paired with others who are alike, so that every average and share that is held equal "
        f"agrees to within {result.tolerance:g} standard deviations.",
        overview=figure_card("The balance", match_plots.balance(result)),
        table=replace(view, headline="The segment against the baseline") if view.rows else None,
        remarks=others,
    )
    return [section]


def pockets(found: pd.DataFrame) -> list[Section]:
    """Show the pockets in which a group is far more common."""
    view, group = pockets_view(found), found.attrs.get("group", "the group")
    findings = [
        Finding(pocket_words(row), f"{group} for {percent(row.rate)} of these {row.size:,} customers.")
        for row in found.head(_MAX_FINDINGS).itertuples()
    ]
    section = Section(
        title=f"Where {group} is far more common",
        verdict=f"{len(found) or 'No'} pocket{'' if len(found) == 1 else 's'}",
        tone=Tone.PLAIN if len(found) else Tone.MUTED,
        lead=f"The rate among all customers is {percent(found['base_rate'].iloc[0])}." if len(found) else view.headline,
        findings=findings,
        method="Half of the customers found each pocket, and the other half confirmed it. Pockets may overlap, "
        "but each adds customers of its own. A pocket shows where to look, and not what the cause is.",
        overview=figure_card("The rate in each pocket", match_plots.pockets(found)) if len(found) else None,
        table=replace(view, headline="The pockets") if len(found) > _MAX_FINDINGS else None,
        notes=notes_on(found),
    )
    return [section]
