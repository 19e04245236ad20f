"""Arrange baskets so that each partition of a Dask DataFrame can be mined or matched by itself.

Baskets in memory count as one partition.
"""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from segflow.baskets.encoding import as_baskets
from segflow.support.partitions import is_dask, stacked
from segflow.tables.purchases import long_columns, quantity_column

_SHUFFLE_KEY = "_basket_key"


def partition_by_basket(given: Any, basket: Hashable, item: Hashable, name: str = "baskets") -> Any:
    """Return partitions that hold whole baskets, each of which :func:`as_baskets` takes.

    Baskets in memory are encoded here, so that later passes over them need not do it again.
    """
    if not is_dask(given):
        return as_baskets(given, basket, item, name)
    columns = long_columns(given, basket, item)
    if columns is None:
        return given  # each row of a one-hot table is a whole basket

    quantity = quantity_column(given, columns)
    lines = given[[*columns] if quantity is None else [*columns, quantity]]
    key = lines[columns.basket]
    if key.dtype.kind not in "iu":
        # Names that differ only in surrounding spaces are one basket, so their lines must go to one partition.
        key = key.astype(str).str.strip()
    return lines.assign(**{_SHUFFLE_KEY: key}).shuffle(_SHUFFLE_KEY).drop(columns=_SHUFFLE_KEY)


def limit_partitions(partitions: Any, limit: int) -> Any:
    """Join partitions, if there are more than ``limit``."""
    if is_dask(partitions) and partitions.npartitions > limit:
        return partitions.repartition(npartitions=limit)
    return partitions


def stack_results(partitions: Any, results: list[pd.DataFrame], sort_by: list[str]) -> pd.DataFrame:
    """Join the tables that were computed from each partition.

    Baskets in memory keep their order. Those of a Dask DataFrame lose it in the shuffle, so the result is sorted.
    """
    table = stacked(results)
    if is_dask(partitions):
        return table.sort_values(sort_by, ignore_index=True)
    return table
