"""Check the numbers that a transport model is built from."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segflow.errors import InputError
from segflow.support.checks import amounts, numbers

MAX_ARCS = 5_000_000
"""Most arcs in one Pyomo model. An arc takes about 1 kB until it is solved."""

MAX_MATRIX = 400_000_000
"""Most entries of a cost matrix."""

TOTALS_TOLERANCE = 1e-6


def check_size(arcs: int, remedy: str) -> None:
    """Refuse a model that is past the size limit."""
    if arcs > MAX_ARCS:
        raise InputError(f"The model would have {arcs:,} arcs, and the limit is {MAX_ARCS:,}. {remedy}")


def total(values: np.ndarray) -> float:
    """Add up without rounding along the way."""
    return math.fsum(values.tolist())


def balanced(supply: np.ndarray, demand: np.ndarray, remedy: str) -> np.ndarray:
    """Return ``demand`` scaled to the total of ``supply``, provided that they nearly agree."""
    offered, wanted = total(supply), total(demand)
    if abs(offered - wanted) > TOTALS_TOLERANCE * max(offered, wanted):
        raise InputError(f"supply totals {offered:.10g} but demand totals {wanted:.10g}. {remedy}")
    return demand if offered == wanted else demand * (offered / wanted)


def sides(supply: ArrayLike, demand: ArrayLike, mass: float | None) -> tuple[np.ndarray, np.ndarray, float | None]:
    """Check both sides of a transportation problem, and the amount to move."""
    supply, demand = amounts("supply", supply), amounts("demand", demand)
    if mass is None:
        return supply, balanced(supply, demand, "Make them agree, or say with mass how much to move."), None
    asked, most = numbers("mass", mass, signed=False), min(total(supply), total(demand))
    if asked.ndim or asked > most * (1 + TOTALS_TOLERANCE):
        raise InputError(f"mass must be one number, at most the smaller total ({most:.10g}), not {mass}.")
    return supply, demand, min(float(asked), most)


def net_amounts(supply: ArrayLike) -> np.ndarray:
    """Check the amounts of a network, where a negative one is a demand."""
    net = amounts("supply", supply, signed=True)
    offered = np.maximum(net, 0)
    return offered - balanced(offered, offered - net, "Add a node that takes up the difference.")


def for_each_arc(name: str, values: Any, shape: tuple[int, ...], *, signed: bool = True) -> np.ndarray:
    """Return a cost or a capacity for each arc. One capacity may stand for all."""
    if math.prod(shape) > MAX_MATRIX:
        raise InputError(
            f"{name} would have {math.prod(shape):,} entries, and the limit is {MAX_MATRIX:,}. "
            "Give points to sf.emd, or a list of arcs to sf.min_cost_flow."
        )
    array = numbers(name, values, allow_inf=True, signed=signed)
    if array.shape != shape and (signed or array.ndim):
        raise InputError(f"{name} must have shape {shape}, but has shape {array.shape}.")
    return np.broadcast_to(array, shape)


def node_names(name: str, labels: Iterable[Hashable] | None, count: int) -> list[Hashable]:
    """Name nodes by position or by label. Pyomo would flatten a tuple, so other labels become text."""
    if labels is None:
        return list(range(count))
    names: list[Hashable] = [label if isinstance(label, int | str) else str(label) for label in labels]
    if len(names) != count or len(set(names)) != count:
        raise InputError(f"{name} must hold {count} different labels, one for each node.")
    return names


@dataclass(frozen=True)
class Arcs:
    """Arcs as parallel arrays. ``tail`` and ``head`` are the positions of nodes."""

    tail: np.ndarray
    head: np.ndarray
    cost: np.ndarray
    capacity: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.tail)

    def __getitem__(self, which: np.ndarray | slice) -> "Arcs":
        capacity = None if self.capacity is None else self.capacity[which]
        return Arcs(self.tail[which], self.head[which], self.cost[which], capacity)

    def limits(self) -> np.ndarray:
        """Return each arc's capacity, which is ``inf`` where none was given."""
        return np.full(len(self), np.inf) if self.capacity is None else self.capacity

    def keys(self, tails: list[Hashable], heads: list[Hashable]) -> list[tuple[Hashable, ...]]:
        """Index each arc by its ends, and by its position too if any two arcs are parallel."""
        keys: list[tuple[Hashable, ...]] = [
            (tails[i], heads[j]) for i, j in zip(self.tail.tolist(), self.head.tolist(), strict=True)
        ]
        return keys if len(set(keys)) == len(keys) else [(*key, k) for k, key in enumerate(keys)]

    def bounds(self, keys: list[tuple[Hashable, ...]]) -> Mapping[Any, tuple[float, float]] | None:
        """Give the bounds of each flow in the form that ``pyo.Var`` takes."""
        if self.capacity is None:
            return None
        return {key: (0, limit) for key, limit in zip(keys, self.capacity.tolist(), strict=True)}


def listed_arcs(cost: np.ndarray, capacity: np.ndarray | None) -> Arcs:
    """List the arcs of a cost matrix, in which ``inf`` means that there is none."""
    exists = cost < np.inf
    check_size(int(np.count_nonzero(exists)), 'Solve it with formulation="columns", which needs no whole model.')
    tail, head = np.nonzero(exists)
    return Arcs(tail, head, cost[exists], None if capacity is None else capacity[exists])


def keyed(keys: Iterable[Any], values: np.ndarray) -> dict[Any, float]:
    """Pair keys with plain floats, on which Pyomo is much faster than on NumPy's."""
    return dict(zip(keys, values.tolist(), strict=True))
