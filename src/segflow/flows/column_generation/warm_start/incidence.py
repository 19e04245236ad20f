"""The constraint matrix of a list of arcs, with the products that Newton's method needs."""

from typing import NamedTuple

import numpy as np

from segflow.support.jit import kernel


class Incidence(NamedTuple):
    """An arc's column has 1 in the row of its tail, -1 in that of its head, and its side constraints' coefficients.

    Those are compressed by arc: the entries from ``starts[arc]`` on give a row and a coefficient each.
    """

    tail: np.ndarray
    head: np.ndarray
    starts: np.ndarray
    rows: np.ndarray
    coefficients: np.ndarray

    def prices(self, potentials: np.ndarray) -> np.ndarray:
        """Return what the potentials pay for each arc."""
        prices = np.empty(len(self.tail))
        _write_prices(self, potentials, prices)
        return prices

    def activity(self, flows: np.ndarray, row_count: int) -> np.ndarray:
        """Return the net outflow of each node, and then the value of each side constraint."""
        activity = np.zeros(row_count)
        _add_activity(self, flows, activity)
        return activity


@kernel
def _write_prices(incidence: Incidence, potentials: np.ndarray, prices: np.ndarray) -> None:
    tail, head, starts, rows, coefficients = incidence
    for arc in range(len(tail)):
        price = potentials[tail[arc]] - potentials[head[arc]]
        for entry in range(starts[arc], starts[arc + 1]):
            price += coefficients[entry] * potentials[rows[entry]]
        prices[arc] = price


@kernel
def _add_activity(incidence: Incidence, flows: np.ndarray, activity: np.ndarray) -> None:
    tail, head, starts, rows, coefficients = incidence
    for arc in range(len(tail)):
        activity[tail[arc]] += flows[arc]
        activity[head[arc]] -= flows[arc]
        for entry in range(starts[arc], starts[arc + 1]):
            activity[rows[entry]] += coefficients[entry] * flows[arc]


@kernel
def add_response(
    incidence: Incidence, arcs: np.ndarray, slopes: np.ndarray, step: np.ndarray, change: np.ndarray
) -> None:
    """Add the change in activity for a step in the potentials, if the flows of some arcs have these slopes."""
    tail, head, starts, rows, coefficients = incidence
    for arc in arcs:
        price = step[tail[arc]] - step[head[arc]]
        for entry in range(starts[arc], starts[arc + 1]):
            price += coefficients[entry] * step[rows[entry]]
        flow = slopes[arc] * price
        change[tail[arc]] += flow
        change[head[arc]] -= flow
        for entry in range(starts[arc], starts[arc + 1]):
            change[rows[entry]] += coefficients[entry] * flow
