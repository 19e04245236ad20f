"""Bring later invoice lines, or a table that was made from them, into the form on which the personas were fitted."""

from typing import Any

import pandas as pd

from segflow.errors import InputError, listing
from segflow.retail.customer_table import follow_recipe
from segflow.retail.recipe import MIN_SPAN_RATIO, OTHER_SHARE, RECENCY, Recipe, share_columns

_ADVICE = "Pass the invoice lines themselves, or the table that personas.customer_table(lines) makes of them."


def are_lines(table: Any, recipe: Recipe | None) -> bool:
    """Tell whether a table holds invoice lines for personas that were fitted on their summary."""
    return (
        recipe is not None and RECENCY not in table.columns and not set(table.columns).isdisjoint(recipe.roles.values())
    )


def in_fitted_form(table: Any, recipe: Recipe | None, *, any_span: bool = False) -> Any:
    """Return a row for each customer, with the fit's categories. Any other table is returned as it is."""
    if recipe is None:
        return table
    if are_lines(table, recipe):
        return follow_recipe(table, recipe, {})
    own = Recipe.of_table(table)
    if own is None:
        return table
    if not any_span:
        recipe.check_covered(own.days)
        if MIN_SPAN_RATIO * own.days > recipe.days:
            raise InputError(
                f"This table covers {own.days:,} days, but the personas were fitted on {recipe.days:,}. {_ADVICE}"
            )
    return _with_categories(table, own, recipe)


def _with_categories(table: pd.DataFrame, own: Recipe, recipe: Recipe) -> pd.DataFrame:
    """Give a table the fit's columns of shares. That is exact unless the table has pooled one of those categories."""
    if own.share_columns == recipe.share_columns or not recipe.share_columns:
        return table
    absent = [name for name in recipe.share_columns if name not in own.share_columns and name != OTHER_SHARE]
    if absent and (own.has_other or not own.share_columns):
        raise InputError(f"This table has other categories than the fit had, and lacks {listing(absent, 3)}. {_ADVICE}")
    shares = table[share_columns(table.columns)]
    no_share = 0 * shares.sum(axis=1, min_count=1)
    others = [name for name in shares if name not in recipe.share_columns or name == OTHER_SHARE]
    added = dict.fromkeys(absent, no_share) | {OTHER_SHARE: no_share + shares[others].sum(axis=1)}
    return table.drop(columns=others).assign(**added)
