"""Find the column that plays each role in a table of invoice lines, such as the customer or the price.

A name proposes a column, and the data confirms it. Where the data does not settle a role, the user is asked.
"""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.names import MAX_LISTED_COLUMNS, compact_name, find_column, similar_column
from segflow.errors import InputError, listing
from segflow.retail.line_columns import factorize_keys, read_measure
from segflow.support import partitions

USUAL_NAMES = {
    "basket": ["basket", "invoice", "receipt", "order", "transaction", "ticket"],
    "item": [
        "item",
        "product",
        "sku",
        "stock",
        "article",
        "description",
        "items",
        "products",
        "itemdescription",
        "productdescription",
    ],
    "name": ["name", "description", "itemdescription", "productdescription", "productname", "itemname", "title"],
    "customer": ["customer", "client", "household", "member", "user"],
    "date": [
        "date",
        "invoicedate",
        "orderdate",
        "purchasedate",
        "transactiondate",
        "timestamp",
        "transactiontimestamp",
    ],
    "quantity": ["quantity", "qty", "units"],
    "price": ["price", "unitprice", "salesprice", "saleprice", "itemprice"],
    "amount": ["amount", "linetotal", "salesvalue", "revenue"],
    "category": ["category", "productcategory", "department"],
    "currency": ["currency", "ccy"],
}
"""The names of each role's column, in the order tried. Case, spacing, punctuation and the endings below are ignored."""

_ENDINGS = ("", "id", "no", "number", "code", "name")

_SAMPLE_LINES = 2_000  # the checks look at these first lines, and at all others of the same baskets
_NAME_SAMPLE_LINES = 50_000  # enough that most items come several times
_MAX_MIXED_BASKETS = 0.05  # a few orders do run past midnight
_MIN_AGREEMENT = 0.9
_MIN_BASKETS_AS_EVIDENCE = 5  # of several lines, before the only candidate is taken for line numbers
_LINE_NUMBER_STEPS = (1, 10)


def candidates(columns: Iterable[Hashable], role: str) -> list[Any]:
    """Return the columns that have one of a role's usual names, in the order of those names."""
    usual = [name + ending for name in USUAL_NAMES[role] for ending in _ENDINGS]
    return sorted((name for name in columns if compact_name(name) in usual), key=lambda n: usual.index(compact_name(n)))


def columns_to_read(
    columns: list[Hashable], given: Mapping[str, Any], roles: Iterable[str], needed: Iterable[str] = ()
) -> dict[str, list[Any]]:
    """Return the columns that may turn out to play each role. Ask for a ``needed`` role that none may play."""
    found = {role: _named(columns, role, given.get(role)) or candidates(columns, role) for role in roles}
    for role in needed:
        if not found[role]:
            raise _no_column_error(columns, role)
    return found


def _no_column_error(columns: list[Hashable], role: str) -> InputError:
    advice = f"Name it with {role}= (--{role})."
    if role == "price":
        advice = "Give price= and quantity= (--price, --quantity), or the line's sum of money as amount= (--amount)."
    pair = candidates(columns, "customer")[:1] + candidates(columns, "date")[:1]
    if role == "basket" and len(pair) == 2:
        advice += f" If it is what a customer bought on one date, {_two_columns_advice(pair)}"
    return InputError(
        f"No column looks like the {role}. {advice} The columns are {listing(columns, MAX_LISTED_COLUMNS)}."
    )


def _two_columns_advice(pair: list[Any]) -> str:
    return f'read the file with basket={pair} (--basket "{pair[0]},{pair[1]}").'


def _named(columns: list[Hashable], role: str, given: Any) -> list[Any]:
    """Return the columns that the caller named. A role's own name, if no column has it, names none."""
    if given is None or (isinstance(given, str) and given == role and similar_column(columns, role) is None):
        return []
    return [find_column(columns, name, role) for name in (given if isinstance(given, list) else [given])]


class Roles:
    """The roles of the columns of a pandas or Dask DataFrame. ``given`` names the columns of some of them."""

    def __init__(self, lines: Any, given: Mapping[str, Any]) -> None:
        self._table = lines
        self._columns = list(lines.columns)
        self._given = {role: named for role in given if (named := _named(self._columns, role, given[role]))}
        self._found: dict[str, Any] = {}

    def is_given(self, role: str) -> bool:
        return role in self._given

    def candidates(self, role: str) -> list[Any]:
        """Return the column that was given for a role, or else those with a usual name that were given for no other."""
        taken = [named[0] for named in self._given.values() if len(named) == 1]
        return self._given.get(role) or [name for name in candidates(self._columns, role) if name not in taken]

    def optional(self, role: str) -> Any:
        """Return the column of a role, or None if no column could be it."""
        if role not in self._found:
            self._found[role] = self._choose(role)
        return self._found[role]

    def needed(self, role: str) -> Any:
        """Return the column of a role, or ask for it."""
        column = self.optional(role)
        if column is None:
            raise _no_column_error(self._columns, role)
        return column

    @cached_property
    def _lines(self) -> pd.DataFrame:
        """The lines on which roles are checked: those of a Dask DataFrame's first partition that has any."""
        return next((part for part in partitions.parts(self._table) if len(part)), partitions.header(self._table))

    def _choose(self, role: str) -> Any:
        names = self.candidates(role)
        if self.is_given(role) and len(names) > 1:
            raise InputError(f"{role} must name one column here, not {listing(names)}. Join them into one first.")
        if role == "name" and not self.is_given(role):
            return next(filter(self._names_the_item, names), None)
        if self.is_given(role) or names == [role] or role == "category":  # any level of a hierarchy is a category
            return names[0] if names else None
        if names and role == "basket":
            names = self._confirmed_baskets(names)
        if names and role == "item":
            names = self._confirmed_items(names)
        if len(names) > 1 and not all(self._says_the_same(role, names[0], other) for other in names[1:]):
            raise InputError(f"The {role} could be any of {listing(names)}. Name it with {role}= (--{role}).")
        return names[0] if names else None

    def _confirmed_baskets(self, names: list[Any]) -> list[Any]:
        """Keep the columns whose baskets have one date and one customer. One with a value for each line comes last."""
        mixed = {name: self._varies_within_baskets(name) for name in names}
        confirmed = [name for name in names if mixed[name] is None]
        if not confirmed:
            name, other = names[0], mixed[names[0]]
            raise InputError(
                f"{name!r} does not tell baskets apart: lines with one value of it differ in {other!r}. Name the "
                f"basket's column with basket= (--basket), or {_two_columns_advice([name, other])}"
            )
        return [name for name in confirmed if not self._lines[name].is_unique] or confirmed

    def _varies_within_baskets(self, basket: Hashable) -> Any:
        """Return the column of dates or customers in which the lines of a basket differ, or None."""
        for role in ("date", "customer"):
            witnesses = self.candidates(role)
            if not witnesses:
                continue
            lines = self._whole_baskets(basket, witnesses)
            baskets = factorize_keys(lines[basket])[0]
            shares = [_share_of_mixed_groups(baskets, _values(lines, role, name)) for name in witnesses]
            if min(shares) > _MAX_MIXED_BASKETS:
                return witnesses[0]
        return None

    def _confirmed_items(self, names: list[Any]) -> list[Any]:
        """Keep the columns that do not merely number the lines, within a basket or throughout."""
        if not self.candidates("basket"):
            return names
        basket = self.candidates("basket")[0] if self.is_given("basket") else self.optional("basket")
        lines = self._whole_baskets(basket, names)
        baskets = factorize_keys(lines[basket])[0]
        least_evidence = 1 if len(names) > 1 else _MIN_BASKETS_AS_EVIDENCE
        confirmed = [name for name in names if not _are_line_numbers(baskets, lines[name], least_evidence)]
        if not confirmed:
            raise InputError(
                f"{names[0]!r} numbers the lines of each basket, and so does not seem to be the item. Name the item's "
                f"column with item= (--item). The columns are {listing(self._columns, MAX_LISTED_COLUMNS)}."
            )
        return [name for name in confirmed if not self._lines[name].is_unique] or confirmed

    def _names_the_item(self, column: Hashable) -> bool:
        """Tell whether a column has one value for each item, as the name of a customer or an order has not."""
        item = self.needed("item")
        if column == item:
            return False
        lines = self._lines[[item, column]].iloc[:_NAME_SAMPLE_LINES]
        items, names = _values(lines, "item", item), _values(lines, "name", column)
        are_known = ~np.isnan(items + names)
        return bool(are_known.any()) and _share_of_usual_pairs(items[are_known], names[are_known]) >= _MIN_AGREEMENT

    def _whole_baskets(self, basket: Hashable, others: list[Any]) -> pd.DataFrame:
        lines = self._lines[list(dict.fromkeys([basket, *others]))]
        return lines[lines[basket].isin(lines[basket].iloc[:_SAMPLE_LINES].dropna().unique())]

    def _says_the_same(self, role: str, first: Hashable, other: Hashable) -> bool:
        """Tell whether a column only repeats the first: as the same measure, or as a name beside a code."""
        lines = self._lines.iloc[:: len(self._lines) // (10 * _SAMPLE_LINES) + 1]
        mine, theirs = _values(lines, role, first), _values(lines, role, other)
        are_known = ~np.isnan(mine + theirs)
        if not are_known.any():
            return bool(np.isnan(theirs).all())
        mine, theirs = mine[are_known], theirs[are_known]
        if role in ("date", "quantity", "price", "amount"):
            return bool(np.isclose(mine, theirs, rtol=1e-9).mean() >= _MIN_AGREEMENT)
        is_named_by_other = _share_of_usual_pairs(mine, theirs) >= _MIN_AGREEMENT
        # Several items may share a description, but an order and its invoice must be the same lines.
        return is_named_by_other and (role == "item" or _share_of_usual_pairs(theirs, mine) >= _MIN_AGREEMENT)


def _values(lines: pd.DataFrame, role: str, column: Hashable) -> np.ndarray:
    """Return a column as numbers that are equal where its cells mean the same, with NaN for a missing one."""
    if role in ("quantity", "price", "amount"):
        return read_measure(lines, column, "numeric", [])
    if role == "date":
        try:
            return np.floor(read_measure(lines, column, "date", []))
        except InputError:  # dates that cannot be read, or that fit two styles, can still be told apart
            pass
    codes = factorize_keys(lines[column])[0]
    return np.where(codes < 0, np.nan, codes)


def _share_of_mixed_groups(groups: np.ndarray, values: np.ndarray) -> float:
    """Of the groups with several lines, return the share whose lines have different values."""
    by_group = pd.Series(values).groupby(groups).agg(["count", "min", "max"])
    of_several_lines = by_group[by_group["count"] > 1]
    return float((of_several_lines["min"] < of_several_lines["max"]).sum() / max(len(of_several_lines), 1))


def _share_of_usual_pairs(keys: np.ndarray, values: np.ndarray) -> float:
    """Return the share of lines that have the most common value of their key."""
    pair_counts = pd.DataFrame({"key": keys, "value": values}).value_counts()
    return float(pair_counts.groupby("key").max().sum() / len(keys))


def _are_line_numbers(baskets: np.ndarray, cells: pd.Series, least_evidence: int) -> bool:
    """Tell whether nearly every basket counts its lines: 1, 2, 3, or from 0, or in tens."""
    codes, keys = factorize_keys(cells)
    as_numbers = pd.to_numeric(pd.Series(keys, dtype=object), errors="coerce").to_numpy(float)
    if not len(keys) or np.isnan(as_numbers).any():
        return False
    by_basket = pd.Series(np.append(as_numbers, np.nan)[codes]).groupby(baskets).agg(["nunique", "min", "max"])
    if (by_basket["nunique"] > 1).sum() < least_evidence:
        return False
    first = as_numbers.min()
    for step in _LINE_NUMBER_STEPS:
        counts_up = (by_basket["min"] == first) & (by_basket["max"] == first + step * (by_basket["nunique"] - 1))
        if first in (0, step) and counts_up.mean() >= _MIN_AGREEMENT:
            return True
    return False
