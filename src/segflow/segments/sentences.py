"""Say in one sentence how a segment differs from the baseline on an attribute.

The *excess* of a bin is the segment's share of it minus the baseline's share.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from segflow.segments.bins import Bins, Extent
from segflow.segments.profile import BASELINE, OTHER, SEGMENT, Profile
from segflow.segments.scores import Score
from segflow.support.display import percent

_NEGLIGIBLE = 1e-9  # a score or an excess that is not worth a sentence
_ROUNDING_ERROR = 1e-12  # a bin with no more excess than this took no part in a move

_MAX_LEVELS_NAMED = 2  # in each direction
_MINOR_LEVEL_RATIO = 3  # a level is not named beside one that has this many times its excess

# A shift up or down is easier to read than a move to or from the middle, so the latter must be larger by this factor.
_MIDDLE_MOVE_FACTOR = 1.3

# A user's level such as "over 65" reads well after "is", while one such as "18-25" needs "in".
_OPEN_LEVEL_PREFIXES = ("under ", "over ", "before ")
_OPEN_LEVEL_SUFFIXES = (" or more", " or later")

_FROM_LOW_END, _FROM_HIGH_END = 1, -1  # steps of a slice


def summary(profile: Profile, score: Score) -> str:
    """Describe the difference that gave the score."""
    return f"{_difference(profile, score)}."


def summary_in_table(profile: Profile, score: Score, *, overruled_by_noise: bool) -> str:
    """Describe the difference, or say that there is none, or that it does not count."""
    if overruled_by_noise:
        return f"{_difference(profile, score)}, but sampling noise can explain that."
    if score.score > _NEGLIGIBLE:
        return summary(profile, score)
    return "The same on both sides."


def _difference(profile: Profile, score: Score) -> str:
    """Return the sentence without its full stop."""
    if profile.is_missingness:
        return _describe_missingness(profile)
    if profile.is_categorical:
        return _describe_categories(profile)
    if profile.is_joint:
        return _describe_grid(profile)
    if score.measured_on is not profile:
        return _describe_point_mass(score.measured_on)
    return _describe_line(profile)


def _describe_missingness(profile: Profile) -> str:
    segment, baseline = profile.shares[:, 0]
    return f"Missing for {percent(segment)} of the segment, against {percent(baseline)} of the baseline"


def _describe_point_mass(point_mass: Profile) -> str:
    value = point_mass.levels[0]
    segment, baseline = point_mass.shares[:, 0]
    return f"{percent(segment)} of the segment is at {value}, against {percent(baseline)} of the baseline"


def _describe_categories(profile: Profile) -> str:
    names, (segment, baseline) = profile.shown()
    excess = segment - baseline
    if np.abs(excess).max() < _NEGLIGIBLE:
        return "The difference lies in levels that are too rare to name"

    def describe_level(level: int) -> str:
        name = "rare levels" if names[level] == OTHER else names[level]
        return f"{name} ({percent(segment[level])} against {percent(baseline[level])})"

    over = " and ".join(map(describe_level, _leading_levels(excess)))
    under = " and ".join(map(describe_level, _leading_levels(-excess)))
    return f"Over-represented: {over}; under-represented: {under}"


def _leading_levels(excess: np.ndarray) -> list[int]:
    largest = np.argsort(-excess, kind="stable")[:_MAX_LEVELS_NAMED]
    return [level for level in largest if excess[level] > excess.max() / _MINOR_LEVEL_RATIO]


class _Stretch(NamedTuple):
    """A run of neighboring bins."""

    name: str
    extent: Extent
    is_date: bool

    @classmethod
    def of(cls, bins: Bins, excess: np.ndarray, start: int, stop: int) -> "_Stretch":
        """Take the bins from ``start`` up to ``stop``, without those at either end on which the sides agree."""
        differing = start + np.flatnonzero(np.abs(excess[start:stop]) > _ROUNDING_ERROR)
        first, last = int(differing[0]), int(differing[-1])
        return cls(bins.name(first, last), bins.extent(first, last), is_date=bins.kind == "date")

    def as_place(self) -> str:
        """Word the stretch to follow "the segment is"."""
        if self.extent is Extent.ONE_VALUE:
            return f"on {self.name}" if self.is_date else f"at {self.name}"
        return self.name if self._is_open_ended() else f"in {self.name}"

    def as_landmark(self) -> str:
        """Word the stretch to follow "on either side of"."""
        return self.as_place() if self.extent is Extent.ONE_VALUE else self.name

    def _is_open_ended(self) -> bool:
        if self.extent is Extent.LEVELS:  # only the user's own wording can tell
            return self.name.startswith(_OPEN_LEVEL_PREFIXES) or self.name.endswith(_OPEN_LEVEL_SUFFIXES)
        return self.extent in (Extent.OPEN_BELOW, Extent.OPEN_ABOVE)


def _describe_line(profile: Profile) -> str:
    """Describe the largest net move: across one cut between bins, or into or out of a stretch in the middle."""
    excess = profile.shares[SEGMENT] - profile.shares[BASELINE]
    excess_below = np.concatenate([[0], np.cumsum(excess)])  # entry i is the excess of all bins before bin i
    cut = int(np.abs(excess_below).argmax())
    start, stop = sorted([int(excess_below.argmin()), int(excess_below.argmax())])
    excess_within = excess_below[stop] - excess_below[start]
    if abs(excess_within) > _MIDDLE_MOVE_FACTOR * abs(excess_below[cut]):
        return _describe_middle_move(_Stretch.of(profile.bins, excess, start, stop), excess_within)
    return _describe_shift(profile, excess, cut, excess_below[cut])


def _describe_middle_move(middle: _Stretch, excess_within: float) -> str:
    moved = percent(abs(excess_within))
    if excess_within > 0:
        return f"{moved} of the segment is {middle.as_place()} rather than on either side"
    return f"{moved} of the segment is on either side of {middle.as_landmark()} rather than within"


def _describe_shift(profile: Profile, excess: np.ndarray, cut: int, excess_below_cut: float) -> str:
    bins = profile.bins
    lower = _Stretch.of(bins, excess, 0, cut)
    upper = _Stretch.of(bins, excess, cut, len(bins))
    if excess_below_cut > 0:
        gained, lost = lower, upper
        segment, baseline = profile.shares[:, :cut].sum(axis=1)
    else:
        gained, lost = upper, lower
        segment, baseline = profile.shares[:, cut:].sum(axis=1)

    figures = f"{percent(segment)} against {percent(baseline)}"
    means = bins.side_means
    if bins.kind != "ordered" and np.isfinite(means).all():
        figures += f"; average {bins.format(means[SEGMENT])} against {bins.format(means[BASELINE])}"
    moved = percent(abs(excess_below_cut))
    return f"{moved} of the segment is {gained.as_place()} rather than {lost.as_place()} ({figures})"


class _Corner(NamedTuple):
    """A rectangle of bins that reaches into one corner of a grid. Corners compare by their excess first."""

    excess: float
    name: str
    segment_share: float
    baseline_share: float


def _describe_grid(profile: Profile) -> str:
    """Name the corner of the grid in which the segment is most over-represented."""
    directions = product([_FROM_LOW_END, _FROM_HIGH_END], repeat=2)
    corner = max(_best_rectangle(profile, x_direction, y_direction) for x_direction, y_direction in directions)
    segment, baseline = percent(corner.segment_share), percent(corner.baseline_share)
    return f"{segment} of the segment has {corner.name}, against {baseline} of the baseline"


def _best_rectangle(profile: Profile, x_direction: int, y_direction: int) -> _Corner:
    """Return the rectangle with the largest excess among those that start in one corner."""
    x_bins, y_bins = profile.axes
    shares = profile.shares.reshape(2, len(x_bins), len(y_bins))
    from_corner = shares[:, ::x_direction, ::y_direction]
    segment, baseline = from_corner.cumsum(axis=1).cumsum(axis=2)
    excess = segment - baseline
    best = np.unravel_index(excess.argmax(), excess.shape)
    x_reach, y_reach = map(int, best)
    name = f"{_name_end(x_bins, x_direction, x_reach)} together with {_name_end(y_bins, y_direction, y_reach)}"
    return _Corner(excess[best], name, segment[best], baseline[best])


def _name_end(bins: Bins, direction: int, reach: int) -> str:
    """Name the attribute, and its bins from one end to ``reach`` steps further in."""
    if direction == _FROM_LOW_END:
        return f"{bins.attribute} {bins.name(0, reach)}"
    last = len(bins) - 1
    return f"{bins.attribute} {bins.name(last - reach, last)}"
