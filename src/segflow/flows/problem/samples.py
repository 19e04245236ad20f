"""Check weighted values or points, the input of an Earth Mover's Distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from segflow.errors import InputError
from segflow.solver.lp.exact_arithmetic import running_totals
from segflow.support.checks import aligned, amounts, labels_of, numbers


@dataclass(frozen=True)
class Sample:
    """Points of shape ``(n, d)``, and their weights if they differ."""

    points: np.ndarray
    weights: np.ndarray | None

    def shares(self) -> np.ndarray:
        """Return the weights, scaled to sum to 1."""
        return shares(np.ones(len(self.points)) if self.weights is None else self.weights)


def shares(weights: np.ndarray) -> np.ndarray:
    """Scale along the last axis to a sum of 1."""
    return weights / running_totals(weights)[..., -1:]


def points(name: str, values: Any) -> np.ndarray:
    """Return values ``(n,)`` or points ``(n, d)`` as a table of points."""
    array = numbers(name, values)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} must hold at least one value (n,) or point (n, d), but has shape {array.shape}.")
    return array.reshape(len(array), -1)


def samples(a_values: Any, b_values: Any, a_weights: Any, b_weights: Any) -> tuple[Sample, Sample]:
    """Check both sides."""
    b_values = aligned("b_values", b_values, labels_of(a_values, 1), "a_values", axis=1)
    a, b = _sample("a", a_values, a_weights), _sample("b", b_values, b_weights)
    if a.points.shape[1] != b.points.shape[1]:
        raise InputError(
            f"a_values and b_values must have as many coordinates, not {a.points.shape[1]} and {b.points.shape[1]}."
        )
    return a, b


def _sample(side: str, values: Any, weights: Any) -> Sample:
    places, name = points(f"{side}_values", values), f"{side}_weights"
    if weights is None:
        return Sample(places, None)
    weights = amounts(name, aligned(name, weights, labels_of(values), f"{side}_values"))
    if len(weights) != len(places):
        raise InputError(f"{name} must hold a weight for each of the {len(places)} {side}_values, not {len(weights)}.")
    if not weights.any():
        raise InputError(f"{name} is all zero. At least one weight must be positive.")
    return Sample(places, weights)
