"""Check the numbers that a model is built from."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segflow.errors import InputError, check_choice
from segflow.models.arcs import Arcs
from segflow.support.checks import amounts, numbers

MAX_ARCS = 5_000_000
"""Most arcs in one Pyomo model. An arc takes about 1 kB until it is solved."""

MAX_MATRIX = 400_000_000
"""Most entries of a cost matrix."""

TOTALS_TOLERANCE = 1e-6
"""The relative difference between total supply and total demand that is put down to rounding."""

BALANCES = ("exact", "surplus", "shortage")

_LARGEST_EXACT_TOTAL = 2.0**53  # beyond it every float is whole, whatever it stands for


def check_size(arcs: int, remedy: str) -> None:
    """Refuse a model that is past the size limit."""
    if arcs > MAX_ARCS:
        raise InputError(f"The model would have {arcs:,} arcs, and the limit is {MAX_ARCS:,}. {remedy}")


def total(values: np.ndarray) -> float:
    """Add up without rounding along the way."""
    return math.fsum(values.tolist())


def balanced_demand(supply: np.ndarray, demand: np.ndarray, balance: str) -> np.ndarray:
    """Check that the totals suit the balance. Where rounding keeps them from it, scale the demand to the supply."""
    check_choice("balance", balance, BALANCES)
    total_supply, total_demand = total(supply), total(demand)
    fitting_balance = "surplus" if total_supply > total_demand else "shortage"
    if total_supply == total_demand or balance == fitting_balance:
        return demand
    larger = max(total_supply, total_demand)
    are_counts = larger < _LARGEST_EXACT_TOTAL and not (supply % 1).any() and not (demand % 1).any()
    if are_counts or abs(total_supply - total_demand) > TOTALS_TOLERANCE * larger:
        outcome = "supply may be left" if fitting_balance == "surplus" else "demand may go unmet"
        raise InputError(
            f"supply totals {total_supply:.15g} but demand totals {total_demand:.15g}. Make them agree, or pass "
            f'balance="{fitting_balance}" (--balance {fitting_balance}) if {outcome}.'
        )
    return demand * (total_supply / total_demand)


def transport_amounts(
    supply: ArrayLike, demand: ArrayLike, mass: float | None, balance: str
) -> tuple[np.ndarray, np.ndarray, float | None]:
    """Check the supply and the demand of a transportation problem, and the mass to move."""
    supply, demand = amounts("supply", supply), amounts("demand", demand)
    if mass is None:
        return supply, balanced_demand(supply, demand, balance), None
    if balance != "exact":
        raise InputError(f"mass and balance={balance!r} both say how much to move. Leave one of them out.")
    asked = numbers("mass", mass, signed=False)
    movable = min(total(supply), total(demand))
    if asked.ndim or asked > movable * (1 + TOTALS_TOLERANCE):
        raise InputError(f"mass must be one number, at most the smaller total ({movable:.10g}), not {mass}.")
    return supply, demand, min(float(asked), movable)


def net_amounts(supply: ArrayLike, balance: str) -> np.ndarray:
    """Check the amounts of a network, where a negative one is a demand."""
    net = amounts("supply", supply, signed=True)
    supplied, demanded = np.maximum(net, 0), np.maximum(-net, 0)
    return supplied - balanced_demand(supplied, demanded, balance)


def costs(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Check an array of costs, in which ``inf`` means that there is no such arc."""
    _check_entries(name, shape)
    array = numbers(name, values, allow_inf=True)
    _check_shape(name, array, shape)
    return array


def limits(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Check an array of limits, in which ``inf`` means no limit. One number may stand for all."""
    _check_entries(name, shape)
    array = numbers(name, values, allow_inf=True, signed=False)
    if array.ndim:
        _check_shape(name, array, shape)
    return np.broadcast_to(array, shape)


def _check_entries(name: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_MATRIX:
        raise InputError(
            f"{name} would have {math.prod(shape):,} entries, and the limit is {MAX_MATRIX:,}. "
            "Give points to sf.emd, or a list of arcs to sf.min_cost_flow."
        )


def _check_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, but has shape {array.shape}.")


def check_bounds(arcs: Arcs, tail_names: Sequence[Hashable], head_names: Sequence[Hashable]) -> None:
    """Refuse a lower bound that is infinite, or above its arc's capacity."""
    if arcs.lower is None:
        return
    upper = arcs.upper_bounds()
    for arc in np.flatnonzero((arcs.lower > upper) | (arcs.lower == np.inf)):
        raise InputError(
            f"The arc from {tail_names[arcs.tail[arc]]!r} to {head_names[arcs.head[arc]]!r} has the lower bound "
            f"{arcs.lower[arc]:g} and the capacity {upper[arc]:g}. The lower bound must be finite, and no larger."
        )


def are_positions(values: np.ndarray, count: int) -> bool:
    """Tell whether all values are whole numbers from 0 to ``count - 1``."""
    return bool(((values >= 0) & (values < count) & (values % 1 == 0)).all())


def node_names(name: str, labels: Iterable[Hashable] | None, count: int) -> list[Hashable]:
    """Name nodes by position or by label. Pyomo would flatten a tuple, so such labels become text."""
    if labels is None:
        return list(range(count))
    names: list[Hashable] = [label if isinstance(label, int | str) else str(label) for label in labels]
    if len(names) != count or len(set(names)) != count:
        raise InputError(f"{name} must hold {count} different labels, one for each node.")
    return names


def arcs_of_matrix(cost: np.ndarray) -> Arcs:
    """List the arcs of a cost matrix, in which ``inf`` means that there is none."""
    exists = cost < np.inf
    check_size(int(np.count_nonzero(exists)), 'Solve it with formulation="columns", which needs no whole model.')
    tail, head = np.nonzero(exists)
    return Arcs(tail, head, cost[exists])
