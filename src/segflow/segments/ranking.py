"""Turn scores into a comparison: test them against noise, label them, and rank the attributes."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from segflow.segments.counting.counts import Counts
from segflow.segments.counting.tally import LAYERS, ROWS, SQUARED_WEIGHT, WEIGHT
from segflow.segments.inference import significance
from segflow.segments.inference.bootstrap import margin_of_error
from segflow.segments.inference.changes import change_of
from segflow.segments.inference.effective_size import kish_size
from segflow.segments.inference.outcomes import Outcome, outcome_of
from segflow.segments.result import Comparison
from segflow.segments.scoring.labels import NOT_DIFFERENT, SOMEWHAT_DIFFERENT, label_of_score, overall_label
from segflow.segments.scoring.profile import BASELINE, SEGMENT, Sides, by_side
from segflow.segments.scoring.profiling import missingness_name
from segflow.segments.scoring.scores import Scored, ScoredProfile, total_score
from segflow.segments.settings import Method
from segflow.segments.wording.explanation import explain
from segflow.segments.wording.sentences import Summary, Wording, summary
from segflow.support.level import LEVEL

# Holm's correction multiplies the least p-value by the number of attributes, so the permutations must grow with it.
_MIN_PERMUTATIONS = 2000
_PERMUTATIONS_PER_ATTRIBUTE = 100

_SCORE_DECIMALS = 12  # rounding error must not decide a label or a rank


class _Test(NamedTuple):
    """The test of one attribute. It joins that of the distance and that of the outcome, by Bonferroni's correction.

    An untested attribute has NaN for its p-values, which exceeds no level, so its score alone decides.
    """

    p_value: float = np.nan
    p_holm: float = np.nan
    of_distance: float = np.nan
    outcome: Outcome | None = None  # if it is beyond noise

    @property
    def is_noise(self) -> bool:
        return self.p_holm > LEVEL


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
    mean_a: float
    mean_b: float
    change: float
    change_low: float
    change_high: float


def build_comparison(
    counts: Counts,
    sides: Sides,
    scored: Scored,
    method: Method,
    names: tuple[str, str],
    wording: Wording,
    untested: Collection[Hashable] = (),
) -> Comparison:
    """Test, label and rank the scored attributes of one pair of sides.

    The ``untested`` columns get no p-value. They are those that made the groups, for which a test would mean nothing.
    """
    ranked = sorted(scored, key=lambda name: (-round(scored[name].score.score, _SCORE_DECIMALS), str(name).casefold()))
    tests = _tests(scored, method, _untested_rows(counts, untested))
    summaries = {name: _summary(scored[name], tests[name], wording) for name in ranked}
    rows = {name: _row(scored[name], tests[name], method, summaries[name]) for name in ranked}
    differing = {name: scored[name] for name, row in rows.items() if row.label != NOT_DIFFERENT}
    # An outcome is worth a line of its own, whatever goes with it.
    by_distance = [name for name in differing if not _is_told_by_outcome(scored[name], tests[name])]
    explained_by = explain(counts, sides, scored, by_distance, method)
    attributes = pd.DataFrame(list(rows.values()), index=pd.Index(ranked, name="attribute", tupleize_cols=False))
    attributes = attributes.reindex(columns=_Row._fields)  # there may be no row
    attributes["explained_by"] = pd.Series(map(explained_by.get, ranked), attributes.index, dtype=object)
    by_score = {name: each for name, each in differing.items() if label_of_score(each.score.score) != NOT_DIFFERENT}
    label = overall_label([row.label for row in rows.values()], total_score(by_score))

    sizes, effective_sizes = _side_sizes(counts, sides)
    return Comparison(
        label=label,
        inconclusive=not differing and significance.is_underpowered(effective_sizes, tests=len(rows)),
        total=total_score(scored),
        attributes=attributes,
        skipped=_skipped(counts, sides, scored, names),
        notes=list(dict.fromkeys(counts.notes)),  # two tables may bring the same note
        names=names,
        sizes=(int(sizes[SEGMENT]), int(sizes[BASELINE])),
        effective_sizes=(float(effective_sizes[SEGMENT]), float(effective_sizes[BASELINE])),
        _scored=scored,
        _method=method,
        _summaries=summaries,
        membership=wording.membership,
    )


def _untested_rows(counts: Counts, columns: Collection[Hashable]) -> set[Hashable]:
    """Return the name of every row that is made from one of these columns."""
    single = {*columns, *map(missingness_name, columns)}
    joint = {joint.name for joint in counts.joints if joint.x.column.name in single or joint.y.column.name in single}
    return single | joint


def _tests(scored: Scored, method: Method, untested: set[Hashable]) -> dict[Hashable, _Test]:
    """Test each attribute, and apply Holm's correction. An untested one has NaN for its p-values."""
    permutations = max(_MIN_PERMUTATIONS, _PERMUTATIONS_PER_ATTRIBUTE * len(scored))
    tests = dict.fromkeys(scored, _Test())
    tested = [name for name in scored if name not in untested]
    for name in tested:
        profile = scored[name].profile
        of_distance, outcome = significance.p_value(profile, method, permutations), outcome_of(profile, permutations)
        # Between two levels, the test of the rate is that of the distance.
        tries = 1 if profile.kind not in ("numeric", "categorical") or len(profile.levels) == 2 else 2
        of_outcome = tries * outcome.p_value if outcome else np.inf
        p_value = min(tries * of_distance, of_outcome if tries > 1 else np.inf, 1.0)
        tests[name] = _Test(p_value, np.nan, of_distance, outcome if of_outcome <= LEVEL else None)
    for name, p_holm in zip(tested, significance.holm(np.array([tests[name].p_value for name in tested])), strict=True):
        tests[name] = tests[name]._replace(p_holm=p_holm)
    return tests


def _label_of_distance(attribute: ScoredProfile, test: _Test) -> str:
    is_clear = not test.is_noise and not test.of_distance > LEVEL
    return label_of_score(round(attribute.score.score, _SCORE_DECIMALS)) if is_clear else NOT_DIFFERENT


def _is_told_by_outcome(attribute: ScoredProfile, test: _Test) -> bool:
    """Tell whether the mean or a rate shows a real difference that the distance does not."""
    return test.outcome is not None and not test.is_noise and _label_of_distance(attribute, test) == NOT_DIFFERENT


def _label(attribute: ScoredProfile, test: _Test) -> str:
    is_large = test.outcome is not None and test.outcome.is_large and _is_told_by_outcome(attribute, test)
    return SOMEWHAT_DIFFERENT if is_large else _label_of_distance(attribute, test)


def _summary(attribute: ScoredProfile, test: _Test, wording: Wording) -> Summary:
    outcome = test.outcome if _is_told_by_outcome(attribute, test) else None
    is_small = test.p_holm <= LEVEL and _label(attribute, test) == NOT_DIFFERENT
    return summary(*attribute, wording, outcome)._replace(is_noise=test.is_noise, is_small=is_small)


def _row(attribute: ScoredProfile, test: _Test, method: Method, described: Summary) -> _Row:
    profile, score = attribute
    margin = margin_of_error(score, method)
    return _Row(
        profile.kind,
        score.distance,
        score.worst_case,
        score.score,
        0.0 if test.of_distance > LEVEL else max(score.score - margin, 0.0),
        min(score.score + margin, method.max_score),
        score.emd,
        test.p_value,
        test.p_holm,
        _label(attribute, test),
        described.text,
        *change_of(profile),
    )


def _side_sizes(counts: Counts, sides: Sides) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of rows on each side, and each side's effective size."""
    totals = by_side(counts.sizes, sides).squeeze(axis=-1)
    is_weighted = len(totals) == LAYERS
    if is_weighted:
        return totals[ROWS], kish_size(totals[WEIGHT], totals[SQUARED_WEIGHT])
    return totals[ROWS], totals[ROWS]


def _skipped(counts: Counts, sides: Sides, scored: Scored, names: tuple[str, str]) -> dict[Hashable, str]:
    """Return the columns that were never counted, and those that have no score because a side has no values."""
    counted = {
        attribute.column.name: tally.counts for attribute, tally in zip(counts.attributes, counts.tallies, strict=True)
    }
    counted |= {joint.name: tally.grid for joint, tally in zip(counts.joints, counts.joint_tallies, strict=True)}
    skipped = {name: reason.value for name, reason in counts.skipped.items()}
    for name in (name for name in counted if name not in scored):
        has_values = by_side(counted[name], sides)[ROWS, :, :-1].any(axis=1)
        skipped[name] = "it has no values for " + " or ".join(np.array(names)[~has_values])
    return skipped
