"""Points can stand in for a matrix of costs, and may be latitudes and longitudes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import haversine_distances

import segflow as sf

RANDOM = np.random.default_rng(0)
HOMES, STORES = RANDOM.uniform([-90, -180], [90, 180], (400, 2)), RANDOM.uniform([-90, -180], [90, 180], (12, 2))
KM = 6371.0088 * haversine_distances(np.radians(HOMES), np.radians(STORES))


@pytest.mark.parametrize("formulation", ["template", "columns"])
def test_distances_give_the_answer_of_their_matrix_as_a_cost_and_as_a_coefficient(formulation):
    def solve(km):
        fair = sf.SideConstraint("fair", sources=np.sign(HOMES[:, 0]), coefficient=km, at_least=2e5)
        room = np.full(12, 40)
        return sf.transport(np.ones(400), room, km, balance="shortage", constraints=[fair], formulation=formulation)

    by_points, by_matrix = solve(sf.Distances(HOMES, STORES, "haversine")), solve(KM)
    assert by_points.cost == pytest.approx(by_matrix.cost, rel=1e-9)
    assert by_points.side_duals["fair"] == pytest.approx(by_matrix.side_duals["fair"])
    assert by_points.side_duals["fair"] > 0


def test_emd_takes_the_great_circle_distance_to_a_power():
    assert sf.emd(HOMES, STORES, metric="haversine", p=2).cost == pytest.approx(
        sf.emd(HOMES, STORES, metric=KM**2).cost
    )


def test_labelled_points_are_matched_to_the_amounts_and_drawn_at_their_places():
    plants = pd.DataFrame({"x": [0, 10], "y": [0, 0]}, ["west", "east"])
    markets = pd.DataFrame({"y": [1, 2], "x": [10, 0]}, ["port", "hill"])
    result = sf.transport({"east": 3, "west": 1}, {"hill": 1, "port": 3}, sf.Distances(plants, markets))
    assert result.cost == 5
    lines = sf.plot(result).axes[0].collections[0].get_segments()
    assert [line.tolist() for line in lines] == [[[10, 0], [10, 1]], [[0, 0], [0, 2]]]


def test_wrong_points_are_refused():
    with pytest.raises(sf.InputError, match="order of the two columns"):
        sf.Distances(HOMES[:, ::-1], STORES, "haversine")
    with pytest.raises(sf.InputError, match="one point for each"):
        sf.transport([1], [1], sf.Distances(HOMES, STORES))
