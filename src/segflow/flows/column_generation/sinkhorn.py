"""Sinkhorn's iteration on a list of arcs, which solves the transportation problem with entropic regularization.

The regularization ``epsilon`` is in the units of the costs. The smaller it is, the nearer the answer is to the optimum.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from segflow.flows.column_generation.pricing import c_transform
from segflow.models.arcs import Arcs
from segflow.solver.stats import Tracker

_LARGEST_EXPONENT = 200  # an arc that is more epsilons than this from tight weighs next to nothing
_SMALLEST_SCALING, _LARGEST_SCALING = 1e-60, 1e60

# Over-relaxation carries a correction across the network many times as fast. The first and last sweeps do without.
_OVERRELAXATION = 0.9
_PLAIN_FIRST_SWEEPS, _PLAIN_LAST_SWEEPS = 5, 2


@dataclass(frozen=True)
class EntropicPlan:
    """The duals ``u`` of the sources and ``v`` of the targets, and how much the plan uses each arc."""

    u: np.ndarray
    v: np.ndarray
    arcs: Arcs
    usage: np.ndarray  # an arc's share of its source's amount, plus its share of its target's
    epsilon: float


def sinkhorn(
    arcs: Arcs, a: np.ndarray, b: np.ndarray, v: np.ndarray, epsilons: np.ndarray, sweeps: int, tracker: Tracker
) -> EntropicPlan:
    """Scale rows to ``a`` and columns to ``b`` in turn, at each epsilon, from the duals ``v``.

    The arcs are sorted by source.
    """
    row_starts = np.searchsorted(arcs.tail, np.arange(len(a) + 1))
    for epsilon in epsilons:
        tracker.check_deadline()
        # Every node's best arc is made tight, so that no row or column of the kernel underflows.
        reduced = arcs.cost - v[arcs.head] - c_transform(arcs, v, len(a))[arcs.tail]
        target_slack = c_transform(Arcs(arcs.head, arcs.tail, reduced), np.zeros(len(a)), len(b))
        weights = np.exp(-np.minimum(reduced - target_slack[arcs.head], _LARGEST_EXPONENT * epsilon) / epsilon)
        kernel = sparse.csr_array((weights, arcs.head, row_starts), shape=(len(a), len(b)))
        row_scaling, column_scaling = _balance(kernel, a, b, sweeps)
        v = v + target_slack + epsilon * np.log(column_scaling)
    flows = weights * row_scaling[arcs.tail] * column_scaling[arcs.head]
    usage = flows / a[arcs.tail] + flows / b[arcs.head]
    return EntropicPlan(c_transform(arcs, v, len(a)), v, arcs, usage, epsilon)


def _balance(kernel: sparse.csr_array, a: np.ndarray, b: np.ndarray, sweeps: int) -> tuple[np.ndarray, np.ndarray]:
    transposed = kernel.T
    rows, columns = np.ones(len(a)), np.ones(len(b))
    for sweep in range(sweeps):
        overrelax = _PLAIN_FIRST_SWEEPS <= sweep < sweeps - _PLAIN_LAST_SWEEPS
        rows = _rescaled(rows, a, kernel @ columns, overrelax)
        columns = _rescaled(columns, b, transposed @ rows, overrelax)
    return rows, columns


def _rescaled(old: np.ndarray, amounts: np.ndarray, sums: np.ndarray, overrelax: bool) -> np.ndarray:
    new = amounts / (sums + _SMALLEST_SCALING)
    if overrelax:
        growth = np.minimum(new / old, 2)
        new *= 1 - _OVERRELAXATION + _OVERRELAXATION * growth
    np.maximum(new, _SMALLEST_SCALING, out=new)
    return np.minimum(new, _LARGEST_SCALING, out=new)
