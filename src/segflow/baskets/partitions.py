"""Arrange baskets so that each partition of a Dask DataFrame can be mined or matched by itself.

Baskets in memory count as one partition.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.encoding import as_baskets, as_baskets_with_customers
from segflow.columns.text import spell
from segflow.retail.line_columns import factorize_keys
from segflow.retail.purchases import LongColumns, basket_customers, customer_column, long_columns, quantity_column
from segflow.support.partitions import is_dask, stacked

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
    return _shuffled_by_basket(given, columns, also_keep=[])


def partition_by_customer(
    given: Any, basket: Hashable, item: Hashable, customer: Hashable, name: str = "baskets"
) -> Any:
    """Return partitions that hold whole baskets and whole customers, for :func:`as_baskets_with_customers`."""
    if not is_dask(given):
        return as_baskets_with_customers(given, basket, item, customer, name)
    columns = long_columns(given, basket, item)
    column = None if columns is None else customer_column(given, columns, customer)
    if columns is None or column is None:
        return partition_by_basket(given, basket, item, name)
    # Only some lines of a basket may name its customer, so the baskets are gathered first.
    lines = _shuffled_by_basket(given, columns, also_keep=[column])
    return _shuffled(lines, lines.map_partitions(_person_of_each_line, columns.basket, column, meta=(None, "uint64")))


def _shuffled_by_basket(given: Any, columns: LongColumns, also_keep: list[Hashable]) -> Any:
    kept = dict.fromkeys([*columns, quantity_column(given, columns), *also_keep])
    lines = given[[column for column in kept if column is not None]]
    key = lines[columns.basket]
    if key.dtype.kind not in "iu":
        # Names that differ only in surrounding spaces are one basket, so their lines must go to one partition.
        key = key.astype(str).str.strip()
    return _shuffled(lines, key)


def _shuffled(lines: Any, key: Any) -> Any:
    return lines.assign(**{_SHUFFLE_KEY: key}).shuffle(_SHUFFLE_KEY).drop(columns=_SHUFFLE_KEY)


def _person_of_each_line(lines: pd.DataFrame, basket: Hashable, customer: Hashable) -> pd.Series:
    """Return a hash of the customer of each line's basket, or of the basket itself if it is a guest's."""
    basket_codes, names = factorize_keys(lines[basket])
    customers = basket_customers(basket_codes, len(names), lines[customer], notes=[])
    people = np.where(customers.isna(), names.astype(str), customers.astype(object).map(spell))
    hashes = pd.util.hash_array(np.append(people, "").astype(object))  # a line without a basket takes the last
    return pd.Series(hashes[basket_codes], lines.index)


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
