import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

import segflow as sf
from segflow.flows.problem.metrics import METRICS
from tests.oracles import assert_optimal, exact_emd_1d

ALL = ["auto", "transportation", "line", "grid", "columns"]
GENERAL = ["transportation", "columns"]

values = st.one_of(st.integers(-5, 5).map(float), st.floats(-1e6, 1e6).map(lambda x: round(x, 6)))
weights = st.one_of(st.integers(0, 4).map(float), st.floats(1e-9, 1e3))
side = st.lists(st.tuples(values, weights), min_size=1, max_size=12).filter(lambda rows: any(w for _, w in rows))


@pytest.mark.parametrize("formulation", ALL)
@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        (([0, 1, 3], [5, 6, 8]), 5),
        (([3.4, 3.9, 7.5, 7.8], [4.5, 1.4], [1.4, 0.9, 3.1, 7.2], [3.2, 3.5]), 4.078133143804786),
        (([0, 1e9], [0, 1e9], [1 - 1e-8, 1e-8], [1, 0]), 10),
        (([0, 1e30], [0, 1e30], [1, 1e-25], [1, 0]), 1e5),
        (([7], [7]), 0),
    ],
)
def test_known_distances(problem, answer, formulation):
    assert sf.emd(*problem, formulation=formulation).cost == pytest.approx(answer, rel=1e-12)
    assert sf.emd_1d(*problem) == pytest.approx(answer, rel=1e-12)


@pytest.mark.parametrize("formulation", GENERAL)
def test_rubners_colors(formulation):
    a = [(100, 40, 22), (211, 20, 2), (32, 190, 150), (2, 100, 100)]
    b = [(0, 0, 0), (50, 100, 80), (255, 255, 255)]
    result = sf.emd(a, b, [0.4, 0.3, 0.2, 0.1], [0.5, 0.3, 0.2], formulation=formulation)
    assert result.cost == pytest.approx(160.5427628080944, rel=1e-12)


def test_squared_distance_takes_no_root():
    assert sf.emd([2, 0], [0, 3], metric="sqeuclidean").cost == pytest.approx(0.5)
    assert sf.emd_1d([2, 0], [0, 3], p=2) == 0.5


@pytest.mark.parametrize(
    ("metric", "formulation", "answer"),
    [
        ("cityblock", "grid", 258_319_795),
        ("cityblock", "columns", 258_319_795),
        ("sqeuclidean", "auto", 642_064_623),
    ],
)
def test_dotmark_images(data, metric, formulation, answer):
    a, b = (np.loadtxt(data / "images" / f"data32_100{k}.csv", delimiter=",").ravel() for k in (1, 2))
    cells = np.indices((32, 32)).reshape(2, -1).T
    result = sf.emd(cells, cells, a, b, metric=metric, formulation=formulation)
    assert result.cost * 102_400_000 == pytest.approx(answer, rel=1e-11)


@pytest.mark.parametrize("formulation", ["transportation", "line", "columns"])
@given(side, side)
def test_the_model_the_closed_form_and_scipy_agree_with_fractions(formulation, a, b):
    (x, p), (y, q) = np.transpose(a), np.transpose(b)
    truth, span = exact_emd_1d(x, y, p, q), np.ptp([*x, *y])
    result = sf.emd(x, y, p, q, formulation=formulation)
    assert result.cost == pytest.approx(truth, rel=1e-9, abs=1e-14 * span)
    assert sf.emd_1d(x, y, p, q) == pytest.approx(truth, rel=1e-9, abs=1e-14 * span)
    assert wasserstein_distance(x, y, p, q) == pytest.approx(truth, abs=1e-12 * span)
    assert_optimal(result, p / p.sum(), q / q.sum(), np.abs(x[:, None] - y))


@pytest.mark.parametrize("formulation", ["transportation", "line", "columns"])
@pytest.mark.parametrize("seed", range(15))
def test_weights_and_values_over_many_orders_of_magnitude(formulation, seed):
    random = np.random.default_rng(seed)
    x, y = 10 ** random.uniform(-8, 10, (2, 25))
    p, q = 10 ** random.uniform(-14, 0, (2, 25))
    assert sf.emd(x, y, p, q, formulation=formulation).cost == pytest.approx(exact_emd_1d(x, y, p, q), rel=1e-9)


@pytest.mark.parametrize("formulation", ["transportation", "line", "columns"])
@pytest.mark.parametrize("shift", [0, 20])
def test_gaussian_tails_do_not_stop_the_solve(formulation, shift):
    x = np.arange(100)
    p, q = np.exp(-((x - 30) ** 2) / 10), np.exp(-((x - 30 - shift) ** 2) / 10)
    assert sf.emd(x, x, p, q, formulation=formulation).cost == pytest.approx(shift, rel=1e-9, abs=1e-12)


@given(
    st.lists(values, min_size=1, max_size=9),
    st.lists(values, min_size=1, max_size=9),
    st.sampled_from([1, 1.5, 2]),
)
def test_closed_form_of_any_power_equals_the_model(x, y, p):
    cost = np.abs(np.subtract.outer(x, y)) ** p
    model = sf.transport(np.full(len(x), len(y)), np.full(len(y), len(x)), cost).cost / (len(x) * len(y))
    assert sf.emd_1d(x, y, p=p) == pytest.approx(model, rel=1e-9)


def test_a_line_keeps_shared_mass_and_matches_the_rest_in_order():
    plan = sf.emd(range(5), range(5), [1, 1, 2, 0, 0], [0, 0, 2, 1, 1]).plan
    assert plan.to_numpy().tolist() == [[0, 3, 0.25], [1, 4, 0.25], [2, 2, 0.5]]


@pytest.mark.parametrize("shape", [(6, 5), (40, 30), (4, 3, 5), (1, 9), (2, 400)])
def test_a_grid_with_uneven_steps_gaps_and_repeated_points_is_optimal_on_all_arcs(shape):
    random = np.random.default_rng(1)
    axes = [np.cumsum(random.random(length)) for length in shape]
    cells = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(shape))
    x, y = random.choice(cells, len(cells)), random.choice(cells, len(cells) + 3)
    p, q = random.integers(0, 4, len(x)), random.random(len(y))
    result = sf.emd(x, y, p, q, metric="cityblock")
    assert result.stats.formulation == "grid"
    assert_optimal(result, p / p.sum(), q / q.sum(), cdist(x, y, "cityblock"))


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "haversine"])
def test_every_metric_equals_the_best_assignment(metric):
    random = np.random.default_rng(2)
    x, y = random.random((2, 160, 8)) + 0.1
    if metric in ("dice", "hamming", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"):
        x, y = (np.c_[side > 0.6, np.ones(160)] for side in (x, y))
    cost = cdist(x, y, metric)
    result = sf.emd(x, y, metric=metric)
    assert result.stats.formulation == "columns"
    assert result.cost == pytest.approx(cost[linear_sum_assignment(cost)].mean(), rel=1e-9)
    assert_optimal(result, np.full(160, 1 / 160), np.full(160, 1 / 160), cost)


@pytest.mark.parametrize(
    ("n", "m", "metric"), [(700, 500, "euclidean"), (900, 900, "cityblock"), (20, 3000, "sqeuclidean")]
)
def test_columns_is_optimal_with_far_fewer_arcs(n, m, metric):
    random = np.random.default_rng(3)
    x, y = random.normal(size=(n, 2)), random.normal(1, 2, (m, 2))
    p, q = random.integers(0, 9, n), random.random(m)
    result = sf.emd(x, y, p, q, metric=metric)
    assert_optimal(result, p / p.sum(), q / q.sum(), cdist(x, y, metric))
    assert len(result.solved_model.flow) <= result.stats.columns < n * m / 3
    assert sf.solve(result.solved_model).objective == pytest.approx(result.cost, rel=1e-9)


def test_labelled_weights_and_coordinates_are_matched_by_label():
    a = pd.DataFrame({"x": [0, 0], "y": [0, 10]}, index=["p", "q"])
    b = pd.DataFrame({"y": [10], "x": [0]})
    assert sf.emd(a, b, pd.Series({"q": 3, "p": 1})).cost == 2.5


def test_the_inputs_are_not_changed_or_shared():
    x, p = np.array([3.0, 1.0]), np.array([1.0, 3.0])
    result = sf.emd(x, [0.0], p)
    assert (x.tolist(), p.tolist()) == ([3, 1], [1, 3])
    x[:] = p[:] = 9
    assert sf.solve(result.model).objective == 1.5


@pytest.mark.parametrize("function", [sf.emd, sf.emd_1d])
@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (([0, 1], [0], [np.nan, 1]), "a_weights"),
        (([0], [0, 1], None, [-1, 2]), "b_weights"),
        (([0], [0], [0]), "a_weights"),
        (([0, 1], [0], [1]), "a_weights"),
        (([], [0]), "a_values"),
        (([0], [np.inf]), "b_values"),
        ((["a"], [0]), "a_values"),
        (([1j], [0]), "a_values"),
        (([[0, 1], [2]], [0]), "a_values"),
        ((pd.array([1, None], "Int64"), [0]), "a_values"),
        (([[0, 1]], [0]), "b_values"),
    ],
)
def test_bad_input_names_the_argument(function, arguments, named):
    with pytest.raises(sf.InputError, match=named):
        function(*arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formulation": "line"}, "one dimension"),
        ({"formulation": "grid"}, "cityblock"),
        ({"formulation": "fast"}, "formulation must be"),
        ({"metric": "manhatan"}, "metric must be"),
        ({"metric": "cosine"}, "zero vector"),
        ({"metric": "mahalanobis"}, "independently"),
        ({"options": {"method": "ipm"}}, "SolverOptions"),
    ],
)
def test_a_choice_that_does_not_fit_is_refused(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.emd([[0, 0], [1, 1]], [[2, 2]], **options)
