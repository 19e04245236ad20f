"""The Earth Mover's Distance between two sides on a line or a grid of bins, and its worst case.

The baseline is the supply and the segment is the demand. HiGHS solves every distance.
"""

from typing import NamedTuple

import numpy as np

from segflow.flows.emd import emd
from segflow.flows.formulations.batch import crossings
from segflow.flows.result import Transport
from segflow.segments.profile import BASELINE, SEGMENT, Profile
from segflow.segments.settings import Method

# These formulations have an arc between every two bins. The others have arcs between neighbors only.
_ALL_PAIRS_FORMULATIONS = ("transportation", "columns")

_OUTLIER_SHARE = 0.002  # an end bin with less of the rows is an outlier, and not where the worst case stands
_TIE_TOLERANCE = 1e-12  # relative; bins whose shares differ only by rounding are equally small


class LineDistance(NamedTuple):
    """The distance along one attribute, on the scale of the score and in the attribute's own units."""

    on_scale: float
    in_units: float


def line_distances(profiles: list[Profile], method: Method) -> list[LineDistance]:
    """Return the distance of each profile with one axis: the mass that crosses each gap, times the gap's width."""
    if method.formulation in _ALL_PAIRS_FORMULATIONS:
        crossing_masses = [_crossings_from_plan(profile, method.formulation) for profile in profiles]
    else:
        supplies = [profile.shares[BASELINE] for profile in profiles]
        demands = [profile.shares[SEGMENT] for profile in profiles]
        crossing_masses = crossings(supplies, demands)
    return [
        LineDistance(
            on_scale=float(mass @ profile.bins.gaps(method.scale)),
            in_units=float(mass @ profile.bins.gaps("value")),
        )
        for profile, mass in zip(profiles, crossing_masses, strict=True)
    ]


def _crossings_from_plan(profile: Profile, formulation: str) -> np.ndarray:
    """Solve with an arc between every two bins, and add up the plan's flows over each gap."""
    segment, baseline = profile.shares
    steps = np.arange(len(profile.bins))
    plan = emd(steps, steps, baseline, segment, formulation=formulation).plan
    source, target, flow = plan.to_numpy().T
    gaps = steps[:-1]  # gap g lies between the bins g and g + 1
    left_end = np.minimum(source, target)[:, None]
    right_end = np.maximum(source, target)[:, None]
    arc_crosses_gap = (left_end <= gaps) & (gaps < right_end)
    return flow @ arc_crosses_gap


def grid_transport(profile: Profile, method: Method) -> Transport:
    """Solve the transport problem of a joint profile, with the city-block distance as the cost."""
    segment, baseline = profile.shares
    points = _bin_points(profile, method)
    formulation = method.formulation if method.formulation in _ALL_PAIRS_FORMULATIONS else "grid"
    return emd(points, points, baseline, segment, metric="cityblock", formulation=formulation)


def grid_potentials(profile: Profile, method: Method) -> np.ndarray:
    """Return the dual value of each bin of a joint profile: the change in distance for one unit more of supply."""
    segment, baseline = profile.shares
    points = _bin_points(profile, method)
    return emd(points, points, baseline, segment, metric="cityblock").supply_duals.to_numpy()


def worst_case(profile: Profile, baseline: np.ndarray, method: Method) -> np.ndarray:
    """Return the distance from the ``baseline`` shares to a segment that is all in one bin, the worst one.

    Shares lie along the last axis, so ``baseline`` may be a stack of bootstrap resamples.
    """
    points = _bin_points(profile, method)
    destinations = points[_worst_case_candidates(profile, method)]
    cost = np.abs(points[:, None] - destinations).sum(axis=-1)
    return (baseline @ cost).max(axis=-1)


def _worst_case_candidates(profile: Profile, method: Method) -> np.ndarray:
    """Tell which bins the worst case may put the whole segment in."""
    baseline = profile.shares[BASELINE]
    if method.worst_case == "smallest_bin":
        return baseline <= baseline.min() * (1 + _TIE_TOLERANCE)
    if method.scale == "percentile" and profile.is_line and not profile.bins.user_defined:
        is_common = profile.shares.mean(axis=0) >= _OUTLIER_SHARE
        if is_common.sum() > 1:
            return is_common
    return np.ones(len(baseline), bool)


def _bin_points(profile: Profile, method: Method) -> np.ndarray:
    """Return a row of coordinates for each bin."""
    if profile.is_line:
        return profile.bins.positions(method.scale)[:, None]
    # The two axes of a grid have different units, so each is scaled to span 0 to 1.
    x, y = [_to_unit_interval(bins.positions(method.scale)) for bins in profile.axes]
    return np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1).reshape(-1, 2)


def _to_unit_interval(positions: np.ndarray) -> np.ndarray:
    span = np.ptp(positions) or 1
    return (positions - positions[0]) / span
