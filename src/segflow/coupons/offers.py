"""List the candidates of an allocation: the coupons that each receipt could get, with their value and their cost."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from segflow.coupons.choose import choose_coupons, qualifying_rules
from segflow.coupons.terms import Terms
from segflow.support.notes import notes_on

_COLUMNS = (
    "basket", "customer", "coupon", "name", "value", "cost", "max_cost", "antecedents", "confidence", "lift", "reason",
)  # fmt: skip


def coupon_candidates(
    rules: pd.DataFrame,
    receipts: Any,
    offers: pd.DataFrame,
    *,
    anyway: float | None = None,
    per_receipt: int = 5,
    max_repeats: int | None = None,
    printed: pd.DataFrame | None = None,
    basket: Hashable = None,
    item: Hashable = None,
    customer: Hashable = None,
) -> pd.DataFrame:
    """List each receipt's most valuable coupons, with the expected ``value`` and ``cost`` of printing each.

    The rule's confidence stands for the chance that the customer is inclined to buy the item::

        extra      = confidence * response                  # purchases that the coupon causes
        free_rides = confidence * (1 - response) * anyway   # redemptions on purchases that it does not cause
        value      = extra * (margin - discount) - free_rides * discount
        cost       = (extra + free_rides) * discount

    ``max_cost`` is the discount, which is what the coupon costs if it is redeemed.

    Parameters
    ----------
    rules, receipts, max_repeats, printed, basket, item, customer
        As in :func:`choose_coupons`.
    offers
        A row for each ``coupon``, with the item's ``margin`` before the discount, the ``discount``, and the
        ``response``. The response is the chance that a customer who is inclined to buy the item makes an extra purchase
        because of the coupon. It is your own assumption, since baskets cannot show it.
    anyway
        The chance that any other inclined customer redeems the coupon on a purchase that was coming anyway. By default
        it is the column ``anyway`` of ``offers``, or else 0.1.
    per_receipt
        The most candidates for one receipt.

    Examples
    --------
    >>> import segflow as sf
    >>> rules = sf.association_rules([["tea", "milk"], ["tea", "milk"], ["tea"], ["jam"]], 0.5)
    >>> offers = pd.DataFrame({"coupon": ["tea"], "margin": [3.0], "discount": [1.0], "response": [0.1]})
    >>> coupon_candidates(rules, [["milk"]], offers)[["basket", "coupon", "value", "cost", "max_cost"]]
       basket coupon  value  cost  max_cost
    0       0    tea   0.11  0.19       1.0
    """
    terms = Terms.checked(offers, anyway)
    rules = qualifying_rules(rules)
    offer_notes = terms.notes(rules)
    candidates = choose_coupons(
        terms.valued(rules),
        receipts,
        rank_by="value",
        slots=per_receipt,
        max_repeats=max_repeats,
        printed=printed,
        basket=basket,
        item=item,
        customer=customer,
    )
    candidates.attrs |= {
        "notes": notes_on(candidates) + offer_notes,
        "assumptions": terms.assumptions(),
        "are_candidates": True,
    }
    return candidates[[column for column in _COLUMNS if column in candidates]]
