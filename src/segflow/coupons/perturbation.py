"""Break the ties of an allocation problem by noise on its values.

Where many candidates are worth the same, thousands of receipts change their choice at one price, and no prices give a
plan that nearly meets the limits. Noise makes them change one by one.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from segflow.coupons.allocation_problem import AllocationProblem

# The noise is up to these shares of the mean value. Much of it makes prices easy to find, and little makes them right.
_NOISE_SHARES = (0.2, 0.04, 0.008)

_TIE_SAMPLE = 2_000
_DISTINCT_SHARE = 0.9


def has_many_ties(problem: AllocationProblem) -> bool:
    """Tell whether a sample of the candidates repeats many of its values."""
    sample = problem.value[:: problem.n_candidates // _TIE_SAMPLE + 1]
    return len(np.unique(sample)) < _DISTINCT_SHARE * len(sample)


def perturbations(problem: AllocationProblem) -> Iterator[AllocationProblem]:
    """Yield the problem with less and less noise. A bound on such a problem does not hold for the true one."""
    noise = problem.value.mean() * np.random.default_rng(0).uniform(-1, 1, problem.n_candidates)
    for share in _NOISE_SHARES:
        yield replace(problem, value=problem.value + share * noise)
