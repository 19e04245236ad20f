"""A few cases of each kind. ``benchmarks/test_personas.py`` counts over many."""

import numpy as np
import pandas as pd
import pytest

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
