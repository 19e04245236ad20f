"""Side constraints: linear constraints on a transport plan besides its supplies and demands."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from segflow.errors import InputError, listing
from segflow.flows.distances import Distances
from segflow.flows.problem.arc_values import Nodes, SparseValues, is_sparse, read_sparse
from segflow.flows.problem.costs import PointCosts
from segflow.flows.problem.factors import Factors, products
from segflow.models.arcs import Arcs, SideRow
from segflow.support.checks import aligned, numbers

MAX_SIDE_CONSTRAINTS = 1_000

_MANY_NODES = 0.2  # from this share of the nodes, a slice of all is faster than a list of those that take part

Coefficient = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""A function from two arrays of positions, which broadcast, to a number for each pair."""


@dataclass(frozen=True, eq=False)
class SideConstraint:
    """A bound on the sum of ``sources[i] * targets[j] * coefficient[i, j] * flow[i, j]`` over all arcs.

    Parameters
    ----------
    name
        The constraint's name in ``side_duals`` and in ``model.side``.
    sources, targets
        A mask or a weight for each source, and for each target. A Series or a dict is matched by label. The default
        is 1 for all.
    coefficient
        A number for each pair: any of the forms of a cost, or a function of two arrays of positions that broadcast
        against each other, such as ``lambda i, j: age_a[i] - age_b[j]``. The default is 1.
    at_least, at_most
        The bounds, of which at least one must be given. In :func:`emd` the flows are shares that sum to 1.

    Examples
    --------
    >>> import segflow as sf
    >>> crossing = sf.SideConstraint("crossing", sources=[True, False], targets=[False, True], at_least=0.25)
    >>> result = sf.emd([0, 10], [0, 10], constraints=[crossing])
    >>> result.cost, result.side_duals.to_dict()
    (5.0, {'crossing': 20.0})
    """

    name: str
    _: KW_ONLY
    sources: Any = None
    targets: Any = None
    coefficient: Any = None
    at_least: float | None = None
    at_most: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise InputError(f"A side constraint's name must be some text, not {self.name!r}.")
        lower, upper = self.bounds()
        if lower == -np.inf and upper == np.inf:
            raise InputError(f"Side constraint {self.name!r} has no bound. Give at_least, at_most or both.")
        if lower > upper or lower == np.inf or upper == -np.inf:
            raise InputError(
                f"Side constraint {self.name!r} has at_least={lower:g} and at_most={upper:g}. Correct them."
            )

    def bounds(self) -> tuple[float, float]:
        """Return the lower and the upper bound, with infinity for one that is not given."""
        lower = -np.inf if self.at_least is None else _bound(f"at_least of {self.name!r}", self.at_least)
        upper = np.inf if self.at_most is None else _bound(f"at_most of {self.name!r}", self.at_most)
        return lower, upper


@dataclass(frozen=True)
class SideConstraints:
    """All side constraints of a problem, checked. Each array has an entry or a row for each constraint."""

    names: list[str]
    at_least: np.ndarray
    at_most: np.ndarray
    source_factors: Factors
    target_factors: Factors
    coefficients: list[Coefficient | None]
    source_positions: np.ndarray  # in the caller's arrays, which is what the coefficients are indexed by
    target_positions: np.ndarray

    @classmethod
    def of(cls, constraints: Any, nodes: Nodes) -> SideConstraints | None:
        """Check the caller's constraints, and copy their arrays. Without any, return None."""
        listed = _as_list(constraints)
        if not listed:
            return None
        n, m = nodes.shape
        checked: dict[int, Coefficient | None] = {}  # constraints often share a matrix, and one copy is enough
        for constraint in listed:
            if id(constraint.coefficient) not in checked:
                checked[id(constraint.coefficient)] = _coefficient(constraint, nodes)
        coefficients = [checked[id(constraint.coefficient)] for constraint in listed]
        at_least, at_most = np.array([constraint.bounds() for constraint in listed]).T
        return cls(
            names=[constraint.name for constraint in listed],
            at_least=at_least,
            at_most=at_most,
            source_factors=Factors.of(lambda k: _factors(listed[k], coefficients[k], nodes, 0), len(listed), n),
            target_factors=Factors.of(lambda k: _factors(listed[k], coefficients[k], nodes, 1), len(listed), m),
            coefficients=coefficients,
            source_positions=np.arange(n),
            target_positions=np.arange(m),
        )

    def __len__(self) -> int:
        return len(self.names)

    def has_bounds(self) -> np.ndarray:
        """Tell which constraints can bind."""
        return np.isfinite(self.at_least) | np.isfinite(self.at_most)

    def subset(self, rows: np.ndarray, columns: np.ndarray) -> SideConstraints:
        """Keep some sources and targets."""
        return replace(
            self,
            source_factors=self.source_factors[rows],
            target_factors=self.target_factors[columns],
            source_positions=self.source_positions[rows],
            target_positions=self.target_positions[columns],
        )

    def on_arcs(self, tail: np.ndarray, head: np.ndarray) -> sparse.csr_array:
        """Return the coefficient of each arc's flow, with a row for each constraint."""
        matrix = products(self.source_factors, self.target_factors, tail, head)
        sources, targets = self.source_positions[tail], self.target_positions[head]
        for coefficient, start, stop in zip(self.coefficients, matrix.indptr[:-1], matrix.indptr[1:], strict=True):
            if coefficient is not None and start < stop:
                arcs = matrix.indices[start:stop]
                matrix.data[start:stop] *= coefficient(sources[arcs], targets[arcs])
        matrix.eliminate_zeros()
        return matrix

    def subtract_prices(self, duals: np.ndarray, rows: np.ndarray, block: np.ndarray) -> None:
        """Take each constraint's coefficients times its dual off a block of costs, from some sources to all targets."""
        sources, targets = self.source_factors[rows], self.target_factors
        for coefficient, members in self._by_coefficient((duals != 0) & (sources.member_counts() > 0)):
            of_sources, of_classes = sources.table[members][:, sources.class_of], targets.table[members]
            i = _taking_part(np.count_nonzero(of_sources, axis=0) > 0)
            j = _taking_part(np.count_nonzero(of_classes, axis=0)[targets.class_of] > 0)
            weighted = of_sources[:, i].T * duals[members]
            if of_classes.shape[1] < len(members):  # then it is less work to expand the product than its factor
                prices = (weighted @ of_classes).take(targets.class_of[j], axis=1)
            else:
                prices = weighted @ of_classes.take(targets.class_of[j], axis=1)
            if coefficient is not None and prices.size:
                prices *= coefficient(self.source_positions[rows[i], None], self.target_positions[None, j])
            cells = (i, j) if isinstance(i, slice) or isinstance(j, slice) else np.ix_(i, j)
            block[cells] -= prices

    def rows(self, arcs: Arcs) -> list[SideRow]:
        """Return the constraints as the model takes them."""
        matrix = self.on_arcs(arcs.tail, arcs.head)
        return [SideRow(name, matrix[[k]], self.at_least[k], self.at_most[k]) for k, name in enumerate(self.names)]

    def _by_coefficient(self, is_wanted: np.ndarray) -> Iterable[tuple[Coefficient | None, list[int]]]:
        members: dict[int, list[int]] = {}
        for position in np.flatnonzero(is_wanted).tolist():
            members.setdefault(id(self.coefficients[position]), []).append(position)
        return [(self.coefficients[positions[0]], positions) for positions in members.values()]


def largest_entries(matrix: sparse.csr_array) -> np.ndarray:
    """Return the size of each constraint's largest coefficient, or 1 if it has none."""
    largest = np.ones(matrix.shape[0])
    has_entries = np.diff(matrix.indptr) > 0
    largest[has_entries] = np.maximum.reduceat(np.abs(matrix.data), matrix.indptr[:-1][has_entries])
    return largest


def _taking_part(mask: np.ndarray) -> np.ndarray | slice:
    """Index the nodes of a mask, or all nodes if many are in it."""
    return slice(None) if mask.mean() > _MANY_NODES else np.flatnonzero(mask)


@dataclass(frozen=True)
class _Lookup:
    """The coefficients of a matrix or of sparse values."""

    values: Any

    def __call__(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        return self.values[i, j]


@dataclass(frozen=True)
class _CheckedFunction:
    """The caller's function, whose every result is checked."""

    name: str
    function: Coefficient

    def __call__(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        values = numbers(self.name, self.function(i.copy(), j.copy()))
        shape = np.broadcast_shapes(i.shape, j.shape)
        if values.shape not in (shape, i.shape, j.shape, ()):
            raise InputError(
                f"{self.name} must return a number for each pair of positions: shape {shape} for positions of shape "
                f"{i.shape} and {j.shape}, not {values.shape}. Index NumPy arrays with them, as in x[i] - y[j]."
            )
        return values


def _distances_of_pairs(costs: PointCosts, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """Take either a list of pairs, or a column of sources and a row of targets."""
    return costs.pairs(i, j) if i.ndim == 1 else costs.subset(i.ravel(), j.ravel()).dense()


def _as_list(constraints: Any) -> list[SideConstraint]:
    if constraints is None:
        return []
    listed = list(constraints) if isinstance(constraints, Iterable) else [constraints]
    if not all(isinstance(constraint, SideConstraint) for constraint in listed):
        raise InputError("constraints must be a list of sf.SideConstraint. Add a Pyomo constraint to result.model.")
    if len(listed) > MAX_SIDE_CONSTRAINTS:
        raise InputError(f"There are {len(listed):,} side constraints, and the limit is {MAX_SIDE_CONSTRAINTS:,}.")
    names = [constraint.name for constraint in listed]
    if len(set(names)) < len(names):
        repeated = {name: None for name in names if names.count(name) > 1}
        raise InputError(f"Several side constraints are named {listing(repeated)}. Give each a name of its own.")
    return listed


def _bound(name: str, given: Any) -> float:
    if np.ndim(given):
        raise InputError(f"{name} must be one number. Write a constraint for each bound.")
    return float(given) if given in (np.inf, -np.inf) else float(numbers(name, given))


def _factors(constraint: SideConstraint, coefficient: Coefficient | None, nodes: Nodes, axis: int) -> np.ndarray:
    """Return the factors of the sources (axis 0) or the targets. A node without a listed coefficient has zero."""
    side, count = ("sources", "targets")[axis], nodes.shape[axis]
    factors = _read_factors(f"{side} of {constraint.name!r}", getattr(constraint, side), getattr(nodes, side), count)
    if isinstance(coefficient, _Lookup) and isinstance(listed := coefficient.values, SparseValues):
        return factors * (np.bincount((listed.tail, listed.head)[axis], minlength=count) > 0)
    return factors


def _read_factors(name: str, given: Any, labels: pd.Index | None, count: int) -> np.ndarray:
    if given is None:
        return np.ones(count)
    if isinstance(given, Mapping):  # a node that is left out takes no part
        known = pd.RangeIndex(count) if labels is None else labels
        if unknown := [label for label in given if label not in known]:
            raise InputError(f"{name} names {listing(unknown)}, but the nodes are {listing(known)}.")
        given = [given.get(label, 0) for label in known]
    factors = numbers(name, aligned(name, given, labels, "the nodes"))
    if factors.shape != (count,):
        raise InputError(
            f"{name} must be a mask or a weight for each of the {count:,} nodes, not shape {factors.shape}."
        )
    return factors


def _coefficient(constraint: SideConstraint, nodes: Nodes) -> Coefficient | None:
    name, given = f"coefficient of {constraint.name!r}", constraint.coefficient
    if given is None:
        return None
    if isinstance(given, Distances):
        return _CheckedFunction(name, partial(_distances_of_pairs, given.costs(nodes)))
    if callable(given):
        return _CheckedFunction(name, given)
    if is_sparse(given):
        listed = read_sparse(name, given, nodes, default=0.0)
        numbers(name, listed.values)  # refuses the infinity that a cost may be
        return _Lookup(listed)
    matrix = numbers(name, nodes.in_order(name, given))
    if matrix.shape != nodes.shape:
        raise InputError(f"{name} must have shape {nodes.shape}, but has shape {matrix.shape}.")
    return _Lookup(matrix.copy())
