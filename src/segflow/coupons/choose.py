"""Choose the coupon for each receipt by the best rule that applies."""

from collections.abc import Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.encoding import as_baskets, labels, one_or_many
from segflow.baskets.mining import whole_baskets
from segflow.coupons.matching import Matcher
from segflow.errors import InputError, check_choice, check_count, listing
from segflow.support.checks import numbers
from segflow.support.notes import worded
from segflow.support.partitions import each_part, is_dask, stacked

MAX_SLOTS = 100


def choose_coupons(
    rules: pd.DataFrame,
    receipts: Any,
    *,
    rank_by: str = "lift",
    slots: int = 1,
    offers: Iterable[Hashable] | None = None,
    basket: Hashable = "basket",
    item: Hashable = "item",
) -> pd.DataFrame:
    """Give each receipt the consequent of its best rule: ``basket``, ``coupon``, ``slot``, the rule and a ``reason``.

    Only rules with one consequent and a lift above 1 qualify. A receipt never gets an item that is on it, nor one
    twice. One that no rule fits gets no row: ``attrs`` counts all ``receipts`` and the ``uncovered`` ones.

    Parameters
    ----------
    rules
        A table from :func:`association_rules`, which may be filtered or have more columns.
    receipts
        Baskets in any form that :func:`frequent_itemsets` takes.
    rank_by
        The numeric column whose highest value wins. Ties go to the more confident rule.
    slots
        The most coupons on one receipt.
    offers
        Give only these items.

    Examples
    --------
    >>> import segflow as sf
    >>> rules = sf.association_rules([["tea", "milk"], ["tea", "milk"], ["tea"], ["jam"]], 0.5)
    >>> coupons = choose_coupons(rules, [["milk"], ["jam"]])
    >>> coupons[["basket", "coupon", "reason"]].values.tolist()
    [[0, 'tea', '100% of baskets with milk have tea, against 75% of all']]
    >>> coupons.attrs["uncovered"]
    1
    """
    check_count("slots", slots, most=MAX_SLOTS)
    ranked = ranked_rules(qualifying(rules, offers), rank_by)
    matcher = Matcher(ranked["antecedents"].tolist(), ranked["coupon"].tolist())
    table = whole_baskets(receipts, basket, item) if is_dask(receipts) else receipts
    parts = each_part(table, partial(_choose_part, matcher, slots, basket, item))
    chosen = stacked([part[0] for part in parts])
    if is_dask(receipts):
        chosen = chosen.sort_values(["basket", "slot"], ignore_index=True)

    used, position = np.unique(chosen.pop("rule").to_numpy(), return_inverse=True)
    behind = ranked.take(used).drop(columns=["basket", "slot"], errors="ignore").reset_index(drop=True)
    behind["reason"] = pd.Series([_reason(rule) for rule in behind.to_dict("records")], dtype=str)
    table = pd.concat([chosen, behind.take(position).reset_index(drop=True)], axis=1)
    table.insert(1, "coupon", table.pop("coupon"))
    count = sum(part[1] for part in parts)
    table.attrs = {
        "receipts": count,
        "uncovered": count - int((table["slot"] == 1).sum()),
        "notes": worded(parts[0][2]) if len(parts) == 1 else [],
    }
    return table


def qualifying(rules: Any, offers: Iterable[Hashable] | None = None) -> pd.DataFrame:
    """Keep the rules that can give a coupon, and name it in a column."""
    needed = ["antecedents", "consequents", "lift"]
    if not isinstance(rules, pd.DataFrame) or not set(needed) <= set(rules):
        raise InputError(f"rules must be a table from sf.association_rules, with the columns {listing(needed)}.")
    if not set(map(type, rules["antecedents"])) | set(map(type, rules["consequents"])) <= {
        tuple,
        list,
        set,
        frozenset,
        np.ndarray,
    }:
        raise InputError("rules must hold tuples of items. A CSV file turns them into text, so keep rules as Parquet.")
    single = np.fromiter(map(len, rules["consequents"]), int, len(rules)) == 1
    rules = rules[single & (numbers("lift", rules["lift"], allow_inf=True) > 1)]
    coupons = labels(next(iter(consequent)) for consequent in rules["consequents"])
    rules = rules.assign(coupon=coupons.infer_objects())
    if offers is None:
        return rules
    return rules[coupons.isin(one_or_many(offers))]


def ranked_rules(rules: pd.DataFrame, rank_by: str) -> pd.DataFrame:
    """Sort rules from the best down."""
    check_choice("rank_by", rank_by, [name for name, dtype in rules.dtypes.items() if dtype.kind in "iuf"])
    keys = list(dict.fromkeys([rank_by, *(["confidence"] if "confidence" in rules else [])]))
    return rules.sort_values(keys, ascending=False, kind="stable")


def _choose_part(
    matcher: Matcher, slots: int, basket: Hashable, item: Hashable, part: Any
) -> tuple[pd.DataFrame, int, list[str]]:
    receipts = as_baskets(part, basket, item, "receipts")
    if len(receipts.items) and len(matcher.items):
        ours, theirs = ({isinstance(label, str) for label in items[:1000]} for items in (receipts.items, matcher.items))
        if not ours & theirs:
            raise InputError("receipts and rules name items by different types, text and numbers. Convert one side.")
    best = matcher.best(receipts, slots)
    rows, slot = np.nonzero(best >= 0)
    chosen = pd.DataFrame({"basket": receipts.names[rows].to_flat_index(), "slot": slot + 1, "rule": best[rows, slot]})
    return chosen, len(receipts), receipts.notes


def _reason(rule: dict[str, Any]) -> str:
    holding = " and ".join(sorted(map(str, rule["antecedents"])))
    if "confidence" not in rule:
        return f"Baskets with {holding} have {rule['coupon']} {rule['lift']:.3g} times as often"
    shares = [
        f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"
        for share in (rule["confidence"], rule["confidence"] / rule["lift"])
    ]
    return f"{shares[0]} of baskets with {holding} have {rule['coupon']}, against {shares[1]} of all"
