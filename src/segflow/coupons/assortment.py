"""What counts as an item in a campaign. Later receipts must be read in the same way as the lines that were mined."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.text import spell
from segflow.errors import listing
from segflow.retail.catalog import Catalog
from segflow.retail.item_names import names_in_lines
from segflow.retail.products import at_level, identify, relabeled
from segflow.retail.purchases import labels
from segflow.retail.spellings import spelling_keys
from segflow.support.notes import notes_on
from segflow.support.partitions import is_dask


@dataclass(frozen=True)
class Assortment:
    """The known products, the items to ignore, and the column of items if the user named one."""

    catalog: Catalog = field(default_factory=Catalog)
    exclude: list[str] = field(default_factory=list)
    item_column: Hashable = None

    def with_products(self, products: pd.DataFrame, sold: pd.Series, name: Hashable, level: Hashable) -> Assortment:
        """Add a table of products to the catalog. The items ``sold`` show which of its columns holds their codes."""
        return replace(self, catalog=self.catalog.updated(Catalog.from_table(products, sold.index, name, level)))

    def learned_from(self, sold: pd.Series) -> Assortment:
        """Add the items ``sold`` to the catalog, so that later receipts get the same spellings and names."""
        items = identify(sold, self.catalog).drop_duplicates("code").fillna("")
        seen = Catalog(items["code"].tolist(), items["name"].tolist(), items["group"].tolist(), self.catalog.level)
        return replace(self, catalog=self.catalog.updated(seen))

    def excluded_items(self) -> list[Any]:
        """Return the excluded items as the rules have them: as codes, or as groups if there is a level."""
        catalog = self.catalog
        if catalog.level is not None:
            return labels(catalog.groups)[self._is_excluded(catalog.groups)].tolist()
        return labels(catalog.codes)[self._is_excluded(catalog.codes) | self._is_excluded(catalog.names)].tolist()

    def identified(self, lines: Any, sold: pd.Series) -> Any:
        """Give the lines the catalog's spellings and names. Codes become text, so that any two files agree on them."""
        items = identify(sold, self.catalog)
        return relabeled(lines, "item", items.assign(code=items["code"].map(spell).astype(object)))

    def to_mine(self, lines: Any) -> Any:
        """Leave the excluded items out of identified lines. If there is a level, replace the others by their groups."""
        if not self.exclude and self.catalog.level is None:
            return lines
        items = identify(items_sold(lines), self.catalog)
        words = [items[column].fillna("").tolist() for column in ("code", "name", "group")]
        is_excluded = np.any([self._is_excluded(column) for column in words], axis=0)
        lines = lines[~lines["item"].isin(items.index[is_excluded].tolist())]

        in_catalog = self.catalog.codes, self.catalog.names, self.catalog.groups
        is_known = spelling_keys(self.exclude).isin(spelling_keys(chain(*words, *in_catalog)))
        if not is_known.all() and not is_dask(lines):
            note = (
                f"No item has the code or the name {listing(labels(self.exclude)[~is_known])}, so it was not excluded."
            )
            lines.attrs["notes"] = [*notes_on(lines), note]
        if self.catalog.level is None:
            return lines
        return at_level(lines.drop(columns="name", errors="ignore"), "item", items[~is_excluded])

    def _is_excluded(self, words: list[Any]) -> np.ndarray:
        return spelling_keys(words).isin(spelling_keys(self.exclude))


def items_sold(lines: Any) -> pd.Series:
    """Return the names of each item in the lines. This reads every line."""
    return names_in_lines(lines, "item", "name" if "name" in lines.columns else None)
