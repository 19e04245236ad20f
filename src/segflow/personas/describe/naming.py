"""Name and describe each persona in words, from its comparison with all the other customers."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from segflow.errors import InputError
from segflow.personas.describe.counting import persona_rows
from segflow.personas.describe.traits import as_behavior, trait_of
from segflow.personas.result import OWN_COLUMNS, SIZE_COLUMNS
from segflow.retail.recipe import FREQUENCY, RECENCY, SPEND, is_customer_table, share_columns
from segflow.segments.compare import against_the_rest
from segflow.segments.counting.counts import Counts
from segflow.segments.scoring.labels import SOMEWHAT_DIFFERENT_FROM, VERY_DIFFERENT_FROM
from segflow.segments.scoring.profiling import missingness_name
from segflow.segments.scoring.scores import Scored, score_pairs
from segflow.segments.settings import Method
from segflow.segments.wording.sentences import Wording, summary

# A name has two traits, and up to four where two personas would otherwise be called the same.
_TRAITS_IN_NAME = 2
_MAX_TRAITS_IN_NAME = 4
_SENTENCES_IN_DESCRIPTION = 3

# A persona's leading trait may be weak, so that it has a name at all, but it must be more than a rounding error.
_LEAST_LEADING_SCORE = 1e-9

# Scores are rounded before they are ranked, so that rounding errors do not break ties.
_RANKING_DECIMALS = 12

_BUSINESS_TERMS = (RECENCY, SPEND, FREQUENCY)


@dataclass(frozen=True)
class Portrait:
    """What sets one persona apart from the rest. It is empty if the persona has no rows, or has them all."""

    traits: list[str] = field(default_factory=list)  # in the clustered columns, the most telling first
    traits_in_name: int = _TRAITS_IN_NAME
    description: str = ""
    contrasts: dict[Hashable, float] = field(default_factory=dict)  # each attribute's score, negative if it is below


def portray(counts: Counts, clustered: Collection[Hashable]) -> list[Portrait]:
    """Compare each persona with the rest. Only the ``clustered`` columns give traits and sentences."""
    rows = persona_rows(counts)
    comparable = np.flatnonzero(rows).tolist() if np.count_nonzero(rows) > 1 else []
    sides = against_the_rest(len(rows))
    comparisons = score_pairs(counts, [sides[persona] for persona in comparable], Method())
    portraits = [Portrait() for _ in rows]
    for persona, scored in zip(comparable, comparisons, strict=True):
        portraits[persona] = _portrait(scored, clustered)
    return portraits


def name_personas(portraits: list[Portrait]) -> list[str]:
    """Name each persona by its leading traits. A name that is still empty or not unique gets the persona's number."""
    chosen = [portrait.traits[: portrait.traits_in_name] for portrait in portraits]
    for _ in range(_MAX_TRAITS_IN_NAME - _TRAITS_IN_NAME):
        in_any_order = [sorted(traits) for traits in chosen]
        for persona, traits in enumerate(in_any_order):
            if in_any_order.count(traits) > 1:
                chosen[persona] = portraits[persona].traits[: min(len(traits) + 1, _MAX_TRAITS_IN_NAME)]

    drafts = [", ".join(traits) or "no clear trait" for traits in chosen]
    return [draft if drafts.count(draft) == 1 else f"{draft} ({persona})" for persona, draft in enumerate(drafts)]


def renamed(names: list[str], new_names: Any) -> list[str]:
    """Return the personas' names with the caller's in place of some."""
    if not isinstance(new_names, Mapping):
        raise InputError('names must map the numbers of personas to their names, as in {0: "Regulars"}.')
    for number, name in new_names.items():
        if number not in range(len(names)):
            raise InputError(f"There is no persona {number!r}. They are numbered from 0 to {len(names) - 1}.")
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"The name of persona {number} must be some text, not {name!r}.")
    result = [new_names.get(number, name) for number, name in enumerate(names)]
    for name in result:
        if result.count(name) > 1:
            raise InputError(f"Two personas would be called {name!r}. Give each a name of its own.")
    return result


def name_in_profiles(column: Hashable) -> Hashable:
    """Return the name under which a column's typical values stand in the profiles, apart from their own columns."""
    return f"{column} (typical)" if column in OWN_COLUMNS + SIZE_COLUMNS else column


def _portrait(scored: Scored, clustered: Collection[Hashable]) -> Portrait:
    """Portray one persona from the profile and the score of each attribute."""
    is_from_invoices = is_customer_table(scored)
    traits = {name: trait_of(name, profile, is_from_invoices=is_from_invoices) for name, (profile, _) in scored.items()}
    scores = {name: score.score for name, (_, score) in scored.items()}
    telling = [*clustered, *map(missingness_name, clustered)]
    ranked = sorted(
        (name for name in telling if name in scores),
        key=lambda name: (-round(scores[name], _RANKING_DECIMALS), str(name)),
    )

    traits_in_name = _TRAITS_IN_NAME
    if is_from_invoices:
        # How recently, how much and how often customers buy comes before what they buy.
        business = [
            name
            for name in _BUSINESS_TERMS
            if name in ranked and scores[name] >= VERY_DIFFERENT_FROM and traits[name].words
        ]
        if RECENCY in business and not traits[RECENCY].has_lapsed:
            business = [*business[1:], RECENCY] if len(business) < len(_BUSINESS_TERMS) else business[1:]
        ranked = business + [name for name in ranked if name not in business]
        traits_in_name = max(len(business), _TRAITS_IN_NAME)

    # Of traits that state one fact, such as "internet: no" and "streaming: no internet", the shortest is kept.
    by_fact: dict[Hashable, Hashable] = {}
    for name in (name for name in ranked if traits[name].words):
        fact = traits[name].shares or name
        by_fact[fact] = min(by_fact.get(fact, name), name, key=lambda other: len(str(traits[other].words)))
    named = _leading(list(by_fact.values()), scores)
    wording = Wording("them", "the rest", is_brief=True)
    others = _leading(ranked, scores)
    if is_from_invoices:
        wording = replace(wording, predicate=as_behavior)
        others = [name for name in others if name not in share_columns(scored)]
    described = list(dict.fromkeys(named[:traits_in_name] + others))[:_SENTENCES_IN_DESCRIPTION]
    return Portrait(
        traits=[str(traits[name].words) for name in named],
        traits_in_name=traits_in_name,
        description="\n".join(summary(*scored[name], wording).text for name in described),
        contrasts={name: traits[name].direction * score for name, score in scores.items()},
    )


def _leading(ranked: list[Hashable], scores: dict[Hashable, float]) -> list[Hashable]:
    """Return the first attribute, and then the others that are at least somewhat different."""
    first = [name for name in ranked[:1] if scores[name] >= _LEAST_LEADING_SCORE]
    return first + [name for name in ranked[1:] if scores[name] >= SOMEWHAT_DIFFERENT_FROM]
