"""Describe each persona in the original units, from its comparison with the rest."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.personas.choose_k import TINY
from segflow.segments.compare import against_the_rest
from segflow.segments.counts import Attribute, Counts
from segflow.segments.labels import SOMEWHAT_DIFFERENT_FROM
from segflow.segments.profile import OTHER, Profile
from segflow.segments.scores import score_pairs
from segflow.segments.sentences import summary
from segflow.segments.settings import Method
from segflow.segments.tally import MISSING, Tally, weight_in
from segflow.tables.dates import stamps
from segflow.tables.kinds import FEW_ROWS

UNSTABLE = 0.6
"""A persona whose Jaccard index is lower dissolves in resamples (Hennig's threshold)."""

OWN_COLUMNS = ["name", "size", "share", "stability", "flag", "description"]


@dataclass(frozen=True)
class Description:
    """The tables that describe the personas."""

    profiles: pd.DataFrame
    centers: pd.DataFrame
    contrasts: pd.DataFrame


def describe(
    census: Counts, clustered: Collection[Hashable], jaccard: np.ndarray, names: list[str] | None
) -> Description:
    """Describe the groups of a census. They get ``names`` if given, and else names from the ``clustered`` columns."""
    k = len(jaccard)
    index = pd.RangeIndex(k, name="persona")
    held = np.flatnonzero(census.sizes[0, :, 0])
    pairs = [sides for sides in against_the_rest(k) if sides[0][0] in held and len(held) > 1]
    traits: list[list[str]] = [[] for _ in index]
    sentences, contrasts = [""] * k, {}
    for ((persona,), _), scored in zip(pairs, score_pairs(census, pairs, Method()), strict=True):
        leaning = {name: _leaning(name, profile) for name, (profile, _) in scored.items()}
        contrasts[persona] = {name: leaning[name][0] * score.score for name, (_, score) in scored.items()}
        ranked = sorted(
            (name for name in scored if name in clustered),
            key=lambda name: (-round(scored[name][1].score, 12), str(name)),
        )
        ranked = [
            name
            for rank, name in enumerate(ranked)
            if scored[name][1].score >= (SOMEWHAT_DIFFERENT_FROM if rank else 1e-9)
        ]
        traits[persona] = [leaning[name][1] for name in ranked]
        sentences[persona] = "\n".join(f"{name}: {summary(*scored[name])}" for name in ranked[:3])

    weight = weight_in(census.sizes)[:, 0]
    share = weight / weight.sum()
    flags = [
        ", ".join(["tiny"] * bool(part < TINY) + ["unstable"] * bool(kept < UNSTABLE))
        for part, kept in zip(share, jaccard, strict=True)
    ]
    own = [names or _names(traits), census.sizes[0, :, 0].astype(int), share, jaccard, flags, sentences]
    profiles, centers = dict(zip(OWN_COLUMNS, own, strict=True)), {}
    for attribute, tally in zip(census.attributes, census.tallies, strict=True):
        name = attribute.column.name
        profiles[f"{name} (typical)" if name in OWN_COLUMNS else name], center = _typical(attribute, tally)  # type: ignore[index]
        if name in clustered:
            centers[name] = center
    contrast = pd.DataFrame(contrasts).reindex(columns=index).T
    return Description(pd.DataFrame(profiles, index), pd.DataFrame(centers, index), contrast)


def _leaning(name: Hashable, profile: Profile) -> tuple[int, str]:
    """Return whether the persona lies above (1) or below (-1) the rest, and that in a few words."""
    if not profile.rulers:
        levels, (a, b) = profile.shown()
        level = levels[int((a - b).argmax())]
        return -1 if level.lower() in ("0", "no", "false", "present") else 1, f"{name}: {level.strip('()')}"
    running = np.cumsum(profile.shares[1] - profile.shares[0])
    above, below = running.max(), -running.min()
    words = ("late", "early") if profile.kind == "date" else ("high", "low")
    word = words[int(below > above)]
    everyone = profile.counts[1].sum(axis=0) / profile.counts[1].sum()
    if abs(profile.shares[0] @ (np.cumsum(everyone) - everyone / 2) - 0.5) > 0.4:  # typically in the outer tenth
        word = f"very {word}"
    if min(above, below) > max(above, below) / 2:
        word = "mid" if running.argmax() < running.argmin() else "extreme"
    return 1 if above >= below else -1, f"{word} {name}"


def _names(traits: list[list[str]]) -> list[str]:
    """Name each persona by its two leading traits, or by more where two would be called the same."""
    chosen = [own[:2] for own in traits]
    for length in (3, 4):
        alike = [sorted(some) for some in chosen]
        chosen = [
            own[:length] if alike.count(sorted(some)) > 1 else some for some, own in zip(chosen, traits, strict=True)
        ]
    names = [", ".join(some) for some in chosen]
    return [f"{name or 'persona'} ({k})" if not name or names.count(name) > 1 else name for k, name in enumerate(names)]


def _typical(attribute: Attribute, tally: Tally) -> tuple[Any, Any]:
    """Return each group's median and mean, or for a category its commonest level."""
    column, weight = attribute.column, weight_in(tally.counts)
    if tally.levels is not None:
        levels = np.where(tally.counts[0].sum(axis=0) >= FEW_ROWS, np.array([*tally.levels, MISSING], object), OTHER)
        commonest = levels[weight.argmax(axis=1)]
        if not column.pair:
            return commonest, commonest
        values, weight = tally.levels.to_numpy(float), weight[:, :-1]
        return values[weight.argmax(axis=1)], weight @ values / np.where(weight.any(axis=1), weight.sum(axis=1), np.nan)
    assert tally.sums is not None
    weight, sums = weight[:, :-1], tally.sums[:, :-1]
    total = np.where(weight.any(axis=1), weight.sum(axis=1), np.nan)
    middle = (np.cumsum(weight, axis=1) >= total[:, None] / 2).argmax(axis=1)
    median = np.where(np.isnan(total), np.nan, np.asarray(tally.low)[middle])
    if column.kind == "ordered":
        steps = [None if np.isnan(step) else column.steps[int(step)] for step in median]
        return steps, steps
    mean = sums.sum(axis=1) / total
    if column.kind == "date":
        return stamps(median), stamps(mean)
    return median, mean
