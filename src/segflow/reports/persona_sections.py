"""What the report says about personas."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import pandas as pd

from segflow.reports import persona_plots
from segflow.reports.section import Card, Finding, Section, Tone, figure_card
from segflow.support.display import percent

if TYPE_CHECKING:
    from segflow.personas.estimator import Personas

# Only this many personas are named under the verdict, to keep that box short. Every persona has a card below it.
_MAX_FINDINGS = 6


def personas(model: "Personas") -> list[Section]:
    """Describe fitted personas, with a card for each."""
    fitted = model.result_
    profiles = fitted.profiles

    cards = [_persona_card(persona, profile) for persona, profile in profiles.iterrows()]
    tried_several_k = len(fitted.scores) > 1
    if tried_several_k:
        caption = "The gray band marks the chosen number."
        cards.append(figure_card("How many personas?", persona_plots.choice_of_k(model), caption=caption))

    findings = [
        Finding(f"{percent(profile['share'])} in persona {persona}", profile["name"])
        for persona, profile in profiles.head(_MAX_FINDINGS).iterrows()
    ]
    section = Section(
        title=f"Personas among {profiles['size'].sum():,} customers",
        verdict=f"{len(fitted.centers)} {fitted.verdict} personas",
        lead=fitted.explanation,
        findings=findings,
        method="Each persona is compared with all other customers. It is stable if it comes back in resamples.",
        overview=figure_card("Typical values", persona_plots.profiles(model)),
        cards=cards,
        remarks=fitted.remarks(),
    )
    return [section]


def _persona_card(persona: Hashable, profile: pd.Series) -> Card:
    """Describe one persona. A flag, which warns against relying on it, is made to stand out."""
    flag = profile["flag"]
    status = flag or "stable"
    return Card(
        title=f"{persona}: {profile['name']}",
        lines=profile["description"].splitlines(),
        badge=f"{percent(profile['share'])} \N{MIDDLE DOT} {status}",
        tone=Tone.STRONG if flag else Tone.PLAIN,
    )
