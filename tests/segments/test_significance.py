import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, fisher_exact

import segflow as sf
from segflow.segments.inference import significance


def population(random, rows):
    return pd.DataFrame(
        {
            "normal": random.normal(size=rows),
            "spend": random.lognormal(0, 2, rows) * (random.random(rows) < 0.3),
            "count": random.poisson(2, rows),
            "flag": random.random(rows) < 0.1,
            "ten": random.choice(list("abcdefghij"), rows),
            "town": np.char.add("t", np.minimum(random.zipf(1.4, rows), 300).astype(str)),
        }
    )


def as_counts(*sides):
    return np.array([sides] * 3, float)


@pytest.mark.parametrize(("left", "right"), [(30, 30), (300, 300), (3000, 3000), (5, 1000)])
def test_random_halves_are_rarely_called_different(left, right):
    random = np.random.default_rng(left)
    table = population(random, left + right)
    deals = (table.iloc[random.permutation(len(table))] for _ in range(200))
    assert sum(sf.compare(deal[:left], deal[left:]).label != "not different" for deal in deals) <= 16


def test_revenue_weights_raise_no_false_alarms():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        table = population(random, 1200).assign(revenue=random.lognormal(0, 1.5, 1200))
        table["weight"] = table["revenue"]
        alarms += sf.compare(table[:600], table[600:], weights="weight").label != "not different"
    assert alarms <= 9


def test_a_half_sigma_shift_among_twenty_attributes_is_found_first():
    random, found = np.random.default_rng(1), 0
    for _ in range(60):
        a, b = random.normal(size=(2, 500, 20))
        a[:, 7] += 0.5
        top = sf.compare(pd.DataFrame(a), pd.DataFrame(b)).attributes.iloc[0]
        found += top.name == 7 and top.label != "not different"
    assert found >= 57


@pytest.mark.parametrize("wild", [1e12, -999, np.inf])
def test_one_wild_outlier_moves_no_score(wild):
    random = np.random.default_rng(2)
    a, b = (
        population(random, 1000)
        .iloc[:, :4]
        .astype(float)
        .assign(stars=random.binomial(4, p, 1000), half=random.random(1000) < p, constant=1)
        .astype(float)
        for p in (0.6, 0.5)
    )
    before = sf.compare(a, b).attributes["score"]
    a.iloc[0] = wild
    assert (sf.compare(a, b).attributes["score"] - before).abs().max(skipna=False) <= 0.01


@pytest.mark.parametrize(
    ("shift", "label"), [(0, "not different"), (0.4, "somewhat different"), (1.5, "very different")]
)
def test_twenty_noise_columns_do_not_change_a_clear_label(shift, label):
    a, b = map(pd.DataFrame, np.random.default_rng(3).normal(size=(2, 1000, 21)))
    a[0] += shift
    assert sf.compare(a, b, columns=[0]).label == sf.compare(a, b).label == label


def test_five_people_are_inconclusive_unless_they_stand_far_out():
    table = population(np.random.default_rng(4), 2000)
    result = sf.compare(table[:5], table[5:])
    assert (result.label, result.inconclusive, "inconclusive" in str(result)) == ("not different", True, True)
    assert sf.compare(table[:5].assign(normal=9.0), table[5:]).label == "very different"
    assert not sf.compare(table[:1000], table[1000:]).inconclusive


@pytest.mark.parametrize("shift", [0.05, 0.12, 0.16])
def test_the_limit_for_numbers_matches_permutations_of_the_rows(shift):
    random = np.random.default_rng(5)
    a, b = (np.digitize(side, np.linspace(-1.5, 1.5, 9)) for side in random.normal([[shift], [0]], 1, (2, 700)))
    pooled = np.bincount(np.r_[a, b])

    def distance(first):
        return np.abs(np.cumsum(2 * first - pooled, axis=-1)).sum(axis=-1)

    truth = np.mean(distance(random.multivariate_hypergeometric(pooled, 700, 200_000)) >= distance(np.bincount(a)))
    assert significance.line_p_value(as_counts(np.bincount(a), np.bincount(b)), np.ones(9), 2000) == pytest.approx(
        truth, rel=0.25
    )


def test_categories_match_pearson_when_large_and_fisher_when_small():
    large, small = [[520, 300, 180], [480, 290, 230]], [[7, 1], [2, 6]]
    assert significance.category_p_value(as_counts(*large), 2000) == pytest.approx(
        chi2_contingency(large).pvalue, rel=0.02
    )
    assert significance.category_p_value(as_counts(*small), 2000) == pytest.approx(fisher_exact(small).pvalue, rel=0.35)


def test_holms_correction():
    assert significance.holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("kind", ["numeric", "categorical"])
def test_the_interval_covers_the_populations_score(kind):
    random = np.random.default_rng(6)
    shares = np.array([[0.1, 0.2, 0.3, 0.4], [0.25, 0.25, 0.25, 0.25]])

    def scored(counts):
        sides = (pd.DataFrame({"x": np.repeat(range(4), side)}) for side in counts)
        return sf.compare(*sides, kinds={"x": kind}).attributes.loc["x"]

    truth = scored((shares * 1000).astype(int)).score
    trials = [scored(random.multinomial(400, shares)) for _ in range(100)]
    assert sum(trial.score_low <= truth <= trial.score_high for trial in trials) >= 89
    assert max(trial.score_high - trial.score_low for trial in trials) < 0.25
