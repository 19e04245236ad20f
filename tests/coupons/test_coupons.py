import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segflow as sf
from segflow.coupons.campaign import Campaign, Policy
from segflow.coupons.mining import MiningSettings
from segflow.coupons.rulebook import Rulebook

LINES = sf.datasets.invoice_lines(500)


def table(*rules):
    return pd.DataFrame(
        [(tuple(left), tuple(right), lift, 0.5) for left, right, lift in rules],
        columns=["antecedents", "consequents", "lift", "confidence"],
    )


def test_a_coupon_is_given_once_and_never_for_what_is_on_the_receipt():
    rules = table(("a", "c", 3), ("b", "c", 4), ("a", "b", 9), ("a", "de", 9), ("a", "f", 1))
    coupons = sf.choose_coupons(rules, [["a", "b"], ["z"]], slots=2)
    assert coupons[["basket", "coupon", "slot", "antecedents"]].to_numpy().tolist() == [[0, "c", 1, ("b",)]]
    assert (coupons.attrs["receipts"], coupons.attrs["uncovered"]) == (2, 1)


@given(st.integers(0, 10**6), st.integers(1, 4), st.booleans())
def test_the_choice_equals_brute_force(seed, slots, restricted):
    random, items = np.random.default_rng(seed), list("abcdefgh")
    rules = table(
        *(
            (
                random.choice(items, random.integers(1, 4), replace=False).tolist(),
                random.choice(items).item(),
                random.uniform(0.5, 5),
            )
            for _ in range(40)
        )
    )
    receipts, offers = (
        [random.choice(items, random.integers(0, 7)).tolist() for _ in range(12)],
        items[:4] if restricted else items,
    )
    expected = []
    for k, receipt in enumerate(receipts):
        fitting = (
            rule.consequents[0]
            for rule in rules.sort_values("lift", ascending=False).itertuples()
            if rule.lift > 1 and set(rule.antecedents) <= set(receipt)
        )
        expected += [[k, coupon] for coupon in dict.fromkeys(fitting) if coupon not in receipt and coupon in offers][
            :slots
        ]
    assert (
        sf.choose_coupons(rules, receipts, slots=slots, offers=offers)[["basket", "coupon"]].to_numpy().tolist()
        == expected
    )


def test_the_planted_associations_become_coupons():
    rules = sf.association_rules(LINES, max_length=2)
    coupons = sf.choose_coupons(rules, [[item] for item in sf.datasets.PLANTED_RULES], rank_by="added_value")
    assert coupons["coupon"].tolist() == list(sf.datasets.PLANTED_RULES.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank_by": "profit"}, "rank_by"),
        ({"slots": 0}, "slots"),
        ({"receipts": [[1]]}, "types"),
        ({"receipts": pd.DataFrame([[1, "a", "b"]], columns=["basket", "item", "item"])}, "two columns"),
        ({"rules": table(("a", "b", 2)).astype({"antecedents": str})}, "tuples"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.choose_coupons(**{"rules": table(("a", "b", 2)), "receipts": [["a"]], **options})


def test_the_back_test_mines_only_the_past():
    past, future = [["a", "b"]] * 30 + [["z"]] * 50, [["a", "b"]] * 10 + [["x", "y"]] * 10
    lines = pd.Series(past + future).explode().rename_axis("basket").reset_index(name="item")
    lines["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(lines["basket"], "D")
    found = sf.backtest_coupons(lines[::-1], min_count=5, rank_by="lift")
    assert found[["coverage", "hit_rate"]].to_numpy().tolist() == [[0.5, 0.5], [1, 0]]
    assert found.loc["most popular", ["top_share", "top_coupon", "base_rate"]].tolist() == [1, "z", 0]
    assert 0.125 <= found.loc["lift", "base_rate"] <= 0.25


def test_a_campaign_counts_the_large_baskets_once_among_all_lines():
    baskets = [["a", "b"], ["a", "b", "c"]] * 50
    campaign = Campaign.plan(Rulebook.mine(baskets, MiningSettings(max_basket=2)), baskets, Policy())
    by_itself = sf.backtest_coupons(baskets, max_basket=2)
    assert by_itself.attrs["notes"][0] == "Left out: from the mining, baskets of over 2 items (40)."
    assert campaign.notes == [
        "Left out: from the mining, baskets of over 2 items (50).",
        "There are no dates, so the last baskets count as the later ones.",
    ]


def test_online_retail_by_default(data):
    found = sf.backtest_coupons(sf.read_baskets(data / "baskets/online_retail.csv.gz"))
    assert found.loc["lift", "coverage"] >= 0.9
    assert found.loc["lift", "hit_rate"] > 2 * found.loc["most popular", "hit_rate"]


@pytest.mark.parametrize("least", [20, 10**6])
def test_every_table_has_a_plot_and_a_section(tmp_path, least):
    lines = LINES.replace({"item": {"salsa": "<b>$salsa$"}})
    rules = sf.association_rules(lines, min_count=least, max_length=2)
    coupons = sf.choose_coupons(rules, lines)
    plan = sf.allocate_coupons(coupons.assign(value=1, cost=1), budget=5)
    sf.write_report(
        tmp_path / "page.html",
        rules,
        coupons,
        plan,
        sf.backtest_coupons(lines, min_count=least),
        sf.frequent_itemsets(lines, min_count=least),
    )
    text = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert (text.count("<section>"), text.count("<img"), "<b>$" in text) == (5, 5, False)
    assert sum(bar.get_width() for bar in sf.plot(plan).axes[0].patches) == plan.value
