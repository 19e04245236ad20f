"""Name and describe each persona in words, from its comparison with all the other customers.

A trait is a few words on how a persona differs in one attribute, such as "high income" or "channel: app".
"""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from segflow.personas.counting import persona_rows
from segflow.personas.result import OWN_COLUMNS
from segflow.segments.compare import against_the_rest
from segflow.segments.counts import Counts
from segflow.segments.labels import SOMEWHAT_DIFFERENT_FROM
from segflow.segments.profile import Profile
from segflow.segments.scores import score_pairs
from segflow.segments.sentences import Wording, summary
from segflow.segments.settings import Method

ABOVE, BELOW = 1, -1

# A name has two traits, and up to four where two personas would otherwise be called the same.
_TRAITS_IN_NAME = 2
_MAX_TRAITS_IN_NAME = 4
_SENTENCES_IN_DESCRIPTION = 3

# A persona's leading trait may be weak, so that it has a name at all, but it must be more than a rounding error.
_LEAST_LEADING_SCORE = 1e-9

# Scores are rounded before they are ranked, so that rounding errors do not break ties.
_RANKING_DECIMALS = 12

# A persona is "very" high or low if its mean percentile rank is this far from the middle: in an outer tenth.
_VERY_FAR_FROM_MEDIAN = 0.4

# A persona that stands out by such a level has less of the attribute. "present" is the opposite of missing.
_NEGATIVE_LEVELS = ("0", "no", "false", "present")


@dataclass(frozen=True)
class Portrait:
    """What sets one persona apart from the rest. It is empty if the persona has no rows, or has them all."""

    traits: list[str] = field(default_factory=list)  # in the clustered columns, the strongest first
    description: str = ""
    contrasts: dict[Hashable, float] = field(default_factory=dict)  # each attribute's score, negative if it is below


class _Trait(NamedTuple):
    direction: int  # ABOVE or BELOW the rest
    words: str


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
    chosen = [portrait.traits[:_TRAITS_IN_NAME] for portrait in portraits]
    for length in range(_TRAITS_IN_NAME + 1, _MAX_TRAITS_IN_NAME + 1):
        in_any_order = [sorted(traits) for traits in chosen]
        for persona, traits in enumerate(in_any_order):
            if in_any_order.count(traits) > 1:
                chosen[persona] = portraits[persona].traits[:length]

    drafts = [", ".join(traits) for traits in chosen]
    names = []
    for persona, draft in enumerate(drafts):
        if not draft:
            names.append(f"persona ({persona})")
        elif drafts.count(draft) > 1:
            names.append(f"{draft} ({persona})")
        else:
            names.append(draft)
    return names


def name_in_profiles(column: Hashable) -> Hashable:
    """Return the name under which a column's typical values stand in the profiles, apart from their own columns."""
    return f"{column} (typical)" if column in OWN_COLUMNS else column


def _portrait(scored: Mapping[Hashable, tuple[Profile, Any]], clustered: Collection[Hashable]) -> Portrait:
    """Portray one persona from the profile and the score of each attribute."""
    traits = {name: _trait(name, profile) for name, (profile, _) in scored.items()}
    scores = {name: score.score for name, (_, score) in scored.items()}
    leading = _leading_attributes({name: score for name, score in scores.items() if name in clustered})
    sentences = [summary(*scored[name], Wording("them", "the rest")) for name in leading[:_SENTENCES_IN_DESCRIPTION]]
    return Portrait(
        traits=[traits[name].words for name in leading],
        description="\n".join(sentences),
        contrasts={name: traits[name].direction * score for name, score in scores.items()},
    )


def _leading_attributes(scores: dict[Hashable, float]) -> list[Hashable]:
    """Return the attribute that differs most, and then the others that are at least somewhat different."""
    ranked = sorted(scores, key=lambda name: (-round(scores[name], _RANKING_DECIMALS), str(name)))
    first = [name for name in ranked[:1] if scores[name] >= _LEAST_LEADING_SCORE]
    others = [name for name in ranked[1:] if scores[name] >= SOMEWHAT_DIFFERENT_FROM]
    return first + others


def _trait(name: Hashable, profile: Profile) -> _Trait:
    if profile.kind == "categorical":
        return _categorical_trait(name, profile)
    return _ordered_trait(name, profile)


def _categorical_trait(name: Hashable, profile: Profile) -> _Trait:
    """Name the level that is most over-represented in the persona."""
    levels, (persona_shares, rest_shares) = profile.shown()
    level = levels[int((persona_shares - rest_shares).argmax())]
    direction = BELOW if level.lower() in _NEGATIVE_LEVELS else ABOVE
    return _Trait(direction, f"{name}: {level.strip('()')}")


def _ordered_trait(name: Hashable, profile: Profile) -> _Trait:
    """Say where the persona lies on a number, a date or an ordered category."""
    persona_shares, rest_shares = profile.shares
    # The rest's cumulative distribution less the persona's. It is positive where the persona lies higher.
    cdf_gap = np.cumsum(rest_shares - persona_shares)
    gap_above, gap_below = cdf_gap.max(), -cdf_gap.min()
    direction = ABOVE if gap_above >= gap_below else BELOW

    # If the gap is large in both directions, the persona differs in its spread more than in its location.
    if min(gap_above, gap_below) > max(gap_above, gap_below) / 2:
        is_narrower = cdf_gap.argmax() < cdf_gap.argmin()
        return _Trait(direction, f"mid {name}" if is_narrower else f"extreme {name}")

    high, low = ("late", "early") if profile.kind == "date" else ("high", "low")
    word = high if direction == ABOVE else low
    if abs(_mean_percentile_rank(profile) - 0.5) > _VERY_FAR_FROM_MEDIAN:
        word = f"very {word}"
    return _Trait(direction, f"{word} {name}")


def _mean_percentile_rank(profile: Profile) -> float:
    """Return the mean rank of the persona's customers among all customers, from 0 to 1."""
    _, weights, _ = profile.counts
    persona_shares, _ = profile.shares
    overall_shares = weights.sum(axis=0) / weights.sum()
    middle_ranks = np.cumsum(overall_shares) - overall_shares / 2
    return persona_shares @ middle_ranks
