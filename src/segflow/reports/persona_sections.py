"""What the report says about personas."""

from collections.abc import Hashable
from dataclasses import replace

import pandas as pd

from segflow.reports import persona_plots
from segflow.reports.section import Card, Finding, Section, Tone, figure_card
from segflow.retail.recipe import FREQUENCY, RECENCY, SPEND, is_customer_table
from segflow.support.display import number, percent
lazy from segflow.personas.estimator import Personas
lazy from segflow.personas.migration import Migration
lazy from segflow.personas.result import SHARE_AT_FIT, SIZE_AT_FIT, SPEND_SHARE, Fitted  # it imports scikit-learn

# Only this many personas are named under the verdict, to keep that box short. Every persona has a card below it.
_MAX_FINDINGS = 6


def personas(model: Personas | Fitted) -> list[Section]:
    """Describe personas, with a card for each."""
    fitted = persona_plots.fitted_of(model)
    profiles = fitted.profiles

    cards = [_persona_card(persona, profile) for persona, profile in profiles.iterrows()]
    if fitted.contrasts.notna().any(axis=None):
        caption = "Each cell is the persona's median, or its commonest level."
        cards.append(figure_card("Typical values", persona_plots.profiles(fitted), caption=caption))

    leading = Section(
        title="Who the customers are",
        verdict=f"{len(profiles)} personas among {profiles['size'].sum():,} customers",
        findings=[Finding(profile["name"], _size(profile)) for _, profile in profiles.head(_MAX_FINDINGS).iterrows()],
        method="Each persona is compared with all other customers.",
        overview=figure_card("How large each persona is", persona_plots.sizes(fitted)),
        cards=cards,
        notes=fitted.remarks(),
    )
    choice = None
    if len(fitted.scores) > 1:
        caption = "The gray band marks the chosen number."
        choice = figure_card("How many personas?", persona_plots.choice_of_k(fitted), caption=caption)
    verdict = Section(
        title="How far to rely on them",
        verdict=fitted.headline.capitalize(),
        lead=fitted.explanation,
        method="A persona is stable if it comes back in resamples of these customers. They may still move over time.",
        overview=choice,
    )
    return [leading, verdict]


def migration(result: Migration) -> list[Section]:
    """Show who moved where."""
    view = result.view()
    moved, others = result.sentences()
    section = Section(
        title="From one period to the next",
        verdict=moved,
        lead=others,
        method="Both periods are labeled with the same personas. A customer who is gone is only in the earlier one.",
        overview=figure_card("Where each persona's customers went", persona_plots.migration(result)),
        table=replace(view, headline="The largest moves") if view.rows else None,
        notes=result.notes,
    )
    return [section]


def _size(profile: pd.Series) -> str:
    words = f"{profile['size']:,} customers ({percent(profile['share'])})"
    if SPEND_SHARE in profile:
        words += f", with {percent(profile[SPEND_SHARE])} of the spend"
    if SIZE_AT_FIT in profile:
        words += f". At the fit: {profile[SIZE_AT_FIT]:,} ({percent(profile[SHARE_AT_FIT])})"
    return f"{words}."


def _persona_card(persona: Hashable, profile: pd.Series) -> Card:
    """Describe one persona. A flag, which warns against relying on it, is made to stand out."""
    flag = profile["flag"]
    lines = profile["description"].splitlines()
    if is_customer_table(profile.index) and pd.notna(profile[RECENCY]):
        lines = [_typical_customer(profile), *lines]
    return Card(
        title=f"{persona}: {profile['name']}",
        lines=lines,
        badge=percent(profile["share"]) + (f" \N{MIDDLE DOT} {flag}" if flag else ""),
        tone=Tone.STRONG if flag else Tone.PLAIN,
    )


def _typical_customer(profile: pd.Series) -> str:
    recency, frequency = (f"{days:,.0f} day{'' if days == 1 else 's'}" for days in profile[[RECENCY, FREQUENCY]])
    return f"The typical member last bought {recency} ago, bought on {frequency}, and spent {number(profile[SPEND])}."
