"""Read invoice lines that are to be summed up for each customer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from segflow.files.options import ReadOptions
from segflow.files.read import read_columns
from segflow.retail.customer_table import roles_for_recipe
from segflow.retail.recipe import Recipe
from segflow.retail.roles import columns_to_read


def read_invoices(file: Path, roles: Mapping[str, Any], options: ReadOptions, recipe: Recipe | None = None) -> Any:
    """Read only the columns that may have a role. The customer is text, so that a code such as 007 stays whole."""

    def choose_columns(header: list[Any]) -> tuple[list[Any], list[Any]]:
        given = roles if recipe is None else roles_for_recipe(header, recipe, roles)
        found = columns_to_read(header, given, [*roles, "currency"], needed=["customer", "date"])
        wanted = list(dict.fromkeys(name for names in found.values() for name in names))
        may_lack_quantity = recipe is None and not found["quantity"] and (given["price"] or not found["amount"])
        return header if may_lack_quantity else wanted, found["customer"]

    return read_columns(file, choose_columns, options).table
