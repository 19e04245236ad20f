"""The Newton step on the duals of the entropic problem.

The step is primal and dual: each arc keeps an exponent of its own, which follows that of the duals only as fast as the
linear model can be trusted. So an arc that would blow up does not shorten the step of all the others, as it would in a
line search. Circuit simulators limit their diodes in the same way.
"""

import math

import numpy as np

from segflow.flows.column_generation.warm_start.incidence import Incidence, add_response
from segflow.flows.column_generation.warm_start.laplacian import Cholesky, substitute
from segflow.support.jit import kernel

ENTERING = -3.0
"""The exponent up to which an arc may jump in one step."""

_NEGLIGIBLE = -12.0  # an arc with a lower exponent carries nothing
_LONGEST_LAG = 10.0  # an exponent that is further behind counts as no greater an error
_TOLERANCE = 0.05  # the share of the residual that conjugate gradients may leave
_MOST_ITERATIONS = 30


@kernel
def linearize(
    wanted: np.ndarray,
    exponent: np.ndarray,
    usage: np.ndarray,
    is_capped: np.ndarray,
    in_tree: np.ndarray,
    error: float,
    predicted: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """Write each arc's usage at the ``wanted`` exponent under the linear model, and the model's slope.

    A part of the network that hangs by an empty arc would fly far past its place. So an arc of the spanning tree is
    made stiff enough that a flow of the size of the ``error`` only doubles its distance from being tight.
    """
    for arc in range(len(wanted)):
        slope = usage[arc] * (1 - usage[arc]) if is_capped[arc] else usage[arc]
        predicted[arc] = usage[arc] + slope * (wanted[arc] - exponent[arc])
        distance = max(abs(exponent[arc]), abs(wanted[arc])) - ENTERING
        slopes[arc] = slope + error / distance if in_tree[arc] else slope


@kernel
def follow(
    wanted: np.ndarray, most_flow: np.ndarray, is_capped: np.ndarray, exponent: np.ndarray, usage: np.ndarray
) -> float:
    """Move each exponent toward the ``wanted`` one, and write the usage. Return the flow by which they still lag."""
    lag = 0.0
    for arc in range(len(wanted)):
        # The room that is left on a nearly full arc behaves as the flow on a nearly empty one.
        sign = -1.0 if is_capped[arc] and exponent[arc] > 0 else 1.0
        old, goal = sign * exponent[arc], sign * wanted[arc]
        new = goal
        if goal > max(old, ENTERING):  # the usage grows as the linear model said, and not exponentially
            new = max(old + math.log(1 + (goal - old)), ENTERING)
        share = math.exp(new) if new > _NEGLIGIBLE else 0.0
        if is_capped[arc]:
            share /= 1 + share
        exponent[arc], usage[arc] = sign * new, share if sign > 0 else 1 - share
        lag += most_flow[arc] * share * min(goal - new, _LONGEST_LAG)
    return lag


def solve_roughly(
    incidence: Incidence,
    slopes: np.ndarray,
    in_tree: np.ndarray,
    ground: np.ndarray,
    side_curvature: np.ndarray,
    shortfall: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Solve Newton's system, whose matrix is ``incidence @ slopes @ incidence.T`` plus the ``ground`` of each row.

    ``side_curvature`` is the matrix's diagonal in the rows of the side constraints. The ``weights`` say how much each
    row's residual matters, and a row of weight zero keeps its potential.
    """
    arcs, nodes = np.flatnonzero(slopes).astype(np.uint32), len(ground) - len(side_curvature)
    factor = Cholesky.of(arcs, incidence.tail, incidence.head, slopes, in_tree, ground[:nodes])
    residual, step = shortfall * (weights > 0), np.zeros(len(shortfall))
    enough = _TOLERANCE * min(dot(np.abs(residual), weights), 1)
    _conjugate_gradients(incidence, arcs, slopes, ground, factor, side_curvature, weights, enough, residual, step)
    return step


@kernel
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """Return the inner product. BLAS would wake its threads for it, which takes longer than the sum."""
    total = 0.0
    for position in range(len(first)):
        total += first[position] * second[position]
    return total


@kernel
def _conjugate_gradients(
    incidence: Incidence,
    arcs: np.ndarray,
    slopes: np.ndarray,
    ground: np.ndarray,
    factor: Cholesky,
    side_curvature: np.ndarray,
    weights: np.ndarray,
    enough: float,
    residual: np.ndarray,
    step: np.ndarray,
) -> None:
    nodes, last_size = len(factor.order), np.inf
    search, preconditioned, change = np.zeros(len(step)), np.zeros(len(step)), np.zeros(len(step))
    for _ in range(_MOST_ITERATIONS):
        left = 0.0
        for row in range(len(step)):
            left += weights[row] * abs(residual[row])
            preconditioned[row] = residual[row] if row < nodes else residual[row] / side_curvature[row - nodes]
        if not left > enough:
            return
        substitute(factor, preconditioned)
        size = dot(residual, preconditioned)
        for row in range(len(step)):
            search[row] = preconditioned[row] + size / last_size * search[row]
            change[row] = ground[row] * search[row]
        add_response(incidence, arcs, slopes, search, change)
        length, last_size = size / dot(search, change), size
        if not 0 < length < np.inf:
            return
        for row in range(len(step)):
            step[row] += length * search[row]
            residual[row] -= length * change[row] * (weights[row] > 0)
