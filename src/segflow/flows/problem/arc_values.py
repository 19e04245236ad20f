"""A number for each pair of a source and a target, in any of the forms that callers have it in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from segflow.errors import InputError, listing
from segflow.models import inputs
from segflow.support.checks import aligned, numbers


@dataclass(frozen=True)
class Nodes:
    """The number of sources and of targets, and their labels if they have any."""

    shape: tuple[int, int]
    sources: pd.Index | None = None
    targets: pd.Index | None = None

    def in_order(self, name: str, table: Any) -> Any:
        """Put the rows and columns of a DataFrame in the order of the nodes."""
        return aligned(name, aligned(name, table, self.sources, "supply"), self.targets, "demand", axis=1)


@dataclass(frozen=True)
class SparseValues:
    """Values for some pairs, sorted by source and then by target, and a ``default`` for all others."""

    shape: tuple[int, int]
    tail: np.ndarray
    head: np.ndarray
    values: np.ndarray
    default: float

    @classmethod
    def of(
        cls, shape: tuple[int, int], tail: np.ndarray, head: np.ndarray, values: np.ndarray, default: float
    ) -> SparseValues:
        """Sort the pairs, and drop those that have the default."""
        order = np.lexsort((head, tail))
        order = order[values[order] != default]
        return cls(shape, tail[order].astype(np.intp), head[order].astype(np.intp), values[order], default)

    @classmethod
    def constant(cls, shape: tuple[int, int], value: float) -> SparseValues:
        """Give every pair the same value."""
        return cls(shape, np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0), value)

    def __getitem__(self, ends: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """Look up pairs as in a matrix, by two arrays of positions that broadcast."""
        wanted = ends[0].astype(np.int64) * self.shape[1] + ends[1]
        if not len(self.values):
            return np.full(wanted.shape, self.default)
        keys = self.tail.astype(np.int64) * self.shape[1] + self.head
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[found] == wanted, self.values[found], self.default)

    def dense(self) -> np.ndarray:
        """Return the whole matrix."""
        matrix = np.full(self.shape, self.default)
        matrix[self.tail, self.head] = self.values
        return matrix


ArcValues = np.ndarray | SparseValues


def is_sparse(given: Any) -> bool:
    """Tell whether values are given for some pairs only."""
    is_series_of_pairs = isinstance(given, pd.Series) and given.index.nlevels == 2
    return isinstance(given, Mapping) or is_series_of_pairs or sparse.issparse(given)


def read_limits(name: str, given: Any, nodes: Nodes, *, default: float) -> ArcValues | None:
    """Read capacities or lower bounds, without sharing memory with the caller. ``default`` is for pairs left out."""
    if given is None:
        return None
    if is_sparse(given):
        return read_sparse(name, given, nodes, default=default, signed=False)
    if np.ndim(given) == 0:
        return SparseValues.constant(nodes.shape, float(numbers(name, given, allow_inf=True, signed=False)))
    return inputs.limits(name, nodes.in_order(name, given), nodes.shape).copy()


def read_sparse(name: str, given: Any, nodes: Nodes, *, default: float, signed: bool = True) -> SparseValues:
    """Read a SciPy sparse matrix, a dict by ``(source, target)``, or a dict of dicts. A stored zero is a value."""
    if sparse.issparse(given):
        if given.shape != nodes.shape:
            raise InputError(f"{name} must have shape {nodes.shape}, but has shape {given.shape}.")
        stored = sparse.coo_array(given)
        tail, head, values = stored.row, stored.col, stored.data
    else:
        sources, targets, values = _entries(name, given)
        tail = _positions(name, sources, nodes.sources, nodes.shape[0], "supply")
        head = _positions(name, targets, nodes.targets, nodes.shape[1], "demand")
    pairs = tail.astype(np.int64) * nodes.shape[1] + head
    if len(np.unique(pairs)) < len(pairs):
        raise InputError(f"{name} has two entries for one pair. Keep one, or use sf.min_cost_flow for parallel arcs.")
    return SparseValues.of(nodes.shape, tail, head, numbers(name, values, allow_inf=True, signed=signed), default)


def _entries(name: str, given: Any) -> tuple[list[Any], list[Any], list[Any]]:
    sources, targets, values = [], [], []
    for key, entry in given.items():
        if isinstance(entry, Mapping | pd.Series):
            source, by_target = key, entry.items()
        elif isinstance(key, tuple) and len(key) == 2:
            source, by_target = key[0], [(key[1], entry)]
        else:
            raise InputError(
                f"{name} must map (source, target) to a number, or each source to a dict by target, but has the "
                f"key {key!r}."
            )
        for target, value in by_target:
            sources.append(source)
            targets.append(target)
            values.append(value)
    return sources, targets, values


def _positions(name: str, wanted: list[Any], labels: pd.Index | None, count: int, side: str) -> np.ndarray:
    position_of = {label: position for position, label in enumerate(range(count) if labels is None else labels)}
    unknown = [label for label in dict.fromkeys(wanted) if label not in position_of]
    if unknown:
        raise InputError(
            f"{name} names {listing(unknown)}, which {side} does not. Its nodes are {listing(position_of)}."
        )
    return np.array([position_of[label] for label in wanted], np.intp)
