"""Itemsets, rules and coupons in plain Python."""

import math
from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd


class Rule(NamedTuple):
    antecedents: frozenset
    consequents: frozenset
    count: int
    confidence: float
    lift: float


def purchases(lines):
    """Leave out the returns of the synthetic retailer, which have baskets of their own."""
    return lines[lines["quantity"] > 0]


def count_itemsets(lines, *, min_support=0.0, min_count=1, max_length=math.inf):
    """Count the frequent itemsets of a long table depth first, with each item's baskets as the bits of an integer."""
    basket_numbers, baskets = pd.factorize(lines["basket"])
    holders = {}
    for item, rows in lines.groupby("item").indices.items():
        holds_item = np.zeros(len(baskets), bool)
        holds_item[basket_numbers[rows]] = True
        holders[item] = int.from_bytes(np.packbits(holds_item).tobytes())

    counts = {}

    def extend(itemset, its_holders, later_items):
        for position, item in enumerate(later_items):
            shared = its_holders & holders[item]
            count = shared.bit_count()
            if count >= min_count and count / len(baskets) >= min_support:
                larger = itemset | {item}
                counts[larger] = count
                if len(larger) < max_length:
                    extend(larger, shared, later_items[position + 1 :])

    every_basket = -1  # all bits set
    extend(frozenset(), every_basket, list(holders))
    return counts


def as_counts(itemsets):
    """Put a table of itemsets in the form that :func:`count_itemsets` returns."""
    counts = dict(zip(map(frozenset, itemsets["itemsets"]), itemsets["count"], strict=True))
    assert len(counts) == len(itemsets), "An itemset is listed twice."
    return counts


def all_rules(lines, **thresholds):
    """Split each frequent itemset in every way."""
    counts, baskets = count_itemsets(lines, **thresholds), lines["basket"].nunique()
    rules = []
    for itemset, count in counts.items():
        for size in range(1, len(itemset)):
            for antecedents in map(frozenset, combinations(itemset, size)):
                consequents = itemset - antecedents
                lift = count * baskets / (counts[antecedents] * counts[consequents])
                rules.append(Rule(antecedents, consequents, count, count / counts[antecedents], lift))
    return rules


def as_rules(table):
    """Put a table of rules in the form that :func:`all_rules` returns."""
    return [
        Rule(frozenset(antecedents), frozenset(consequents), *measures)
        for antecedents, consequents, *measures in table[list(Rule._fields)].itertuples(index=False)
    ]


def coupon_rules(rules):
    """Keep the rules that can give a coupon."""
    return [rule for rule in rules if len(rule.consequents) == 1 and rule.lift > 1]


def default_coupon_rules(lines):
    """Mine the rules for coupons with the defaults of the back-test and of the command."""
    rules = [rule for rule in coupon_rules(all_rules(lines, min_count=20, max_length=3)) if rule.confidence >= 0.05]
    spread = customer_spread(lines, {rule.antecedents | rule.consequents for rule in rules})
    passing = {itemset for itemset, (customers, top_share) in spread.items() if customers >= 10 and top_share <= 0.5}
    return [rule for rule in rules if rule.antecedents | rule.consequents in passing]


def customer_spread(lines, itemsets):
    """Return each itemset's number of customers, and the largest share of its baskets that one of them has."""
    basket_numbers, _ = pd.factorize(lines["basket"])
    people = lines["customer"].astype(object).fillna("guest " + lines["basket"].astype(str))
    person_of_basket = pd.factorize(people.groupby(basket_numbers).first())[0]
    holders = {item: set(basket_numbers[rows].tolist()) for item, rows in lines.groupby("item").indices.items()}
    spread = {}
    for itemset in itemsets:
        baskets = list(set.intersection(*(holders[item] for item in itemset)))
        _, counts = np.unique(person_of_basket[baskets], return_counts=True)
        spread[itemset] = len(counts), counts.max() / len(baskets)
    return spread


def best_scores(rules, receipt, score):
    """Try every rule on one receipt. Return the best ``score(rule)`` of each coupon that the receipt could get."""
    best = defaultdict(float)
    for rule in rules:
        if rule.antecedents <= receipt and not rule.consequents <= receipt:
            (coupon,) = rule.consequents
            best[coupon] = max(best[coupon], score(rule))
    return dict(best)


def sample_receipts(lines, size):
    """Return the items of up to ``size`` baskets, drawn at random, by basket."""
    baskets = lines["basket"].drop_duplicates()
    drawn = baskets.sample(min(size, len(baskets)), random_state=0)
    return {basket: frozenset(items) for basket, items in lines[lines["basket"].isin(drawn)].groupby("basket")["item"]}


def assert_best_coupons(coupons, column, rules, receipts, score, slots=1):
    """Check that these receipts got the coupons with the highest scores, and that ``column`` holds those scores."""
    given = coupons[coupons["basket"].isin(list(receipts))]
    for basket, receipt in receipts.items():
        possible = best_scores(rules, receipt, score)
        its_coupons = given[given["basket"] == basket]
        assert its_coupons["coupon"].is_unique
        assert set(its_coupons["coupon"]) <= set(possible)
        np.testing.assert_allclose(its_coupons[column], sorted(possible.values(), reverse=True)[:slots])
        np.testing.assert_allclose(its_coupons[column], [possible[coupon] for coupon in its_coupons["coupon"]])


def assert_feasible_allocation(plan, candidates, budget, max_prints=math.inf):
    """Check that a plan gives each receipt at most one of its candidates, keeps the limits and adds up."""
    chosen = plan.assignments[["basket", "coupon"]].merge(candidates)
    assert len(chosen) == len(plan.assignments)
    assert chosen["basket"].is_unique
    assert chosen["cost"].sum() <= budget * (1 + 1e-9)
    assert chosen["coupon"].value_counts().max() <= max_prints
    assert math.isclose(chosen["value"].sum(), plan.value, rel_tol=1e-9)
