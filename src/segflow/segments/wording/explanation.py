"""Find the attributes that differ only through a higher-ranked one.

An attribute is *explained* by another if customers who are alike in that other one hardly differ in it. The two sides
are compared within each bin of the other attribute, and the comparisons are averaged with Mantel and Haenszel's
weights.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from segflow.columns.text import MISSING, Levels, level_keys
from segflow.segments.counting.counts import Counts
from segflow.segments.counting.tally import ROWS, weight_in
from segflow.segments.scoring import chi_squared
from segflow.segments.scoring.labels import SOMEWHAT_DIFFERENT_FROM
from segflow.segments.scoring.profile import Profile, Sides
from segflow.segments.scoring.scores import Scored
from segflow.segments.settings import Method

_MAX_EXPLAINERS = 15
_MAX_STRATA = 100

# The sides must have enough customers in common strata, both as a share of the smaller side and as a count.
_MIN_OVERLAP_SHARE = 0.1
_MIN_OVERLAP_ROWS = 30

_MAX_SHARE_LEFT = 0.5  # of a score


def explain(
    counts: Counts, sides: Sides, scored: Scored, differing: list[Hashable], method: Method
) -> dict[Hashable, Hashable]:
    """Map each explained attribute to what explains it. ``differing`` is ranked."""
    names = [name for name in differing if not scored[name].profile.is_joint]
    if counts.sample is None or len(names) < 2:
        return {}
    side, weights, is_used, fewest_rows = _sides_of_sample(counts, sides)
    attribute_of = {str(attribute.column.name): attribute for attribute in counts.attributes}
    strata_of: dict[Hashable, np.ndarray] = {}
    explained_by = {}
    for name in names:
        profile = scored[name].profile
        attribute = attribute_of[profile.attribute]
        cells = counts.sample.cells(attribute.column, attribute.edges)
        bins = _bins_of(profile, cells)[is_used]
        on = scored[name].score.measured_on
        outcome = bins if on is profile else np.where(bins < 0, -1, bins != profile.shares.mean(axis=0).argmax())
        measure = _Measure(on, outcome, side, weights, fewest_rows, method)

        raw = measure.within(np.zeros(len(side), int))
        share_left = {
            other: min(map(measure.within, _stratifications(strata, scored[other].profile, profile))) / raw
            for other, strata in strata_of.items()
            if 0 < raw < np.inf
        }
        most_left = min(_MAX_SHARE_LEFT, SOMEWHAT_DIFFERENT_FROM / scored[name].score.score)
        explainers = sorted(
            (other for other in share_left if share_left[other] < most_left),
            key=lambda other: round(share_left[other], 9),
        )
        if explainers:
            explained_by[name] = min(explainers, key=lambda other: _share_a_level(profile, scored[other].profile))
        elif len(strata_of) < _MAX_EXPLAINERS and bins.max(initial=0) < _MAX_STRATA:
            strata_of[name] = outcome + 1
    return explained_by


def _stratifications(strata: np.ndarray, explainer: Profile, explained: Profile) -> Iterator[np.ndarray]:
    """Yield the explainer's bins, and each level that the explained attribute has the same rows in."""
    yield strata
    if explainer.is_categorical and explained.is_categorical and len(explainer.levels) > 2:
        rows_of_explained = explained.counts[ROWS].T.tolist()
        for level, rows in enumerate(explainer.counts[ROWS].T.tolist()):
            if rows in rows_of_explained:
                yield (strata == level + 1).astype(int)


def _share_a_level(first: Profile, second: Profile) -> bool:
    """Tell whether two categories have one level with the same rows, such as "No internet service".

    Both then take it from a third attribute, which is the better explanation.
    """
    levels = [set(zip(profile.levels, *profile.counts[ROWS].tolist(), strict=False)) for profile in (first, second)]
    return not levels[0].isdisjoint(levels[1])


def _sides_of_sample(counts: Counts, sides: Sides) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return the side and the weight of the sampled rows of both sides, which rows those are, and the fewest rows."""
    assert counts.sample is not None
    _, group, weights = counts.sample.drawn()
    group_weights = weight_in(counts.sizes)[:, 0]
    in_sample = np.bincount(group, weights, len(group_weights))
    weights = weights * group_weights[group] / in_sample[group]  # a large group is drawn from more thinly
    is_used = np.isin(group, sides[0] + sides[1])
    side = np.isin(group[is_used], sides[1]).astype(int)
    weights = weights[is_used] / np.bincount(side, weights[is_used])[side]
    return side, weights, is_used, min(counts.sizes[0, groups].sum() for groups in sides)


def _bins_of(profile: Profile, cells: np.ndarray | Levels) -> np.ndarray:
    """Return the bin of each row, or -1 for a number that is missing."""
    if isinstance(cells, Levels):
        keys = [*cells.keys.to_pylist(), MISSING]
        bin_of = {key: position for position, key in enumerate(level_keys(profile.levels))}
        pooled = len(profile.levels) - 1  # the rare levels come last
        return np.array([bin_of.get(key, pooled) for key in keys])[cells.codes]
    if profile.is_missingness:
        return (cells >= 0).astype(int)
    assert profile.counted is not None
    return np.where(cells < 0, -1, np.maximum(np.searchsorted(profile.counted.starts, cells, side="right") - 1, 0))


@dataclass(frozen=True)
class _Measure:
    """The distance between the sides on a profile."""

    profile: Profile
    outcome: np.ndarray
    side: np.ndarray
    weights: np.ndarray
    fewest_rows: float
    method: Method

    def within(self, strata: np.ndarray) -> float:
        """Measure within strata. The result is infinite if the sides share too few customers to tell."""
        bins = self.profile.shares.shape[1]
        shape = 2, int(strata.max()) + 1, bins + 1
        cell = np.ravel_multi_index((self.side, strata, self.outcome + 1), shape)
        table = np.bincount(cell, self.weights, np.prod(shape)).reshape(shape)[..., 1:]
        sizes = table.sum(axis=-1)
        is_shared = sizes.all(axis=0)
        table, sizes = table[:, is_shared], sizes[:, is_shared]
        overlap = 2 * sizes.prod(axis=0) / sizes.sum(axis=0)
        if overlap.sum() < max(_MIN_OVERLAP_SHARE, _MIN_OVERLAP_ROWS / self.fewest_rows):
            return np.inf
        segment, baseline = np.einsum("s,isb->ib", overlap / overlap.sum(), table / sizes[..., None])
        if self.profile.is_categorical:
            return float(chi_squared.distance(segment, baseline, self.method))
        return float(np.abs(np.cumsum(segment - baseline)[:-1]) @ self.profile.bins.gaps(self.method.scale))
