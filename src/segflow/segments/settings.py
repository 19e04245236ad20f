"""The options of a comparison, checked."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError, check_choice, check_count
from segflow.flows.emd import FORMULATIONS
from segflow.tables import dates
from segflow.tables.names import find_column

MAX_BINS = 500


@dataclass(frozen=True)
class Method:
    """How a pair of profiles becomes a score."""

    scale: str = "percentile"
    worst_case: str = "farthest"
    chi_squared: str = "root"
    formulation: str = "auto"

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, ("percentile", "value"))
        check_choice("worst_case", self.worst_case, ("farthest", "smallest_bin"))
        check_choice("chi_squared", self.chi_squared, ("root", "plain"))
        check_choice("formulation", self.formulation, FORMULATIONS)


def check_bins(bins: Any, columns: list[Hashable]) -> dict[Hashable, int | np.ndarray]:
    """Return for each column its number of bins, or its edges."""
    if not isinstance(bins, Mapping):
        if pd.api.types.is_list_like(bins):
            raise InputError('bins must be a number, or map columns to their edges, as in bins={"age": [18, 26, 41]}.')
        return dict.fromkeys(columns, _count("bins", bins))
    checked: dict[Hashable, int | np.ndarray] = dict.fromkeys(columns, 20)
    for name, given in bins.items():
        check = _edges if pd.api.types.is_list_like(given) else _count
        checked[find_column(columns, name, "bins")] = check(f"bins[{name!r}]", given)
    return checked


def check_joint(joint: Any, columns: list[Hashable]) -> list[tuple[Hashable, Hashable]]:
    """Return the pairs of columns to compare together."""
    pairs = []
    for pair in joint or ():
        if not isinstance(pair, tuple | list) or len(pair) != 2 or pair[0] == pair[1]:
            raise InputError('joint must list pairs of different columns, as in joint=[("age", "income")].')
        pairs.append((find_column(columns, pair[0], "joint"), find_column(columns, pair[1], "joint")))
    return list(dict.fromkeys(pairs))


def _count(name: str, count: Any) -> int:
    check_count(name, count, 2, MAX_BINS)
    return int(count)


def _edges(name: str, given: Any) -> np.ndarray:
    listed = pd.Series(list(given))
    try:
        is_number = pd.api.types.is_numeric_dtype(listed)
        edges = (
            listed.to_numpy(float)
            if is_number
            else dates.days(dates.in_utc(pd.to_datetime(listed, format="ISO8601", utc=True)))
        )
    except (TypeError, ValueError):
        edges = np.array([np.nan])
    if not 0 < len(edges) <= MAX_BINS or np.isnan(edges).any() or (edges[1:] <= edges[:-1]).any():
        raise InputError(f"{name} must hold 1 to {MAX_BINS} increasing edges: numbers, or dates such as '2024-03-31'.")
    return edges


@dataclass(frozen=True)
class Request:
    """What to count, as the caller gave it."""

    columns: Any = None
    kinds: Any = None
    bins: Any = 20
    weights: Any = None
    joint: Any = None
