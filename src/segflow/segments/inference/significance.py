"""P-values: can sampling noise explain a difference?

The test is a permutation test on the binned counts. Where the counts are large, its limiting distribution takes its
place. ``counts`` has shape (3, 2, bins): the rows, weight and squared weight of each side in each bin. A ``table`` is
the contingency table of the two sides by the bins.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from segflow.segments.counting.tally import LAYERS
from segflow.segments.inference.effective_size import effective_table, is_proper_share
from segflow.segments.scoring.profile import BASELINE, SEGMENT, Profile
from segflow.segments.settings import Method
from segflow.support.level import LEVEL, POWER

# A comparison is too small if it would find a score of this size with less than the usual power.
_SCORE_TO_DETECT = 0.2

# The permutation test.
_ENOUGH_EXTREMES = 20  # permutations as extreme as the data, after which the p-value is known well enough
_FIRST_BATCH = 200
_TIE_TOLERANCE = 1e-9  # relative; a permutation that falls short of the data only by rounding is as extreme

# The test on a line.
_MIN_VARIANCE_FOR_LIMIT = 25  # of the smaller side's cumulative counts, from which they are close enough to normal
_FAR_TAIL = 8  # standard deviations, beyond which the normal tail needs no simulation
_MANY_STEPS = 50  # a bridge with this many steps is simulated on fewer paths, which bounds the work
_PATHS, _PATHS_FOR_MANY_STEPS = 2000, 500

# The test on categories.
_MIN_EXPECTED_COUNT = 0.1  # a level that is expected less often would count as a surprise whenever it appears
_MIN_EXPECTED_FOR_LIMIT = 10
_MAX_LEVELS_TO_PERMUTE = 200
_ZERO_VARIANCE = 1e-9
_TINY = 1e-300  # keeps an empty level from dividing by zero

# The test on a grid.
_MAX_BINS_UNMERGED = 5  # on one axis

Statistic = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""A function of one side's counts, or of a stack of them, and of the pooled counts of both sides."""


def p_value(profile: Profile, method: Method, permutations: int) -> float:
    """Return the probability of a difference this large if both sides came from one population."""
    if profile.is_categorical:
        return category_p_value(profile.counts, permutations)
    if profile.is_joint:
        return category_p_value(_coarser_grid(profile), permutations)
    p_of_line = line_p_value(profile.counts, profile.bins.gaps(method.scale), permutations)
    point_mass = profile.point_mass(method.scale)
    if point_mass is None:
        return p_of_line
    # The score is the higher of two, so both are tested, with Bonferroni's correction.
    p_of_point_mass = category_p_value(point_mass.counts, permutations)
    return min(2 * p_of_line, 2 * p_of_point_mass, 1.0)


def _coarser_grid(profile: Profile) -> np.ndarray:
    """Merge neighboring bins in pairs along each long axis, because a test on fewer cells has more power."""
    x_bins, y_bins = profile.axes
    grid = profile.counts.reshape(LAYERS, 2, len(x_bins), len(y_bins))
    for axis, bins in ((-2, x_bins), (-1, y_bins)):
        length = len(bins)
        step = 2 if length > _MAX_BINS_UNMERGED and bins.kind != "categorical" else 1
        grid = np.add.reduceat(grid, np.arange(0, length, step), axis=axis)
    return grid.reshape(LAYERS, 2, -1)


def line_p_value(counts: np.ndarray, gaps: np.ndarray, permutations: int) -> float:
    """Test the Earth Mover's Distance between bins that are ``gaps`` apart."""
    table = effective_table(counts, ordered=True)
    sizes = table.sum(axis=1)
    pooled = table.sum(axis=0)
    share_below_gap = np.cumsum(pooled)[:-1] / table.sum()
    varies = is_proper_share(share_below_gap) & (gaps > 0)
    if not varies.any():
        return 1.0

    def distance_to_pooled(side: np.ndarray, pooled: np.ndarray) -> np.ndarray:
        excess = side / side.sum(axis=-1, keepdims=True) - pooled / pooled.sum()
        return np.abs(np.cumsum(excess, axis=-1)[..., :-1]) @ gaps

    # Each gap counts as much as it adds to the distance under pure noise.
    deviation = np.sqrt((share_below_gap * (1 - share_below_gap))[varies])
    variance_of_one_row = np.average(deviation**2, weights=gaps[varies] * deviation)
    if sizes.min() * variance_of_one_row < _MIN_VARIANCE_FOR_LIMIT:
        return _permutation_p_value(table, distance_to_pooled, permutations)

    # In the limit, the segment's cumulative excess is a Brownian bridge times this factor.
    noise_scale = np.sqrt(sizes[BASELINE] / sizes[SEGMENT] / (sizes.sum() - 1))
    area = float(distance_to_pooled(table[SEGMENT], pooled)) / noise_scale
    return _brownian_bridge_p_value(share_below_gap[varies], gaps[varies], area)


def _brownian_bridge_p_value(times: np.ndarray, widths: np.ndarray, area: float) -> float:
    """Return the probability that a Brownian bridge B has ``sum(widths * abs(B(times))) >= area``.

    It is estimated by importance sampling: the paths are shifted so that their mean signed area is ``area``, and each
    is weighted by its likelihood ratio.
    """
    covariance = np.minimum.outer(times, times) - np.outer(times, times)
    deviation = np.sqrt(widths @ covariance @ widths)  # of the signed area
    z = area / deviation
    if z > _FAR_TAIL:  # so far out, a large area means a bridge that stays on one side of zero
        return float(2 * special.ndtr(-z))

    step_variances = np.diff(times, prepend=0, append=1)
    walks = np.cumsum(_standard_normals(len(step_variances)) * np.sqrt(step_variances), axis=1)
    bridges = walks[:, :-1] - times * walks[:, -1:]
    shifted = bridges + z * (covariance @ widths) / deviation
    # The ratio is to an even mixture of the upward and the downward shift, which are alike by symmetry.
    likelihood_ratio = np.exp(z**2 / 2) / np.cosh(z * (shifted @ widths) / deviation)
    is_extreme = np.abs(shifted) @ widths >= area
    return min(float(np.mean(likelihood_ratio * is_extreme)), 1.0)


@cache
def _standard_normals(steps: int) -> np.ndarray:
    """Return the same draws on every call, with a row for each path."""
    paths = _PATHS if steps < _MANY_STEPS else _PATHS_FOR_MANY_STEPS
    return np.random.default_rng(0).normal(size=(paths, steps))


def category_p_value(counts: np.ndarray, permutations: int) -> float:
    """Test Pearson's chi-squared statistic."""
    table = _pool_unexpected_levels(effective_table(counts, ordered=False))
    levels = table.shape[1]
    if levels < 2:
        return 1.0
    sizes = table.sum(axis=1)
    pooled = table.sum(axis=0)
    total = table.sum()

    least_expected_count = pooled.min() * sizes.min() / total
    if levels <= _MAX_LEVELS_TO_PERMUTE and least_expected_count < _MIN_EXPECTED_FOR_LIMIT:
        return _permutation_p_value(table, _chi_squared_to_pooled, permutations)

    # The limit is a scaled chi-squared distribution with the statistic's exact mean and variance.
    pearson = float(_chi_squared_to_pooled(table[SEGMENT], pooled)) * total * sizes[SEGMENT] / sizes[BASELINE]
    mean, variance = _haldane_moments(pooled, sizes, total)
    if variance > _ZERO_VARIANCE:
        return float(special.gammaincc(mean**2 / variance, pearson * mean / variance))
    return 1.0


def _pool_unexpected_levels(table: np.ndarray) -> np.ndarray:
    """Merge the levels that the smaller side is hardly ever expected to hold, and drop the empty ones."""
    expected = table.sum(axis=0) * table.sum(axis=1).min() / table.sum()
    is_unexpected = expected < _MIN_EXPECTED_COUNT
    table = np.column_stack([table[:, expected >= _MIN_EXPECTED_COUNT], table[:, is_unexpected].sum(axis=1)])
    return table[:, table.any(axis=0)]


def _chi_squared_to_pooled(side: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """Return Pearson's statistic, up to a factor that permutations do not change."""
    observed = side / side.sum(axis=-1, keepdims=True)
    expected = pooled / pooled.sum()
    return ((observed - expected) ** 2 / np.maximum(expected, _TINY)).sum(axis=-1)


def _haldane_moments(level_totals: np.ndarray, side_totals: np.ndarray, n: float) -> tuple[float, float]:
    """Return the mean and variance of Pearson's statistic over all permutations of ``n`` rows (Haldane)."""

    def freedom(margin: np.ndarray) -> float:
        return (len(margin) - 1) * (n - len(margin)) / (n - 1)

    def unevenness(margin: np.ndarray) -> float:  # 0 if all totals are equal
        return n * ((1 / np.maximum(margin, 1)).sum() - len(margin) ** 2 / n) / (n - 2)

    uneven_levels, uneven_sides = unevenness(level_totals), unevenness(side_totals)
    mean = (len(level_totals) - 1) * n / (n - 1)
    variance = 2 * n / (n - 3) * (freedom(level_totals) - uneven_levels) * (freedom(side_totals) - uneven_sides)
    variance += n**2 / (n - 1) * uneven_levels * uneven_sides
    return mean, variance


def _permutation_p_value(table: np.ndarray, statistic: Statistic, permutations: int) -> float:
    """Deal the rows to the sides at random, at most ``permutations`` times.

    The test stops early once enough deals are as extreme as the data (Besag and Clifford's sequential test).
    """
    smaller_side = table[table.sum(axis=1).argmin()]
    pooled = table.sum(axis=0)
    threshold = statistic(smaller_side, pooled) * (1 - _TIE_TOLERANCE)

    # Effective counts are fractions. Rounding their running sum gives whole rows and keeps the total.
    pooled_rows = np.diff(np.round(np.cumsum(pooled)), prepend=0).astype(np.int64)
    side_size = int(np.clip(round(smaller_side.sum()), 1, pooled_rows.sum()))

    random = np.random.default_rng(0)
    dealt = extreme = 0
    while extreme < _ENOUGH_EXTREMES and dealt < permutations:
        batch = min(max(_FIRST_BATCH, 2 * dealt), permutations - dealt)
        deals = random.multivariate_hypergeometric(pooled_rows, side_size, batch)
        extreme += int(np.count_nonzero(statistic(deals, pooled_rows) >= threshold))
        dealt += batch
    return (extreme + 1) / (dealt + 1)  # the data count as one deal


def holm(p_values: np.ndarray) -> np.ndarray:
    """Apply Holm's correction, which keeps the probability of any false alarm among many tests at the level.

    Examples
    --------
    >>> holm(np.array([0.01, 0.04, 0.03])).round(2)
    array([0.03, 0.06, 0.06])
    """
    order = np.argsort(p_values, kind="stable")
    tests_remaining = np.arange(len(order), 0, -1)
    stepped_down = np.maximum.accumulate(p_values[order] * tests_remaining)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(stepped_down, 1)
    return adjusted


def is_underpowered(sizes: np.ndarray, tests: int) -> bool:
    """Tell whether sides of these sizes would miss a score of 0.2 on one numeric attribute over one time in five."""
    # A percentile has the variance 1/12, and the worst case is about 1/2, so one row adds the variance 1/3 to a score.
    standard_error = np.sqrt((1 / sizes).sum() / 3)
    critical_z = special.ndtri(1 - LEVEL / 2 / max(tests, 1))
    least_detectable_score = (critical_z + special.ndtri(POWER)) * standard_error
    return bool(least_detectable_score > _SCORE_TO_DETECT)
