"""A few cases of each kind. ``benchmarks/test_personas.py`` counts over many."""

import numpy as np
import pandas as pd
import pytest

import segflow as sf
from segflow.personas.choose_k import elbow
from tests.personas.synthetic import separated, structureless


def test_costs_on_a_straight_line_have_no_elbow():
    assert not elbow({k: 100 - 10 * k for k in range(1, 8)})[1]
    assert "No clear elbow" in str(sf.Personas("elbow", standardize=False).fit(np.eye(8)))


@pytest.mark.parametrize(("k", "mixed"), [(2, True), (5, False), (13, True)])
def test_separated_groups_are_counted(k, mixed):
    model = sf.Personas().fit(separated(k, 0, mixed, 900)[0])
    assert (model.k_, model.verdict_) == (k, "natural")


@pytest.mark.parametrize("rule", ["elbow", "stability"])
def test_the_other_rules_find_four_plain_groups(rule):
    corners = np.repeat(10 * np.eye(4), 100, axis=0) + np.random.default_rng(0).normal(size=(400, 4))
    assert sf.Personas(rule, k_range=(2, 8)).fit(corners).k_ == 4


def test_a_given_k_is_natural_only_if_it_is_the_right_one():
    table = separated(5, 1, False, 600)[0]
    assert [sf.Personas(k).fit(table).verdict_ == "natural" for k in (4, 5, 6)] == [False, True, False]


@pytest.mark.parametrize("kind", ["gaussian", "lognormal", "cube", "categories"])
def test_a_table_without_groups_is_not_natural(kind):
    model = sf.Personas(k_range=(2, 6)).fit(structureless(kind, 1))
    assert model.verdict_ != "natural"
    assert "no distinct clusters" in model.explanation_


def test_tiny_and_unstable_personas_are_flagged():
    random = np.random.default_rng(0)
    far = pd.DataFrame(np.r_[random.normal(size=(995, 2)), random.normal(60, 1, (5, 2))])
    assert "Persona 1 is tiny" in sf.Personas(2, standardize=False).fit(far).explanation_
    assert "unstable" in sf.Personas(6).fit(random.normal(size=(300, 8))).explanation_
