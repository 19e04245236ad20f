"""Score each attribute: the distance between the two sides, divided by its worst case."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from segflow.columns.skip_reasons import SkipReason
from segflow.errors import InputError
from segflow.segments.counting.counts import Counts
from segflow.segments.scoring import chi_squared, emd_score
from segflow.segments.scoring.profile import BASELINE, Profile, Sides
from segflow.segments.scoring.profiling import build_profiles
from segflow.segments.settings import Method

_TIE_TOLERANCE = 1e-12  # scores this close differ only by rounding
_MAX_REASONS_IN_ERROR = 5


@dataclass(frozen=True)
class Score:
    """How far apart the two sides are on one attribute.

    Attributes
    ----------
    distance, worst_case, score
        The score is the distance divided by the worst case.
    measured_on
        The profile that gave the score: the attribute's own, or that of its point mass.
    emd
        The Earth Mover's Distance in the attribute's own units. It is NaN unless the bins lie along one axis.
    plan
        The optimal ``source``, ``target`` and ``flow`` of a joint profile.
    """

    distance: float
    worst_case: float
    score: float
    measured_on: Profile
    emd: float = np.nan
    plan: pd.DataFrame | None = None


class ScoredProfile(NamedTuple):
    """An attribute's profile and its score."""

    profile: Profile
    score: Score


Scored = dict[Hashable, ScoredProfile]
"""Every attribute of one comparison, by name."""


def score_pairs(counts: Counts, pairs: list[Sides], method: Method) -> list[Scored]:
    """Profile and score every attribute for each pair of sides."""
    _check_something_to_compare(counts)
    profiles_of_pairs = [build_profiles(counts, sides) for sides in pairs]

    # The profiles with one axis are solved together, on one loaded model.
    lines = [profile for profiles in profiles_of_pairs for profile in profiles.values() if profile.is_line]
    line_distances = iter(emd_score.line_distances(lines, method))

    def score(profile: Profile) -> Score:
        if profile.is_line:
            return _score_line(profile, next(line_distances), method)
        if not profile.has_no_order:
            return _score_grid(profile, method)
        return _score_categories(profile, method)

    return [
        {name: ScoredProfile(profile, score(profile)) for name, profile in profiles.items()}
        for profiles in profiles_of_pairs
    ]


def total_score(scored: Scored) -> float:
    """Add up the scores. Joint profiles are left out, because they would count their attributes twice."""
    return float(sum(score.score for profile, score in scored.values() if not profile.is_joint))


def worst_case(profile: Profile, baseline: np.ndarray, method: Method) -> np.ndarray:
    """Return the distance from the ``baseline`` shares to the segment that is least like them."""
    if profile.has_no_order:
        return chi_squared.worst_case(profile, baseline, method)
    return emd_score.worst_case(profile, baseline, method)


def normalize(distance: np.ndarray | float, worst: np.ndarray, method: Method) -> np.ndarray:
    """Divide a distance by its worst case. Where the worst case is 0, so is the score."""
    ratio = distance / np.where(worst > 0, worst, np.inf)
    return np.minimum(ratio, method.max_score)


def _score_categories(profile: Profile, method: Method) -> Score:
    segment, baseline = profile.shares
    return _score_of_distance(profile, float(chi_squared.distance(segment, baseline, method)), method)


def _score_line(profile: Profile, distance: float, method: Method) -> Score:
    """Score the Earth Mover's Distance, or the point mass if there is one and it scores higher."""
    best = _score_of_distance(profile, distance, method)
    point_mass = profile.point_mass(method.scale)
    if point_mass is not None:
        as_category = _score_categories(point_mass, method)
        if as_category.score > best.score + _TIE_TOLERANCE:
            best = as_category
    return replace(best, emd=emd_score.in_units(profile))


def _score_grid(profile: Profile, method: Method) -> Score:
    transport = emd_score.grid_transport(profile, method)
    return replace(_score_of_distance(profile, float(transport.cost), method), plan=transport.plan)


def _score_of_distance(profile: Profile, distance: float, method: Method) -> Score:
    worst = worst_case(profile, profile.shares[BASELINE], method)
    return Score(distance, float(worst), float(normalize(distance, worst, method)), measured_on=profile)


def _check_something_to_compare(counts: Counts) -> None:
    if counts.attributes or counts.joints:
        return
    skipped = list(counts.skipped.items())[:_MAX_REASONS_IN_ERROR]
    reasons = "; ".join(_why_skipped(name, reason) for name, reason in skipped)
    details = f" ({reasons})" if reasons else ""
    raise InputError(f"No column is left to compare{details}. Use kinds to say what a column is.")


def _why_skipped(name: Hashable, reason: SkipReason) -> str:
    says_what_column_is = reason.is_identifier or reason is SkipReason.FREE_TEXT
    if says_what_column_is:
        return f"{name!r} is {reason.value}"
    return f"{name!r}: {reason.value}"
