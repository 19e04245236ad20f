"""Put the same column of two tables end to end, even where the tables hold it in different types."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from segflow.columns import dates
from segflow.errors import InputError

# The letters are those of NumPy's dtype.kind.
_BOOLEAN, _DATETIME, _DURATION = "b", "M", "m"
_NUMBER_KINDS = {_BOOLEAN, "i", "u", "f"}
_TIME_KINDS = {_DATETIME, _DURATION}


def stack_columns(name: Hashable, a: pd.Series, b: pd.Series) -> pd.Series:
    """Return ``a`` followed by ``b``, in a type that keeps what either knows."""
    if a.dtype == b.dtype:
        return _concat(a, b)
    if _is_ordered(a) or _is_ordered(b):
        dtype = _common_order(name, a, b)
        position_of = {level: position for position, level in enumerate(dtype.categories)}
        codes = _concat(a.astype(object), b.astype(object)).map(position_of).fillna(-1)
        return pd.Series(pd.Categorical.from_codes(codes.astype(int), dtype=dtype))

    kinds = {a.dtype.kind, b.dtype.kind}
    # Text can be parsed as times later, but a time cannot be mixed with a number or with the other kind of time.
    if len(kinds) == 2 and kinds & _TIME_KINDS and kinds <= _NUMBER_KINDS | _TIME_KINDS:
        raise InputError(f"Column {name!r} is {a.dtype} in a but {b.dtype} in b. Convert one of them.")
    if kinds <= _NUMBER_KINDS and kinds != {_BOOLEAN}:
        # 9.99 in single precision is not 9.99 in double precision, so both sides take the lower.
        is_single = any(column.dtype.kind == "f" and column.dtype.itemsize == 4 for column in (a, b))
        stacked = _concat(_as_floats(a), _as_floats(b))
        return (
            stacked.astype(np.float32)
            if is_single and not stacked.abs().gt(np.finfo(np.float32).max).any()
            else stacked
        )
    if kinds == {_DATETIME}:
        return _stack_moments(a, b)

    stacked = _concat(a.astype(object), b.astype(object))
    if _is_categorical(a) and _is_categorical(b):
        return stacked.astype("category")
    return stacked


def _common_order(name: Hashable, a: pd.Series, b: pd.Series) -> pd.CategoricalDtype:
    """Return the ordered type with the most levels, provided that both columns fit it."""
    dtypes = [column.dtype for column in (a, b) if _is_ordered(column)]
    dtypes.sort(key=lambda dtype: len(dtype.categories), reverse=True)
    longest, shortest = dtypes[0], dtypes[-1]

    positions = longest.categories.get_indexer(shortest.categories)  # -1 for a level that the longest lacks
    orders_agree = (np.diff(positions, prepend=-1) > 0).all()
    if orders_agree and all(set(column.dropna().unique()) <= set(longest.categories) for column in (a, b)):
        return longest
    raise InputError(f"Column {name!r} has other ordered levels in a than in b. Give both the same categories.")


def _concat(a: pd.Series, b: pd.Series) -> pd.Series:
    return pd.concat([a, b], ignore_index=True)


def _is_categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _is_ordered(column: pd.Series) -> bool:
    return _is_categorical(column) and bool(column.dtype.ordered)


def _as_floats(column: pd.Series) -> pd.Series:
    return pd.Series(column.to_numpy(float, na_value=np.nan))


def _stack_moments(a: pd.Series, b: pd.Series) -> pd.Series:
    """Stack times on their local clock. If both have a zone, that is the clock of ``a``, so equal moments are equal."""
    if getattr(a.dtype, "tz", None) and getattr(b.dtype, "tz", None):
        b = b.dt.tz_convert(a.dt.tz)
    return pd.Series(np.concatenate([dates.without_zone(a), dates.without_zone(b)]))
