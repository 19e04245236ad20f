"""A sentence is a result: each of its figures is what pandas gives for the rows that it names."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import segflow as sf
from segflow.segments.inference.changes import Change
from segflow.segments.wording import sentences

DAYS = pd.date_range("2024-01-01", periods=3)
SHARES = re.compile(r"(Where it is known, )?(\S+%) of customers with g = a have (.+?), against (\S+%) of the rest")
RATES = re.compile(
    r"g = a for (\S+%) of customers with (.+?), against (\S+%) of (?:the others|those with (.+?))\.(?: |$)"
)
AVERAGES = re.compile(r"The average is (-?[\d,.]+) against (-?[\d,.]*\d)(?: \((\S+%);|\.$)")
LIMITS = {"under": "__lt__", "before": "__lt__", "over": "__gt__", "after": "__gt__"}


def summary(values, segment_counts, baseline_counts, **options):
    a, b = [pd.DataFrame({"x": pd.Index(values).repeat(counts)}) for counts in (segment_counts, baseline_counts)]
    return sf.compare(a, b, **options).attributes["summary"].iloc[0]


def rows_that_have(table, words):
    """Read a condition as a person would."""
    if " together with " in words:
        first, second = (rows_that_have(table, part) for part in words.split(" together with "))
        return first & second
    if found := re.fullmatch(r"(no|a) value for (\w+)", words):
        return table[found[2]].isna() == (found[1] == "no")
    name, rest = words.split(" ", 1)
    cells = table[name]

    def value(text):
        return {"M": pd.Timestamp, "O": str}.get(cells.dtype.kind, lambda text: float(text.replace(",", "")))(text)

    if rest.startswith("= "):
        return cells == value(rest[2:])
    holds = cells.notna()
    for part in rest.split(" and "):
        if found := re.fullmatch(r"of (.+) or more|of at least (.+)|on or after (.+)", part):
            holds &= cells >= value(found[found.lastindex])
        else:
            word, limit = part.split(" ", 1)
            holds &= getattr(cells, LIMITS[word])(value(limit))
    return holds


def assert_printed(text, value):
    """The figure is the value, to the digits that it shows."""
    digits = text.rstrip("%").replace(",", "")
    half_step = 0.5 * 10.0 ** -len(digits.partition(".")[2])
    assert abs(float(digits) - value * (100 if text.endswith("%") else 1)) <= half_step + 1e-9


def random_table(seed, rows):
    random = np.random.default_rng(seed)
    is_a = random.random(rows) < random.uniform(0.2, 0.6)
    effect = is_a * random.normal(0, 0.6, (8, 1))
    noise = random.normal(size=(8, rows))
    table = pd.DataFrame(
        {
            "income": np.exp(10 + noise[0] + effect[0]),
            "spread": noise[1] * np.exp(effect[1]),
            "visits": random.poisson(np.exp(1 + effect[2])),
            "spend": np.round(np.exp(3 + noise[3]), 2) * (noise[4] + effect[3] > 1.5),
            "flag": (noise[5] + effect[4] > 1).astype(int),
            "plan": np.array(["basic", "plus", "max", "free"])[np.digitize(noise[6] + effect[5], [-1, 0, 1])],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(1e7 * (noise[7] + effect[6])), "s"),
            "w": random.integers(1, 4, rows) if seed % 2 else 1,
            "g": np.where(is_a, "a", "b"),
        }
    )
    for name in ("income", "plan"):
        table[name] = table[name].mask(random.normal(size=rows) + effect[7] > 1.5)
    return table


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([60, 700, 12_000]))
def test_every_figure_is_what_pandas_gives(seed, rows):
    table = random_table(seed, rows)
    result = sf.compare_groups(table, "g", weights="w", joint=[("visits", "joined"), ("plan", "spread")])["a"]
    is_a, checked = table["g"] == "a", 0

    def average(values, rows):
        return np.average(values[rows], weights=table["w"][rows])

    for name, row in result.attributes.iterrows():
        shares = SHARES.match(row.summary)
        if shares is None or "(missing)" in shares[3] or "(other)" in shares[3]:
            continue
        is_known = table[name.split(" x ")].notna().all(axis=1) if shares[1] else pd.Series(True, table.index)
        holds = rows_that_have(table, shares[3])
        assert_printed(shares[2], average(holds, is_known & is_a))
        assert_printed(shares[4], average(holds, is_known & ~is_a))
        if rates := RATES.search(row.summary):
            others = rows_that_have(table, rates[4]) if rates[4] else is_known & ~holds
            assert_printed(rates[1], average(is_a, rows_that_have(table, rates[2])))
            assert_printed(rates[3], average(is_a, others))
        if averages := AVERAGES.search(row.summary):
            means = [average(table[name], is_known & side) for side in (is_a, ~is_a)]
            assert [row.mean_a, row.mean_b] == pytest.approx(means)
            assert_printed(averages[1], means[0])
            assert_printed(averages[2], means[1])
            if averages[3]:
                assert_printed(averages[3], means[0] / means[1] - 1)
        checked += 1
    assert checked >= 6


@pytest.mark.parametrize(
    ("values", "options", "condition"),
    [
        ([1, 2, 3], {}, "x = 1"),
        (DAYS, {}, "x = 2024-01-01"),
        (["under 5", "5-9", "10-20"], {"kinds": {"x": ["under 5", "5-9", "10-20"]}}, "x = under 5"),
    ],
)
def test_one_value_is_named(values, options, condition):
    sentence = summary(values, [500, 300, 200], [200, 300, 500], **options)
    assert sentence.startswith(f"50% of the segment have {condition}, against 20% of the baseline.")


def test_the_users_edges_and_names_are_used():
    options = {"bins": {"x": [0, 2.5, 9]}, "names": ("churners", "the rest")}
    sentence = summary([1, 2, 3, 4], [3e2, 3e2, 2e2, 2e2], [1e2, 1e2, 4e2, 4e2], **options)
    assert sentence.startswith("60% of churners have x under 2.5, against 20% of the rest.")


def test_a_move_from_the_middle_names_the_middle():
    assert (
        summary([1, 2, 3], [400, 200, 400], [250, 500, 250])
        == "20% of the segment have x = 2, against 50% of the baseline."
    )


def test_missing_numbers_are_called_missing():
    assert summary([None, 1.0, 2.0, 3.0], [300, 100, 100, 100], [0, 200, 200, 200]) == (
        "50% of the segment have no value for x, against 0% of the baseline."
    )
    assert "x = present" in summary(["missing", "present"], [300, 700], [700, 300])


def test_a_flag_has_one_clause_and_figures_that_differ():
    assert summary([0, 1], [49_900, 50_100], [50_200, 49_800]).startswith(
        "50.1% of the segment have x = 1, against 49.8%"
    )
    assert summary([0, 1], [50_000, 50_001], [50_001, 50_000]) == "About the same on both sides."


def test_a_difference_that_noise_can_explain_says_so():
    assert summary(["p", "q"], [6, 4], [4, 6]).endswith("40% of the baseline, but sampling noise can explain that.")
    assert summary(["p", "q"], [6, 4], [6, 4]) == "The same on both sides."


def test_a_corner_that_spans_an_axis_does_not_mention_it():
    table = pd.DataFrame({"x": [0, 1, 2] * 400, "y": np.repeat([0, 1, 2, 3], 300)})
    sentence = sf.compare(table[table.x == 0], table, joint=[("x", "y")]).attributes.loc["x x y", "summary"]
    assert sentence == "100% of the segment have x under 1, against 33% of the baseline."


def test_telco(data):
    result = sf.compare_groups(sf.read_table(data / "customers/Telco-Customer-Churn.csv"), "Churn")["Yes"]
    summaries, explained_by = result.attributes["summary"], result.attributes["explained_by"]
    assert summaries["tenure"].startswith("64% of customers with Churn = Yes have tenure under 18, against 28%")
    assert (
        "43% of customers with Contract = Month-to-month, against 3% of those with Contract = Two"
        in summaries["Contract"]
    )
    assert explained_by[["StreamingTV", "StreamingMovies", "Contract"]].tolist() == ["InternetService"] * 2 + [None]
    printed = " ".join(str(result).split())
    assert (printed.count("No internet service"), printed.count("StreamingTV")) == (1, 1)


def test_an_end_of_an_interval_near_zero_keeps_its_digit():
    assert sentences._in_brackets(Change(4.1, 4.4, -0.07, -0.14, -0.003)) == " (-7.0%; 95% interval -14.0% to -0.3%)"
