"""Break the ties of an allocation problem by noise on its values.

Where many candidates are worth the same, thousands of receipts change their choice at one price, and no prices give a
plan that nearly meets the limits. Noise makes them change one by one.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from segflow.coupons.allocation.problem import AllocationProblem

# The noise is up to these shares of the mean value. Much of it makes prices easy to find, and little makes them right.
_NOISE_SHARES = (0.2, 0.04, 0.008)

_TIE_SAMPLE = 2_000
_TIE_DIGITS = 9  # numbers that agree in about so many digits are tied
_DISTINCT_SHARE = 0.9


def has_many_ties(problem: AllocationProblem) -> bool:
    """Tell whether a sample of the candidates repeats many values, or many ratios of cost to value.

    Candidates that come from one offer share its ratio. That stalls the search for prices only where a budget and
    print limits are priced together.
    """
    sample = slice(None, None, problem.n_candidates // _TIE_SAMPLE + 1)
    values = problem.value[sample]
    if _repeat_often(values):
        return True
    has_both_limits = problem.limits.budget < np.inf and bool(np.isfinite(problem.limits.prints).any())
    return has_both_limits and _repeat_often(problem.cost[sample] / values)


def _repeat_often(numbers: np.ndarray) -> bool:
    mantissas, exponents = np.frexp(numbers)
    rounded = np.ldexp(mantissas.round(_TIE_DIGITS), exponents)
    return len(np.unique(rounded)) < _DISTINCT_SHARE * len(numbers)


def perturbations(problem: AllocationProblem) -> Iterator[AllocationProblem]:
    """Yield the problem with less and less noise. A bound on such a problem does not hold for the true one."""
    noise = problem.value.mean() * np.random.default_rng(0).uniform(-1, 1, problem.n_candidates)
    for share in _NOISE_SHARES:
        yield replace(problem, value=problem.value + share * noise)
