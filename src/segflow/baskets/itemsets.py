"""Frequent itemsets as a table."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.apriori import TooManyItemsets
from segflow.baskets.levels import Level
from segflow.baskets.mining import FrequentItemsets, mine_itemsets
from segflow.baskets.thresholds import Thresholds
from segflow.baskets.tuples import as_tuples
from segflow.errors import InputError, check_choice


def frequent_itemsets(
    baskets: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    max_length: int | None = None,
    max_basket: int | None = None,
    kind: str = "all",
    basket: Hashable = None,
    item: Hashable = None,
) -> pd.DataFrame:
    """Find the sets of items that many baskets hold: ``itemsets`` as sorted tuples, ``count`` and ``support``.

    Parameters
    ----------
    baskets
        A long DataFrame with a row for each line, a one-hot DataFrame, or a list of lists. An item counts once in a
        basket. If a long table has a quantity column, returns are not purchases.
    min_support, min_count
        The least share, or number, of baskets; both are inclusive. With neither, the count is 20.
    max_length
        The most items in a set.
    max_basket
        Leave out baskets of more items than this. A few wholesale orders can make most of the itemsets.
    kind
        ``"all"``, ``"closed"`` (no superset has the same count) or ``"maximal"`` (no superset is frequent).
    basket, item
        The columns of a long table.

    Examples
    --------
    >>> frequent_itemsets([["tea", "milk"], ["tea", "milk", "jam"], ["tea"], ["jam"]], 0.5)
          itemsets  count  support
    0       (tea,)      3     0.75
    1       (jam,)      2     0.50
    2      (milk,)      2     0.50
    3  (milk, tea)      2     0.50
    """
    check_choice("kind", kind, ("all", "closed", "maximal"))
    thresholds = Thresholds(min_support, min_count, max_length, max_basket)
    if kind != "all" and max_length is not None:
        # Whether the longest itemsets are closed or maximal depends on their supersets.
        thresholds = replace(thresholds, max_length=max_length + 1)
    try:
        frequent = mine_itemsets(baskets, basket, item, thresholds)
    except TooManyItemsets as error:
        if kind == "all":
            raise
        raise InputError(
            f"{error.cause}, from which the {kind} ones would be picked. A large order that is repeated does this, "
            f"since all its parts are frequent. Set max_basket below its size, or min_count above its repeats."
        ) from None

    levels = frequent.levels[:max_length]
    rows_by_level = [_rows_to_list(frequent, level, kind) for level in levels]
    counts = np.concatenate([level.counts[rows] for level, rows in zip(levels, rows_by_level, strict=True)])
    columns = {
        "itemsets": pd.Series(as_tuples(frequent, rows_by_level), dtype=object, copy=False),
        "count": counts,
        "support": counts / max(frequent.basket_count, 1),
    }
    table = pd.DataFrame(columns, copy=False)
    table.attrs = frequent.attrs()
    return table


def _rows_to_list(frequent: FrequentItemsets, level: Level, kind: str) -> np.ndarray:
    """Return the rows of a level that are of the wanted kind, from the highest count down."""
    # For types of up to 16 bits, NumPy's stable sort is a radix sort, which is much faster.
    narrow_type = np.min_scalar_type(-frequent.basket_count)
    rows = np.argsort((-level.counts).astype(narrow_type), kind="stable")

    has_supersets = level.itemset_size < len(frequent.levels)
    if kind == "all" or not has_supersets:
        return rows
    supersets = frequent.of_size(level.itemset_size + 1)
    qualifies = _is_closed(level, supersets) if kind == "closed" else _is_maximal(level, supersets)
    return rows[qualifies[rows]]


def _is_closed(level: Level, supersets: Level) -> np.ndarray:
    """Tell which itemsets have no superset with the same count."""
    is_closed = np.ones(len(level), bool)
    for rows in supersets.subsets.T:
        has_same_count = level.counts[rows] == supersets.counts
        is_closed[rows[has_same_count]] = False
    return is_closed


def _is_maximal(level: Level, supersets: Level) -> np.ndarray:
    """Tell which itemsets have no frequent superset."""
    is_maximal = np.ones(len(level), bool)
    for rows in supersets.subsets.T:
        is_maximal[rows] = False
    return is_maximal
