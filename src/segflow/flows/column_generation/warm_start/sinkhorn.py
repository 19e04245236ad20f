"""Sinkhorn's scaling of the flows on a list of arcs, which mends at once what is wrong at a single node."""

import math

import numpy as np

from segflow.support.jit import kernel

_LARGEST_FACTOR = 1e3


@kernel
def scale_to_amounts(
    ends: np.ndarray,
    amounts: np.ndarray,
    most_flow: np.ndarray,
    is_capped: np.ndarray,
    usage: np.ndarray,
    exponent: np.ndarray,
) -> None:
    """Scale the flows ``most_flow * usage`` in place, so that each node in ``ends`` meets its amount.

    The usage is ``exp(exponent)``. On a capped arc it is the logistic function of the exponent, so its odds are scaled.
    """
    factors, logarithms = np.zeros(len(amounts)), np.zeros(len(amounts))
    for arc in range(len(ends)):
        factors[ends[arc]] += most_flow[arc] * usage[arc]
    for node in range(len(amounts)):
        if factors[node] > 0:
            factors[node] = min(max(amounts[node] / factors[node], 1 / _LARGEST_FACTOR), _LARGEST_FACTOR)
            logarithms[node] = math.log(factors[node])
    for arc in range(len(ends)):
        scaled = usage[arc] * factors[ends[arc]]
        usage[arc] = scaled / (1 - usage[arc] + scaled) if is_capped[arc] and scaled > 0 else scaled
        exponent[arc] += logarithms[ends[arc]]
