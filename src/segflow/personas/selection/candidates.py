"""Cluster the sample for each k that is tried, and score the result."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from segflow.personas.kmeans import Clustering, best_clustering
from segflow.personas.sample import Sample
from segflow.personas.selection.mixture import icl
from segflow.personas.selection.silhouette import beats_null_tables, mean_silhouette
from segflow.personas.selection.stability import fit_resamples, measure_stability
from segflow.personas.selection.valleys import cuts_a_cloud

TINY_SHARE = 0.01
"""A persona that holds a smaller share of the customers is tiny."""

RESAMPLES = 10
"""Bootstrap resamples that each k gets."""

# By how much the silhouette of distinct clusters must exceed that of null tables. A tiny cluster needs stronger
# evidence, or a few odd rows would pass for one.
_SILHOUETTE_MARGIN = 0.05
_SILHOUETTE_MARGIN_IF_TINY = 3 * _SILHOUETTE_MARGIN


class Candidates:
    """The values of k on one sample. ``candidates[k]`` is fitted when it is first asked for."""

    def __init__(self, sample: Sample, seed: int) -> None:
        self.sample = sample
        self.seed = seed
        points = sample.points
        mean = np.average(points.coordinates, axis=0, weights=points.weights)
        self.one_cluster = Clustering.around(mean[None], points.coordinates, points.weights)
        self._fitted: dict[int, Candidate] = {}

    def __getitem__(self, k: int) -> Candidate:
        self.fit(k)
        return self._fitted[k]

    def fit(self, k: int) -> None:
        """Fit ``k`` to the sample and its resamples, unless that has been done."""
        if k not in self._fitted:
            self._fitted[k] = Candidate(self, k)

    @cached_property
    def one_cluster_icl(self) -> float:
        """The ICL of a mixture with a single component."""
        return icl(self.sample.rows, self.one_cluster.centers)

    def scores(self, ks: Sequence[int]) -> pd.DataFrame:
        """Return a table with the scores of each k."""
        rows = {k: self[k].scores() for k in ks}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("k")


class Candidate:
    """One k, fitted to the sample and to its resamples. The other measures are taken when they are first needed."""

    def __init__(self, candidates: Candidates, k: int) -> None:
        self.k = k
        self._candidates = candidates
        self._points = candidates.sample.points
        self._rows = candidates.sample.rows
        # Each k has random numbers of its own, so its result does not depend on which others are tried.
        random = np.random.default_rng([candidates.seed, k])
        self.bootstrap_centers = fit_resamples(self._points, k, RESAMPLES, random)
        self.clustering = best_clustering(self._points, k, self.bootstrap_centers, random)
        self.stability = measure_stability(self._points, self.clustering, self.bootstrap_centers)

    @cached_property
    def smallest_share(self) -> float:
        """The share of the customers that the smallest cluster holds."""
        cluster_weights = np.bincount(self.clustering.labels, self._points.weights, minlength=self.k)
        return float(cluster_weights.min() / self._points.weights.sum())

    @cached_property
    def icl_gain(self) -> float:
        """By how much the ICL exceeds that of a single cluster, for each row."""
        gain = icl(self._rows, self.clustering.centers) - self._candidates.one_cluster_icl
        return gain / len(self._rows)

    @cached_property
    def silhouette(self) -> float:
        """The mean silhouette of the sample's rows."""
        return mean_silhouette(self._rows.coordinates, self.clustering.centers)

    @cached_property
    def cuts_a_cloud(self) -> bool:
        """Whether two neighboring clusters have no valley between them."""
        return cuts_a_cloud(self._rows.coordinates, self.clustering.centers)

    @cached_property
    def is_well_separated(self) -> bool:
        """Whether the clusters stand further apart than those that k-means finds in tables without any."""
        margin = _SILHOUETTE_MARGIN_IF_TINY if self.smallest_share < TINY_SHARE else _SILHOUETTE_MARGIN
        random = np.random.default_rng([self._candidates.seed, self.k, 1])  # apart from the bootstrap's numbers
        return beats_null_tables(self._rows, self.clustering.centers, margin, random)

    def scores(self) -> dict[str, float]:
        """Return this k's row of ``Personas.scores_``."""
        return {
            "ss_ratio": 1 - self.clustering.inertia / self._candidates.one_cluster.inertia,
            "stability": self.stability.center_ratio,
            "adjusted_rand": self.stability.adjusted_rand,
            "jaccard": self.stability.jaccard.min(),
            "silhouette": self.silhouette,
            "smallest": self.smallest_share,
        }
