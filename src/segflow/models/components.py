"""Make Pyomo's sets, parameters and sums from arrays.

The sums here are flat linear expressions. They mean the same as ``sum(...)``, but Pyomo builds and compiles them
several times as fast.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression, MonomialTermExpression

from segflow.models.arcs import ArcKey

Parameter = Any
"""An indexed Pyomo parameter, or a dict of plain numbers in its place."""


def arc_set(keys: list[ArcKey], doc: str) -> pyo.Set:
    """Return a set of pairs, or of triples where arcs are parallel."""
    return pyo.Set(initialize=keys, dimen=len(keys[0]) if keys else 2, doc=doc)


def parameter(index_set: pyo.Set, values: np.ndarray, *, mutable: bool) -> Parameter:
    """Return a value for each member of a set, in the set's order. Values that never change need only a dict."""
    by_index = dict(zip(index_set, values.tolist(), strict=True))  # Pyomo is much slower on NumPy's own floats
    return pyo.Param(index_set, initialize=by_index, mutable=True) if mutable else by_index


def flow_variable(arcs: pyo.Set, *, upper: Parameter | None) -> pyo.Var:
    """Return a flow on each arc, from zero up to the arc's entry in ``upper``."""
    if upper is None:
        return pyo.Var(arcs, domain=pyo.NonNegativeReals, doc="amount moved")
    bounds = {arc: (0, most) for arc, most in zip(arcs, upper.values(), strict=True)}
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
