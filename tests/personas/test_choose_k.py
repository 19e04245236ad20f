"""A few cases of each kind. ``benchmarks/test_personas.py`` counts over many."""

import numpy as np
import pytest
from sklearn.datasets import load_iris

import segflow as sf
from segflow.personas.selection.choose_k import elbow
from tests.personas.synthetic import separated


def test_costs_on_a_straight_line_have_no_elbow():
    assert not elbow({k: 100 - 10 * k for k in range(1, 8)}).is_clear
    assert "No clear elbow" in str(sf.Personas("elbow", standardize=False).fit(np.eye(8)))


@pytest.mark.parametrize(("k", "mixed"), [(2, True), (5, False), (13, True)])
def test_separated_groups_are_counted(k, mixed):
    model = sf.Personas().fit(separated(k, 0, mixed, 900)[0])
    assert (model.k_, model.verdict_) == (k, "natural")


@pytest.mark.parametrize("rule", ["elbow", "stability"])
def test_the_other_rules_find_four_plain_groups(rule):
    corners = np.repeat(10 * np.eye(4), 100, axis=0) + np.random.default_rng(0).normal(size=(400, 4))
    assert sf.Personas(rule, k_range=(2, 8)).fit(corners).k_ == 4


def test_the_ratio_of_sums_of_squares_is_between_over_total():
    x = load_iris().data
    model = sf.Personas(3, standardize=False).fit(x)
    assert model.scores_["ss_ratio"].to_dict() == {3: pytest.approx(1 - 78.851441 / ((x - x.mean(axis=0)) ** 2).sum())}
