"""The chi-squared distance between two sides on a categorical attribute, and its worst case.

Shares lie along the last axis, so each function takes one pair of sides or a stack of bootstrap resamples.
"""

import numpy as np

from segflow.segments.scoring.profile import RARE, Profile
from segflow.segments.settings import Method


def distance(a: np.ndarray, b: np.ndarray, method: Method) -> np.ndarray:
    """Return the symmetric chi-squared distance between the shares ``a`` and ``b``, which is at most 1.

    Examples
    --------
    >>> float(distance(np.array([1.0, 0.0]), np.array([0.0, 1.0]), Method()))
    1.0
    """
    denominator = np.where(a + b > 0, a + b, 1)  # a level that neither side holds adds nothing
    squared = 0.5 * ((a - b) ** 2 / denominator).sum(axis=-1)
    return _in_chosen_form(squared, method)


def worst_case(profile: Profile, baseline: np.ndarray, method: Method) -> np.ndarray:
    """Return the distance from the ``baseline`` shares to a segment that is all in the baseline's smallest level."""
    is_common = profile.rows >= RARE * profile.rows.sum()
    candidates = baseline[..., is_common] if is_common.sum() > 1 else baseline
    smallest = candidates.min(axis=-1)
    squared = (1 - smallest) / (1 + smallest)
    return _in_chosen_form(squared, method)


def _in_chosen_form(squared: np.ndarray, method: Method) -> np.ndarray:
    return np.sqrt(squared) if method.chi_squared == "root" else squared
