"""Sinkhorn's iteration on a list of arcs, which solves the transportation problem with entropic regularization.

The flow on an arc is ``exp(-reduced_cost / epsilon)``, and ``epsilon`` is in the units of the costs. The smaller it is,
the nearer the answer is to the optimum.
"""

import math
from dataclasses import dataclass

import numpy as np

from segflow.models.arcs import Arcs
from segflow.support.jit import kernel

_NEGLIGIBLE_EXPONENT = 30.0  # an arc that is more epsilons than this from tight is left out of the sweeps
_LARGEST_EXPONENT = 40.0  # the most epsilons by which one call moves a dual

# Over-relaxation carries a correction across the network many times as fast. The first and last sweeps do without.
_OVERRELAXATION = 0.95
_PLAIN_FIRST_SWEEPS, _PLAIN_LAST_SWEEPS = 3, 2


@dataclass(frozen=True)
class Marginals:
    """The amounts of both sides, all positive, and the highest dual of each side: 0 if its amounts are only limits."""

    a: np.ndarray
    b: np.ndarray
    highest_u: float
    highest_v: float


def sinkhorn(
    arcs: Arcs, cost: np.ndarray, marginals: Marginals, v: np.ndarray, epsilon: float, sweeps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scale rows and columns to their amounts in turn, from the targets' duals ``v``. Return both duals and the flows.

    The arcs are sorted by source.
    """
    a, b = marginals.a, marginals.b
    u, flows = np.empty(len(a)), np.zeros(len(arcs))
    tight_v, starts = np.empty(len(b)), np.zeros(len(a) + 1, np.uint32)
    kept, heads, weights = np.empty(len(arcs), np.uint32), np.empty(len(arcs), np.uint32), np.empty(len(arcs))
    _tighten(arcs.tail, arcs.head, cost, v, marginals.highest_u, marginals.highest_v, u, tight_v)
    count = _gibbs_kernel(arcs.tail, arcs.head, cost, u, tight_v, epsilon, starts, kept, heads, weights)

    row_limits = _scaling_for(marginals.highest_u - u, epsilon)
    column_limits = _scaling_for(marginals.highest_v - tight_v, epsilon)
    rows, columns = np.ones(len(a)), _scaling_for(v - tight_v, epsilon)
    _sweep(starts, heads, weights, a, b, row_limits, column_limits, sweeps, rows, columns)

    kept = kept[:count]
    flows[kept] = weights[:count] * np.repeat(rows, np.diff(starts)) * columns.take(heads[:count])
    u = np.minimum(u + epsilon * np.log(rows), marginals.highest_u)
    return u, np.minimum(tight_v + epsilon * np.log(columns), marginals.highest_v), flows


def _scaling_for(dual_change: np.ndarray, epsilon: float) -> np.ndarray:
    limit = _LARGEST_EXPONENT * epsilon
    return np.exp(np.minimum(np.maximum(dual_change, -limit), limit) / epsilon)


@kernel
def _tighten(
    tail: np.ndarray,
    head: np.ndarray,
    cost: np.ndarray,
    v: np.ndarray,
    highest_u: float,
    highest_v: float,
    u: np.ndarray,
    tight_v: np.ndarray,
) -> None:
    """Raise every dual until one of its arcs is tight, so that no row or column of the kernel underflows."""
    for source in range(len(u)):
        u[source] = highest_u
    for arc in range(len(tail)):
        u[tail[arc]] = min(u[tail[arc]], cost[arc] - v[head[arc]])
    for target in range(len(v)):
        tight_v[target] = highest_v
    for arc in range(len(tail)):
        tight_v[head[arc]] = min(tight_v[head[arc]], cost[arc] - u[tail[arc]])
    for duals in (u, tight_v):
        for node in range(len(duals)):
            if duals[node] == np.inf:  # it has no arcs
                duals[node] = 0.0


@kernel
def _gibbs_kernel(
    tail: np.ndarray,
    head: np.ndarray,
    cost: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    epsilon: float,
    starts: np.ndarray,
    kept: np.ndarray,
    heads: np.ndarray,
    weights: np.ndarray,
) -> int:
    """Write the weights of the arcs that matter as compressed sparse rows, and return their number."""
    count = 0
    for arc in range(len(tail)):
        exponent = max((cost[arc] - u[tail[arc]]) - v[head[arc]], 0.0) / epsilon
        if exponent < _NEGLIGIBLE_EXPONENT:
            kept[count], heads[count], weights[count] = arc, head[arc], math.exp(-exponent)
            starts[tail[arc] + 1] += 1
            count += 1
    for source in range(len(u)):
        starts[source + 1] += starts[source]
    return count


@kernel
def _sweep(
    starts: np.ndarray,
    heads: np.ndarray,
    weights: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    row_limits: np.ndarray,
    column_limits: np.ndarray,
    sweeps: int,
    rows: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Update the scalings ``rows`` and ``columns`` in place."""
    received = np.zeros(len(b))
    for sweep in range(sweeps):
        push = _OVERRELAXATION if _PLAIN_FIRST_SWEEPS <= sweep < sweeps - _PLAIN_LAST_SWEEPS else 0.0
        for source in range(len(a)):
            sent = 0.0
            for arc in range(starts[source], starts[source + 1]):
                sent += weights[arc] * columns[heads[arc]]
            scaling = _rescaled(rows[source], a[source], sent, row_limits[source], push)
            rows[source] = scaling
            for arc in range(starts[source], starts[source + 1]):
                received[heads[arc]] += weights[arc] * scaling
        for target in range(len(b)):
            columns[target] = _rescaled(columns[target], b[target], received[target], column_limits[target], push)
            received[target] = 0.0


@kernel
def _rescaled(old: float, amount: float, unscaled_total: float, limit: float, push: float) -> float:
    growth = amount / (old * unscaled_total + 1e-100)
    new = old * growth * (1 - push + push * min(growth, 2.0))
    return min(max(new, 1e-30), limit)
