"""Choose k, and say whether the groups are really there."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from segflow.personas.kmeans import Fit, Points, Stability, best_fit, refits, stability
from segflow.personas.structure import LEAD, Evidence, silhouette

TINY = 0.01
"""A persona with less of the customers is tiny."""

_SURVIVES, _REPRODUCIBLE = 0.8, 0.85  # adjusted Rand index of natural groups, and of groups with no other evidence
_RESAMPLES, _MOST_RESAMPLES = 10, 60
_NEAR_BEST = 0.9  # of the best gain in ICL
_USEFUL, _NEAR_ELBOW = range(3, 9), 2

EXPLANATIONS = {
    "natural": "These groups are really there: the customers fall into distinct clusters, which survive resampling.",
    "reproducible": "The data shows no distinct clusters at this k, but resamples cut it in the same places. "
    "The personas are a dependable way to divide a continuum.",
    "constructive": "The data shows no distinct clusters at this k, and resamples cut it in different places. "
    "The personas are one convenient division among many, not a discovery.",
}


class Candidate:
    """One k on the sample. Each measure is taken when it is first needed."""

    def __init__(self, search: "Search", k: int) -> None:
        self.search, self.k = search, k
        self._random = np.random.default_rng([search.seed, k])
        self.refits = refits(search.points, k, _RESAMPLES, self._random)
        self.fit = best_fit(search.points, k, self.refits, self._random)
        self.stability: Stability = stability(search.points, self.fit, self.refits)

    @cached_property
    def smallest(self) -> float:
        weights = self.search.points.weights
        return float(np.bincount(self.fit.labels, weights, self.k).min() / weights.sum())

    @cached_property
    def gain(self) -> float:
        """The ICL for each row, above that of one group."""
        evidence = self.search.evidence
        return (evidence.icl(self.fit.centers) - self.search.one_group_icl) / len(evidence.places)

    @cached_property
    def silhouette(self) -> float:
        return silhouette(self.search.evidence.places, self.fit.centers)

    @cached_property
    def stands_apart(self) -> bool:
        """A tiny group needs stronger evidence, or a few odd rows would do."""
        random = np.random.default_rng([self.search.seed, self.k, 1])
        return self.search.evidence.leads_by(3 * LEAD if self.smallest < TINY else LEAD, self.fit.centers, random)

    def reaches(self, rand: float) -> bool:
        """Tell whether the Rand index is this high. A close call gets more resamples, so that no seed decides it."""
        while (
            self.search.patient
            and len(self.refits) < _MOST_RESAMPLES
            and abs(self.stability.rand - rand) < 2.5 * self.stability.error
        ):
            self.refits += refits(self.search.points, self.k, _RESAMPLES, self._random)
            self.stability = stability(self.search.points, self.fit, self.refits)
        return self.stability.rand >= rand

    def is_distinct(self) -> bool:
        """Tell whether the groups survive the bootstrap, and stand further apart than chance would put them."""
        return self.reaches(_SURVIVES) and self.gain > 0 and self.stands_apart


class Search:
    """The sample, and the values of k that were tried on it."""

    def __init__(self, points: Points, evidence: Evidence, seed: int, *, patient: bool) -> None:
        self.points, self.evidence, self.seed, self.patient = points, evidence, seed, patient
        self.whole = Fit.at(np.average(points.places, 0, points.weights)[None], points.places, points.weights)
        self._tried: dict[int, Candidate] = {}

    def __getitem__(self, k: int) -> Candidate:
        if k not in self._tried:
            self._tried[k] = Candidate(self, k)
        return self._tried[k]

    @cached_property
    def one_group_icl(self) -> float:
        return self.evidence.icl(self.whole.centers)

    def scores(self, ks: Sequence[int]) -> pd.DataFrame:
        """Tabulate the measures."""
        rows = {
            k: {
                "ss_ratio": 1 - self[k].fit.inertia / self.whole.inertia,
                "stability": self[k].stability.ratio,
                "adjusted_rand": self[k].stability.rand,
                "jaccard": self[k].stability.jaccard.min(),
                "silhouette": self[k].silhouette,
                "smallest": self[k].smallest,
            }
            for k in ks
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("k")

    def natural(self, ks: Sequence[int]) -> int | None:
        """Return the number of distinct groups, if the data has any.

        It is the k with the best ICL. One that is nearly as good takes its place if it is both more stable and better
        separated, because a mixture gains a little by splitting any group that is not Gaussian.
        """
        ranked = sorted((self[k] for k in ks), key=lambda candidate: -candidate.gain)
        chosen = None
        for rival in ranked:
            if rival.gain < _NEAR_BEST * ranked[0].gain:
                break
            beats = chosen is None or (
                rival.stability.rand > chosen.stability.rand and rival.silhouette > chosen.silhouette
            )
            if beats and rival.is_distinct():
                chosen = rival
        return None if chosen is None else chosen.k

    def verdict(self, k: int, ks: Sequence[int]) -> str:
        """Judge one k. If it was given, its neighbors show whether it is the natural one."""
        around = ks if len(ks) > 1 else range(max(k - 1, 2), min(k + 1, len(self.points.places)) + 1)
        if self[k].is_distinct() and self.natural(around) == k:
            return "natural"
        return "reproducible" if self[k].reaches(_REPRODUCIBLE) else "constructive"

    def choose(self, rule: str, ks: Sequence[int], tick: Callable[[], None]) -> tuple[int, list[str]]:
        """Try every k, and return the one that the rule picks, with any remarks."""
        costs = {1: self.whole.inertia}
        for k in ks:
            costs[k] = self[k].fit.inertia
            tick()
        if rule == "stability":
            # Even centers that are truly stable wander in proportion to k, as each rests on fewer rows.
            wander = {k: (1 - self[k].stability.ratio) / k for k in ks}
            return max(k for k in ks if wander[k] <= 2 * min(wander.values()) + 1e-12), []
        if rule == "auto" and (natural := self.natural(ks)) is not None:
            return natural, []
        bend, clear = elbow(costs)
        remarks = [] if clear else ["No clear elbow: each further persona explains about as much as the last."]
        if rule == "elbow":
            return bend, remarks
        # A margin above tiny, because the whole table will not be divided exactly as the sample is.
        nearest = sorted(ks, key=lambda k: (self[k].smallest < 1.25 * TINY, abs(k - bend), k))
        near = (k for k in nearest if k in _USEFUL and (abs(k - bend) <= _NEAR_ELBOW or bend not in _USEFUL))
        stable = (k for k in near if self[k].smallest >= 1.25 * TINY and self[k].reaches(_REPRODUCIBLE))
        return next(stable, nearest[0]), remarks


def elbow(costs: dict[int, float]) -> tuple[int, bool]:
    """Return the k above 1 whose cost lies farthest below the curve's chord, and whether it stands out at all.

    Examples
    --------
    >>> elbow(dict(enumerate([160, 100, 50, 12, 11, 10, 9], 1)))
    (4, True)
    """
    ks, cost = np.array(list(costs)), np.array(list(costs.values()), float)
    below = np.interp(ks, ks[[0, -1]], cost[[0, -1]]) - cost
    at = 1 + int(below[1:].argmax())
    return int(ks[at]), bool(below[at] > 0.02 * (cost[0] - cost[-1]))
