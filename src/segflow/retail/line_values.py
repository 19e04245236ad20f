"""Work out what each invoice line is worth, from columns that the data confirms to be money."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.kinds import classify
from segflow.columns.names import is_key, name_words
from segflow.errors import InputError, listing
from segflow.retail.line_columns import factorize_keys, read_measure
from segflow.retail.roles import Roles
from segflow.support import partitions

_PLAUSIBLE_RATIOS = (0.5, 2)  # of an amount to quantity times price, which discounts and taxes change
_SAMPLE_LINES = 10_000
_CONVERTED_WORDS = {"usd", "eur", "gbp", "base", "converted"}


@dataclass(frozen=True)
class Money:
    """The columns from which a line's value comes. ``column`` holds unit prices, or the amounts of whole lines."""

    column: Hashable
    is_unit_price: bool
    quantity: Hashable | None

    @property
    def note(self) -> str:
        times = f"{self.quantity!r} times " if self.is_unit_price and self.quantity is not None else ""
        return f"A line's value is {times}{self.column!r}."

    def values(self, lines: pd.DataFrame, notes: list[str]) -> np.ndarray:
        """Return each line's value, and append the notes of its columns to ``notes``."""
        money = read_measure(lines, self.column, "numeric", notes)
        units = None if self.quantity is None else read_measure(lines, self.quantity, "numeric", notes)
        return line_values(money, units, self.is_unit_price)


def line_values(money: np.ndarray, units: np.ndarray | None, is_unit_price: bool) -> np.ndarray:
    """Return what each line is worth. A return has a negative quantity, a negative sum of money, or both."""
    if units is None:
        return money
    size = np.abs(money * units if is_unit_price else money)
    return np.where((money < 0) | (units < 0), -size, size)


def find_money(lines: pd.DataFrame, roles: Roles, *, is_settled: bool = False) -> Money:
    """Choose between the amount and the quantity times the price. The lines may be a Dask DataFrame.

    If it ``is_settled`` which columns count, as by saved personas, no other column is asked about.
    """
    only_price_is_given = roles.is_given("price") and not roles.is_given("amount")
    amount = None if only_price_is_given else roles.optional("amount")
    quantity = roles.optional("quantity")
    if amount is None:
        money = Money(roles.needed("price"), True, quantity)
        if quantity is None and not is_settled:
            _refuse_unused_numbers(lines, money.column, roles)
    else:
        money = Money(amount, False, quantity)
        if not roles.is_given("amount") and roles.candidates("price"):
            _confirm_amount(partitions.in_memory("lines", lines), money, roles.candidates("price")[0])
    for currency in roles.candidates("currency"):
        _check_one_currency(lines, currency, money.column)
    return money


def _refuse_unused_numbers(lines: Any, price: Hashable, roles: Roles) -> None:
    """A price alone is a line's value only if no other column could be the quantity."""
    used = [price, roles.optional("customer"), roles.optional("date"), roles.optional("category")]
    sample = partitions.in_memory("lines", lines).head(_SAMPLE_LINES).drop(columns=used, errors="ignore")
    kinds = [classify(name, cells)[0] for name, cells in sample.select_dtypes("number").items() if not is_key(name)]
    if unused := [column.name for column in kinds if column.kind == "numeric" or column.pair]:
        raise InputError(
            f"{price!r} is a price, but no column looks like the quantity, and {listing(unused)} could be it. Name it "
            f"with quantity= (--quantity). Or name the line's sum of money with amount= (--amount), "
            f"which may be {price!r}."
        )


def _confirm_amount(lines: pd.DataFrame, amount: Money, price: Hashable) -> None:
    """Beside a price, "amount" may as well mean a number of units. It is money if it is about what the price gives."""
    amounts = np.abs(amount.values(lines, []))
    from_price = np.abs(Money(price, True, amount.quantity).values(lines, []))
    are_comparable = (amounts > 0) & (from_price > 0)
    if not are_comparable.any():
        return
    amounts = amounts[are_comparable]
    ratios = amounts / from_price[are_comparable]
    if amount.quantity is not None:
        is_money = _PLAUSIBLE_RATIOS[0] <= np.median(ratios) <= _PLAUSIBLE_RATIOS[1]
    else:
        is_money = np.isclose(ratios, np.maximum(np.round(ratios), 1), rtol=0.01).mean() > 0.5
    if not is_money:
        raise InputError(
            f"It is not clear from {amount.column!r} and {price!r} what a line is worth. If one of them is the line's "
            "sum of money, name it with amount= (--amount). Otherwise name the number of units with quantity= and the "
            "price of one with price= (--quantity, --price)."
        )


def _check_one_currency(lines: pd.DataFrame, currency: Hashable, money: Hashable) -> None:
    """Refuse to add up several currencies, unless the name of the money's column says that it is converted."""
    found = partitions.each_part(lines[[currency]], lambda part: factorize_keys(part[currency])[1])
    currencies = sorted({str(name).upper() for names in found for name in names})
    is_converted = set(name_words(money)) & (_CONVERTED_WORDS | {name.lower() for name in currencies})
    if len(currencies) > 1 and not is_converted:
        raise InputError(
            f"{currency!r} shows that {money!r} mixes the currencies {listing(currencies)}. Keep the lines of one, or "
            "convert them into a column with a name such as 'amount_usd', and give that as amount= (--amount)."
        )
