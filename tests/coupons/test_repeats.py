"""The cap on how often one customer gets the same coupon."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segflow as sf

ITEMS = list("abcdef")
RULES = pd.DataFrame({"antecedents": [("a",), ("a",)], "consequents": [("b",), ("c",)], "lift": [3.0, 2.0]})


def receipts_of(*customers):
    return pd.DataFrame({"basket": range(len(customers)), "customer": customers, "item": "a"})


def deal_by_hand(rules, receipts, customers, slots, most):
    """Give every receipt its first coupon, then its second, and so on."""
    ranked = rules.sort_values("lift", ascending=False)
    times, given_to = Counter(), [[] for _ in receipts]
    for _ in range(slots):
        for receipt, customer, coupons in zip(receipts, customers, given_to, strict=True):
            for antecedents, (coupon,) in zip(ranked["antecedents"], ranked["consequents"], strict=True):
                is_new = coupon not in receipt and coupon not in coupons
                if set(antecedents) <= receipt and is_new and times[customer, coupon] < most:
                    coupons.append(coupon)
                    times[customer, coupon] += 1
                    break
    return [[basket, coupon] for basket, coupons in enumerate(given_to) for coupon in coupons]


@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 3))
def test_the_choice_equals_brute_force(seed, slots, most):
    random = np.random.default_rng(seed)
    drawn = [random.choice(ITEMS, random.integers(2, 4), replace=False).tolist() for _ in range(25)]
    rules = pd.DataFrame(
        [(tuple(items[1:]), (items[0],), random.uniform(1.1, 5)) for items in drawn], columns=list(RULES)
    )
    receipts = [set(random.choice(ITEMS, random.integers(1, 5)).tolist()) for _ in range(15)]
    customers = random.integers(0, 3, len(receipts)).tolist()
    rows = [(k, customers[k], item) for k, receipt in enumerate(receipts) for item in sorted(receipt)]
    lines = pd.DataFrame(rows, columns=["basket", "customer", "item"])

    found = sf.choose_coupons(rules, lines, slots=slots, max_repeats=most)
    assert found[["basket", "coupon"]].to_numpy().tolist() == deal_by_hand(rules, receipts, customers, slots, most)


def test_later_receipts_get_the_next_best_coupon_and_guests_are_not_capped():
    found = sf.choose_coupons(RULES, receipts_of("p", "p", "p", None, None), max_repeats=1)
    assert found[["basket", "coupon"]].to_numpy().tolist() == [[0, "b"], [1, "c"], [3, "b"], [4, "b"]]
    assert found.attrs["uncovered"] == 1


def test_earlier_prints_count_whatever_type_the_export_gave_the_customer():
    printed = pd.DataFrame({"Customer": ["7.0", "8", None], "Coupon": ["B", None, "b"]})
    found = sf.choose_coupons(RULES, receipts_of(7, 8), max_repeats=1, printed=printed)
    assert found[["customer", "coupon"]].to_numpy().tolist() == [[7, "c"], [8, "b"]]


def test_an_allocation_keeps_the_cap():
    lines = sf.datasets.invoice_lines(150)
    offers = pd.DataFrame({"coupon": ["salsa", "wipes"], "margin": 3.0, "discount": 0.5, "response": 0.2})
    candidates = sf.coupon_candidates(sf.association_rules(lines, max_length=2), lines, offers, max_repeats=2)
    plan = sf.allocate_coupons(candidates, slots=2)
    assert plan.assignments.groupby(["customer", "coupon"]).size().max() == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_repeats": 0}, "max_repeats"),
        ({"max_repeats": 1, "receipts": [["a"]]}, "needs the customer"),
        ({"printed": pd.DataFrame({"customer": [1], "coupon": ["b"]})}, "Give that too"),
        ({"max_repeats": 1, "printed": pd.DataFrame({"coupon": ["b"]})}, "customer"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.choose_coupons(**{"rules": RULES, "receipts": receipts_of("p"), **options})
