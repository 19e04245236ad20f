"""The distances and scores of a comparison, by the formulas in docs/comparison.md."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wasserstein_distance

# Binning moves a row to the middle of its bin, and a default bin holds a twentieth of the rows.
_BINNING_ERROR = 0.5 / 20


def chi_squared_distance(segment, baseline):
    """The root chi-squared distance between two columns of categories, none of which is rare."""
    shares = pd.concat([segment.value_counts(normalize=True), baseline.value_counts(normalize=True)], axis=1)
    a, b = shares.fillna(0).to_numpy().T
    return np.sqrt(0.5 * np.sum((a - b) ** 2 / (a + b)))


def categorical_score(segment, baseline):
    """The distance over that of a segment which lies wholly in the baseline's smallest level."""
    smallest = baseline.value_counts(normalize=True).min()
    return chi_squared_distance(segment, baseline) / np.sqrt((1 - smallest) / (1 + smallest))


def percentile_distance(segment, baseline):
    """The EMD between two numeric columns, with no bins. A value stands at its mid-percentile over both sides."""
    sides = [np.sort(segment), np.sort(baseline)]

    def mid_percentiles(values):
        shares_below = [np.searchsorted(side, values, end) / len(side) for side in sides for end in ("left", "right")]
        return np.mean(shares_below, axis=0)

    return wasserstein_distance(*map(mid_percentiles, sides))


def assert_comparison(result, segment, baseline, *, numbers, categories):
    """Check the sizes, and the distance on each of these columns, against the rows themselves."""
    assert result.sizes == (len(segment), len(baseline))
    distances = result.attributes["distance"]
    for name in categories:
        assert distances[name] == pytest.approx(chi_squared_distance(segment[name], baseline[name]), rel=1e-9)
    for name in numbers:
        unbinned = percentile_distance(segment[name], baseline[name])
        assert distances[name] == pytest.approx(unbinned, abs=_BINNING_ERROR)

        # Between the bins that segflow chose, the distance is exact.
        a, b = result.profile(name).to_numpy().T
        pooled = (a + b) / 2
        positions = np.cumsum(pooled) - pooled / 2
        assert distances[name] == pytest.approx(wasserstein_distance(positions, positions, a, b), rel=1e-6)
