"""The terms of the offers, and the value and the cost that they give each rule."""

from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.names import check_table, find_column, similar_column
from segflow.columns.text import spell
from segflow.coupons.mining import DEFAULT_ANYWAY
from segflow.errors import InputError, listing
from segflow.retail.item_names import names_on
from segflow.retail.purchases import labels
from segflow.retail.spellings import find_spelled, spelling_keys
from segflow.support.checks import numbers

_OFFER_COLUMNS = ("coupon", "margin", "discount", "response")
_EXAMPLES = 3


@dataclass(frozen=True)
class Terms:
    """The checked columns of the table of offers, with one entry for each offer."""

    coupons: pd.Index
    margin: np.ndarray
    discount: np.ndarray
    response: np.ndarray
    anyway: np.ndarray

    @classmethod
    def checked(cls, offers: Any, anyway: float | None) -> Terms:
        """Read the table of offers, or say what is wrong with it. ``anyway``, if given, holds for all of them."""
        offers = check_table("offers", offers)
        columns = [find_column(offers, name, "a column of offers") for name in _OFFER_COLUMNS]
        incomplete_rows = np.flatnonzero(offers[columns].isna().any(axis=1))
        if len(incomplete_rows):
            row_number = incomplete_rows[0] + 1
            raise InputError(
                f"offers lacks a coupon, margin, discount or response in its row {row_number}. Fill it in."
            )

        for column in columns[1:]:
            words = offers[column][pd.to_numeric(offers[column], errors="coerce").isna()]
            if len(words):
                raise InputError(f"offers has {words.iloc[0]!r} under {column!r}. Write a plain number there.")

        coupon_column, margin_column, discount_column, response_column = columns
        coupons = labels(offers[coupon_column])
        if not coupons.is_unique:
            raise _repeated_offers(coupons[coupons.duplicated()])
        return cls(
            coupons,
            margin=numbers(margin_column, offers[margin_column]),
            discount=numbers(discount_column, offers[discount_column], signed=False),
            response=_chances("response", offers[response_column]),
            anyway=_anyway(offers, anyway),
        )

    @property
    def free_rides(self) -> np.ndarray:
        """The chance that an inclined customer redeems the coupon on a purchase that it did not cause."""
        return (1 - self.response) * self.anyway

    @property
    def gain(self) -> np.ndarray:
        """What a coupon earns from a customer who is inclined to buy the item."""
        return self.response * (self.margin - self.discount) - self.free_rides * self.discount

    def valued(self, rules: pd.DataFrame) -> pd.DataFrame:
        """Keep the qualifying ``rules`` that lead to a profitable offer, with ``value``, ``cost`` and ``max_cost``."""
        offers = self._offer_of_each(rules)
        rules, offers = rules[offers >= 0], offers[offers >= 0]
        confidence = rules[find_column(rules, "confidence", "a column of rules")]
        rules = rules.assign(
            value=confidence * self.gain[offers],
            cost=confidence * ((self.response + self.free_rides) * self.discount)[offers],
            max_cost=self.discount[offers],
        )
        return rules[rules["value"] > 0]

    def notes(self, rules: pd.DataFrame) -> list[str]:
        """Name the offers that none of the qualifying ``rules`` can lead to, and those that lose money."""
        offers = self._offer_of_each(rules)
        without_rule = self.coupons.delete(np.unique(offers[offers >= 0]))
        if len(rules) and len(without_rule) == len(self.coupons):
            self._check_level(rules)
        at_a_loss, notes = self.coupons[self.gain <= 0], []
        if len(without_rule):
            notes.append(f"No rule leads to {len(without_rule):,} of the offers: {listing(without_rule)}.")
        if len(at_a_loss):
            notes.append(
                f"Under these assumptions, {len(at_a_loss):,} of the offers earn nothing: {listing(at_a_loss)}."
            )
        return notes

    def assumptions(self) -> str:
        """Say what the values and the costs rest on."""
        return (
            "Assumed: a rule's confidence is the share of its customers who are inclined to buy the item. Of those, "
            f"{_percentages(self.response)} buy because of the coupon (response), and {_percentages(self.anyway)} of "
            "the rest redeem it on a purchase that was coming without it (anyway)."
        )

    def _offer_of_each(self, rules: pd.DataFrame) -> np.ndarray:
        """Return the position of each rule's offer, or -1. An offer may spell its item in another case or spacing."""
        codes, items = pd.factorize(labels(rules["coupon"].tolist()))
        item_of_offer = find_spelled(items, self.coupons)
        # An offer for an item that the lines name in its own right is no spelling of another.
        names = names_on(rules)
        is_own_item = np.array([names.name(coupon) is not None for coupon in self.coupons], bool)
        is_respelled = ~self.coupons.map(spell).isin(items.map(spell))
        offers = np.flatnonzero((item_of_offer >= 0) & ~(is_own_item & is_respelled))
        is_repeated = pd.Index(item_of_offer[offers]).duplicated()
        if is_repeated.any():
            raise _repeated_offers(self.coupons[offers[is_repeated]])
        offer_of_item = np.full(len(items), -1)
        offer_of_item[item_of_offer[offers]] = offers
        return offer_of_item[codes]

    def _check_level(self, rules: pd.DataFrame) -> None:
        """Refuse offers that are not even the kind of thing that the rules speak of."""
        items = labels(dict.fromkeys(chain(rules["coupon"].tolist(), chain.from_iterable(rules["antecedents"]))))
        if not spelling_keys(self.coupons).isin(spelling_keys([*items, *names_on(rules)])).any():
            raise InputError(
                f"None of the offers, such as {listing(self.coupons[:_EXAMPLES])}, is an item of the rules, such as "
                f"{listing(items[:_EXAMPLES])}. Write the offers with the same codes. If they are categories, mine at "
                "that level with sf.with_products (--products and --level)."
            )


def _anyway(offers: pd.DataFrame, given: float | None) -> np.ndarray:
    column = similar_column(list(offers), "anyway")
    if given is None and column is not None:
        return _chances("anyway", offers[column].fillna(DEFAULT_ANYWAY))
    if not isinstance(given, Real | None):
        raise InputError("anyway must be one number. For a value for each offer, give offers a column named anyway.")
    return _chances("anyway", np.full(len(offers), DEFAULT_ANYWAY if given is None else given))


def _chances(name: str, values: Any) -> np.ndarray:
    chances = numbers(name, values, signed=False)
    if (chances > 1).any():
        raise InputError(f"{name} must be a chance from 0 to 1. Write 5% as 0.05.")
    return chances


def _repeated_offers(coupons: pd.Index) -> InputError:
    return InputError(f"offers lists {listing(coupons)} twice. Keep one row for each coupon.")


def _percentages(shares: np.ndarray) -> str:
    """Write one share, or the range of several."""
    return " to ".join(dict.fromkeys(f"{100 * share:.3g}%" for share in (shares.min(), shares.max())))
