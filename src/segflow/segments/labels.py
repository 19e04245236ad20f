"""From a census to comparisons: rank the attributes, and give the labels."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from segflow.segments import significance
from segflow.segments.counts import Counts
from segflow.segments.profile import Profile, Sides, by_side
from segflow.segments.result import Comparison
from segflow.segments.scores import Score, Scored, margin, p_value, total
from segflow.segments.sentences import summary
from segflow.segments.settings import Method
from segflow.support.notes import worded

SOMEWHAT_DIFFERENT_FROM, VERY_DIFFERENT_FROM = 0.1, 0.3
NOT_DIFFERENT, SOMEWHAT_DIFFERENT, VERY_DIFFERENT = "not different", "somewhat different", "very different"


def judge(
    census: Counts,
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
    adjusted[~np.isnan(raw)] = significance.holm(raw[~np.isnan(raw)])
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
        inconclusive=not differing and significance.too_small(effective, len(rows)),
        total=total(scored),
        attributes=table,
        skipped={**census.skipped, **{name: "one side has no values" for name in listed if name not in scored}},
        notes=list(dict.fromkeys(worded(census.notes))),
        names=names,
        sizes=(int(counts[0, 0]), int(counts[0, 1])),
        effective_sizes=(float(effective[0]), float(effective[1])),
        _scored=scored,
    )


def _row(profile: Profile, score: Score, p: float, adjusted: float, method: Method) -> dict[str, Any]:
    size, reach = round(score.score, 12), margin(score, method)
    differs = size >= SOMEWHAT_DIFFERENT_FROM and not adjusted > significance.LEVEL
    sentence = summary(profile, score) if score.score > 1e-9 else "The same on both sides."
    if size >= SOMEWHAT_DIFFERENT_FROM and not differs:
        sentence = f"{sentence[:-1]}, but sampling noise can explain that."
    return {
        "kind": profile.kind,
        "distance": score.distance,
        "worst_case": score.worst_case,
        "score": score.score,
        "score_low": 0.0 if p > significance.LEVEL else max(score.score - reach, 0.0),
        "score_high": min(score.score + reach, np.inf if method.worst_case == "smallest_bin" else 1.0),
        "emd": score.emd,
        "p_value": p,
        "p_holm": adjusted,
        "label": NOT_DIFFERENT
        if not differs
        else VERY_DIFFERENT
        if size >= VERY_DIFFERENT_FROM
        else SOMEWHAT_DIFFERENT,
        "summary": sentence,
    }
