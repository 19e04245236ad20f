"""A few cases of each kind. ``benchmarks/test_personas.py`` counts over many."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import segflow as sf
from tests.personas.synthetic import separated, structureless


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


def gaussians(centers, sizes, seed=0):
    points = np.repeat(centers, sizes, axis=0)
    return pd.DataFrame(points + np.random.default_rng(seed).normal(size=points.shape), columns=["x", "y"])


@pytest.mark.parametrize("are_numbers", [False, True])
def test_a_left_join_makes_no_natural_personas(are_numbers):
    random = np.random.default_rng(0)
    joined = random.normal(size=(800, 5)) if are_numbers else random.choice(list("abcd"), (800, 5))
    table = pd.DataFrame(random.normal(size=(2400, 3)), columns=list("xyz")).join(pd.DataFrame(joined).add_prefix("c"))
    model = sf.Personas(k_range=(2, 5)).fit(table)
    assert model.verdict_ != "natural"
    assert "no distinct groups" in str(model)
    assert abs(np.corrcoef(sf.Personas(2).fit(table).labels_, table["c0"].isna())[0, 1]) < 0.3


def test_scaling_cuts_no_cluster_up():
    centers, sizes = [(10, 30), (18, 30), (26, 30), (120, 24), (120, 36), (150, 30)], [1500] * 3 + [80] * 3
    model = sf.Personas().fit(gaussians(centers, sizes))
    assert (model.k_, model.verdict_) == (6, "natural")
    assert adjusted_rand_score(np.repeat(range(6), sizes), model.labels_) > 0.99
    assert sf.Personas(12).fit(gaussians(centers, sizes)).verdict_ != "natural"


def test_the_default_range_grows_and_a_given_one_says_that_its_top_was_reached():
    grid = gaussians([(10 * i, 10 * j) for i in range(4) for j in range(4)], 100)
    grown, capped = sf.Personas().fit(grid), sf.Personas(k_range=(2, 14)).fit(grid)
    assert (grown.k_, grown.verdict_, capped.k_) == (16, "natural", 14)
    assert capped.verdict_ != "natural"
    assert "was reached. Raise it to find 16 groups" in str(capped)


def test_where_seeds_disagree_the_choice_is_called_close():
    table = structureless("gaussian", 5)
    models = [sf.Personas(k_range=(2, 9), random_state=seed).fit(structureless("cube", 3)) for seed in range(4)]
    assert len({model.k_ for model in models}) == 1 or all("is close" in str(model) for model in models)
    assert "is close" not in str(sf.Personas().fit(separated(5, 1, False, 600)[0]))
    assert "is close" in str(sf.Personas().fit(table))
