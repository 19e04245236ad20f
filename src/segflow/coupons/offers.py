"""Combine rules with the terms of the offers, to give each candidate of an allocation its value and its cost."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.coupons.choose import choose_coupons, qualifying_rules
from segflow.errors import InputError, listing
from segflow.support.checks import numbers
from segflow.support.notes import Note, notes_on, worded
from segflow.tables.names import check_table, find_column
from segflow.tables.purchases import labels

_OFFER_COLUMNS = ("coupon", "margin", "discount", "response")


@dataclass(frozen=True)
class OffersWithoutRule(Note):
    """These coupons are on offer, but no qualifying rule has them as its consequent."""

    coupons: tuple[Hashable, ...]

    def __str__(self) -> str:
        return f"No rule leads to {len(self.coupons):,} of the offers: {listing(self.coupons)}."


@dataclass(frozen=True)
class _Terms:
    """The checked columns of the table of offers, with one entry for each offer."""

    coupons: pd.Index
    margin: np.ndarray
    discount: np.ndarray
    response: np.ndarray


def coupon_candidates(
    rules: pd.DataFrame,
    receipts: Any,
    offers: pd.DataFrame,
    *,
    per_receipt: int = 5,
    basket: Hashable = None,
    item: Hashable = None,
) -> pd.DataFrame:
    """List each receipt's most valuable coupons, with the expected ``value`` and ``cost`` of printing each.

    The rule's confidence stands for the chance that the customer is inclined to buy the item::

        value = confidence * response * (margin - discount)
        cost  = confidence * response * discount

    Parameters
    ----------
    rules, receipts, basket, item
        As in :func:`choose_coupons`.
    offers
        A row for each ``coupon``, with the item's ``margin`` before the discount, the ``discount``, and the
        ``response``. The response is the chance that a customer who is inclined to buy the item makes an extra purchase
        because of the coupon. It is your own assumption, since baskets cannot show it.
    per_receipt
        The most candidates for one receipt.

    Examples
    --------
    >>> import segflow as sf
    >>> rules = sf.association_rules([["tea", "milk"], ["tea", "milk"], ["tea"], ["jam"]], 0.5)
    >>> offers = pd.DataFrame({"coupon": ["tea"], "margin": [3.0], "discount": [1.0], "response": [0.1]})
    >>> coupon_candidates(rules, [["milk"]], offers)[["basket", "coupon", "value", "cost"]]
       basket coupon  value  cost
    0       0    tea    0.2   0.1
    """
    terms = _checked_terms(offers)
    rules = qualifying_rules(rules, terms.coupons)
    offer_of_rule = terms.coupons.get_indexer(labels(rules["coupon"]))

    confidence = rules[find_column(rules, "confidence", "a column of rules")]
    purchase_chance = confidence * terms.response[offer_of_rule]
    net_margin = terms.margin - terms.discount
    rules = rules.assign(
        value=purchase_chance * net_margin[offer_of_rule],
        cost=purchase_chance * terms.discount[offer_of_rule],
    )
    profitable = rules[rules["value"] > 0]
    candidates = choose_coupons(profitable, receipts, rank_by="value", slots=per_receipt, basket=basket, item=item)

    notes = notes_on(candidates)
    without_rule = terms.coupons.delete(offer_of_rule)
    if len(without_rule):
        notes.append(OffersWithoutRule(tuple(without_rule)))
    candidates.attrs["notes"] = worded(notes)
    return candidates[["basket", "coupon", "value", "cost", "antecedents", "confidence", "lift", "reason"]]


def _checked_terms(offers: Any) -> _Terms:
    """Read the table of offers, or say what is wrong with it."""
    offers = check_table("offers", offers)
    columns = [find_column(offers, name, "a column of offers") for name in _OFFER_COLUMNS]
    incomplete_rows = np.flatnonzero(offers[columns].isna().any(axis=1))
    if len(incomplete_rows):
        row_number = incomplete_rows[0] + 1
        raise InputError(f"offers lacks a coupon, margin, discount or response in its row {row_number}. Fill it in.")

    coupon_column, margin_column, discount_column, response_column = columns
    coupons = labels(offers[coupon_column])
    margin = numbers(margin_column, offers[margin_column])
    discount = numbers(discount_column, offers[discount_column], signed=False)
    response = numbers(response_column, offers[response_column], signed=False)
    if not coupons.is_unique:
        raise InputError(f"offers lists {listing(coupons[coupons.duplicated()])} twice. Keep one row for each coupon.")
    if (response > 1).any():
        raise InputError("response must be a chance from 0 to 1. Write 5% as 0.05.")
    return _Terms(coupons, margin, discount, response)
