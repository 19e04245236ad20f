"""Turn Python values into JSON's types and back, without losing the types that JSON lacks.

Such a value becomes an object whose only key is a tag, as in ``{"$tuple": [2, 14]}``.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError

_READERS: dict[str, Callable[[Any], Any]] = {
    "$float": float,  # NaN or an infinity
    "$date": pd.Timestamp,
    "$pairs": dict,  # a mapping with a key that is not text, or that could be taken for a tag
    "$tuple": tuple,
}


def to_json(value: Any) -> Any:
    """Return a value that holds only JSON's types.

    Examples
    --------
    >>> to_json({"k_range": (2, 14), "kinds": {7: "numeric"}})
    {'k_range': {'$tuple': [2, 14]}, 'kinds': {'$pairs': [[7, 'numeric']]}}
    """
    if isinstance(value, np.generic | np.ndarray | pd.Index | pd.Series):
        return to_json(value.tolist())
    if value is None or value is pd.NaT:
        return None
    if isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if np.isfinite(value) else {"$float": str(value)}
    if isinstance(value, pd.Timestamp):
        return {"$date": value.isoformat()}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: to_json(item) for key, item in value.items()}
        return {"$pairs": [[to_json(key), to_json(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"$tuple": [to_json(item) for item in value]}
    if isinstance(value, list | range | set):
        return [to_json(item) for item in value]
    raise InputError(
        f"{value!r} cannot be saved as JSON. Use text or numbers for column names, levels and random_state."
    )


def from_json(value: Any) -> Any:
    """Undo :func:`to_json`. Arrays, ranges and sets come back as lists."""
    if isinstance(value, list):
        return [from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    first_key = next(iter(value), None)
    if first_key in _READERS:
        return _READERS[first_key](from_json(value[first_key]))
    return {key: from_json(item) for key, item in value.items()}
