import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segflow as sf
from tests.oracles import exact_emd_1d


def test_every_pair_equals_fractions_and_keeps_its_labels():
    random = np.random.default_rng(0)
    positions = random.integers(0, 15, 20)
    table = pd.DataFrame(random.integers(0, 5, (14, 20)), index=list("abcdefghijklmn"))
    truth = [[exact_emd_1d(positions, positions, p, q) for q in table.to_numpy()] for p in table.to_numpy()]
    pd.testing.assert_frame_equal(
        sf.emd_matrix(table, positions), pd.DataFrame(truth, table.index, table.index), rtol=1e-12
    )


def test_a_close_pair_is_precise_beside_distant_ones():
    table, positions = [[1, 1e-15, 0], [1, 3e-15, 0], [0, 1, 7], [3, 0, 1]], [0, 1, 1e6]
    assert sf.emd_matrix(table, positions).loc[0, 1] == pytest.approx(2e-15, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("side", "metric"), [(4, "cityblock"), (4, "sqeuclidean"), (13, "euclidean"), (2, "russellrao")]
)
def test_points_in_the_plane_equal_single_solves(side, metric):
    cells = np.indices((side, side)).reshape(2, -1).T
    table = np.random.default_rng(1).random((3, len(cells)))
    singles = [[sf.emd(cells, cells, p, q, metric=metric).cost for q in table] for p in table]
    np.testing.assert_allclose(sf.emd_matrix(table, cells, metric=metric), singles, rtol=1e-9, atol=1e-12)


def test_one_histogram_or_one_bin():
    assert sf.emd_matrix([[1, 2]], [0, 1]).to_numpy().tolist() == [[0]]
    assert not sf.emd_matrix([[1], [2]], [5]).to_numpy().any()


@pytest.mark.parametrize("table", [[[1, 1], [0, 0]], [[1, -1]], [1, 1], [[1, 1, 1]]])
def test_bad_histograms_are_refused(table):
    with pytest.raises(sf.InputError, match="histograms"):
        sf.emd_matrix(table, [0, 1])


@given(st.integers(0, 10**6), st.sampled_from([1, 1.5, 2, 3]), st.sampled_from([0.02, 1.0]), st.booleans())
def test_pairs_on_a_line_equal_the_closed_form(seed, p, concentration, has_outlier):
    """Bins are unsorted and may repeat. Some are empty, one may lie far out, and two histograms are nearly equal."""
    random = np.random.default_rng(seed)
    bins = random.integers(2, 15)
    positions = random.integers(0, 20, bins).astype(float)
    positions[0] += 1e5 * has_outlier
    counts = np.round(1e6 * random.dirichlet(np.full(bins, concentration), 6))
    counts[1], counts[2] = counts[0], counts[0] + (np.arange(bins) == 1)
    truth = [[sf.emd_1d(positions, positions, a, b, p=p) for b in counts] for a in counts]
    np.testing.assert_allclose(sf.emd_matrix(counts, positions, p=p), truth, rtol=1e-8)


@pytest.mark.parametrize("kind", ["grid", "outlier", "negative", "constant", "huge"])
def test_many_pairs_on_any_costs_equal_each_pair_by_itself(kind):
    random = np.random.default_rng(3)
    places = np.indices((4, 4)).reshape(2, -1).T * 1.0
    places[5] += 1e4 * (kind == "outlier")
    cost = ((places[:, None] - places) ** 2).sum(axis=2)
    cost = {"negative": random.normal(size=(16, 16)), "constant": np.ones((16, 16))}.get(kind, cost)
    cost[random.random((16, 16)) < 0.3 * (kind == "huge")] = 1e15
    histograms = random.lognormal(0, 4, (12, 16)) * (random.random((12, 16)) < 0.6)
    histograms[1], histograms[2] = histograms[0], np.eye(16)[3]
    distances = sf.emd_matrix(histograms, others=histograms, cost=cost).to_numpy()
    shares = histograms / histograms.sum(axis=1, keepdims=True)
    one_by_one = [[sf.transport(a, b, cost).cost for b in shares] for a in shares]
    assert distances == pytest.approx(np.array(one_by_one), rel=1e-9, abs=1e-12)
