import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from segflow.personas.kmeans import Clustering, Points
from segflow.personas.selection.stability import adjusted_rand, measure_stability


def test_the_rand_index_is_scikit_learns():
    a, b = np.random.default_rng(0).integers(0, 3, (2, 50))
    assert adjusted_rand(pd.crosstab(a, a // 2 + b // 2).to_numpy()) == pytest.approx(
        adjusted_rand_score(a, a // 2 + b // 2)
    )


def test_the_same_centers_in_another_order_are_perfectly_stable():
    centers = np.array([[0.0], [10.0], [20.0]])
    points = Points.merged(np.arange(21.0)[:, None] + 0.25, np.ones(21))
    clustering = Clustering.around(centers, points.coordinates, points.weights)
    stability = measure_stability(points, clustering, [centers, centers[::-1]])
    assert (stability.center_ratio, stability.adjusted_rand) == (1, 1)
    assert stability.jaccard.tolist() == [1, 1, 1]
