"""Put money on rules: the candidates for an allocation."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.encoding import labels
from segflow.coupons.choose import choose_coupons, qualifying
from segflow.errors import InputError, listing
from segflow.support.checks import numbers
from segflow.tables.names import check_table, find_column


def coupon_candidates(
    rules: pd.DataFrame,
    receipts: Any,
    offers: pd.DataFrame,
    *,
    per_receipt: int = 5,
    basket: Hashable = "basket",
    item: Hashable = "item",
) -> pd.DataFrame:
    """List each receipt's most valuable coupons, with the expected ``value`` and ``cost`` of printing each.

    ``offers`` has a row for each ``coupon``: the item's ``margin`` before the discount, the ``discount``, and the
    ``response``. That is your own assumption, since baskets cannot show it: the chance that a customer who is inclined
    to the item makes an extra purchase because of the coupon. The rule's confidence stands for the inclination::

        value = confidence * response * (margin - discount)
        cost  = confidence * response * discount

    Examples
    --------
    >>> import segflow as sf
    >>> rules = sf.association_rules([["tea", "milk"], ["tea", "milk"], ["tea"], ["jam"]], 0.5)
    >>> offers = pd.DataFrame({"coupon": ["tea"], "margin": [3.0], "discount": [1.0], "response": [0.1]})
    >>> coupon_candidates(rules, [["milk"]], offers)[["basket", "coupon", "value", "cost"]]
       basket coupon  value  cost
    0       0    tea    0.2   0.1
    """
    offers = check_table("offers", offers)
    needed = [find_column(offers, name, "a column of offers") for name in ("coupon", "margin", "discount", "response")]
    if (gaps := np.flatnonzero(offers[needed].isna().any(axis=1))).size:
        raise InputError(f"offers lacks a coupon, margin, discount or response in its row {gaps[0] + 1}. Fill it in.")
    coupons = labels(offers[needed[0]])
    margin, discount, response = (numbers(name, offers[name], signed=name == needed[1]) for name in needed[1:])
    if not coupons.is_unique:
        raise InputError(f"offers lists {listing(coupons[coupons.duplicated()])} twice. Keep one row for each coupon.")
    if (response > 1).any():
        raise InputError("response must be a chance from 0 to 1. Write 5% as 0.05.")
    usable = qualifying(rules, coupons)
    offer = coupons.get_indexer(labels(usable["coupon"]))
    bought = usable[find_column(usable, "confidence", "a column of rules")] * response[offer]
    usable = usable.assign(value=bought * (margin - discount)[offer], cost=bought * discount[offer])
    table = choose_coupons(
        usable[usable["value"] > 0], receipts, rank_by="value", slots=per_receipt, basket=basket, item=item
    )
    idle = coupons.delete(offer)
    table.attrs["notes"] = table.attrs["notes"] + (
        [f"No rule leads to {len(idle):,} of the offers: {listing(idle)}."] if len(idle) else []
    )
    return table[["basket", "coupon", "value", "cost", "antecedents", "confidence", "lift", "reason"]]
