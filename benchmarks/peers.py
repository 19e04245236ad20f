"""The libraries that only the benchmarks need, and the way in which POT is called."""

from functools import cache

import pytest
from scipy.spatial.distance import cdist

UNCAPPED = {"numItermax": 2**31 - 1}  # by default POT stops early, with a plan that is not optimal


@cache
def require(module):
    """Return a module of the ``bench`` extra, or skip the test if it is not installed."""
    return pytest.importorskip(module, reason=f"needs {module}, from the bench extra")


def pot_on_costs(a, b, cost):
    """Return POT's least cost."""
    return require("ot").emd2(a, b, cost, **UNCAPPED)


def pot_on_points(x, y, a, b, metric):
    """Return POT's least cost between points. It needs the cost matrix, so making that is part of its time."""
    return pot_on_costs(a, b, cdist(x, y, metric))


def pot_partial(a, b, cost, mass):
    """Return POT's least cost of moving only ``mass``."""
    return require("ot").partial.partial_wasserstein2(a, b, cost, mass, **UNCAPPED)
