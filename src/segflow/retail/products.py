"""Give each item of invoice lines one code and a name, or replace it by its group in a catalog."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.names import check_table
from segflow.columns.text import spell
from segflow.errors import InputError, listing
from segflow.retail.catalog import Catalog
from segflow.retail.item_names import names_in_lines
from segflow.retail.line_columns import factorize_keys
from segflow.retail.purchases import labels
from segflow.retail.roles import Roles
from segflow.retail.spellings import spelling_keys, usual_spellings
from segflow.support.notes import left_out, notes_on
from segflow.support.partitions import header, is_dask, map_partitions

_EXAMPLES = 3


def with_products(
    lines: Any,
    products: pd.DataFrame | None = None,
    *,
    level: Hashable = None,
    item: Hashable = None,
    name: Hashable = None,
) -> Any:
    """Return invoice lines in which each item has one code, and a ``name`` if one is known.

    Codes that differ only in case or spacing become one, unless their names differ. :func:`read_baskets` does the same.

    Parameters
    ----------
    lines
        A pandas or Dask DataFrame with a row for each invoice line.
    products
        A catalog with a row for each code. Its spellings and its names win over those of the lines.
    level
        A column of ``products``, such as the category, whose values take the place of the items.
    item, name
        The column of codes in ``lines``, and the column of names in ``products`` or, without that, in ``lines``.

    Examples
    --------
    >>> lines = pd.DataFrame({"basket": [1, 1, 2], "item": ["T1", "j7", "t1"]})
    >>> products = pd.DataFrame({"sku": ["T1", "J7"], "name": ["Green tea", "Plum jam"], "aisle": ["tea", "jam"]})
    >>> with_products(lines, products)
       basket item       name
    0       1   T1  Green tea
    1       1   J7   Plum jam
    2       2   T1  Green tea
    >>> with_products(lines, products, level="aisle")["item"].tolist()
    ['tea', 'jam', 'tea']
    """
    if level is not None and products is None:
        raise InputError("level names a column of products. For a column of the lines, mine with item= set to it.")
    if not is_dask(lines):
        check_table("lines", lines)
    roles = Roles(lines, {"item": item, "name": name if products is None else None})
    item_column, name_column = roles.needed("item"), roles.optional("name")
    names = names_in_lines(lines, item_column, name_column)
    catalog = Catalog() if products is None else Catalog.from_table(products, names.index, name, level)
    items = identify(names, catalog)
    if level is None:
        return relabeled(lines, item_column, items)
    # The names of products would be taken for the names of their groups.
    return at_level(lines.drop(columns=roles.candidates("name")), item_column, items)


def identify(names: pd.Series, catalog: Catalog) -> pd.DataFrame:
    """Return the ``code``, ``name`` and ``group`` of each item in ``names``, which comes from ``names_in_lines``."""
    # The codes of the catalog come first, so that their spellings are kept. Those that it lacks follow.
    own_rows = _as_text(catalog.codes).get_indexer(_as_text(names.index))
    is_unlisted = own_rows < 0
    own_rows[is_unlisted] = len(catalog.codes) + np.arange(is_unlisted.sum())
    codes = catalog.codes + names.index[is_unlisted].tolist()
    blanks = [""] * int(is_unlisted.sum())
    listed_names, groups = catalog.names + blanks, catalog.groups + blanks

    # A listed code that the lines do not name is compared with them by its name in the catalog.
    line_names = [[name] for name in listed_names]
    for row, texts in zip(own_rows, names, strict=True):
        line_names[row] = texts or line_names[row]
    usual_rows = usual_spellings(codes, line_names, listed_names)

    items = [
        (
            label if usual == own else spell(codes[usual]),  # a code that is not respelled keeps its type
            listed_names[usual] or line_names[usual][0] or line_names[own][0] or None,
            None if groups[usual] == "" else groups[usual],
        )
        for label, own, usual in zip(names.index, own_rows, usual_rows[own_rows], strict=True)
    ]
    table = pd.DataFrame(items, names.index, ["code", "name", "group"], dtype=object)
    # All spellings of an item get one name, even where only a rare one has it.
    table["name"] = table["name"].groupby(usual_rows[own_rows]).transform("first")
    return table


def relabeled(lines: Any, item: Hashable, items: pd.DataFrame) -> Any:
    """Give the lines the codes and the names of ``items``, which comes from :func:`identify`."""
    new_columns: dict[Hashable, pd.Series] = {}
    may_be_padded = pd.api.types.is_string_dtype(lines.dtypes[item])
    if may_be_padded or (items["code"] != items.index).any():
        new_columns[item] = items["code"]
    if items["name"].notna().any():
        new_columns["name"] = items["name"]

    respelled = items["code"][_as_text(items["code"]) != _as_text(items.index)]
    notes = []
    if len(respelled):
        examples = ", ".join(f"{code!r} as {usual!r}" for code, usual in respelled.iloc[:_EXAMPLES].items())
        notes.append(f"Merged: codes that differ only in case or spacing ({len(respelled):,}), such as {examples}.")
    codes = _as_text(items["code"]).unique()
    kept_apart = codes[spelling_keys(codes).duplicated(keep=False)]
    if len(kept_apart):
        examples = listing(sorted(kept_apart, key=str.casefold), 2 * _EXAMPLES)
        notes.append(f"Kept apart, because their names differ: {examples}.")
    return _with_columns(lines, item, new_columns, notes)


def at_level(lines: Any, item: Hashable, items: pd.DataFrame) -> Any:
    """Replace each item by its group in ``items``. One without a group becomes missing, and so is not mined."""
    notes = left_out(int(items["group"].isna().sum()), "items for which the products give no group")
    return _with_columns(lines, item, {item: items["group"]}, notes)


def _as_text(codes: Any) -> pd.Index:
    return labels(map(spell, codes))


def _with_columns(lines: Any, item: Hashable, new_columns: dict[Hashable, pd.Series], notes: list[str]) -> Any:
    """Set columns whose values depend on the item alone. Only a table in memory can carry the notes."""
    if is_dask(lines):
        set_columns = _ColumnSetter(item, new_columns)
        return map_partitions(lines, set_columns, meta=set_columns(header(lines))) if new_columns else lines
    table = _ColumnSetter(item, new_columns)(lines)
    table.attrs = {**lines.attrs, "notes": notes_on(lines) + notes}
    return table


@dataclass(frozen=True)
class _ColumnSetter:
    """A function of one partition. It holds the new values by item, which Dask would otherwise take for partitions."""

    item: Hashable
    new_columns: dict[Hashable, pd.Series]

    def __call__(self, lines: pd.DataFrame) -> pd.DataFrame:
        table = lines.copy(deep=False)
        if not self.new_columns:
            return table
        codes, items = factorize_keys(lines[self.item])
        for column, by_item in self.new_columns.items():
            rows = np.append(by_item.index.get_indexer(labels(items.tolist())), -1)[codes]
            values = by_item.astype(str) if by_item.dropna().map(type).eq(str).all() else by_item.convert_dtypes()
            table[column] = values.array.take(rows, allow_fill=True)
        return table
