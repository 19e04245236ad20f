"""The name that invoice lines give each item. The lines may be a pandas or a Dask DataFrame."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.text import spell
from segflow.retail.line_columns import factorize_keys
from segflow.retail.purchases import labels, long_columns
from segflow.retail.roles import Roles
from segflow.support.partitions import each_part, is_dask


class ItemNames(dict[str, str]):
    """The name of each item, by its code as text. Tables carry it in ``attrs["names"]``, and it is never changed."""

    def __deepcopy__(self, memo: Any) -> ItemNames:
        return self  # pandas copies attrs in every operation, even for each row of iterrows

    def name(self, item: Hashable) -> str | None:
        """Return an item's name, or None if it has none."""
        return self.get(spell(item))

    def beside_code(self, item: Hashable) -> str:
        """Write an item as its name and its code, or as its code alone."""
        name = self.name(item)
        return str(item) if name in (None, str(item)) else f"{name} ({item})"


def names_on(table: pd.DataFrame) -> ItemNames:
    """Return the names that a table of rules or coupons carries. A Parquet file gives them back as a plain dict."""
    return ItemNames(table.attrs.get("names", {}))


def item_names(given: Any, basket: Hashable, item: Hashable) -> ItemNames:
    """Return the names of the items in baskets of any form. Only a long table can have any."""
    is_table = isinstance(given, pd.DataFrame) or is_dask(given)
    columns = long_columns(given, basket, item) if is_table else None
    name = None if columns is None else Roles(given, columns._asdict()).optional("name")
    if columns is None or name is None:
        return ItemNames()
    names = names_in_lines(given, columns.item, name)
    return ItemNames({spell(code): texts[0] for code, texts in names.items() if texts})


def names_in_lines(lines: Any, item: Hashable, name: Hashable) -> pd.Series:
    """Return a list of names for each item. Both go from the commonest down. ``name`` may be None."""
    pairs = pd.concat(each_part(lines, partial(_count_pairs, item, name)), ignore_index=True)
    pairs["item"], items = pd.factorize(pairs["item"])
    counts = pairs.groupby(["item", "name"], as_index=False)["lines"].sum()

    named = counts[counts["name"] != ""].sort_values("lines", ascending=False, kind="stable")
    names: list[list[str]] = [[] for _ in range(len(items))]
    for position, text in zip(named["item"].tolist(), named["name"].tolist(), strict=True):
        names[position].append(text)
    # Ties go by the code, so that the result does not depend on the order of the lines.
    order = np.lexsort((np.array(list(map(str, items)), str), -counts.groupby("item")["lines"].sum().to_numpy(int)))
    return pd.Series(names, labels(items), dtype=object).take(order)


def _count_pairs(item: Hashable, name: Hashable, lines: pd.DataFrame) -> pd.DataFrame:
    """Count the lines of each pair of an item and a name."""
    item_codes, items = factorize_keys(lines[item])
    name_codes, names = (np.full(len(lines), -1), pd.Index([])) if name is None else factorize_keys(lines[name])
    texts = np.array(["", *map(spell, names.tolist())], object)
    pairs = item_codes.astype(np.int64) * len(texts) + name_codes + 1
    counts = pd.Series(pairs[item_codes >= 0]).value_counts(sort=False)
    item_of_pair, text_of_pair = np.divmod(counts.index.to_numpy(), len(texts))
    columns = {"item": labels(items.tolist())[item_of_pair], "name": texts[text_of_pair], "lines": counts.to_numpy()}
    return pd.DataFrame(columns)
