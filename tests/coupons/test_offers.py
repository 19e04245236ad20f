"""The value and the cost of a coupon."""

import numpy as np
import pandas as pd
import pytest

import segflow as sf

RULES = pd.DataFrame(
    {"antecedents": [("a",), ("a",)], "consequents": [("b",), ("c",)], "lift": [2.0, 3.0], "confidence": 0.5}
)
OFFERS = pd.DataFrame({"Coupon": ["b", "c", "z"], "margin": [5, 1, 9], "discount": [1, 2, 1], "response": 0.1})


def money(offers=OFFERS, **options):
    return sf.coupon_candidates(RULES, [["a"]], offers, **options)[["value", "cost", "max_cost"]].to_numpy().tolist()


def test_value_and_cost_equal_a_simulation_of_customers():
    random = np.random.default_rng(0)
    is_inclined, responds, would_buy = random.random((3, 2_000_000)) < [[0.5], [0.1], [0.3]]
    is_extra = is_inclined & responds
    redeems = is_extra | (is_inclined & would_buy)
    cost = redeems.mean() * 1
    assert money(anyway=0.3) == [pytest.approx([is_extra.mean() * 5 - cost, cost, 1], abs=0.003)]


def test_redemptions_on_what_was_coming_anyway_count_unless_set_to_zero():
    assert money() == [pytest.approx([0.155, 0.095, 1])]
    assert money(anyway=0) == [pytest.approx([0.2, 0.05, 1])]


def test_each_offer_may_have_its_own_assumption_and_the_argument_wins():
    offers = OFFERS.assign(Anyway=[0.3, None, 0])
    assert money(offers) == money(anyway=0.3)
    assert money(offers, anyway=0) == money(anyway=0)


def test_offers_without_a_rule_or_without_a_profit_are_named():
    assert sf.coupon_candidates(RULES, [["a"]], OFFERS).attrs["notes"] == [
        "No rule leads to 1 of the offers: 'z'.",
        "Under these assumptions, 1 of the offers earn nothing: 'c'.",
    ]


def test_a_plan_prints_its_assumptions_and_the_most_that_it_can_cost():
    plan = sf.allocate_coupons(sf.coupon_candidates(RULES, [["a"]] * 100, OFFERS, anyway=0.2), budget=7)
    text = " ".join(str(plan).split())
    assert text.startswith(
        "50 coupons, with an expected value of 5.50 and cost of 7.00 of a budget of 7.00. "
        "If every one is redeemed, they cost 50.00."
    )
    assert "10% buy because of the coupon (response), and 20% of the rest redeem it" in text
    assert plan.to_dict()["max_cost"] == 50


def test_an_offer_may_spell_its_item_differently():
    assert money(OFFERS.assign(Coupon=[" B", "c", "z"])) == money()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"offers": OFFERS.assign(response=5)}, r"0\.05"),
        ({"offers": OFFERS.assign(margin=["5", "about 1", "9"])}, "'about 1' under 'margin'"),
        ({"anyway": 10}, r"0\.05"),
        ({"anyway": [0.1, 0.2]}, "one number"),
        ({"offers": OFFERS.assign(Coupon=["b", "B", "z"])}, "twice"),
        ({"offers": OFFERS.assign(Coupon=["dairy", "bakery", "wine"])}, "If they are categories"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        money(**options)
