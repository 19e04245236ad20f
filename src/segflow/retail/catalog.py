"""A catalog of products: the code of each, its name, and the group that it belongs to at some level."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.names import MAX_LISTED_COLUMNS, check_table, compact_name, find_column
from segflow.columns.text import spell
from segflow.errors import InputError, listing
from segflow.retail.line_columns import factorize_keys
from segflow.retail.purchases import labels
from segflow.retail.roles import candidates
from segflow.retail.spellings import spelling_keys, usual_spellings
from segflow.support.partitions import check_in_memory

_CODE_NAMES = ("id", "code", "upc", "ean", "barcode")


@dataclass(frozen=True)
class Catalog:
    """Distinct codes, with a name and a group for each. One that is not known is empty text."""

    codes: list[Any] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    groups: list[Any] = field(default_factory=list)
    level: Hashable = None

    @classmethod
    def from_table(cls, products: Any, sold: pd.Index, name: Hashable, level: Hashable) -> Catalog:
        """Take the catalog from a table. Its column of codes is the one that holds most of the codes ``sold``."""
        check_in_memory(products, "products must be a table in memory. Pass it with .compute().")
        products = check_table("products", products)
        code_column = _code_column(products, sold)
        level_column = None if level is None else find_column(products, level, "level")
        name_column = _name_column(products, name, code_column)
        if name_column is None and level is None:
            raise InputError(
                "No column of the products looks like their name. Name it with name= (--name). "
                f"The columns are {listing(products.columns, MAX_LISTED_COLUMNS)}."
            )

        code_of_row, codes = factorize_keys(products[code_column])
        is_listed = code_of_row >= 0
        rows = pd.DataFrame({"name": _cells(products, name_column), "group": _groups(products, level_column)})
        by_code = rows[is_listed].groupby(code_of_row[is_listed])
        is_in_two_groups = by_code["group"].nunique().to_numpy() > 1
        if is_in_two_groups.any():
            raise InputError(
                f"The products give {listing(codes[is_in_two_groups])} more than one {level_column!r}. "
                "Keep one row for each code."
            )
        first = by_code.first().astype(object).fillna("")
        return cls(codes.tolist(), first["name"].map(str).tolist(), first["group"].tolist(), level_column)

    def updated(self, newer: Catalog) -> Catalog:
        """Add the products of a newer catalog. Where both list a code, the newer one holds."""
        rows = {
            spell(code): (code, name, group)
            for catalog in (self, newer)
            for code, name, group in zip(catalog.codes, catalog.names, catalog.groups, strict=True)
        }
        codes, names, groups = ([row[position] for row in rows.values()] for position in range(3))
        return Catalog(codes, names, groups, newer.level)


def _code_column(products: pd.DataFrame, sold: pd.Index) -> Hashable:
    named = candidates(products, "item") + [name for name in products if compact_name(name) in _CODE_NAMES]
    sold_keys = spelling_keys(sold.tolist())
    matches = {
        name: sold_keys.isin(spelling_keys(factorize_keys(products[name])[1].tolist())).sum()
        for name in named or products.columns[:1]
    }
    best = max(matches, key=matches.__getitem__)
    if len(sold) and not matches[best]:
        raise InputError(
            f"The products list none of the items, such as {listing(sold[:3])}, under {listing(matches)}. "
            "Call their column of codes 'item', and write the codes as the lines do."
        )
    return best


def _name_column(products: pd.DataFrame, name: Hashable, code_column: Hashable) -> Hashable:
    if name is not None:
        return find_column(products, name, "name")
    return next((column for column in candidates(products, "name") if column != code_column), None)


def _cells(products: pd.DataFrame, column: Hashable) -> np.ndarray:
    """Return a column's trimmed cells, with None for a blank one. Without a column, all are None."""
    if column is None:
        return np.full(len(products), None)
    codes, keys = factorize_keys(products[column])
    return labels([*keys.tolist(), None]).to_numpy()[codes]


def _groups(products: pd.DataFrame, column: Hashable) -> np.ndarray:
    """Return the group of each row, in the commonest of its spellings."""
    cells = pd.Series(_cells(products, column), dtype=object)
    groups = cells.value_counts().index
    usual = usual_spellings(groups.tolist())
    return labels([*groups[usual], None]).to_numpy()[groups.get_indexer(cells)]
