"""Read the files of ``segflow coupons``: baskets, products, offers and earlier coupons."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from segflow.columns.names import compact_name, find_column, similar_column
from segflow.coupons.assortment import Assortment, items_sold
from segflow.files.options import ReadOptions
from segflow.files.read import NoRows, read_columns, read_table
from segflow.files.read_baskets import purchases, read_lines
from segflow.support.files import without_formula_guard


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
        columns = self.columns | {"item": assortment.item_column}
        lines, may_hold_returns = read_lines(file, columns, self.layout, self.options)
        sold = items_sold(lines)
        if products is not None:
            assortment = assortment.with_products(products.table, sold, products.name, products.level)
        if is_history:
            assortment = assortment.learned_from(sold)
        lines = purchases(assortment.identified(lines, sold), may_hold_returns)
        return assortment.to_mine(lines), assortment

    def products(self, file: Path, name: Any, level: Any) -> Products:
        """Read the catalog with every column as it is typed, so that a code such as 007 stays whole."""
        options = ReadOptions(encoding=self.options.encoding, totals=self.options.totals, quotes=self.options.quotes)
        return Products(read_columns(file, lambda header: (header, header), options).table, name, level)

    def offers(self, file: Path) -> pd.DataFrame:
        """Read the offers. The coupons are text, so that a code such as 007 stays whole."""
        options = self.options
        return read_table(
            file, as_text=["coupon"], decimal=options.decimal, encoding=options.encoding, totals=options.totals
        )


def read_coupons(files: list[Path], columns: list[str]) -> pd.DataFrame:
    """Read some columns of the coupons that ``--out`` wrote, and any that it withheld."""
    return pd.concat([_coupons_of_one_day(file, columns) for file in files], ignore_index=True)


def _coupons_of_one_day(file: Path, columns: list[str]) -> pd.DataFrame:
    def choose_columns(header: list[Any]) -> tuple[list[Any], list[Any]]:
        names = [find_column(header, name, f"a column of {file.name}") for name in columns]
        withheld = similar_column(header, "withheld")
        if withheld is not None:
            names.append(withheld)
        return names, names  # all of them as text

    try:
        table = read_columns(file, choose_columns, ReadOptions()).table
    except NoRows:  # a day on which no receipt got a coupon
        return pd.DataFrame(columns=columns)
    return table.rename(columns=compact_name).astype("string").apply(without_formula_guard)
