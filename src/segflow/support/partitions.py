"""Run the pandas functions on each partition of a Dask DataFrame, on whatever scheduler the user has set.

A pandas DataFrame counts as one partition. Dask is imported only when one of its frames is passed in.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
lazy import dask

from segflow.errors import InputError

SAMPLE = 200_000
"""Rows from which the kinds of columns, the bins and the personas of a Dask DataFrame are decided."""

_FAN_IN = 8  # results that one task adds up
_MOST_HYPERGEOMETRIC = 10**9  # rows: NumPy draws without replacement only from fewer


def is_lazy(values: Any) -> bool:
    """Tell whether this is a Dask collection of any kind."""
    return hasattr(values, "__dask_graph__")


def is_dask(table: Any) -> bool:
    """Tell whether this is a Dask DataFrame."""
    return is_lazy(table) and hasattr(table, "columns")


def header(table: Any) -> Any:
    """Return a table's columns and types, without reading a Dask DataFrame."""
    return table._meta if is_dask(table) else table


def check_column_name(name: str, given: Any, *tables: Any) -> None:
    """Refuse a value for each row where one of the tables is a Dask DataFrame, whose rows have no known positions."""
    holds_values = pd.api.types.is_list_like(given) or is_lazy(given)
    if holds_values and any(map(is_dask, tables)):
        raise InputError(f"{name} must name a column when a table is a Dask DataFrame.")


def check_in_memory(table: Any, message: str) -> None:
    """Refuse a Dask DataFrame, with a message that says what to pass in its place."""
    if is_dask(table):
        raise InputError(message)


def in_memory(name: str, table: Any, seed: int = 0) -> Any:
    """Return a sample of a Dask DataFrame, and any other table as it is."""
    return sample(name, table, seed) if is_dask(table) else table


def map_partitions(table: Any, function: Callable[..., Any], *args: Any, **dask_options: Any) -> Any:
    """Return ``function(table, *args)``. For a Dask DataFrame it is applied lazily, to each partition."""
    if is_dask(table):
        return table.map_partitions(function, *args, **dask_options)
    return function(table, *args)


def _tasks(table: Any, function: Callable[..., Any], extras: Sequence[Any] | None) -> list[Any]:

    # One key for the function and all that it holds, so that a cluster is sent it once.
    shared = dask.delayed(function, traverse=False)
    call = dask.delayed(operator.call)
    if extras is None:
        return [call(shared, part) for part in table.to_delayed()]
    return [call(shared, part, extra) for part, extra in zip(table.to_delayed(), extras, strict=True)]


def each_part(table: Any, function: Callable[..., Any], extras: Sequence[Any] | None = None) -> list[Any]:
    """Return ``function(partition)`` for each partition, or ``function(partition, extra)``."""
    if not is_dask(table):
        return [function(table) if extras is None else function(table, extras[0])]

    return list(dask.compute(*_tasks(table, function, extras)))


def parts(table: Any) -> Iterator[pd.DataFrame]:
    """Yield the partitions one at a time."""
    if not is_dask(table):
        yield table
        return
    for part in table.to_delayed():
        yield part.compute()


def summed(table: Any, function: Callable[[pd.DataFrame], Any]) -> Any:
    """Add up ``function(partition)`` in a fixed tree, so that few results are held at once and rounding repeats."""
    if not is_dask(table):
        return function(table)

    level = _tasks(table, function, None)
    while len(level) > 1:
        level = [dask.delayed(reduce)(operator.add, level[k : k + _FAN_IN]) for k in range(0, len(level), _FAN_IN)]
    return level[0].compute()


def sample(name: str, table: Any, seed: int = 0, *, keep_index: bool = False) -> pd.DataFrame:
    """Draw rows evenly from all partitions, in their order. A table that is small enough comes back whole."""
    lengths = each_part(table[list(table.columns[:1])], len)
    rows = sum(lengths)
    if not rows:
        raise InputError(f"{name} has no rows. Check the filter that made it.")
    random = np.random.default_rng(seed)
    if rows < _MOST_HYPERGEOMETRIC:
        counts = random.multivariate_hypergeometric(lengths, min(SAMPLE, rows))
    else:
        counts = random.multinomial(SAMPLE, np.divide(lengths, rows))
    return stacked(each_part(table, partial(_draw, seed), list(enumerate(counts.tolist()))), keep_index=keep_index)


def stacked(parts: list[pd.DataFrame], *, keep_index: bool = False) -> pd.DataFrame:
    """Put partitions end to end. Empty ones would only widen the types."""
    filled = [part for part in parts if len(part)] or parts[:1]
    table = pd.concat(filled, ignore_index=not keep_index)
    for name, dtype in filled[0].dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):  # pandas drops the type if the partitions have different levels
            table[name] = table[name].astype("category")
    return table


def _draw(seed: int, part: pd.DataFrame, position_and_count: tuple[int, int]) -> pd.DataFrame:
    position, count = position_and_count
    random = np.random.default_rng([seed, position])
    return part.take(np.sort(random.choice(len(part), min(count, len(part)), replace=False)))
