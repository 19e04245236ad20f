"""Sums and products that keep the digits which floating point would round away."""

import math
from typing import NamedTuple

import numpy as np

EPSILON = 2.0**-52
"""The spacing of floats at 1."""

_SPLITTER = 2.0**27 + 1  # cuts the 53 bits of a float into two halves


class GroupSums(NamedTuple):
    """Sums in twice the working precision: each is ``leading + trailing``, and ``leading`` has no rounding error."""

    leading: np.ndarray
    trailing: np.ndarray
    magnitude: np.ndarray  # the sum of the absolute values of the terms

    def subtracted_from(self, values: np.ndarray) -> np.ndarray:
        """Return ``values`` minus the sums, right to the last digits even where the two nearly cancel."""
        return (values - self.leading) - self.trailing


def two_difference(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ``a - b`` as it is rounded, and what the rounding took from it (Knuth's two-sum)."""
    difference = a - b
    b_part = a - difference
    return difference, (a - (difference + b_part)) + (b_part - b)


def exact_sums(groups: np.ndarray, a: np.ndarray, b: np.ndarray, group_count: int) -> GroupSums:
    """Sum ``a * b`` by group."""
    terms = a * b
    magnitude = np.bincount(groups, np.abs(terms), group_count)
    # Rounding every term to one coarse grid makes the sum of the rounded terms exact (Rump, Ogita and Oishi).
    grid = np.ldexp(4.0, np.frexp(magnitude)[1])[groups]
    leading = (terms + grid) - grid
    trailing = terms - leading
    if (np.abs(a) != 1).any():
        trailing += _product_errors(a, b, terms)
    return GroupSums(np.bincount(groups, leading, group_count), np.bincount(groups, trailing, group_count), magnitude)


def group_totals(groups: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    """Sum by group with one rounding, however many terms there are."""
    sums = exact_sums(groups, np.ones(len(values)), values, group_count)
    return sums.leading + sums.trailing


def running_totals(values: np.ndarray) -> np.ndarray:
    """Return the cumulative sums along the last axis, with one rounding each."""
    grid = np.ldexp(4.0, np.frexp(np.abs(values).sum(axis=-1, keepdims=True))[1])
    leading = (values + grid) - grid
    return np.cumsum(leading, axis=-1) + np.cumsum(values - leading, axis=-1)


def exact_dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return ``a @ b`` with one rounding of the sum, so that it is the same on every machine."""
    terms = a * b
    return math.fsum(terms[terms != 0].tolist())


def _product_errors(a: np.ndarray, b: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Return what rounding took from each product (Dekker)."""
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    return ((a_high * b_high - products) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut floats into a high and a low half, whose products with other halves are exact."""
    stretched = values * _SPLITTER
    high = stretched - (stretched - values)
    return high, values - high
