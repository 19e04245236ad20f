"""Turn scores into a comparison: test them against noise, label them, and rank the attributes."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from segflow.segments import significance
from segflow.segments.bootstrap import margin_of_error
from segflow.segments.counts import Counts
from segflow.segments.effective_size import kish_size
from segflow.segments.labels import NOT_DIFFERENT, label_of_score, overall_label
from segflow.segments.profile import BASELINE, SEGMENT, Sides, by_side
from segflow.segments.profiling import missingness_name
from segflow.segments.result import Comparison
from segflow.segments.scores import Scored, ScoredProfile, total_score
from segflow.segments.sentences import summary_in_table
from segflow.segments.settings import Method
from segflow.segments.tally import LAYERS, ROWS, SQUARED_WEIGHT, WEIGHT
from segflow.support.notes import worded
from segflow.tables.skip_reasons import SkipReason

# Holm's correction multiplies the least p-value by the number of attributes, so the permutations must grow with it.
_MIN_PERMUTATIONS = 2000
_PERMUTATIONS_PER_ATTRIBUTE = 100

_SCORE_DECIMALS = 12  # rounding error must not decide a label or a rank


class _Row(NamedTuple):
    """One row of :attr:`Comparison.attributes`."""

    kind: str
    distance: float
    worst_case: float
    score: float
    score_low: float
    score_high: float
    emd: float
    p_value: float
    p_holm: float
    label: str
    summary: str


def build_comparison(
    counts: Counts,
    sides: Sides,
    scored: Scored,
    method: Method,
    names: tuple[str, str],
    untested: Collection[Hashable] = (),
) -> Comparison:
    """Test, label and rank the scored attributes of one pair of sides.

    The ``untested`` columns get no p-value. They are those that made the groups, for which a test would mean nothing.
    """
    p_values, adjusted_p_values = _p_values(scored, method, _untested_rows(counts, untested))
    rows = {
        name: _row(scored[name], p_value, p_holm, method)
        for name, p_value, p_holm in zip(scored, p_values, adjusted_p_values, strict=True)
    }
    differing = {name: scored[name] for name, row in rows.items() if row.label != NOT_DIFFERENT}
    label = overall_label([row.label for row in rows.values()], total_score(differing))

    sizes, effective_sizes = _side_sizes(counts, sides)
    return Comparison(
        label=label,
        inconclusive=not differing and significance.is_underpowered(effective_sizes, tests=len(rows)),
        total=total_score(scored),
        attributes=_ranked_table(rows),
        skipped={name: reason.value for name, reason in _skipped(counts, scored).items()},
        notes=list(dict.fromkeys(worded(counts.notes))),  # two tables may bring the same note
        names=names,
        sizes=(int(sizes[SEGMENT]), int(sizes[BASELINE])),
        effective_sizes=(float(effective_sizes[SEGMENT]), float(effective_sizes[BASELINE])),
        _scored=scored,
    )


def _untested_rows(counts: Counts, columns: Collection[Hashable]) -> set[Hashable]:
    """Return the name of every row that is made from one of these columns."""
    single = {*columns, *map(missingness_name, columns)}
    joint = {joint.name for joint in counts.joints if joint.x.column.name in single or joint.y.column.name in single}
    return single | joint


def _p_values(scored: Scored, method: Method, untested: set[Hashable]) -> tuple[np.ndarray, np.ndarray]:
    """Return each attribute's p-value before and after Holm's correction. Both are NaN if it is not tested."""
    permutations = max(_MIN_PERMUTATIONS, _PERMUTATIONS_PER_ATTRIBUTE * len(scored))
    p_values = np.full(len(scored), np.nan)
    for position, (name, attribute) in enumerate(scored.items()):
        if name not in untested:
            p_values[position] = significance.p_value(attribute.profile, method, permutations)

    is_tested = ~np.isnan(p_values)
    adjusted = p_values.copy()
    adjusted[is_tested] = significance.holm(p_values[is_tested])
    return p_values, adjusted


def _row(attribute: ScoredProfile, p_value: float, p_holm: float, method: Method) -> _Row:
    profile, score = attribute
    label = label_of_score(round(score.score, _SCORE_DECIMALS))
    # An untested attribute has NaN for its p-values, which exceeds no level, so its score alone decides.
    overruled_by_noise = label != NOT_DIFFERENT and p_holm > significance.LEVEL
    may_be_zero = p_value > significance.LEVEL
    margin = margin_of_error(score, method)
    return _Row(
        kind=profile.kind,
        distance=score.distance,
        worst_case=score.worst_case,
        score=score.score,
        score_low=0.0 if may_be_zero else max(score.score - margin, 0.0),
        score_high=min(score.score + margin, method.max_score),
        emd=score.emd,
        p_value=p_value,
        p_holm=p_holm,
        label=NOT_DIFFERENT if overruled_by_noise else label,
        summary=summary_in_table(profile, score, overruled_by_noise=overruled_by_noise),
    )


def _ranked_table(rows: dict[Hashable, _Row]) -> pd.DataFrame:
    """Put the highest score first, and equal scores in alphabetical order."""
    names = sorted(rows, key=lambda name: (-round(rows[name].score, _SCORE_DECIMALS), str(name).casefold()))
    index = pd.Index(names, name="attribute", tupleize_cols=False)
    return pd.DataFrame([rows[name] for name in names], index=index)


def _side_sizes(counts: Counts, sides: Sides) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of rows on each side, and each side's effective size."""
    totals = by_side(counts.sizes, sides).squeeze(axis=-1)
    is_weighted = len(totals) == LAYERS
    if is_weighted:
        return totals[ROWS], kish_size(totals[WEIGHT], totals[SQUARED_WEIGHT])
    return totals[ROWS], totals[ROWS]


def _skipped(counts: Counts, scored: Scored) -> dict[Hashable, SkipReason]:
    """Return the columns that were never counted, and those that were counted but have no score for these sides."""
    counted = [attribute.column.name for attribute in counts.attributes] + [joint.name for joint in counts.joints]
    return counts.skipped | {name: SkipReason.EMPTY_ON_ONE_SIDE for name in counted if name not in scored}
