"""A comparison gives the answer that a business needs, and its intervals hold."""

import numpy as np
import pandas as pd
import pytest

import segflow as sf


def compare(a, b):
    return sf.compare(pd.DataFrame({"x": a}), pd.DataFrame({"x": b}))


def flags(rows, rate):
    return np.arange(rows) < round(rate * rows)


@pytest.mark.parametrize(("buyers", "lift"), [(0.05, 1.2), (0.6, 1.15)])
def test_a_higher_spend_is_a_difference(buyers, lift):
    random = np.random.default_rng(0)
    a, b = (flags(100_000, buyers) * random.lognormal(3, 0.7, 100_000) for _ in "ab")
    result = compare(lift * a, b)
    assert result.label == "somewhat different"
    assert f"{lift * a.mean() / b.mean() - 1:+.0%}" in result.attributes["summary"]["x"]


def test_a_rate_that_changes_by_a_quarter_differs_and_a_small_change_is_not_called_chance():
    assert compare(flags(100_000, 0.125), flags(100_000, 0.1)).label == "somewhat different"
    small = compare(flags(45_000, 0.182), flags(45_000, 0.19))
    assert small.verdict == "not different, but for a small, real change in x"
    assert "95% interval" in str(small)
    assert "total score" not in str(small)


def test_hillstrom(data):
    table = pd.read_csv(data / "customers" / "hillstrom.csv")
    labels = sf.compare_groups(table, "segment", baseline="No E-Mail")["Womens E-Mail"].attributes["label"]
    assert set(labels.index[labels != "not different"]) == {"visit", "conversion", "spend"}


def test_a_longer_tail_gives_both_means():
    b = np.arange(1000)
    a = np.where(b >= 985, 1000 * b, b)
    assert f"{a.mean():,.0f} against {b.mean():,.0f}" in compare(a, b).attributes["summary"]["x"]


def test_false_alarms_on_random_halves():
    table, random = sf.datasets.customers(1200).drop(columns="joined"), np.random.default_rng(0)
    table["rare spend"] = (random.random(1200) < 0.05) * random.lognormal(3, 1.5, 1200)
    halves = (random.random(1200) < share for share in [0.5, 0.1] * 100)
    assert sum(sf.compare(table[half], table[~half]).attributes["p_holm"].min() <= 0.05 for half in halves) <= 10


def test_the_orders_of_one_customer_count_as_one():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(150):
        customer = np.repeat(np.arange(200), random.integers(1, 20, 200))
        spend = random.lognormal(3, 1, 200)[customer] * random.lognormal(0, 0.3, len(customer))
        table = pd.DataFrame({"customer_id": customer, "spend": spend})
        half = (random.random(200) < 0.5)[customer]
        result = sf.compare(table[half], table[~half])
        assert list(result.skipped) == ["customer_id"]
        alarms += result.attributes["p_holm"]["spend"] <= 0.05
    assert alarms / 150 <= 0.07


@pytest.mark.parametrize(
    ("draw", "rows"),
    [(lambda random, rows: random.random(rows) < 0.95, 30), (lambda random, rows: random.lognormal(0, 1.5, rows), 100)],
)
def test_the_interval_of_a_change_holds_for_a_small_side(draw, rows):
    random = np.random.default_rng(0)
    changes = pd.concat(compare(draw(random, rows), draw(random, 2000)).attributes for _ in range(250))
    assert ((changes["change_low"] <= 0) & (changes["change_high"] >= 0)).mean() >= 0.9


def test_five_of_five_are_no_proof():
    assert compare(flags(5, 1), flags(1000, 0.9)).attributes["change_low"]["x"] < -0.3


def test_a_segment_is_not_matched_to_itself():
    table = sf.datasets.customers(800)
    left = table[table["churned"] == "yes"]
    with pytest.raises(sf.InputError, match="matched to itself"):
        sf.compare(left, table, control="age")
    with pytest.raises(sf.InputError, match="matched to itself"):
        sf.match(left, table, "age")


def test_a_sentence_names_the_end_at_which_the_rate_is_highest():
    sizes, rates = [5084, 4590, 266, 60], [0.28, 0.08, 0.83, 1]
    left = np.concatenate([flags(size, rate) for size, rate in zip(sizes, rates, strict=True)])
    table = pd.DataFrame({"products": np.repeat([1, 2, 3, 4], sizes), "left": left})
    result = sf.compare_groups(table, "left", baseline=False)[True]
    rate = table["left"][table["products"] >= 3].mean()
    assert f"{rate:.0%} of customers with products of 3 or more" in result.attributes["summary"]["products"]
    assert result.rates("products")["rate"].tolist() == pytest.approx(rates, abs=0.005)


def test_columns_that_are_missing_together_are_one_fact():
    random = np.random.default_rng(0)

    def households(share_missing):
        table = pd.DataFrame({name: random.choice(list("abc"), 2000) for name in ("income", "age", "children")})
        return table.mask(pd.Series(random.random(2000) < share_missing), axis=0)

    (explanation,) = sf.compare(households(0.7), households(0.2)).explanations()
    assert explanation.startswith("Being missing accounts for")


@pytest.mark.parametrize("prices", [[0.3], [0.3, 1.2, 4.5], np.arange(1, 200) / 10])
def test_rounding_is_no_difference(prices):
    exact = np.repeat(prices, 300)
    assert compare(exact, exact / 3 * 2.1 / 0.7 + 0.1 + 0.2 - 0.3).attributes["score"]["x"] < 1e-9


def test_the_report_gives_the_finding_then_the_pockets_and_each_note_once_at_the_foot(tmp_path):
    table = sf.datasets.customers(3000)
    result = sf.compare_groups(table, "churned", baseline="no", columns=["customer_id", "channel"])["yes"]
    sf.write_report(tmp_path / "page.html", result, sf.pockets(table, "churned", "yes"))
    page = (tmp_path / "page.html").read_text()
    rate = (table["churned"][table["channel"] == "app"] == "yes").mean()
    assert f"{rate:.0%} of customers with channel = app" in result.headline
    places = [page.index(text) for text in (result.headline, "far more common", "The detail", "Skipped customer_id")]
    assert places == sorted(places)
    assert page.count("Skipped customer_id") == 1
    assert "Only channel was compared" in page


def test_the_report_on_two_groups_leads_with_the_smaller_ones_finding(tmp_path):
    groups = sf.compare_groups(sf.datasets.customers(1000), "churned", columns=["channel"])
    sf.write_report(tmp_path / "page.html", groups)
    page = (tmp_path / "page.html").read_text()
    assert page.index(groups["yes"].headline) < page.index("<img")
