"""Move the multipliers of the side constraints and of the total mass by a Newton step, within Sinkhorn's iteration.

Much of a change in a multiplier is undone by the nodes' own duals, which keep the amounts. So the step goes by the part
of each constraint's coefficients that no node duals can mimic.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from segflow.flows.column_generation.sinkhorn import Marginals
from segflow.models.arcs import Arcs
from segflow.support.jit import kernel

_NEGLIGIBLE_FLOW = 1e-4  # of the smaller of an arc's two amounts
_FULL = 0.999  # a node that uses this share of its limit is taken to be at it
_PROJECTION_SWEEPS = 20
_OVERRELAXATION = 1.5
_DAMPINGS = 1e-5 * 4.0 ** np.arange(14)  # as shares of each constraint's own curvature, in the order tried
_COORDINATE_SWEEPS = 100

# The trust region, in epsilons: for the typical change in a listed arc's reduced cost, and for that in its cost.
_REDUCED_COST_RADIUS, _COST_RADIUS = 2.0, 16.0
_LARGEST_SHORTENING = 2.0  # a step that is too long by less than this is shortened, and not damped further


class Step(NamedTuple):
    """The change in the multipliers, the changes in the nodes' duals that go with it, and its size in trust radii."""

    multipliers: np.ndarray
    u: np.ndarray
    v: np.ndarray
    size: float


def newton_step(
    arcs: Arcs,
    flows: np.ndarray,
    coefficients: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    multipliers: np.ndarray,
    marginals: Marginals,
    epsilon: float,
) -> Step:
    """Return the step that takes each constraint to its bound, or its multiplier to zero."""
    activity = coefficients @ flows
    matters = (multipliers != 0) | (activity < bounds[0]) | (activity > bounds[1])
    step = np.zeros(len(multipliers))
    if not matters.any():
        return Step(step, np.zeros(len(marginals.a)), np.zeros(len(marginals.b)), 0.0)
    coefficients = coefficients[matters]

    used = flows > _NEGLIGIBLE_FLOW * np.minimum(marginals.a[arcs.tail], marginals.b[arcs.head])
    by_source, by_target = _fit_by_node_duals(arcs[used], flows[used], coefficients[:, used], marginals)
    unexplained = coefficients - by_source[arcs.tail].T - by_target[arcs.head].T
    curvature = (unexplained * flows) @ unexplained.T / epsilon
    raw_moments = coefficients @ coefficients.T / len(arcs)
    unexplained_moments = unexplained @ unexplained.T / len(arcs)
    own_curvature = np.diag(np.where(raw_moments.diagonal() > 0, raw_moments.diagonal(), 1) / epsilon)

    # Levenberg and Marquardt: damp the step until it lies within the trust region.
    state = activity[matters], bounds[0][matters], bounds[1][matters], multipliers[matters]
    for damping in _DAMPINGS:
        change = np.zeros(len(coefficients))
        _ascend(curvature + damping * own_curvature, *state, change)
        size = max(
            math.sqrt(abs(change @ unexplained_moments @ change)) / (_REDUCED_COST_RADIUS * epsilon),
            math.sqrt(abs(change @ raw_moments @ change)) / (_COST_RADIUS * epsilon),
        )
        if size < _LARGEST_SHORTENING:
            break
    change /= max(size, 1)
    step[matters] = change
    return Step(step, -by_source @ change, -by_target @ change, size)


def _fit_by_node_duals(
    arcs: Arcs, flows: np.ndarray, coefficients: np.ndarray, marginals: Marginals
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each constraint's coefficients as a term for the source plus one for the target, weighted by the flows."""
    n, m = len(marginals.a), len(marginals.b)
    plan = sparse.csr_array((flows, arcs.head, np.searchsorted(arcs.tail, np.arange(n + 1))), shape=(n, m))
    transposed = plan.T
    weighted = coefficients * flows
    source_sums = np.column_stack([np.bincount(arcs.tail, row, n) for row in weighted])
    target_sums = np.column_stack([np.bincount(arcs.head, row, m) for row in weighted])
    per_sent = _inverse_if_priced(np.bincount(arcs.tail, flows, n), marginals.a, marginals.highest_u)
    per_received = _inverse_if_priced(np.bincount(arcs.head, flows, m), marginals.b, marginals.highest_v)

    by_source, by_target = source_sums * per_sent, np.zeros_like(target_sums, float)
    for sweep in range(_PROJECTION_SWEEPS):
        factor = _OVERRELAXATION if 0 < sweep < _PROJECTION_SWEEPS - 1 else 1.0
        by_target += factor * ((target_sums - transposed @ by_source) * per_received - by_target)
        by_source += factor * ((source_sums - plan @ by_target) * per_sent - by_source)
    return by_source, by_target


def _inverse_if_priced(totals: np.ndarray, amounts: np.ndarray, highest_dual: float) -> np.ndarray:
    """Return one over each node's flow, as a column. It is zero where the dual cannot move, at a node with slack."""
    is_priced = totals > (0 if highest_dual == np.inf else _FULL * amounts)
    return np.divide(1, totals, out=np.zeros(len(totals)), where=is_priced)[:, None]


@kernel
def _ascend(
    curvature: np.ndarray,
    activity: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    multipliers: np.ndarray,
    change: np.ndarray,
) -> None:
    """Maximize the quadratic model of the dual by coordinate ascent, and write the step into ``change``.

    A multiplier comes out positive at a lower bound, negative at an upper one, and zero in between.
    """
    for _ in range(_COORDINATE_SWEEPS):
        for k in range(len(change)):
            at_zero = activity[k] - curvature[k, k] * (multipliers[k] + change[k])
            for other in range(len(change)):
                at_zero += curvature[k, other] * change[other]
            change[k] = (min(max(at_zero, lower[k]), upper[k]) - at_zero) / curvature[k, k] - multipliers[k]
