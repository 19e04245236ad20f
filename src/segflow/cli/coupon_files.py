"""Read the files of ``segflow coupons``: baskets, products, offers and earlier coupons."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from segflow.coupons.assortment import Assortment, items_sold
from segflow.support.files import without_formula_guard
from segflow.tables.catalog import read_products
from segflow.tables.options import ReadOptions
from segflow.tables.read import NoRows, read_table
from segflow.tables.read_baskets import read_purchases


class Products(NamedTuple):
    """A table of products, and the columns that the user named in it."""

    table: pd.DataFrame
    name: Any
    level: Any


@dataclass(frozen=True)
class CouponFiles:
    """How the files are read. The columns, the layout, the separator, the sheet and the header are the baskets' own."""

    columns: dict[str, Any]
    layout: str
    options: ReadOptions

    def baskets(
        self, file: Path, assortment: Assortment, products: Products | None = None, *, is_history: bool = False
    ) -> tuple[Any, Assortment]:
        """Return the purchases to mine or to match, and the assortment with what it has learned."""

        def identify(lines: Any) -> Any:
            nonlocal assortment
            sold = items_sold(lines)
            if products is not None:
                assortment = assortment.with_products(products.table, sold, products.name, products.level)
            if is_history:
                assortment = assortment.learned_from(sold)
            return assortment.identified(lines, sold)

        columns = self.columns | {"item": assortment.item_column}
        lines = read_purchases(file, columns, self.layout, self.options, identify)
        return assortment.to_mine(lines, note_unknown=is_history), assortment

    def products(self, file: Path, name: Any, level: Any) -> Products:
        """Read the catalog."""
        return Products(read_products(file, ReadOptions(encoding=self.options.encoding)), name, level)

    def offers(self, file: Path) -> pd.DataFrame:
        """Read the offers. The coupons are text, so that a code such as 007 stays whole."""
        options = self.options
        return read_table(file, as_text=["coupon"], decimal=options.decimal, encoding=options.encoding)

    def printed(self, files: list[Path]) -> pd.DataFrame:
        """Read the coupons that ``--out`` wrote on earlier days."""
        return pd.concat(map(_earlier_coupons, files), ignore_index=True)


def _earlier_coupons(file: Path) -> pd.DataFrame:
    columns = ["customer", "coupon"]
    try:
        table = read_table(file, columns=columns, as_text=columns).set_axis(columns, axis="columns")
    except NoRows:  # a day on which no receipt got a coupon
        return pd.DataFrame(columns=columns)
    return table.astype("string").apply(without_formula_guard)
