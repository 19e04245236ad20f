"""Association rules: mine the frequent itemsets, generate the confident rules, and filter them."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.customers import CustomerThresholds
from segflow.baskets.encoding import as_items
from segflow.baskets.mining import FrequentItemsets, mine_itemsets
from segflow.baskets.rule_generation import RuleGenerator, Rules, is_redundant
from segflow.baskets.rule_table import rule_table
from segflow.baskets.thresholds import DEFAULT_MAX_CUSTOMER_SHARE, Thresholds
from segflow.errors import InputError, check_count
from segflow.retail.item_names import item_names

MAX_RULES = 5_000_000

# The filters may keep few of the confident rules, so the work needs a limit of its own.
_MAX_EXAMINED = 10 * MAX_RULES


def association_rules(
    baskets: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    min_confidence: float = 0,
    min_lift: float = 0,
    max_length: int | None = None,
    max_basket: int | None = None,
    max_consequents: int | None = None,
    consequents: Iterable[Hashable] | None = None,
    drop_redundant: bool = False,
    min_customers: int | str | None = None,
    max_customer_share: float = DEFAULT_MAX_CUSTOMER_SHARE,
    basket: Hashable = None,
    item: Hashable = None,
    customer: Hashable = None,
) -> pd.DataFrame:
    """Find rules "baskets with the ``antecedents`` also hold the ``consequents``", highest lift first.

    The table has ``count``, ``support``, ``confidence``, ``lift``, ``lift_low`` (a 95% lower bound), ``added_value``
    (confidence minus the base rate), ``leverage``, ``conviction``, and the support of each side.

    Parameters
    ----------
    baskets, min_support, min_count, max_length, max_basket, basket, item
        As in :func:`frequent_itemsets`. ``max_length`` counts both sides.
    min_confidence, min_lift
        Inclusive thresholds.
    max_consequents
        The most items in a consequent.
    consequents
        Mine only for consequents made of these items, which can be far faster.
    drop_redundant
        Leave out a rule if one with fewer of its antecedents has at least its confidence.
    min_customers, max_customer_share, customer
        With ``min_customers``, a rule needs so many different customers, and none may supply more than that share of
        its baskets. ``"auto"`` is half the minimum count, and at most 10. Each guest's basket counts as another person.
        If the lines name the customers, the table gains ``customers`` and ``top_customer_share``.

    Examples
    --------
    >>> rules = association_rules([["tea", "milk"], ["tea", "milk"], ["tea"], ["jam"]], 0.5, min_confidence=0.9)
    >>> rules[["antecedents", "consequents", "count", "confidence", "lift"]]
      antecedents consequents  count  confidence      lift
    0     (milk,)      (tea,)      2         1.0  1.333333
    """
    _check_threshold("min_confidence", min_confidence, highest=1)
    _check_threshold("min_lift", min_lift, highest=np.inf)
    if max_consequents is not None:
        check_count("max_consequents", max_consequents)
    wanted = None if consequents is None else as_items(consequents)
    thresholds = Thresholds(min_support, min_count, max_length, max_basket)
    spread_thresholds = None if min_customers is None else CustomerThresholds(min_customers, max_customer_share)
    if spread_thresholds is None and (customer is not None or max_customer_share != DEFAULT_MAX_CUSTOMER_SHARE):
        raise InputError('customer and max_customer_share apply only with min_customers. Add min_customers="auto".')

    by_customer = spread_thresholds is not None
    frequent = mine_itemsets(baskets, basket, item, thresholds, wanted, by_customer=by_customer, customer=customer)
    may_be_consequent = np.ones(len(frequent.items), bool) if wanted is None else frequent.items.isin(wanted)
    generator = RuleGenerator(frequent, min_confidence, max_consequents, may_be_consequent)
    batches = _filtered(generator, min_lift, drop_redundant)
    if spread_thresholds is not None:
        frequent, batches = _of_many_customers(frequent, batches, spread_thresholds)

    table = rule_table(frequent, batches)
    if names := item_names(baskets, basket, item):
        table.attrs["names"] = names
    return table


def _of_many_customers(
    frequent: FrequentItemsets, batches: list[Rules], thresholds: CustomerThresholds
) -> tuple[FrequentItemsets, list[Rules]]:
    """Keep the rules that enough customers stand behind, and add a note on the others."""
    spreads = frequent.spreads or {}
    passes = {
        level.itemset_size: thresholds.are_met(level, spreads.get(level.itemset_size), frequent.min_count)
        for level in frequent.levels[1:]
    }
    kept = [rules[passes[rules.itemset_size][rules.itemsets]] for rules in batches]
    dropped_count = sum(map(len, batches)) - sum(map(len, kept))
    if dropped_count:
        note = (
            f"Left out: rules with fewer than {thresholds.least(frequent.min_count):,} customers, or with over "
            f"{thresholds.max_share:.0%} of their baskets from one ({dropped_count:,})."
        )
        frequent = replace(frequent, notes=[*frequent.notes, note])
    return frequent, kept


def _check_threshold(name: str, value: float, highest: float) -> None:
    if not (isinstance(value, Real) and 0 <= value <= highest):
        raise InputError(f"{name} must be a number from 0 to {highest}, not {value!r}.")


def _filtered(generator: RuleGenerator, min_lift: float, drop_redundant: bool) -> list[Rules]:
    """Collect the confident rules that pass the filters, or raise if there are too many."""
    frequent = generator.frequent
    batches = []
    examined_count = kept_count = 0
    for confident in generator.batches():
        lift = confident.counts(frequent).lift(frequent.basket_count)
        kept = confident[lift >= min_lift]
        if drop_redundant:
            kept = kept[~is_redundant(frequent, kept)]
        batches.append(kept)

        examined_count += len(confident)
        kept_count += len(kept)
        if kept_count > MAX_RULES or examined_count > _MAX_EXAMINED:
            raise InputError(
                f"These thresholds give more than the limit of {MAX_RULES:,} rules, or {_MAX_EXAMINED:,} to filter. "
                "Raise min_support or min_confidence, or set max_length, max_consequents or consequents."
            )
    return batches
