"""A list of arcs, held as parallel arrays."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

ArcKey = tuple[Hashable, ...]


@dataclass(frozen=True)
class Arcs:
    """Arcs from ``tail`` to ``head``, which are the positions of nodes.

    Without ``capacity`` their flow has no limit, and without ``lower`` it may be zero.
    """

    tail: np.ndarray
    head: np.ndarray
    cost: np.ndarray
    capacity: np.ndarray | None = None
    lower: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.tail)

    def __getitem__(self, which: np.ndarray | slice) -> Arcs:
        capacity = None if self.capacity is None else self.capacity[which]
        lower = None if self.lower is None else self.lower[which]
        return Arcs(self.tail[which], self.head[which], self.cost[which], capacity, lower)

    def lower_bounds(self) -> np.ndarray:
        """Return the least flow on each arc."""
        return np.zeros(len(self)) if self.lower is None else self.lower

    def upper_bounds(self) -> np.ndarray:
        """Return each arc's capacity, which is ``inf`` where none was given."""
        return np.full(len(self), np.inf) if self.capacity is None else self.capacity

    def reversed(self) -> Arcs:
        """Swap the two ends of every arc."""
        return replace(self, tail=self.head, head=self.tail)

    def keys(self, tail_names: list[Hashable], head_names: list[Hashable]) -> list[ArcKey]:
        """Index each arc by the names of its ends, and by its position too if any two arcs are parallel."""
        ends = zip(self.tail.tolist(), self.head.tolist(), strict=True)
        keys: list[ArcKey] = [(tail_names[i], head_names[j]) for i, j in ends]
        if len(set(keys)) == len(keys):
            return keys
        return [(*key, position) for position, key in enumerate(keys)]


class SideRow(NamedTuple):
    """A side constraint of the transportation model. An infinite bound is no bound."""

    name: str
    coefficient: Any  # of shape (n, m) beside a cost matrix, and a sparse row beside a list of arcs
    at_least: float = -np.inf
    at_most: float = np.inf


def concatenate(*lists: Arcs) -> Arcs:
    """Put lists of arcs end to end."""
    tail = np.concatenate([arcs.tail for arcs in lists])
    head = np.concatenate([arcs.head for arcs in lists])
    cost = np.concatenate([arcs.cost for arcs in lists])
    capacity = lower = None
    if any(arcs.capacity is not None for arcs in lists):
        capacity = np.concatenate([arcs.upper_bounds() for arcs in lists])
    if any(arcs.lower is not None for arcs in lists):
        lower = np.concatenate([arcs.lower_bounds() for arcs in lists])
    return Arcs(tail, head, cost, capacity, lower)


def union(*lists: Arcs) -> Arcs:
    """Join lists of arcs. The result holds each pair of ends once, sorted by tail and then by head."""
    arcs = concatenate(*lists)
    heads = int(arcs.head.max(initial=0)) + 1
    pair = arcs.tail.astype(np.int64) * heads + arcs.head
    order = np.argsort(pair, kind="stable")  # quick on lists that are each sorted already
    is_first = np.diff(pair[order], prepend=-1) > 0
    return arcs[order[is_first]]


def appended(arcs: Arcs, more: Arcs) -> Arcs:
    """Keep a list of arcs in its order, and put after it those of ``more`` that it lacks."""
    if not len(more):
        return arcs
    more = union(more)
    heads = int(max(arcs.head.max(initial=0), more.head.max())) + 1
    new, old = (some.tail.astype(np.int64) * heads + some.head for some in (more, arcs))
    is_listed = np.isin(new, old, assume_unique=True)  # only the first list need be
    return concatenate(arcs, more[~is_listed])
