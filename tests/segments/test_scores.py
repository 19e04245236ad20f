import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

import segflow as sf

AGES = ["18-25", "26-40", "41-50", "51-65", "over 65"]


def column(counts, name="x"):
    return pd.DataFrame({name: [value for value, count in counts.items() for _ in range(count)]})


def row(a, b, **options):
    a, b = (column(side) if isinstance(side, dict) else pd.DataFrame({"x": side}) for side in (a, b))
    return sf.compare(a, b, **options).attributes.loc["x"]


@pytest.mark.parametrize("formulation", ["auto", "transportation", "columns"])
@pytest.mark.parametrize(("steps", "emd", "score"), [(1, 0.25, 1 / 16), (4, 1, 1 / 4)])
def test_a_quarter_moves_up_the_age_brackets(formulation, steps, emd, score):
    a, b = {AGES[0]: 75, AGES[steps]: 25}, {AGES[0]: 100}
    listed = row(a, b, kinds={"x": AGES}, formulation=formulation)
    typed = sf.compare(*(column(side).astype(pd.CategoricalDtype(AGES, True)) for side in (a, b))).attributes.loc["x"]
    assert (listed.emd, listed.score) == (typed.emd, typed.score) == pytest.approx((emd, score))


def test_the_summary_and_the_moves_name_the_brackets():
    result = sf.compare(column({AGES[0]: 250, AGES[4]: 750}), column({AGES[4]: 1000}), kinds={"x": AGES})
    assert result.attributes["summary"]["x"] == "25% of the segment have x = 18-25, against 0% of the baseline."
    assert result.moves("x").to_numpy().tolist() == [["over 65", "18-25", 0.25]]


@pytest.mark.parametrize("extra", [{}, {"stray": 1}, {None: 1}])
def test_a_stray_level_barely_moves_a_category(extra):
    a, b = column({"p": 700, "q": 300, **extra}), column({"p": 500, "q": 500})
    for left, right in [(a, b), (side.astype(pd.CategoricalDtype(["p", "q", "stray", "unused"])) for side in (a, b))]:
        assert sf.compare(left, right).total == pytest.approx(0.354, abs=0.003)


def test_one_stray_level_beside_a_constant_is_no_difference():
    assert row({"p": 999, "q": 1}, {"p": 1000}).score < 0.03


def test_mostly_zero_spend_scores_as_its_flag():
    random = np.random.default_rng(0)
    a, b = (np.r_[np.zeros(5000 - buyers), random.lognormal(4, 1, buyers)] for buyers in (400, 25))
    spend, flag = row(a, b), row(a > 0, b > 0)
    assert (spend.label, spend.kind) == ("somewhat different", "numeric")
    assert spend.score == pytest.approx(flag.score)


def test_chi_squared_and_its_worst_case():
    a, b = {"p": 50, "q": 50}, {"p": 50, "q": 25, "r": 25}
    assert row(a, b).distance ** 2 == pytest.approx(1 / 6)
    assert row(b, a, chi_squared="plain").distance == pytest.approx(1 / 6)
    assert row(a, {"p": 10, "q": 30, "r": 60}).worst_case ** 2 == pytest.approx(9 / 11)


def test_the_literal_worst_case_can_be_exceeded():
    a, b = {0: 100}, {0: 24, 1: 24, 2: 4, 3: 24, 4: 24}
    assert row(a, b, scale="value").score == pytest.approx(1)
    literal = {"formulation": "transportation", "scale": "value", "worst_case": "smallest_bin", "chi_squared": "plain"}
    assert row(a, b, **literal).score == pytest.approx(2 / 1.44)


@pytest.mark.parametrize("rows", [1, 50])
@pytest.mark.parametrize(
    ("first", "second"), [(3.5, 4), ("p", "q"), (pd.Timestamp("2024-01-01"), pd.Timestamp("2025-01-01"))]
)
def test_one_value_on_each_side(first, second, rows):
    assert row({first: rows}, {first: rows}).score == 0
    assert row({first: rows}, {second: rows}).score == 1


def test_a_column_is_one_kind_for_both_sides():
    found = row({0: 50, 1: 50}, {0: 25, 1: 25, 2: 25, 3: 25})
    assert (found.kind, found.emd) == ("numeric", pytest.approx(1))


def test_a_flag_scores_the_same_however_it_is_coded():
    scores = [
        row({no: 70, yes: 30}, {no: 50, yes: 50}).score
        for no, yes in [(0, 1), (False, True), ("no", "yes"), (1.0, 2.5)]
    ]
    assert scores == pytest.approx([0.125**0.5] * 4)
    assert row({False: 70, True: 30}, {0: 50, 1: 50}).score == pytest.approx(0.125**0.5)


@pytest.mark.parametrize("rows", [300, 30_000])
@pytest.mark.parametrize("change", [lambda x: np.round(100 * x), np.log, lambda x: x**3, lambda x: x[::-1]])
def test_units_increasing_transforms_and_row_order_do_not_matter(change, rows):
    random = np.random.default_rng(1)
    a, b = np.round(random.lognormal(7, 1, rows), 2), np.round(random.lognormal(7.4, 1, rows + 50), 2)
    assert row(change(a), change(b)).score == pytest.approx(row(a, b).score, abs=1e-12)


def test_missing_numbers_are_a_row_of_their_own():
    income = np.random.default_rng(2).lognormal(10, 1, 1000)
    result = sf.compare(pd.DataFrame({"income": np.r_[income[:500], [np.nan] * 500]}), pd.DataFrame({"income": income}))
    assert result.attributes["label"].to_dict() == {"income (missing)": "very different", "income": "not different"}


def test_identifiers_and_free_text_are_skipped_and_never_shown(tmp_path):
    table = sf.datasets.customers(400)
    table = table.assign(
        email=table["customer_id"] + "@example.com",
        remark="secret remark about " + table["customer_id"],
        serial=np.arange(400) + 770_000,
        region=table["region"].mask(table.index < 4, "secret hamlet"),
    )
    result = sf.compare(table[:200].assign(lone=1), table[200:])
    assert set(result.skipped) == {"customer_id", "email", "remark", "serial", "lone"}
    sf.write_report(tmp_path / "page.html", result)
    drawn = [text.get_text() for text in sf.plot(result, "region").axes[0].get_yticklabels()]
    shown = f"{result} {result._repr_html_()} {result.to_dict()} {result.moves('region')} {drawn}"
    # An encoded image may spell any short word by chance.
    page = re.sub(r"base64,[A-Za-z0-9+/=]+", "", (tmp_path / "page.html").read_text())
    assert "</html>" in page
    for private in ("C000", "secret", "example.com", "770,0"):
        assert private not in shown + page


@given(st.lists(st.integers(0, 12), min_size=3, max_size=30), st.lists(st.integers(0, 12), min_size=3, max_size=30))
def test_with_a_bin_for_each_value_the_emd_is_scipys_and_the_moves_cost_as_much(a, b):
    result = sf.compare(pd.DataFrame({"x": a}), pd.DataFrame({"x": b}), kinds={"x": "numeric"})
    found, moves = result.attributes.loc["x"], result.moves("x")
    assert found.emd == pytest.approx(wasserstein_distance(a, b), abs=1e-12)
    assert (moves["source"].astype(float) - moves["target"].astype(float)).abs() @ moves["flow"] == pytest.approx(
        found.emd
    )
    assert 0 <= found.score_low <= found.score <= found.score_high <= 1


def test_a_half_sigma_shift_scores_a_quarter_as_a_number_and_as_bands():
    a, b = np.random.default_rng(3).normal([[0.5], [0]], 1, (2, 20_000))
    assert row(a, b).score == pytest.approx(0.25, abs=0.02)
    assert row(
        *(np.digitize(side, [-0.6, 0, 0.5, 1.1]).astype(str) for side in (a, b)), kinds={"x": "categorical"}
    ).score == pytest.approx(0.25, abs=0.02)


def test_the_overall_label_adds_up_the_attributes_that_differ():
    def table(share, columns):
        return pd.DataFrame({f"flag {k}": np.arange(2000) < 2000 * share for k in range(columns)})

    assert sf.compare(table(0.65, 3), table(0.5, 3)).label == "somewhat different"
    assert sf.compare(table(0.65, 4), table(0.5, 4)).label == "very different"
    assert sf.compare(table(0.55, 20), table(0.5, 20)).label == "somewhat different"  # by their rates alone
    assert sf.compare(table(0.54, 20), table(0.5, 20)).label == "not different"


def test_randomized_arms_are_not_different(data):
    table = sf.read_table(data / "customers/hillstrom.csv").drop(columns=["visit", "conversion", "spend"])
    arms = [arm.drop(columns="segment") for _, arm in table.groupby("segment")]
    assert {
        (result.label, result.inconclusive) for result in itertools.starmap(sf.compare, itertools.permutations(arms, 2))
    } == {("not different", False)}
