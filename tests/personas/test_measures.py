"""The mixture, the silhouette and the valley test, each against a definition that is written out."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from segflow.personas.sample import MixedRows
from segflow.personas.selection.mixture import icl
from segflow.personas.selection.silhouette import beats_null_tables, mean_silhouette
from segflow.personas.selection.valleys import cuts_a_cloud


def two_groups(distance, seed=0, rows=1000):
    """Return numeric rows, and the means of those on either side of the middle."""
    points = np.random.default_rng(seed).normal(size=(rows, 2))
    points[:, 0] += distance * (np.arange(rows) % 2 - 0.5)
    centers = np.array([points[points[:, 0] < 0].mean(axis=0), points[points[:, 0] >= 0].mean(axis=0)])
    return MixedRows(points, np.arange(2), []), centers


def test_the_icl_of_distant_groups_is_their_likelihood_less_the_penalty():
    rows, centers = two_groups(20)
    points, n = stats.zscore(rows.coordinates), len(rows)
    labels = np.arange(n) % 2
    residuals = points - np.array([points[labels == k].mean(axis=0) for k in (0, 1)])[labels]
    densities = stats.multivariate_normal(cov=np.cov(residuals.T, ddof=0)).logpdf(residuals)
    without_constant = densities.sum() + n * np.log(2 * np.pi) + n * np.log(0.5)
    assert icl(rows, centers) == pytest.approx(without_constant - 6 * np.log(n) / 2, rel=1e-3)


def test_the_icl_of_a_category_is_that_of_its_shares():
    levels = np.repeat([0, 1, 2], [500, 300, 200])
    rows = MixedRows(np.eye(3)[levels], np.zeros(0, int), [slice(0, 3)])
    likelihood = np.log(np.array([0.5, 0.3, 0.2])[levels]).sum()
    assert icl(rows, np.zeros((1, 3))) == pytest.approx(likelihood - 3 * np.log(1000) / 2, rel=1e-5)


def test_the_silhouette_is_that_of_the_distances_between_all_rows():
    rows, _ = two_groups(12, rows=200)
    points, labels = rows.coordinates, np.arange(200) % 2
    squares = cdist(points, points, "sqeuclidean")
    to_cluster = np.sqrt([squares[:, labels == k].mean(axis=1) for k in (0, 1)])
    own, other = to_cluster[labels, range(200)], to_cluster[1 - labels, range(200)]
    centers = np.array([points[labels == k].mean(axis=0) for k in (0, 1)])
    assert mean_silhouette(points, centers) == pytest.approx(np.mean((other - own) / np.maximum(own, other)))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("distance", "are_distinct"), [(0, False), (8, True)])
def test_each_test_tells_two_groups_from_one_cloud(seed, distance, are_distinct):
    rows, centers = two_groups(distance, seed)
    assert (icl(rows, centers) > icl(rows, np.zeros((1, 2)))) == are_distinct
    assert cuts_a_cloud(rows.coordinates, centers) != are_distinct
    assert beats_null_tables(rows, centers, 0.05, np.random.default_rng(seed)) == are_distinct
