"""Choose the coupon for each receipt by the best rule that applies."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.baskets.encoding import as_baskets_with_customers, as_items
from segflow.baskets.partitions import partition_by_customer, stack_results
from segflow.coupons.holdout import Holdout, withhold
from segflow.coupons.matching import NO_RULE, RuleMatcher
from segflow.coupons.repeats import RepeatCap
from segflow.errors import InputError, check_choice, check_count, listing
from segflow.retail.item_names import ItemNames, item_names, names_on
from segflow.retail.purchases import Baskets, labels
from segflow.support.checks import numbers
from segflow.support.display import percent
from segflow.support.notes import merge_notes
from segflow.support.partitions import each_part

MAX_SLOTS = 100

_RULE_COLUMNS = ("antecedents", "consequents", "lift")
_LEADING_COLUMNS = ("basket", "coupon", "name", "slot", "customer")
_ITEMSET_TYPES = {tuple, list, set, frozenset, np.ndarray}  # Parquet turns tuples into arrays
_TYPE_SAMPLE = 1000  # labels that show whether items are named by text or by numbers
_DECIMAL_BELOW = 0.095  # a smaller share would round to one digit
_ROUNDS_TO_ZERO = 0.0005


class _Matches(NamedTuple):
    """What is found for the receipts of one partition."""

    table: pd.DataFrame  # basket, slot, the number of the rule, and any customer
    receipt_count: int
    notes: list[str]
    doubts: list[str]  # notes that hold only if every partition has them


def choose_coupons(
    rules: pd.DataFrame,
    receipts: Any,
    *,
    rank_by: str = "lift",
    slots: int = 1,
    offers: Iterable[Hashable] | None = None,
    max_repeats: int | None = None,
    printed: pd.DataFrame | None = None,
    holdout: float | None = None,
    seed: int = 0,
    basket: Hashable = None,
    item: Hashable = None,
    customer: Hashable = None,
) -> pd.DataFrame:
    """Give each receipt the consequent of its best rule: ``basket``, ``coupon``, ``slot``, the rule and a ``reason``.

    Only rules with one consequent and a lift above 1 qualify. A receipt never gets an item that is on it, nor one
    twice. One that no rule fits gets no row: ``attrs`` counts all ``receipts`` and the ``uncovered`` ones. The table
    also has the ``customer`` and the coupon's ``name``, where they are known.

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
    max_repeats, printed
        The most times that one customer gets the same coupon. Later receipts get their next best. ``printed`` is a
        table of earlier coupons, with ``customer`` and ``coupon``, which count too.
    holdout, seed
        The share of customers who get no coupon. Their rows have ``holdout`` set, and the coupon in ``withheld``. With
        one seed, the same customers are held out on every day.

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
    cap = RepeatCap.checked(max_repeats, printed)
    control_group = None if holdout is None else Holdout(holdout, seed)
    ranked = ranked_rules(qualifying_rules(rules, offers), rank_by)
    names = ItemNames(item_names(receipts, basket, item) | names_on(rules))

    partitions = partition_by_customer(receipts, basket, item, customer, "receipts")
    encode = partial(as_baskets_with_customers, basket=basket, item=item, customer=customer, name="receipts")
    parts = each_part(partitions, partial(_match_partition, RuleMatcher(ranked), slots, cap, encode))
    matches = stack_results(partitions, [part.table for part in parts], sort_by=["basket", "slot"])

    table = _with_rules(matches, ranked, names)
    if control_group is not None:
        table = withhold(table, control_group.rows(table))
    receipt_count = sum(part.receipt_count for part in parts)
    covered_count = int((table["slot"] == 1).sum())
    table.attrs = {
        "receipts": receipt_count,
        "uncovered": receipt_count - covered_count,
        "notes": parts[0].notes if len(parts) == 1 else merge_notes([part.notes for part in parts]),
    }
    filled = [part for part in parts if part.receipt_count] or parts
    doubts = [doubt for doubt in filled[0].doubts if all(doubt in part.doubts for part in filled)]
    table.attrs["notes"] = table.attrs["notes"] + doubts
    if names:
        table.attrs["names"] = names
    return table


def qualifying_rules(rules: Any, offers: Iterable[Hashable] | None = None) -> pd.DataFrame:
    """Keep the rules with one consequent and a lift above 1, and put that consequent in a column ``coupon``.

    With ``offers``, keep only the rules for those items.
    """
    _check_rules(rules)
    has_one_consequent = np.fromiter(map(len, rules["consequents"]), int, len(rules)) == 1
    lift = numbers("lift", rules["lift"], allow_inf=True)
    rules = rules[has_one_consequent & (lift > 1)]

    coupons = labels(next(iter(consequent)) for consequent in rules["consequents"])
    rules = rules.assign(coupon=coupons.infer_objects())
    if offers is None:
        return rules
    return rules[coupons.isin(as_items(offers))]


def ranked_rules(rules: pd.DataFrame, rank_by: str) -> pd.DataFrame:
    """Sort rules from the best down. Ties go to the more confident rule, and then to the earlier one."""
    numeric_columns = [name for name, dtype in rules.dtypes.items() if dtype.kind in "iuf"]
    check_choice("rank_by", rank_by, numeric_columns)
    sort_by = [rank_by]
    if "confidence" in rules and rank_by != "confidence":
        sort_by.append("confidence")
    return rules.sort_values(sort_by, ascending=False, kind="stable")


def _check_rules(rules: Any) -> None:
    if not isinstance(rules, pd.DataFrame) or not set(_RULE_COLUMNS) <= set(rules):
        raise InputError(f"rules must be a table from sf.association_rules, with the columns {listing(_RULE_COLUMNS)}.")
    cell_types = set(map(type, rules["antecedents"])) | set(map(type, rules["consequents"]))
    if not cell_types <= _ITEMSET_TYPES:
        raise InputError("rules must hold tuples of items. A CSV file turns them into text, so keep rules as Parquet.")


def _match_partition(
    matcher: RuleMatcher, slots: int, cap: RepeatCap | None, encode: Callable[[Any], Baskets], partition: Any
) -> _Matches:
    receipts = encode(partition)
    if cap is not None and not isinstance(partition, Baskets):
        receipts = receipts.take(receipts.names.argsort())  # the shuffle of a Dask DataFrame leaves no fixed order
    _check_label_types(receipts.items, matcher.items)
    best = matcher.best_rules(receipts, slots, None if cap is None else cap.quota(receipts, matcher.items))
    rows, columns = np.nonzero(best != NO_RULE)
    table = pd.DataFrame(
        {"basket": receipts.names[rows].to_flat_index(), "slot": columns + 1, "rule": best[rows, columns]}
    )
    if receipts.customers is not None:
        table["customer"] = receipts.customers[rows]
    doubts = [] if cap is None or receipts.customers is None else cap.notes(receipts.customers)
    if len(receipts.items) and len(matcher.items) and not receipts.items.isin(matcher.items).any():
        doubts.append("No item on the receipts is in any rule. Check that both name their items alike.")
    return _Matches(table, len(receipts), receipts.notes, doubts)


def _check_label_types(receipt_items: pd.Index, rule_items: pd.Index) -> None:
    """Refuse items that are text on one side and numbers on the other, since no rule could ever apply."""
    if not len(receipt_items) or not len(rule_items):
        return
    is_text_on_receipts = {isinstance(label, str) for label in receipt_items[:_TYPE_SAMPLE]}
    is_text_in_rules = {isinstance(label, str) for label in rule_items[:_TYPE_SAMPLE]}
    if is_text_on_receipts.isdisjoint(is_text_in_rules):
        raise InputError("receipts and rules name items by different types, text and numbers. Convert one side.")


def _with_rules(matches: pd.DataFrame, ranked: pd.DataFrame, names: ItemNames) -> pd.DataFrame:
    """Replace the number of each rule by its columns and its reason, which is written once for each rule in use."""
    rule_numbers = matches.pop("rule").to_numpy()
    numbers_in_use, row_in_used = np.unique(rule_numbers, return_inverse=True)
    used = ranked.take(numbers_in_use).drop(columns=list(matches), errors="ignore").reset_index(drop=True)
    used["reason"] = pd.Series([_reason(rule, names) for rule in used.to_dict("records")], dtype=str)
    if names:
        used["name"] = pd.Series(list(map(names.name, used["coupon"].tolist())), dtype=str)

    table = pd.concat([matches, used.take(row_in_used).reset_index(drop=True)], axis=1)
    leading = [column for column in _LEADING_COLUMNS if column in table]
    return table[leading + [column for column in table if column not in leading]]


def _reason(rule: dict[str, Any], names: ItemNames) -> str:
    antecedent = " and ".join(sorted(names.name(item) or str(item) for item in rule["antecedents"]))
    coupon = names.name(rule["coupon"]) or rule["coupon"]
    if "confidence" not in rule:
        return f"Baskets with {antecedent} have {coupon} {rule['lift']:.3g} times as often"
    confidence = _share(rule["confidence"])
    base_rate = _share(rule["confidence"] / rule["lift"])
    return f"{confidence} of baskets with {antecedent} have {coupon}, against {base_rate} of all"


def _share(share: float) -> str:
    return "under 0.1%" if 0 < share < _ROUNDS_TO_ZERO else percent(share, decimal_below=_DECIMAL_BELOW)
