"""Make Pyomo's sets, parameters and sums from arrays.

The sums here are flat linear expressions. They mean the same as ``sum(...)``, but Pyomo builds and compiles them
several times as fast.
"""

from collections.abc import Hashable, Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression, MonomialTermExpression
from scipy import sparse

from segflow.models.arcs import ArcKey

Parameter = Any
"""An indexed Pyomo parameter, or a dict of plain numbers in its place."""


def node_set(names: list[Hashable], index_name: str, doc: str) -> pyo.Set:
    """Return a set of nodes. ``index_name`` heads their column in a table of the solution."""
    nodes = pyo.Set(initialize=names, doc=doc)
    nodes.index_names = [index_name]
    return nodes


def arc_set(keys: list[ArcKey], doc: str, index_names: tuple[str, str] = ("source", "target")) -> pyo.Set:
    """Return a set of pairs, or of triples where arcs are parallel."""
    width = len(keys[0]) if keys else 2
    arcs = pyo.Set(initialize=keys, dimen=width, doc=doc)
    arcs.index_names = [*index_names, "arc"][:width]
    return arcs


def parameter(index_set: pyo.Set, values: np.ndarray, *, mutable: bool) -> Parameter:
    """Return a value for each member of a set, in the set's order. Values that never change need only a dict."""
    by_index = dict(zip(index_set, values.tolist(), strict=True))  # Pyomo is much slower on NumPy's own floats
    return pyo.Param(index_set, initialize=by_index, mutable=True) if mutable else by_index


def flow_variable(arcs: pyo.Set, *, lower: Parameter | None, upper: Parameter | None) -> pyo.Var:
    """Return a flow on each arc that is never negative, between the arc's entries in ``lower`` and ``upper``."""
    bounds = None
    if lower is not None or upper is not None:
        least = repeat(0) if lower is None else lower.values()
        most = repeat(None) if upper is None else upper.values()
        bounds = dict(zip(arcs, zip(least, most, strict=False), strict=False))
    return pyo.Var(arcs, domain=pyo.NonNegativeReals, bounds=bounds, doc="amount moved")


def grouped(variable: pyo.Var, positions: np.ndarray, groups: Sequence[Hashable]) -> dict[Hashable, list[Any]]:
    """Sort a variable's members into groups, such as the flows that leave each node.

    ``positions`` holds, for each member in order, the position of its group in ``groups``.
    """
    members: list[list[Any]] = [[] for _ in groups]
    for member, position in zip(variable.values(), positions.tolist(), strict=True):
        members[position].append(member)
    return dict(zip(groups, members, strict=True))


def total(variables: Iterable[Any], *, minus: Iterable[Any] = ()) -> LinearExpression:
    """Return the sum of some variables, less the sum of those in ``minus``."""
    return LinearExpression([*variables, *(MonomialTermExpression((-1, variable)) for variable in minus)])


def inner_product(coefficient: Parameter, variable: pyo.Var) -> LinearExpression:
    """Return the sum of ``coefficient[k] * variable[k]`` over the set that indexes both."""
    terms = zip(coefficient.values(), variable.values(), strict=True)
    return LinearExpression([MonomialTermExpression(term) for term in terms])


def weighted_total(weights: sparse.csr_array, variables: list[Any]) -> LinearExpression:
    """Return the sum of some variables times their weights, which are one sparse row."""
    terms = zip(weights.data.tolist(), weights.indices.tolist(), strict=True)
    return LinearExpression([MonomialTermExpression((weight, variables[position])) for weight, position in terms])
