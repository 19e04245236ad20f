"""The options of a comparison, and their checks."""

from collections.abc import Hashable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns import dates
from segflow.columns.names import find_column
from segflow.errors import InputError, check_choice, check_count
from segflow.flows.emd import FORMULATIONS
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker

DEFAULT_BINS = 20
MAX_BINS = 500


@dataclass(frozen=True)
class Request:
    """What to count, as the caller gave it. The fields are arguments of :func:`segflow.compare`."""

    columns: Any = None
    kinds: Any = None
    bins: Any = DEFAULT_BINS
    weights: Any = None
    joint: Any = None
    counts: Any = None
    control: Any = None
    grouping: Any = ()  # the column that split one table into two, which is not compared

    @property
    def has_control(self) -> bool:
        """Whether some columns are to be held equal. An empty list holds none."""
        return self.control is not None and not (isinstance(self.control, Sized) and len(self.control) == 0)


@dataclass(frozen=True)
class Method:
    """How a profile becomes a score. The fields are arguments of :func:`segflow.compare`."""

    scale: str = "percentile"
    worst_case: str = "farthest"
    chi_squared: str = "root"
    formulation: str = "auto"
    options: SolverOptions | None = None

    def __post_init__(self) -> None:
        check_choice("scale", self.scale, ("percentile", "value"))
        check_choice("worst_case", self.worst_case, ("farthest", "smallest_bin"))
        check_choice("chi_squared", self.chi_squared, ("root", "plain"))
        check_choice("formulation", self.formulation, FORMULATIONS)
        Tracker(self.options)  # checks them

    @property
    def max_score(self) -> float:
        """The cap on scores. The smallest bin is not always the true worst case, so its scores may pass 1."""
        return np.inf if self.worst_case == "smallest_bin" else 1.0


def check_bins(bins: Any, columns: list[Hashable]) -> dict[Hashable, int | np.ndarray]:
    """Return for each column its number of bins, or its edges."""
    if not isinstance(bins, Mapping):
        if pd.api.types.is_list_like(bins):
            raise InputError('bins must be a number, or map columns to their edges, as in bins={"age": [18, 26, 41]}.')
        return dict.fromkeys(columns, _check_bin_count("bins", bins))

    by_column: dict[Hashable, int | np.ndarray] = dict.fromkeys(columns, DEFAULT_BINS)
    for name, given in bins.items():
        check = _check_edges if pd.api.types.is_list_like(given) else _check_bin_count
        checked = check(f"bins[{name!r}]", given)
        by_column[find_column(columns, name, "bins")] = checked
    return by_column


def check_joint(joint: Any, columns: list[Hashable]) -> list[tuple[Hashable, Hashable]]:
    """Return the pairs of columns to compare together, each pair once."""
    pairs = []
    for pair in joint or ():
        if not isinstance(pair, tuple | list) or len(pair) != 2 or pair[0] == pair[1]:
            raise InputError('joint must list pairs of different columns, as in joint=[("age", "income")].')
        first, second = pair
        pairs.append((find_column(columns, first, "joint"), find_column(columns, second, "joint")))
    return list(dict.fromkeys(pairs))


def _check_bin_count(name: str, count: Any) -> int:
    check_count(name, count, 2, MAX_BINS)
    return int(count)


def _check_edges(name: str, given: Any) -> np.ndarray:
    edges = _edges_as_floats(pd.Series(list(given)))
    if edges is None or not 0 < len(edges) <= MAX_BINS or np.isnan(edges).any() or (edges[1:] <= edges[:-1]).any():
        raise InputError(f"{name} must hold 1 to {MAX_BINS} increasing edges: numbers, or dates such as '2024-03-31'.")
    return edges


def _edges_as_floats(edges: pd.Series) -> np.ndarray | None:
    """Return numbers as they are and dates as days since 1970, or None if the edges are neither."""
    try:
        if pd.api.types.is_numeric_dtype(edges):
            return edges.to_numpy(float)
        timestamps = edges.map(lambda edge: pd.to_datetime(edge, format="ISO8601").tz_localize(None))
        return dates.days(dates.without_zone(timestamps))
    except TypeError, ValueError:
        return None
