"""From a census to comparisons: rank the attributes, and give the labels."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError
from segflow.segments import noise
from segflow.segments.census import Census
from segflow.segments.profile import Profile, Sides, by_side, joint_profile, profiles
from segflow.segments.result import Comparison
from segflow.segments.scoring import Score, margin, p_value, score_all
from segflow.segments.settings import Method
from segflow.segments.wording import summary

SOMEWHAT, VERY = 0.1, 0.3
NOT_DIFFERENT, SOMEWHAT_DIFFERENT, VERY_DIFFERENT = "not different", "somewhat different", "very different"

Scored = dict[Hashable, tuple[Profile, Score]]


def score_pairs(census: Census, pairs: list[Sides], method: Method) -> list[Scored]:
    """Profile and score every attribute for each pair of sides, all on one loaded model."""
    if not census.attributes and not census.joints:
        why = "; ".join(
            f"{name!r} is {reason}" if reason.startswith(("an ", "free ")) else f"{name!r}: {reason}"
            for name, reason in list(census.skipped.items())[:5]
        )
        raise InputError(
            f"No column is left to compare{f' ({why})' if why else ''}. Use kinds to say what a column is."
        )
    found = [_profiles(census, sides) for sides in pairs]
    scores = iter(score_all([profile for named in found for profile in named.values()], method))
    return [{name: (profile, next(scores)) for name, profile in named.items()} for named in found]


def total(scored: Scored) -> float:
    """Add up the scores. A joint row would count its attributes twice."""
    return float(sum(score.score for profile, score in scored.values() if profile.kind != "joint"))


def _profiles(census: Census, sides: Sides) -> dict[Hashable, Profile]:
    named: dict[Hashable, Profile | None] = {}
    for attribute, tally in zip(census.attributes, census.tallies, strict=True):
        name = attribute.column.name
        named[name], missing = profiles(attribute, tally, sides)
        if missing is not None:
            named[f"{name} (missing)"] = missing
    for joint, tallies in zip(census.joints, census.joint_tallies, strict=True):
        named[joint.name] = joint_profile(joint, tallies, sides)
    return {name: profile for name, profile in named.items() if profile is not None}


def judge(
    census: Census,
    sides: Sides,
    scored: Scored,
    method: Method,
    names: tuple[str, str],
    untested: Collection[Hashable] = (),
) -> Comparison:
    """Test the scores against noise, and label them. A test of the columns that made the groups would mean nothing."""
    exempt = {*untested, *(f"{name} (missing)" for name in untested)}
    exempt |= {joint.name for joint in census.joints if any(axis.column.name in exempt for axis in joint.axes)}
    draws = max(2000, 100 * len(scored))
    raw = np.array([np.nan if name in exempt else p_value(pair[0], method, draws) for name, pair in scored.items()])
    adjusted = raw.copy()
    adjusted[~np.isnan(raw)] = noise.holm(raw[~np.isnan(raw)])
    rows = [_row(*pair, p, holm, method) for pair, p, holm in zip(scored.values(), raw, adjusted, strict=True)]
    keys = list(scored)
    order = sorted(range(len(rows)), key=lambda k: (-round(rows[k]["score"], 12), str(keys[k]).casefold()))
    table = pd.DataFrame(
        [rows[k] for k in order], pd.Index([keys[k] for k in order], name="attribute", tupleize_cols=False)
    )

    differing = [row for row in rows if row["label"] != NOT_DIFFERENT]
    together = sum(row["score"] for row in differing if row["kind"] != "joint")
    very = together >= 1 or any(row["label"] == VERY_DIFFERENT for row in differing)
    label = VERY_DIFFERENT if very else SOMEWHAT_DIFFERENT if differing else NOT_DIFFERENT

    counts = by_side(census.sizes, sides)[..., 0]
    effective = counts[0] if len(counts) == 1 else counts[1] ** 2 / counts[2]
    listed = [attribute.column.name for attribute in census.attributes] + [joint.name for joint in census.joints]
    return Comparison(
        label=label,
        inconclusive=not differing and noise.too_small(effective, len(rows)),
        total=total(scored),
        attributes=table,
        skipped={**census.skipped, **{name: "one side has no values" for name in listed if name not in scored}},
        notes=list(dict.fromkeys(census.notes)),
        names=names,
        sizes=(int(counts[0, 0]), int(counts[0, 1])),
        effective_sizes=(float(effective[0]), float(effective[1])),
        _scored=scored,
    )


def _row(profile: Profile, score: Score, p: float, adjusted: float, method: Method) -> dict[str, Any]:
    size, reach = round(score.score, 12), margin(score, method)
    differs = size >= SOMEWHAT and not adjusted > noise.LEVEL
    sentence = summary(profile, score) if score.score > 1e-9 else "The same on both sides."
    if size >= SOMEWHAT and not differs:
        sentence = f"{sentence[:-1]}, but sampling noise can explain that."
    return {
        "kind": profile.kind,
        "distance": score.distance,
        "worst_case": score.worst_case,
        "score": score.score,
        "score_low": 0.0 if p > noise.LEVEL else max(score.score - reach, 0.0),
        "score_high": min(score.score + reach, np.inf if method.worst_case == "smallest_bin" else 1.0),
        "emd": score.emd,
        "p_value": p,
        "p_holm": adjusted,
        "label": NOT_DIFFERENT if not differs else VERY_DIFFERENT if size >= VERY else SOMEWHAT_DIFFERENT,
        "summary": sentence,
    }
