"""The Earth Mover's Distance between two sides on a line or a grid of bins, and its worst case.

The baseline is the supply and the segment is the demand. HiGHS solves every distance.
"""

import numpy as np
import pandas as pd

from segflow.flows.emd import emd
from segflow.flows.formulations.batch import line_optima
from segflow.flows.result import Transport
from segflow.flows.transport import transport
from segflow.segments.scoring.profile import BASELINE, SEGMENT, Profile
from segflow.segments.settings import Method
from segflow.solver.stats import Tracker

# These formulations have an arc between every two bins. The others have arcs between neighbors only.
_ALL_PAIRS_FORMULATIONS = ("transportation", "template", "columns")

_OUTLIER_SHARE = 0.002  # an end bin with less of the rows is an outlier, and not where the worst case stands
_TIE_TOLERANCE = 1e-12  # relative; bins whose shares differ only by rounding are equally small


def line_distances(profiles: list[Profile], method: Method) -> list[float]:
    """Return the optimum of each profile with one axis, from a model whose costs are the distances between its bins."""
    if method.formulation in _ALL_PAIRS_FORMULATIONS:
        return [bin_transport(profile, method, method.formulation).cost for profile in profiles]
    supplies = [profile.shares[BASELINE] for profile in profiles]
    demands = [profile.shares[SEGMENT] for profile in profiles]
    gaps = [profile.bins.gaps(method.scale) for profile in profiles]
    return line_optima(supplies, demands, gaps, Tracker(method.options))


def in_units(profile: Profile) -> float:
    """Return the distance in the attribute's units, in closed form. Each side's bins stand at its own averages."""
    positions = profile.bins.side_averages.ravel()
    order = np.argsort(positions, kind="stable")
    net_supply = (profile.shares * [[-1], [1]]).ravel()[order]
    return float(np.abs(np.cumsum(net_supply)[:-1]) @ np.diff(positions[order]))


def bin_transport(profile: Profile, method: Method, formulation: str = "template") -> Transport:
    """Solve the transportation model with a supply node and a demand node for each named bin."""
    names, (segment, baseline) = profile.shown()
    nodes = names if len(set(names)) == len(names) else [f"{k + 1}: {name}" for k, name in enumerate(names)]
    points = _bin_points(profile, method)
    cost = np.abs(points[:, None] - points).sum(axis=-1)
    supply, demand = pd.Series(baseline, nodes), pd.Series(segment, nodes)
    return transport(supply, demand, cost, formulation=formulation, options=method.options)


def grid_transport(profile: Profile, method: Method) -> Transport:
    """Solve the transport problem of a joint profile, with the city-block distance as the cost."""
    segment, baseline = profile.shares
    points = _bin_points(profile, method)
    formulation = method.formulation if method.formulation in _ALL_PAIRS_FORMULATIONS else "grid"
    return emd(points, points, baseline, segment, metric="cityblock", formulation=formulation, options=method.options)


def grid_potentials(profile: Profile, method: Method) -> np.ndarray:
    """Return the dual value of each bin of a joint profile: the change in distance for one unit more of supply."""
    segment, baseline = profile.shares
    points = _bin_points(profile, method)
    return emd(points, points, baseline, segment, metric="cityblock", options=method.options).supply_duals.to_numpy()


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
