"""The bootstrap interval of a score."""

import numpy as np

from segflow.segments.inference.effective_size import effective_sizes
from segflow.segments.scoring import chi_squared, emd_score
from segflow.segments.scoring.profile import BASELINE, SEGMENT
from segflow.segments.scoring.scores import Score, normalize, worst_case
from segflow.segments.settings import Method

_CONFIDENCE = 0.95

# A profile with very many bins gets fewer resamples, so that the resampled shares of a side stay small in memory.
_MIN_RESAMPLES, _MAX_RESAMPLES = 20, 200
_MAX_RESAMPLED_SHARES = 10**6


def margin_of_error(score: Score, method: Method) -> float:
    """Return the distance from the score within which 95% of bootstrap resamples of both sides fall."""
    profile = score.measured_on
    sizes = np.round(effective_sizes(profile.counts, ordered=profile.is_line)).astype(np.int64)
    bins = profile.shares.shape[1]
    resamples = max(min(_MAX_RESAMPLES, _MAX_RESAMPLED_SHARES // bins), _MIN_RESAMPLES)

    random = np.random.default_rng(0)
    segments = random.multinomial(sizes[SEGMENT], profile.shares[SEGMENT], resamples) / sizes[SEGMENT]
    baselines = random.multinomial(sizes[BASELINE], profile.shares[BASELINE], resamples) / sizes[BASELINE]
    distances = _resampled_distances(score, segments, baselines, method)
    scores = normalize(distances, worst_case(profile, baselines, method), method)
    errors = np.sort(np.abs(scores - score.score))
    margin = float(errors[int(_CONFIDENCE * resamples)])

    # A side of a few rows that all agree resamples to itself, yet is far from certain. By the rule of three, what
    # never happened in n rows may still have a probability of 3 / n.
    rule_of_three = min(3 / sizes.min(), 1.0)
    return max(margin, rule_of_three)


def _resampled_distances(score: Score, segments: np.ndarray, baselines: np.ndarray, method: Method) -> np.ndarray:
    """Return the distance between the sides of each resample, without solving a model for each."""
    profile = score.measured_on
    if profile.has_no_order:
        return chi_squared.distance(segments, baselines, method)
    if profile.is_line:
        # On a line, the Earth Mover's Distance is the area between the two cumulative distributions.
        cumulative_difference = np.cumsum(segments - baselines, axis=1)[:, :-1]
        return np.abs(cumulative_difference) @ profile.bins.gaps(method.scale)
    # A grid has no closed form, so the change in net supply is priced at the optimal dual values.
    net_supply = profile.shares[BASELINE] - profile.shares[SEGMENT]
    change = baselines - segments - net_supply
    return score.distance + change @ emd_score.grid_potentials(profile, method)
