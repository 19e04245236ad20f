import numpy as np
import pandas as pd
import pytest

import segflow as sf

RULES = pd.DataFrame({"antecedents": [("a",)], "consequents": [("b",)], "lift": [3.0], "confidence": [0.6]})
OFFERS = pd.DataFrame({"coupon": ["b"], "margin": [5.0], "discount": [1.0], "response": [0.5]})


def receipts_of(customers):
    return pd.DataFrame({"basket": range(len(customers)), "customer": customers, "item": "a"})


def held_out(customers, share=0.2, seed=0):
    coupons = sf.choose_coupons(RULES, receipts_of(customers), holdout=share, seed=seed)
    return {int(float(customer)) for customer in coupons.loc[coupons["holdout"], "customer"]}


def test_a_share_of_the_customers_is_marked_and_gets_nothing_to_print():
    coupons = sf.choose_coupons(RULES, receipts_of(np.repeat(range(5000), 2)), holdout=0.2)
    held, treated = coupons[coupons["holdout"]], coupons[~coupons["holdout"]]
    assert held["customer"].nunique() == pytest.approx(1000, abs=3 * np.sqrt(5000 * 0.2 * 0.8))
    assert set(held["customer"]).isdisjoint(treated["customer"])
    assert held[["coupon", "reason"]].isna().all(axis=None)
    assert (set(held["withheld"]), set(treated["coupon"])) == ({"b"}, {"b"})
    assert treated["withheld"].isna().all()


def test_a_customers_lot_is_the_same_on_every_day_and_in_every_export():
    everyone = held_out(range(400))
    assert held_out(np.arange(399, 199, -1.0)) == {customer for customer in everyone if customer >= 200}
    assert held_out([f"{customer}.0" for customer in range(400)]) == everyone
    assert held_out(range(400), share=0.1) < everyone
    assert held_out(range(400), seed=1) != everyone


def test_the_lots_never_change():
    """An experiment may run across an upgrade. These are the draws below 0.2 of SHA-256 on "0 customer N"."""
    assert held_out(range(20)) == {0, 9, 13, 17}


def test_the_treated_share_the_whole_budget_and_the_holdout_is_selected_alike():
    candidates = sf.coupon_candidates(RULES, receipts_of(range(1000)), OFFERS)
    candidates["value"] = np.random.default_rng(0).random(1000)
    plan = sf.allocate_coupons(candidates, budget=100, holdout=0.3)
    held = held_out(range(1000), share=0.3)
    assert held.isdisjoint(plan.assignments["customer"])
    assert set(plan.withheld["customer"]) <= held
    assert plan.cost == pytest.approx(100, abs=candidates["cost"].max())
    assert len(plan.withheld) / len(held) == pytest.approx(len(plan.assignments) / (1000 - len(held)), abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"holdout": 10}, "Write 10% as 0.1"), ({"holdout": 0.1, "receipts": [["a"]]}, "needs the customer")],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.choose_coupons(**{"rules": RULES, "receipts": receipts_of([1]), **options})
