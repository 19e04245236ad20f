"""Turn profiles into distances, worst cases and scores, and judge them against noise."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from segflow.errors import InputError
from segflow.flows.emd import emd
from segflow.flows.formulations.batch import crossings
from segflow.segments import significance
from segflow.segments.counts import Counts
from segflow.segments.profile import RARE, Profile, Sides, joint_profile, profiles
from segflow.segments.settings import Method

_STRAY = 0.002  # an end bin with less of the rows is an outlier, and not where the worst case stands
_RESAMPLES = 200


@dataclass(frozen=True)
class Score:
    """One row of a comparison. ``by`` is the profile that gave the score: the attribute's own, or its spike."""

    distance: float
    worst_case: float
    score: float
    emd: float
    by: Profile
    plan: np.ndarray | None = None  # of a joint profile: source, target and flow


def chi_squared(shares: np.ndarray, method: Method) -> np.ndarray:
    """Return the categorical distance between ``shares[0]`` and ``shares[1]``, along the last axis."""
    a, b = shares
    squared = 0.5 * ((a - b) ** 2 / np.where(a + b > 0, a + b, 1)).sum(axis=-1)
    return np.sqrt(squared) if method.chi_squared == "root" else squared


def worst_case(profile: Profile, b: np.ndarray, method: Method) -> np.ndarray:
    """Return the distance from the baseline ``b`` to the profile least like it, along the last axis."""
    if not profile.rulers:
        common = profile.rows >= RARE * profile.rows.sum()
        smallest = b[..., common if common.sum() > 1 else slice(None)].min(axis=-1)
        squared = (1 - smallest) / (1 + smallest)
        return np.sqrt(squared) if method.chi_squared == "root" else squared
    places = _places(profile, method)
    if method.worst_case == "smallest_bin":
        ends = places[profile.shares[1] <= profile.shares[1].min() * (1 + 1e-12)]
    else:
        common = profile.shares.mean(axis=0) >= _STRAY
        robust = method.scale == "percentile" and profile.kind != "joint" and not profile.rulers[0].own_bins
        ends = places[common] if robust and common.sum() > 1 else places
    return (b @ np.abs(places[:, None] - ends).sum(axis=-1)).max(axis=-1)


def normalized(distance: np.ndarray | float, worst: np.ndarray, method: Method) -> np.ndarray:
    """Divide by the worst case."""
    ratio = distance / np.where(worst > 0, worst, np.inf)
    return ratio if method.worst_case == "smallest_bin" else np.minimum(ratio, 1.0)


def score_all(profiles: list[Profile], method: Method) -> list[Score]:
    """Score many profiles. Their Earth Mover's Distances come from HiGHS, with the baseline as the supply."""
    lines = [profile for profile in profiles if len(profile.rulers) == 1]
    if method.formulation in ("auto", "line", "grid"):
        flows = crossings([line.shares[1] for line in lines], [line.shares[0] for line in lines])
    else:
        flows = [_crossings_by_arcs(line, method) for line in lines]
    crossing = iter(flows)
    return [_score(profile, next(crossing) if len(profile.rulers) == 1 else None, method) for profile in profiles]


def _score(profile: Profile, crossing: np.ndarray | None, method: Method) -> Score:
    plan, in_units = None, np.nan
    if crossing is not None:
        ruler = profile.rulers[0]
        distance, in_units = crossing @ np.diff(ruler.positions(method.scale)), crossing @ np.diff(ruler.averages)
    elif profile.rulers:
        places = _places(profile, method)
        formulation = method.formulation if method.formulation in ("transportation", "columns") else "grid"
        result = emd(places, places, *profile.shares[::-1], metric="cityblock", formulation=formulation)
        distance, plan = result.cost, result.plan.to_numpy()
    else:
        distance = chi_squared(profile.shares, method)
    worst = worst_case(profile, profile.shares[1], method)
    own = Score(
        float(distance), float(worst), float(normalized(distance, worst, method)), float(in_units), profile, plan
    )
    spike = _spike(profile, method)
    rival = own if spike is None else _score(spike, None, method)
    return replace(rival, emd=own.emd) if rival.score > own.score + 1e-12 else own


def _spike(profile: Profile, method: Method) -> Profile | None:
    return profile.spike() if profile.rulers and method.scale == "percentile" else None


def _places(profile: Profile, method: Method) -> np.ndarray:
    """Return a point for each bin. The two axes of a grid have different units, so each spans 0 to 1."""
    axes = [ruler.positions(method.scale) for ruler in profile.rulers]
    if len(axes) == 1:
        return axes[0][:, None]
    axes = [(axis - axis[0]) / (np.ptp(axis) or 1) for axis in axes]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)


def _crossings_by_arcs(profile: Profile, method: Method) -> np.ndarray:
    """Solve with an arc between every two bins, and add up the plan's flows over each gap."""
    steps = np.arange(profile.shares.shape[1])
    source, target, flow = emd(steps, steps, *profile.shares[::-1], formulation=method.formulation).plan.to_numpy().T
    return flow @ (
        (np.minimum(source, target)[:, None] <= steps[:-1]) & (steps[:-1] < np.maximum(source, target)[:, None])
    )


def p_value(profile: Profile, method: Method, draws: int) -> float:
    """Return the chance of a difference this large if both sides came from one population."""
    if not profile.rulers:
        return significance.category_p(profile.counts, draws)
    if profile.kind == "joint":  # cells merged in fours keep the test sharp
        grid = profile.counts.reshape(3, 2, len(profile.rulers[0].low), -1)
        halved = reduce(
            lambda cells, k: np.add.reduceat(cells, np.arange(0, cells.shape[k], 1 + (cells.shape[k] > 5)), k),
            (2, 3),
            grid,
        )
        return significance.category_p(halved.reshape(3, 2, -1), draws)
    own = significance.line_p(profile.counts, np.diff(profile.rulers[0].positions(method.scale)), draws)
    spike = _spike(profile, method)
    return own if spike is None else min(2 * own, 2 * significance.category_p(spike.counts, draws), 1.0)


def margin(score: Score, method: Method) -> float:
    """Return how far the score strays in 95% of bootstrap resamples of both sides."""
    profile, random = score.by, np.random.default_rng(0)
    sizes = np.round(significance.effective_sizes(profile.counts, ordered=len(profile.rulers) == 1)).astype(np.int64)
    resamples = max(min(_RESAMPLES, 10**6 // profile.shares.shape[1]), 20)
    shares = np.array(
        [random.multinomial(size, side, resamples) / size for size, side in zip(sizes, profile.shares, strict=True)]
    )
    if score.plan is not None:
        # No closed form in two dimensions: price each resample at the optimal potentials.
        places, moved = _places(profile, method), shares[1] - shares[0] - (profile.shares[1] - profile.shares[0])
        distance = (
            score.distance
            + moved @ emd(places, places, *profile.shares[::-1], metric="cityblock").supply_duals.to_numpy()
        )
    elif profile.rulers:
        distance = np.abs(np.cumsum(shares[0] - shares[1], axis=1)[:, :-1]) @ np.diff(
            profile.rulers[0].positions(method.scale)
        )
    else:
        distance = chi_squared(shares, method)
    strays = np.sort(np.abs(normalized(distance, worst_case(profile, shares[1], method), method) - score.score))
    # A side of a few rows that all agree resamples to itself, yet is far from certain (the rule of three).
    return max(float(strays[int(0.95 * resamples)]), min(3 / sizes.min(), 1.0))


Scored = dict[Hashable, tuple[Profile, Score]]


def score_pairs(census: Counts, pairs: list[Sides], method: Method) -> list[Scored]:
    """Profile and score every attribute for each pair of sides, all on one loaded model."""
    if not census.attributes and not census.joints:
        why = "; ".join(
            f"{name!r} is {reason}" if reason.startswith(("an ", "free ")) else f"{name!r}: {reason}"
            for name, reason in list(census.skipped.items())[:5]
        )
        raise InputError(
            f"No column is left to compare{f' ({why})' if why else ''}. Use kinds to say what a column is."
        )
    found = [_profiles(census, sides) for sides in pairs]
    scores = iter(score_all([profile for named in found for profile in named.values()], method))
    return [{name: (profile, next(scores)) for name, profile in named.items()} for named in found]


def total(scored: Scored) -> float:
    """Add up the scores. A joint row would count its attributes twice."""
    return float(sum(score.score for profile, score in scored.values() if profile.kind != "joint"))


def _profiles(census: Counts, sides: Sides) -> dict[Hashable, Profile]:
    named: dict[Hashable, Profile | None] = {}
    for attribute, tally in zip(census.attributes, census.tallies, strict=True):
        name = attribute.column.name
        named[name], missing = profiles(attribute, tally, sides)
        if missing is not None:
            named[f"{name} (missing)"] = missing
    for joint, tallies in zip(census.joints, census.joint_tallies, strict=True):
        named[joint.name] = joint_profile(joint, tallies, sides)
    return {name: profile for name, profile in named.items() if profile is not None}
