"""The Earth Mover's Distance in one dimension, without a solver."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from segflow.errors import InputError
from segflow.flows.north_west_corner import north_west_corner
from segflow.flows.problem.samples import Sample, samples


def emd_1d(
    a_values: ArrayLike,
    b_values: ArrayLike,
    a_weights: ArrayLike | None = None,
    b_weights: ArrayLike | None = None,
    *,
    p: float = 1,
) -> float:
    """Return the mean of ``|x - y| ** p`` when both sides are matched in order, which is optimal in one dimension.

    This is the closed form: much faster than :func:`emd`, but only a number, with no plan, duals or model. No root
    is taken, so ``p=2`` equals ``emd(..., metric="sqeuclidean").cost``.

    Examples
    --------
    >>> emd_1d([0, 1, 3], [5, 6, 8])
    5.0
    """
    if not (isinstance(p, Real) and 1 <= p < np.inf):
        raise InputError(f"p must be a number of at least 1, not {p!r}. For other costs, use sf.transport.")
    a, b = samples(a_values, b_values, a_weights, b_weights)
    if a.points.shape[1] != 1:
        raise InputError("a_values and b_values must be flat lists of numbers. For points, use sf.emd.")
    if a.weights is None and b.weights is None:
        x, y = np.sort(a.points[:, 0]), np.sort(b.points[:, 0])
        if len(x) == len(y):
            return float(np.mean(np.abs(x - y) ** p))
        # Whole amounts keep the running totals exact.
        source, target, flow = north_west_corner(np.full(len(x), len(y)), np.full(len(y), len(x)))
        flow /= len(x) * len(y)
    else:
        x, a_shares = _sorted(a)
        y, b_shares = _sorted(b)
        source, target, flow = north_west_corner(a_shares, b_shares)
    return float(np.sum(flow * np.abs(x[source] - y[target]) ** p))


def _sorted(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(sample.points[:, 0])
    return sample.points[order, 0], sample.shares()[order]
