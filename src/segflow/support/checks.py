"""Turn a caller's numbers into arrays, or say what is wrong with them."""

from typing import Any

import numpy as np

from segflow.errors import InputError, listing

LARGEST = 1e150
"""Largest finite number accepted, so that the product of two still fits a float."""


def numbers(name: str, values: Any, *, allow_inf: bool = False, signed: bool = True) -> np.ndarray:
    """Return ``values`` as floats, or say what is wrong with them."""
    array = _as_floats(values)
    if array is None:
        raise InputError(f"{name} must be an array of real numbers, with none missing.")
    low, high = array.min(initial=0), array.max(initial=0)
    if np.isnan(low):
        raise InputError(f"{name} holds NaN. Drop or fill the missing values.")
    if low < 0 and not signed:
        raise InputError(f"{name} holds a negative number, {low:g}. It must be zero or more.")
    if allow_inf and high == np.inf:
        high = array.max(initial=0, where=array < np.inf)
    extreme = low if -low > high else high
    if abs(extreme) > LARGEST:
        or_inf = ", or inf" if allow_inf else ""
        raise InputError(f"{name} holds {extreme:g}. Numbers must be finite and within {LARGEST:g}{or_inf}.")
    return array


def _as_floats(values: Any) -> np.ndarray | None:
    try:
        raw = np.asarray(values)
        may_be_real = raw.dtype.kind in "biufO" and not np.ma.is_masked(values)
        return raw.astype(np.float64, copy=False) if may_be_real else None
    except TypeError, ValueError, OverflowError:
        return None


def amounts(name: str, values: Any, *, signed: bool = False) -> np.ndarray:
    """Return one amount for each node."""
    array = numbers(name, values, signed=signed)
    if array.ndim != 1 or not array.size:
        raise InputError(f"{name} must be a flat list of at least one number, but has shape {array.shape}.")
    return array


def labels_of(values: Any, axis: int = 0) -> Any:
    """Return the labels of a pandas object along an axis, or None if it has only positions."""
    axes = getattr(values, "axes", ())
    return axes[axis] if len(axes) > axis else None


def aligned(name: str, values: Any, labels: Any, owner: str, axis: int = 0) -> Any:
    """Put a pandas object in the order of ``labels``. Anything unlabelled is taken by position."""
    own = labels_of(values, axis)
    if own is None or labels is None or own.equals(labels):
        return values
    if own.is_unique and len(own) == len(labels) and own.isin(labels).all():
        return values.reindex(labels, axis=axis)
    if is_default(own) or is_default(labels):
        return values
    culprits = own.symmetric_difference(labels, sort=False).tolist() or own[own.duplicated()].tolist()
    raise InputError(f"{name} and {owner} must have the same labels, each once, but differ in {listing(culprits)}.")


def is_default(labels: Any) -> bool:
    """Tell whether pandas labels are just 0, 1, 2, ..."""
    return labels.dtype.kind == "i" and np.array_equal(labels, np.arange(len(labels)))
