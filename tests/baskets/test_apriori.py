import os
import shutil
import subprocess
import sys
import tracemalloc
from collections import Counter
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import segflow as sf
from segflow.baskets import apriori, counting

some_baskets = st.lists(st.lists(st.sampled_from("abcdefg"), max_size=7), max_size=90)


def subsets(items, longest=99):
    return [part for size in range(1, min(len(items), longest) + 1) for part in combinations(sorted(items), size)]


def brute_counts(baskets, least):
    counts = Counter(part for basket in baskets for part in subsets(set(basket)))
    return {part: count for part, count in counts.items() if count >= least}


def as_dict(table):
    assert table["itemsets"].is_unique
    return dict(zip(table["itemsets"], table["count"], strict=True))


@given(some_baskets, st.integers(1, 6), st.sampled_from(["all", "closed", "maximal"]), st.sampled_from([None, 1, 2, 3]))
def test_itemsets_equal_brute_force(baskets, least, kind, longest):
    counts = brute_counts(baskets, least)

    def absorbed(part):
        return any(
            set(part) < set(other) and kind != "all" and (kind == "maximal" or counts[other] == counts[part])
            for other in counts
        )

    expected = {part: count for part, count in counts.items() if len(part) <= (longest or 9) and not absorbed(part)}
    assert as_dict(sf.frequent_itemsets(baskets, min_count=least, kind=kind, max_length=longest)) == expected


@given(
    some_baskets,
    st.integers(1, 6),
    st.sampled_from(["0", "1/2", "3/5", "1"]),
    st.sampled_from([0, 1]),
    st.sampled_from([None, 1, 2]),
    st.booleans(),
    st.booleans(),
)
def test_rules_equal_brute_force(baskets, least, confidence, lift, most, chosen, lean):
    baskets = [*baskets, ["a", "b"]]
    counts, n, expected = brute_counts(baskets, least), len(baskets), {}

    def conf(left, right):
        return Fraction(counts[tuple(sorted(left + right))], counts[left])

    for whole in counts:
        for right in subsets(whole, min(len(whole) - 1, most or 9)):
            left = tuple(item for item in whole if item not in right)
            passes = conf(left, right) >= Fraction(confidence) and conf(left, right) * n / counts[right] >= lift
            redundant = lean and any(conf(part, right) >= conf(left, right) for part in subsets(left, len(left) - 1))
            if passes and not redundant and not (chosen and set(right) - {"a", "b"}):
                expected[left, right] = float(conf(left, right) * n / counts[right])
    options = {"max_consequents": most, "consequents": ["a", "b"] if chosen else None, "drop_redundant": lean}
    rules = sf.association_rules(
        baskets, min_count=least, min_confidence=float(Fraction(confidence)), min_lift=lift, **options
    )
    assert {(rule.antecedents, rule.consequents): rule.lift for rule in rules.itertuples()} == expected
    assert (len(rules), rules["lift"].is_monotonic_decreasing) == (len(expected), True)


def test_the_measures_of_one_rule():
    baskets = [["a", "b"]] * 30 + [["a"]] * 10 + [["b"]] * 20 + [["c"]] * 40
    rule = sf.association_rules(baskets, consequents="b").iloc[0]
    low = binomtest(30, 40, alternative="greater").proportion_ci(method="wilson").low
    measures = ["support", "confidence", "lift", "added_value", "leverage", "conviction", "lift_low"]
    assert rule[measures].tolist() == pytest.approx([0.3, 0.75, 1.5, 0.25, 0.1, 2, low / 0.5])


def test_small_batches_and_little_memory_change_nothing(monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).random((400, 40)) < 0.45)
    whole, chosen = sf.frequent_itemsets(table), sf.association_rules(table, consequents=[3], min_confidence=0.7)
    monkeypatch.setattr(apriori, "_MAX_BATCH", 500)
    monkeypatch.setattr(counting.CandidateCounter, "_words_per_block", lambda self: 300)
    pd.testing.assert_frame_equal(sf.frequent_itemsets(table), whole)
    pd.testing.assert_frame_equal(sf.association_rules(table, consequents=[3], min_confidence=0.7), chosen)


def test_every_form_of_baskets_gives_one_answer():
    lists = [["tea", "milk"], ["tea", "jam", "milk"], ["tea"], ["jam"]]
    long = pd.Series(lists).explode().rename_axis("Order ID").reset_index(name="product")
    hot = pd.crosstab(long["Order ID"], long["product"])
    returned = pd.concat(
        [long.assign(qty=1), pd.DataFrame({"Order ID": [9, 2, 2], "product": "milk", "qty": [-1, 1, -1]})]
    )
    expected = sf.frequent_itemsets(lists, 0.25)
    for form in (
        long[::-1],
        long.astype("category"),
        returned,
        hot,
        hot > 0,
        hot.astype(pd.SparseDtype(int, 0)),
        map(set, lists),
    ):
        pd.testing.assert_frame_equal(sf.frequent_itemsets(form, 0.25), expected)


def test_small_known_answers():
    assert ("a", "b") in as_dict(sf.frequent_itemsets([["a", "b"]] * 7 + [["c"]] * 18, 0.28))
    rules = sf.association_rules([["a", "b", "c"]] * 2, 0.5)
    assert (len(rules), (("a",), ("b", "c")) in set(zip(rules["antecedents"], rules["consequents"], strict=True))) == (
        12,
        True,
    )
    assert as_dict(sf.frequent_itemsets([["x", "y", "z"]] * 2, 0.5, kind="closed")) == {("x", "y", "z"): 2}
    assert sf.frequent_itemsets([["a", "a", "b"], ["b"]], 0.5)["support"].tolist() == [1, 0.5, 0.5]
    assert as_dict(sf.frequent_itemsets([["a", np.nan], ["a", "b"]], 0.5)) == {("a",): 2, ("b",): 1, ("a", "b"): 1}
    assert as_dict(sf.frequent_itemsets([[1, "1"]] * 2, 1)) == {(1,): 2, ("1",): 2, (1, "1"): 2}
    lean = sf.association_rules(
        [["a", "b", "c"], ["a", "c"], ["b"]], min_count=1, consequents=["c"], drop_redundant=True
    )
    assert set(lean["antecedents"]) == {("a",), ("b",)}


def test_large_baskets_can_be_left_out():
    found = sf.frequent_itemsets([["a", "b"], range(50)], 1, max_basket=2)
    assert (len(found), found.attrs["notes"]) == (3, ["Left out: from the mining, baskets of over 2 items (1)."])


def test_nothing_frequent_is_an_empty_table_and_no_coupon():
    rules = sf.association_rules([["a", "b"]])
    assert (list(sf.frequent_itemsets([["a"]])), len(rules), "lift" in rules) == (
        ["itemsets", "count", "support"],
        0,
        True,
    )
    coupons = sf.choose_coupons(rules, [["a"]])
    assert (len(coupons), coupons.attrs["uncovered"]) == (0, 1)


def test_memory_follows_the_lines():
    lines = pd.DataFrame({"basket": range(100_000), "item": range(100_000)})
    sf.frequent_itemsets([[1, 2, 3]], 1)
    tracemalloc.start()
    try:
        assert len(sf.frequent_itemsets(lines, min_count=1)) == 100_000
        assert tracemalloc.get_traced_memory()[1] < 300e6
    finally:
        tracemalloc.stop()


def test_too_many_itemsets_or_rules_are_refused_with_advice():
    with pytest.raises(sf.InputError, match="max_length"):
        sf.frequent_itemsets([range(30)], min_count=1)
    with pytest.raises(sf.InputError, match="max_length"):
        sf.frequent_itemsets([range(50_000)], min_count=1)
    with pytest.raises(sf.InputError, match="max_consequents"):
        sf.association_rules([range(17)], min_count=1)
    assert len(sf.frequent_itemsets([range(30)], min_count=1, max_length=2)) == 465


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_support": 2}, "min_count"),
        ({"min_count": 0.5}, "min_count"),
        ({"min_confidence": 80}, "min_confidence"),
        ({"consequents": ["A"]}, "no basket holds: 'A'"),
        ({"baskets": ["a", "b"]}, "list of items"),
        ({"baskets": "baskets.csv"}, "read_baskets"),
        ({"baskets": pd.DataFrame({"tid": [1, 2], "what": [5, 6]})}, "basket= and item="),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.association_rules(**{"baskets": [["a", "b"]], **options})


def test_groceries_as_arules_finds_them(data):
    lines = sf.read_baskets(data / "baskets/groceries.csv")
    rules = sf.association_rules(lines, 0.006, min_confidence=0.25)
    single = rules[rules["consequents"].map(len) == 1]
    assert (len(sf.frequent_itemsets(lines, 0.006)), len(rules)) == (747, 467)
    assert single["antecedents"].map(len).value_counts().to_dict() == {1: 150, 2: 297, 3: 16}
    herbs = single[(single["antecedents"] == ("herbs",)) & (single["consequents"] == ("root vegetables",))].iloc[0]
    assert (herbs["count"], herbs["lift"]) == (69, pytest.approx(3.956477))
    strong = [
        sf.association_rules(lines, 0.001, min_confidence=0.8, max_consequents=1, drop_redundant=lean)
        for lean in (False, True)
    ]
    assert list(map(len, strong)) == [410, 392]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("chess", {0.9: 622, 0.8: 8_227, 0.6: 254_944}),
        ("mushroom", {0.1: 574_431}),
        ("retail", {0.001: 7_589, 0.00025: 47_448}),
        ("T10I4D100K", {0.00025: 96_959}),
    ],
)
def test_published_counts(data, name, counts):
    lines = sf.read_baskets(data / f"baskets/{name}.dat.gz")
    assert {support: len(sf.frequent_itemsets(lines, support)) for support in counts} == counts


def test_it_works_where_no_cache_can_be_written(tmp_path):
    package = shutil.copytree(
        Path(sf.__file__).parent, tmp_path / "segflow", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "baskets" / "__pycache__").touch()  # a file in the folder's place stops even root
    blocked = {name: str(package / "py.typed" / "cache") for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    code = "import segflow as sf; print(sf.__file__, len(sf.frequent_itemsets([[1, 2]], 1, max_length=2)))"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | blocked, capture_output=True, text=True
    )
    assert (done.stdout.split(), done.stderr) == ([str(package / "__init__.py"), "3"], "")


@pytest.mark.parametrize("advice", [{"max_basket": 29}, {"min_count": 26}])
def test_the_advice_on_a_large_repeated_order_works(advice, monkeypatch):
    monkeypatch.setattr("segflow.baskets.apriori.MAX_ITEMSETS", 50_000)
    baskets = [list(range(30))] * 25 + [[30, 31]] * 40
    with pytest.raises(sf.InputError, match="Set max_basket below its size, or min_count above its repeats"):
        sf.frequent_itemsets(baskets, kind="maximal")
    assert sf.frequent_itemsets(baskets, kind="maximal", **advice)["itemsets"].tolist() == [(30, 31)]
