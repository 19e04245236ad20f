"""Frequent itemsets as a table."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.apriori import Level
from segflow.baskets.mining import Threshold, frequent
from segflow.errors import check_choice


def frequent_itemsets(
    baskets: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    max_length: int | None = None,
    max_basket: int | None = None,
    kind: str = "all",
    basket: Hashable = "basket",
    item: Hashable = "item",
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
    threshold = Threshold(min_support, min_count, max_length, max_basket)
    if kind != "all" and max_length is not None:  # whether the longest sets qualify depends on their supersets
        threshold = Threshold(min_support, min_count, max_length + 1, max_basket)
    found = frequent(baskets, basket, item, threshold)
    itemsets, counts = [], []
    for size, level in enumerate(found.levels[:max_length], 1):
        rows = np.argsort((-level.counts).astype(np.min_scalar_type(-found.baskets)), kind="stable")
        if kind != "all" and size < len(found.levels):
            rows = rows[~_absorbed(level, found.levels[size], kind)[rows]]
        itemsets.append(found.tuples(size, rows))
        counts.append(level.counts[rows])
    count = np.concatenate(counts)
    table = pd.DataFrame(
        {
            "itemsets": pd.Series(np.concatenate(itemsets), dtype=object, copy=False),
            "count": count,
            "support": count / max(found.baskets, 1),
        },
        copy=False,
    )
    table.attrs = found.about()
    return table


def _absorbed(level: Level, above: Level, kind: str) -> np.ndarray:
    """Tell which itemsets have a frequent superset: of the same count, for closed ones."""
    absorbed = np.zeros(len(level), bool)
    for subset in above.subsets.T:
        absorbed[subset if kind == "maximal" else subset[level.counts[subset] == above.counts]] = True
    return absorbed
