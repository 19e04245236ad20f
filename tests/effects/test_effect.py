import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import segflow as sf


def trial(rows=2000, lift=2.0, seed=0):
    random = np.random.default_rng(seed)
    before, mailed = random.gamma(2, 10, rows), random.random(rows) < 0.5
    spend = before + random.normal(5, 4, rows) + lift * mailed
    return pd.DataFrame({"mailed": mailed, "before": before, "spend": spend, "region": random.choice(list("ab"), rows)})


@given(st.integers(0, 999), st.sampled_from([1e-6, 1, 1e9]))
def test_it_agrees_with_welch_in_any_unit_and_any_order_of_the_rows(seed, unit):
    table = trial(600, seed=seed).assign(spend=lambda table: table["spend"] * unit)
    result = sf.effect(table.sample(frac=1, random_state=seed), "mailed", "spend")
    a, b = table["spend"][table["mailed"]], table["spend"][~table["mailed"]]
    low, high = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert result.difference == pytest.approx(a.mean() - b.mean())
    assert result.high - result.low == pytest.approx(high - low, rel=0.005)
    assert (result.relative, result.total) == pytest.approx((a.mean() / b.mean() - 1, a.sum() - len(a) * b.mean()))


def test_hillstrom(data):
    table = pd.read_csv(data / "customers" / "hillstrom.csv")
    for mail, expected in (("Womens", (0.424, 0.169, 0.680)), ("Mens", (0.770, 0.485, 1.055))):
        result = sf.effect(table, "segment", "spend", treated=f"{mail} E-Mail", untreated="No E-Mail")
        assert (result.difference, result.low, result.high) == pytest.approx(expected, abs=6e-4)
        assert result.verdict == "raised"
    visits = sf.effect(table, "segment", "visit", treated="Womens E-Mail", untreated="No E-Mail", by="womens")
    assert visits.by.set_index("segment")["difference"].to_dict() == pytest.approx({"0": 0.011, "1": 0.074}, abs=1e-3)
    assert "The effect differs by womens" in str(visits)


def rates(random):
    treated = random.random(1500) < 0.9
    return pd.DataFrame({"t": treated, "y": random.random(1500) < 0.08 + 0.03 * treated}), 0.03, {}


def skewed_spend(random):
    treated = random.random(4000) < 0.85
    spend = (random.random(4000) < 0.1) * random.lognormal(3, 1, 4000) * (1 + 0.15 * treated)
    return pd.DataFrame({"t": treated, "y": spend}), 0.15 * 0.1 * np.exp(3.5), {}


def repeated_customers(random):
    customer = np.repeat(np.arange(150), random.integers(1, 15, 150))
    treated = (random.random(150) < 0.5)[customer]
    spend = random.normal(0, 3, 150)[customer] + random.normal(size=len(customer)) + treated
    return pd.DataFrame({"t": treated, "y": spend, "customer_id": customer}), 1, {}


def no_lot(random):
    age, income = random.normal(size=(2, 500))
    treated = random.random(500) < 1 / (1 + np.exp(1.5 - 0.8 * age))
    spend = 3 * age + np.sin(2 * income) + random.normal(size=500) + treated
    return pd.DataFrame({"t": treated, "y": spend, "age": age, "income": income}), 1, {"control": ["age", "income"]}


@pytest.mark.parametrize(
    ("draw", "runs"), [(rates, 600), (skewed_spend, 600), (repeated_customers, 1500), (no_lot, 200)]
)
def test_the_interval_covers_the_truth_and_is_no_wider_than_it_must_be(draw, runs):
    random, results = np.random.default_rng(1), []
    for _ in range(runs):
        table, truth, options = draw(random)
        result = sf.effect(table, "t", "y", **options)
        results.append((result.difference, result.low, result.high))
    difference, low, high = np.transpose(results)
    assert 0.92 <= np.mean((low <= truth) & (truth <= high)) <= 0.98
    assert np.mean(high - low) / 2 / 1.96 <= 1.35 * difference.std()


def test_the_detectable_effect_is_shown_four_times_in_five():
    unsure = sf.effect(trial(4000, lift=0), "mailed", "spend")
    assert unsure.verdict == "cannot tell"
    assert f"would show a change of {unsure.detectable:.3g}" in " ".join(str(unsure).split())
    verdicts = [sf.effect(trial(4000, unsure.detectable, seed), "mailed", "spend").verdict for seed in range(400)]
    assert verdicts.count("raised") / 400 == pytest.approx(0.8, abs=0.07)


def test_adjusting_narrows_the_interval_whatever_the_columns_hold():
    table = trial(lift=-2).assign(twice=lambda table: 2 * table["before"], joined=pd.date_range("2020", periods=2000))
    table.loc[::50, "twice"] = np.nan
    plain = sf.effect(table, "mailed", "spend")
    adjusted = sf.effect(table, "mailed", "spend", adjust=["before", "twice", "region", "joined"])
    assert adjusted.high - adjusted.low < (plain.high - plain.low) / 3
    assert adjusted.low < -2 < adjusted.high
    assert adjusted.verdict == "lowered"
    assert adjusted.with_treatment == pytest.approx(table["spend"][table["mailed"]].mean())


def test_each_segment_is_the_effect_among_its_rows_and_equal_effects_rarely_differ():
    table = trial()
    by = sf.effect(table, "mailed", "spend", by=["region", "before"]).by
    assert by["difference"][0] == pytest.approx(sf.effect(table[table["region"] == "a"], "mailed", "spend").difference)
    limit = float(by["segment"][2].removeprefix("under "))
    assert by["treated"][2] + by["untreated"][2] == (table["before"] < limit).sum()
    p_values = [
        sf.effect(trial(300, seed=seed), "mailed", "spend", by="region").by["p_differ"][0] for seed in range(300)
    ]
    assert np.mean(np.array(p_values) < 0.05) <= 0.08


def test_a_match_says_how_much_of_the_outcome_it_leaves_out():
    table = trial(600)
    table.loc[table.index[table["mailed"]][:10], ["before", "spend"]] = 900.0
    result = sf.effect(table, "mailed", "spend", control="before", by="region")
    left_out = table["spend"][result.match.unmatched]
    assert left_out.sum() >= 9000
    assert result.unmatched_share == pytest.approx(left_out.sum() / table["spend"][table["mailed"]].abs().sum())
    assert f"Those left out hold {result.unmatched_share:.0%}" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["match"]["unmatched"] == len(left_out)


def test_an_index_may_name_the_customer():
    orders = pd.concat([trial(200)] * 5).rename_axis("customer_id")
    once, repeated = (sf.effect(table, "mailed", "spend", treated=True) for table in (trial(200), orders))
    assert repeated.low == pytest.approx(once.low, abs=0.02)


def test_there_is_no_relative_effect_on_nothing():
    table = trial().assign(redeemed=lambda table: table["mailed"], mailed=lambda table: 1 * table["mailed"])
    result = sf.effect(table, "mailed", "redeemed", treated=True)
    assert result.headline == "mailed = 1 raised redeemed by 100 points."
    assert np.isnan(result.relative)


def test_spellings_and_missing_cells():
    table = trial().assign(bought=lambda table: table["spend"] > 25)
    untidy = pd.DataFrame(
        {
            "Mailed": table["mailed"].map({True: "Yes ", False: "no"}),
            "bought": table["bought"].map({True: "Y", False: "N"}),
        }
    )
    untidy.loc[:9, "bought"], untidy.loc[10:12, "Mailed"] = None, None
    result = sf.effect(untidy, "mailed", "bought")
    assert result.difference == pytest.approx(sf.effect(table[13:], "mailed", "bought").difference)
    treated = table["mailed"][:10].sum()
    assert "neither group of Mailed (3)" in result.notes[0]
    assert f"({treated} treated and {10 - treated} untreated)" in result.notes[1]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"mailed": True}, {}, "fewer than two levels"),
        ({"mailed": list("abc") * 40}, {"treated": "a"}, "3 levels"),
        ({"mailed": list("ab") * 60}, {}, "Say which"),
        ({"mailed": list("ab") * 60}, {"treated": "c"}, "is not a level"),
        ({"customer_id": np.arange(120) // 2}, {}, "in both groups"),
        ({"spend": list("ab") * 60}, {}, "must hold numbers"),
        ({"spend": lambda table: table["spend"] * 1e200}, {}, "beyond 1e"),
        ({}, {"customer": pd.Series(range(120))}, "name of one column"),
        ({"spend": 0}, {}, "the same in every row"),
        ({"spend": np.nan}, {}, "at least 2 customers"),
        ({"spend": np.nan}, {"adjust": "before", "control": "region"}, "at least 2 customers"),
        ({}, {"adjust": "spend"}, "from before the treatment"),
        ({"copy": lambda table: 5 * table["mailed"]}, {"adjust": "copy"}, "tell who was treated"),
    ],
)
def test_bad_input(columns, options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.effect(trial(120).assign(**columns), "mailed", "spend", **options)


def test_the_report_draws_each_interval(tmp_path):
    result = sf.effect(trial(), "mailed", "spend", adjust="before", by="region")
    drawn = [lines.get_segments()[0][:, 0].tolist() for lines in sf.plot(result).axes[0].collections]
    assert drawn == [[result.low, result.high], *result.by[["low", "high"]].to_numpy().tolist()]
    sf.write_report(tmp_path / "page.html", result)
    assert result.headline in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("offset", [0, 2015, -1e9])
def test_segments_are_quarters_however_far_a_number_lies_from_zero(offset):
    table = trial().assign(x=offset + 10 * np.random.default_rng(1).random(2000))
    by = sf.effect(table, "mailed", "spend", by="x").by
    assert (by["treated"] + by["untreated"]).tolist() == pytest.approx([500] * 4, abs=41)
