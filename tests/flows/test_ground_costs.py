"""Functions, powers, aliases and ready matrices as the cost between points."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial import distance
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import segflow as sf
from segflow.flows.problem.metrics import METRICS
from tests.oracles import assert_optimal, exact_transport

each_formulation = pytest.mark.parametrize("formulation", ["transportation", "template", "columns"])


def hours_apart(a, b):
    gap = np.abs(a - b.T)
    return np.minimum(gap, 24 - gap)


def hours_to_wait(a, b):
    return (b.T - a) % 24


def only_forward(a, b):
    return np.where(a - 3 <= b.T, (b.T - a) ** 2, np.inf)


def best_assignment(cost):
    return cost[linear_sum_assignment(cost)].mean()


def test_hours_wrap_around_midnight():
    assert sf.emd([23], [1], metric=hours_apart).cost == 2
    assert sf.emd([23, 4], [1], metric=lambda a, b: np.subtract.outer(a, b) % 24).cost == 12.5


@each_formulation
@pytest.mark.parametrize(
    ("metric", "dimensions"), [(hours_apart, 1), (hours_to_wait, 1), (only_forward, 1), (haversine_distances, 2)]
)
def test_a_function_gives_the_best_assignment(metric, dimensions, formulation):
    x, y = np.random.default_rng(0).uniform(0, 24 if dimensions == 1 else 1, (2, 170, dimensions))
    result = sf.emd(x, y, metric=metric, formulation=formulation)
    assert result.cost == pytest.approx(best_assignment(metric(x, y)), rel=1e-9)
    assert_optimal(result, np.full(170, 1 / 170), np.full(170, 1 / 170), metric(x, y))


@pytest.mark.parametrize("p", [0.5, 1, 2, 3])
@pytest.mark.parametrize("dimensions", [1, 2])
def test_the_cost_is_the_distance_to_the_power_p(p, dimensions):
    x, y = np.random.default_rng(1).random((2, 90, dimensions))
    truth = best_assignment(cdist(x, y, "cityblock") ** p)
    for metric in ("cityblock", cdist(x, y, "cityblock"), lambda a, b: cdist(a, b, "cityblock")):
        result = sf.emd(x, y, metric=metric, p=p)
        assert (result.cost, result.distance) == pytest.approx((truth, truth ** (1 / p)), rel=1e-9)


def test_every_alias_of_scipys_means_the_same_here():
    known = {
        alias: info.canonical_name for alias, info in distance._METRIC_ALIAS.items() if info.canonical_name in METRICS
    }
    assert known | {"haversine": "haversine"} == {
        alias: name for name, aliases in METRICS.items() for alias in (name, *aliases)
    }
    assert sf.emd([[0, 0]], [[1, 2]], metric="CB", formulation="grid").cost == 3


@each_formulation
@pytest.mark.parametrize("options", [{"mass": 0.6}, {"capacity": 0.04}, {"mass": 0.5, "capacity": 0.02}])
def test_mass_and_capacity_agree_with_fractions_even_for_equal_points(options, formulation):
    x, y = np.random.default_rng(2).integers(0, 4, (2, 8))
    capacity = np.full((8, 8), options["capacity"]) if "capacity" in options else None
    truth = exact_transport([1 / 8] * 8, [1 / 8] * 8, np.abs(x[:, None] - y), capacity, options.get("mass"))
    for chosen in (formulation, "auto"):
        assert sf.emd(x, y, formulation=chosen, **options).cost == pytest.approx(truth, abs=1e-12)


@pytest.mark.parametrize(("share", "answer"), [(160, 0.182675), (320, 0.222504)])
def test_an_edited_solved_model_is_refused_and_the_named_routes_give_the_optimum(share, answer):
    a, b = np.random.default_rng(1).random((2, 40, 2))
    result = sf.emd(a, b, formulation="columns")
    for model in (result.solved_model.clone(), result.solved_model, result.model):
        model.flow.setub(1 / share)
        if model is not result.model:
            with pytest.raises(sf.InputError, match=r"result\.model"):
                sf.solve(model)
    assert sf.solve(result.model).objective == pytest.approx(answer, abs=1e-6)
    assert sf.emd(a, b, capacity=1 / share).cost == pytest.approx(answer, abs=1e-6)


def test_proportional_points_are_at_no_jensen_shannon_distance():
    points = np.random.default_rng(3).random((50, 5))
    assert sf.emd(points, 3 * points, metric="jensenshannon").cost == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "dice"}, "0 and 1"),
        ({"metric": "yule"}, "0 and 1"),
        ({"metric": "js"}, "not negative"),
        ({"metric": lambda a, b: 1.0}, "every pair"),
        ({"metric": lambda a, b: cdist(a, b) * np.nan}, "NaN"),
        ({"metric": lambda a, b: -cdist(a, b), "p": 2}, "negative distance"),
        ({"metric": np.ones((3, 3))}, "shape"),
        ({"metric": None}, "metric must be"),
        ({"p": 0}, "positive"),
        ({"mass": 2}, "share"),
        ({"metric": "cityblock", "mass": 0.5, "formulation": "grid"}, "without mass"),
    ],
)
def test_a_cost_that_does_not_fit_is_refused(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.emd([[2, 3], [-1, 0]], [[2, 3]], **options)


HOURS = np.arange(0.0, 24, 4)[:, None]


@pytest.mark.parametrize("metric", [hours_apart, hours_to_wait, lambda a, b: cdist(a, b) + 1])
@pytest.mark.parametrize("p", [1, 2])
def test_a_matrix_under_any_cost_agrees_with_fractions(metric, p):
    table = np.random.default_rng(4).dirichlet(np.ones(6), 4)
    cost = metric(HOURS, HOURS)
    truth = np.array([[exact_transport(a, b, cost**p) for b in table] for a in table])
    np.testing.assert_allclose(sf.emd_matrix(table, HOURS, metric=metric, p=p), truth, atol=1e-11)
    np.testing.assert_allclose(sf.emd_matrix(table, cost=cost, p=p), truth, atol=1e-11)
    np.testing.assert_allclose(sf.emd_matrix(table[:1], cost=cost, others=table[1:], p=p), truth[:1, 1:], atol=1e-11)


def test_others_and_cost_are_matched_by_label():
    table = pd.DataFrame([[1, 0, 0]], ["now"], list("abc"))
    others = pd.DataFrame([[1, 0, 0], [0, 1, 1]], ["far", "near"], list("cba"))
    cost = pd.DataFrame([[0, 1, 7], [1, 0, 2], [7, 2, 0]], list("abc"), list("abc")).iloc[::-1, ::-1]
    assert sf.emd_matrix(table, others=others, cost=cost).to_dict("index") == {"now": {"far": 7, "near": 0.5}}
    assert sf.emd_matrix(table, [0, 1, 7], others=others).to_dict("index") == {"now": {"far": 7, "near": 0.5}}


def test_distances_in_place_of_positions_are_pointed_to_cost():
    with pytest.raises(sf.InputError, match="cost="):
        sf.emd_matrix(np.eye(6), hours_apart(HOURS, HOURS))
    with pytest.raises(sf.InputError, match="either positions"):
        sf.emd_matrix(np.eye(6))
