"""Rare outcomes, tails, means, and what explains what."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import segflow as sf

TABLE = sf.datasets.customers(1500)


@pytest.fixture(scope="module")
def hillstrom(data):
    return sf.read_table(data / "customers/hillstrom.csv")


def test_an_email_that_doubles_conversions_is_found(hillstrom):
    result = sf.compare_groups(hillstrom, "segment", baseline="No E-Mail")
    men, women = (result[arm].attributes for arm in ("Mens E-Mail", "Womens E-Mail"))
    rows = pd.DataFrame([men.loc["visit"], women.loc["visit"], men.loc["conversion"]])
    assert rows["change"].round(2).tolist() == [0.72, 0.43, 1.19]
    assert set(rows["label"]) == {"somewhat different"}
    assert ((rows["change_low"] > 0.3) & (rows["change_high"] > rows["change"])).all()
    for arm in (men, women):
        assert set(arm["label"].drop(["visit", "conversion", "spend"])) == {"not different"}


def test_a_doubled_tail_is_found_and_measured(hillstrom):
    a, b = hillstrom[["history"]][:32_000].copy(), hillstrom[["history"]][32_000:]
    with_outlier = sf.compare(pd.concat([a, pd.DataFrame({"history": [1e9]})]), b)
    a.loc[a["history"] > a["history"].quantile(0.95), "history"] *= 2
    found = sf.compare(a, b).attributes.loc["history"]
    assert (with_outlier.label, found.label) == ("not different", "somewhat different")
    assert found.emd == pytest.approx(sf.emd_1d(a["history"], b["history"]), rel=0.05)


@pytest.mark.parametrize("levels", [3, 15, 60, 400])
def test_a_new_level_is_found_and_named(levels):
    a, b = (
        pd.DataFrame({"x": np.char.add("v", side.astype(str))})
        for side in np.random.default_rng(0).integers(0, levels, (2, 20_000))
    )
    a.loc[:199, "x"] = "new"
    found = sf.compare(a, b).attributes.loc["x"]
    assert found.label == "somewhat different"
    assert found.summary.startswith("1.0% of the segment have x = new, against 0% of the baseline")


def test_a_trifle_in_a_huge_table_is_no_difference():
    def side(seed, shift):
        noise = np.random.default_rng(seed).normal(shift, 1, (3, 400_000))
        return pd.DataFrame(
            {"x": noise[0], "flag": noise[1] > 0.2, "level": np.digitize(noise[2], [-2, 0, 2]).astype(str)}
        )

    result = sf.compare(side(0, 0.08), side(1, 0), kinds={"level": "categorical"})
    assert (result.label, result.attributes["p_holm"].max() < 1e-6) == ("not different", True)


def test_rare_outcomes_raise_few_false_alarms_and_their_intervals_cover():
    random, alarms, covered = np.random.default_rng(1), 0, []
    for _ in range(150):
        table = pd.DataFrame({"flag": random.random(6000) < 0.01, "x": random.lognormal(0, 1, 6000)})
        table["spend"] = random.lognormal(3, 1, 6000) * (random.random(6000) < 0.02)
        result = sf.compare(table[:3000], table[3000:])
        alarms += result.label != "not different"
        covered.append((result.attributes["change_low"] <= 0) & (result.attributes["change_high"] >= 0))
    assert alarms <= 7
    assert pd.DataFrame(covered).mean().between(0.9, 0.995).all()


def test_single_and_double_precision_agree():
    prices = pd.DataFrame({"x": [9.99, 19.99, 29.99] * 200})
    for single in (prices.astype("float32"), dd.from_pandas(prices.astype("float32"), 2)):
        assert sf.compare(single, prices).total == 0
    assert sf.compare((prices / 7).astype("float32"), prices / 7).total == 0


@pytest.mark.parametrize("scale", ["percentile", "value"])
def test_the_distance_is_the_objective_of_the_model_that_the_analyst_gets(scale):
    result = sf.compare_groups(TABLE, "churned", scale=scale, joint=[("age", "income")])["yes"]
    for name in ("age", "income", "joined", "age x income"):
        transport = result.transport(name)
        assert transport.cost == pytest.approx(result.attributes.loc[name, "distance"], rel=1e-9)
        assert sf.solve(transport.model).objective == pytest.approx(transport.cost)
    model = result.transport("age").model
    assert [pyo.value(share) for share in model.supply.values()] == pytest.approx(
        result.profile("age")["baseline"].tolist()
    )
    with pytest.raises(sf.InputError, match="no order"):
        result.transport("region")


def test_solver_options_reach_the_solver():
    with pytest.raises(sf.SolverError, match="time"):
        sf.compare_groups(TABLE, "churned", options=sf.SolverOptions(time_limit=1e-9))


def test_a_consequence_is_explained_and_an_independent_difference_is_not():
    random = np.random.default_rng(2)
    is_a = random.random(8000) < 0.4
    cause = random.normal(is_a * 1.0)
    table = pd.DataFrame(
        {"cause": cause, "echo": cause + random.normal(size=8000), "own": random.normal(is_a * 0.5), "g": is_a}
    )
    for given in (table, dd.from_pandas(table, 3)):
        result = sf.compare_groups(given, "g")[True]
        assert result.attributes["explained_by"].to_dict() == {"cause": None, "echo": "cause", "own": None}
        assert "cause accounts for the difference in echo." in str(result)


def test_a_table_of_counts_equals_its_rows_written_out():
    counts = pd.MultiIndex.from_product(
        [["in", "out"], ["f", "m"], list("ABCDEF")], names=["g", "sex", "shop"]
    ).to_frame(index=False)
    counts = counts.assign(
        n=np.random.default_rng(3).integers(0, 400, 24), size=np.arange(24) % 7, town=[f"t{k}" for k in range(24)]
    )
    rows = counts.loc[counts.index.repeat(counts["n"])].drop(columns="n")
    expected = sf.compare_groups(rows, "g")["in"]
    for given in (counts, dd.from_pandas(counts, 2)):
        result = sf.compare_groups(given, "g", counts="n")["in"]
        pd.testing.assert_frame_equal(result.attributes, expected.attributes)
        assert (result.sizes, result.inconclusive) == (expected.sizes, False)


def test_two_categories_that_differ_only_together():
    cells = pd.DataFrame({"x": list("pqpq") * 200, "y": list("rssr") * 200})
    is_diagonal = (cells.x == "p") == (cells.y == "r")
    result = sf.compare(cells[is_diagonal], cells[~is_diagonal], joint=[("x", "y")])
    assert result.attributes["score"].to_dict() == {"x x y": 1, "x": 0, "y": 0}
    assert (
        result.attributes["summary"].iloc[0].startswith("50% of the segment have x = p together with y = r, against 0%")
    )
    assert sf.plot(result, "x x y").axes


def test_a_column_that_is_empty_in_one_group_names_it():
    table = TABLE.assign(income=TABLE["income"].mask(TABLE["channel"] == "web"))
    result = sf.compare_groups(table, "channel")
    assert "income" in result["app"].attributes.index
    assert "For web: Skipped income (it has no values for channel = web)." in str(result)


def test_a_comparison_without_any_score_can_be_printed():
    a, b = pd.DataFrame({"x": [1.0, 2, 3], "y": np.nan}), pd.DataFrame({"x": [1.0, 2, 3], "y": [1.0, 2, 3]})
    assert "Skipped x x y" in str(sf.compare(a, b, columns=[], joint=[("x", "y")]))
