"""Say how a segment differs from the baseline on an attribute, in sentences that can be quoted as they stand.

Every figure is a plain share or mean of the rows that the sentence names. The *excess* of a bin is the segment's share
of it minus the baseline's share.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from segflow.columns.kinds import FEW_ROWS
from segflow.columns.text import MISSING
from segflow.segments.counting.tally import OTHER, ROWS, WEIGHT
from segflow.segments.inference.changes import Change, change_of, change_of_rate, flag_level
from segflow.segments.inference.outcomes import Outcome
from segflow.segments.scoring.bins import Bins
from segflow.segments.scoring.profile import BASELINE, SEGMENT, Profile
from segflow.segments.scoring.scores import Score
from segflow.segments.wording.conditions import conditions
from segflow.support.display import percent

_NEGLIGIBLE = 1e-9  # a score or an excess that is not worth a sentence

# What the segment has more of reads more easily, and so does a shift up or down. The other must be this much larger.
_HARDER_TO_READ_FACTOR = 1.3

_MOST_OF_THE_TABLE = 2 / 3


class Summary(NamedTuple):
    """What can be said about one attribute, as sentences without their full stops."""

    lead: str
    rate: str | None = None  # of the segment, among the customers that the lead names
    detail: str | None = None
    is_alike: bool = False
    is_noise: bool = False
    is_small: bool = False  # but real

    @property
    def text(self) -> str:
        if self.is_noise and not self.is_alike:
            return f"{self.lead}, but sampling noise can explain that."
        remark = "The difference is small, but real" if self.is_small and not self.is_alike else None
        return " ".join(f"{sentence}." for sentence in (self.lead, self.rate, self.detail, remark) if sentence)


_ALIKE = Summary("About the same on both sides", is_alike=True)


@dataclass(frozen=True)
class Wording:
    """What the sentences call the two sides.

    ``membership`` says who is in the segment, as in "Churn = Yes". It is given only if the sides make up one
    table, so that a rate can be stated. ``said`` holds the rows of the levels that earlier sentences have named.
    """

    segment: str
    baseline: str
    membership: str | None = None
    is_brief: bool = False  # without averages and intervals
    predicate: Callable[[str], str] = "have {}".format  # says that customers meet a condition
    said: set[tuple[float, ...]] = field(default_factory=set)


def summary(profile: Profile, score: Score, wording: Wording, outcome: Outcome | None = None) -> Summary:
    """Describe the difference that gave the score, or else the ``outcome``."""
    writer = _Writer(profile, wording)
    is_about_mean = profile.kind == "numeric" and (outcome is not None or score.score <= _NEGLIGIBLE)
    if is_about_mean and (averages := writer.averages(f"The average of {profile.attribute}")):
        return Summary(averages)
    if outcome is None and score.score <= _NEGLIGIBLE:
        return Summary("The same on both sides", is_alike=True)
    if profile.is_joint:
        return writer.grid()
    if profile.is_categorical:
        return writer.categories(outcome.level if outcome else None)
    bins, is_beside_mass = _largest_move(profile), False
    if score.measured_on is not profile:
        largest = int(profile.shares.mean(axis=0).argmax())
        bins, is_beside_mass = ((1, len(profile.bins)), True) if largest == 0 else ((largest, largest + 1), False)
    if hidden := _hidden_end(profile, *bins):
        bins, is_beside_mass = hidden, False
    return writer.cells(*profile.cells().of_bins(*bins), with_change=is_beside_mass)


@dataclass(frozen=True)
class _Writer:
    profile: Profile
    wording: Wording

    def categories(self, changed: int | None) -> Summary:
        profile = self.profile
        excess = profile.shares[SEGMENT] - profile.shares[BASELINE]
        excess = np.where(profile.rows >= FEW_ROWS, excess, 0)
        if np.abs(excess).max() < _NEGLIGIBLE:
            return Summary("The difference lies in levels that are too rare to name", is_alike=True)
        over, under = int(excess.argmax()), int(excess.argmin())
        is_binary = len(excess) == 2
        flag = flag_level(profile) if is_binary else None
        if flag is not None and excess[flag]:
            lead, other = flag, None
        elif changed is not None and excess[changed]:
            lead, other = changed, None
        elif -excess[under] > _HARDER_TO_READ_FACTOR * excess[over]:
            lead, other = under, over
        else:
            lead, other = over, under
        if other is not None and (is_binary or not excess[other] or not self._is_news(other)):
            other = None

        inside = profile.counts[..., lead]
        self.wording.said.add(tuple(inside[ROWS]))
        shares = self._shares(self._level(lead), inside, with_change=lead in (changed, flag))
        if shares is None:
            return _ALIKE
        if other is None:
            return Summary(shares, self._rate(self._level(lead), inside))
        if self._gives_rates:
            return Summary(shares, self._second_level(lead, other))
        return Summary(shares, detail=self._second_level(lead, other))

    def cells(self, start: int, stop: int, *, with_change: bool) -> Summary:
        """Describe a run of cells with the roundest limits that leave no doubt about a printed figure."""
        for condition in conditions(self.profile.bins, self.profile.cells(), start, stop):
            texts = {self._about(condition.words, inside, with_change) for inside in condition.possible_counts}
            if len(texts) == 1:
                break
        return min(texts, key=str)

    def grid(self) -> Summary:
        """Name the part of the grid in which the segment is most over-represented."""
        x_bins, y_bins = self.profile.axes
        excess = (self.profile.shares[SEGMENT] - self.profile.shares[BASELINE]).reshape(len(x_bins), len(y_bins))
        x, y = max(product(_parts(x_bins), _parts(y_bins)), key=lambda part: round(excess[part].sum(), 12))
        inside = self.profile.counts.reshape(*self.profile.counts.shape[:2], *excess.shape)[..., x, y].sum(axis=(2, 3))
        named = [bins.condition(part) for bins, part in ((x_bins, x), (y_bins, y)) if part != slice(0, len(bins))]
        shares = self._shares(" together with ".join(named), inside, with_change=False)
        return _ALIKE if shares is None else Summary(shares)

    @property
    def _totals(self) -> np.ndarray:
        return self.profile.counts.sum(axis=-1)

    @property
    def _gives_rates(self) -> bool:
        """The rate of a segment that is most of the table says little."""
        return self.wording.membership is not None and _rate_of(self._totals) <= _MOST_OF_THE_TABLE

    def _about(self, condition: str, inside: np.ndarray, with_change: bool) -> Summary:
        shares = self._shares(condition, inside, with_change)
        return _ALIKE if shares is None else Summary(shares, self._rate(condition, inside), self.averages())

    def _shares(self, condition: str, inside: np.ndarray, with_change: bool) -> str | None:
        figures = _told_apart(*(inside[WEIGHT] / self._totals[WEIGHT]))
        if figures is None:
            return None
        wording = self.wording
        sentence = f"{figures[0]} of {wording.segment} {wording.predicate(condition)}"
        sentence += f", against {figures[1]} of {wording.baseline}"
        if with_change and not self.wording.is_brief:
            sentence += _in_brackets(change_of_rate(inside, self._totals))
        return f"Where it is known, {sentence}" if self.profile.leaves_out_missing else sentence

    def _rate(self, condition: str, inside: np.ndarray) -> str | None:
        outside = self._totals - inside
        if not self._gives_rates or min(inside[ROWS].sum(), outside[ROWS].sum()) < FEW_ROWS:
            return None
        figures = _told_apart(_rate_of(inside), _rate_of(outside))
        if figures is None:
            return None
        rate = f"{self.wording.membership} for {figures[0]} of customers with {condition}"
        return f"{rate}, against {figures[1]} of the others"

    def _second_level(self, lead: int, other: int) -> str | None:
        counts = self.profile.counts
        self.wording.said.add(tuple(counts[ROWS, :, other]))
        if not self._gives_rates:
            figures = _told_apart(*self.profile.shares[:, other])
            return figures and f"{figures[0]} have {self._level(other)}, against {figures[1]}"
        figures = _told_apart(_rate_of(counts[..., lead]), _rate_of(counts[..., other]))
        return figures and (
            f"{self.wording.membership} for {figures[0]} of customers with {self._level(lead)}, "
            f"against {figures[1]} of those with {self._level(other)}"
        )

    def _is_news(self, level: int) -> bool:
        """A level with the same rows on each side as one named before, such as "No internet service", is that fact."""
        return tuple(self.profile.counts[ROWS, :, level]) not in self.wording.said

    def averages(self, subject: str = "The average") -> str | None:
        change = change_of(self.profile)
        if self.wording.is_brief or not np.isfinite(change[:2]).all():
            return None
        segment, baseline = (self.profile.bins.average(mean) for mean in change[:2])
        return None if segment == baseline else f"{subject} is {segment} against {baseline}{_in_brackets(change)}"

    def _level(self, level: int) -> str:
        attribute, name = self.profile.attribute, self.profile.levels[level]
        if self.profile.is_missingness:
            return f"{'no' if level == 0 else 'a'} value for {attribute}"
        return {MISSING: f"no value for {attribute}", OTHER: f"a rare level of {attribute}"}.get(
            name, f"{attribute} = {name}"
        )


def _rate_of(counts: np.ndarray) -> float:
    return counts[WEIGHT, SEGMENT] / counts[WEIGHT].sum()


def _told_apart(first: float, second: float) -> tuple[str, str] | None:
    """Write two shares with enough decimals to differ, or return None if two decimals are not enough."""
    for figures in (map(percent, (first, second)), *([f"{x:.{k}%}" for x in (first, second)] for k in (1, 2))):
        a, b = figures
        reads_as_none_or_all = any(
            0 < round(x, 12) < 1 and float(text[:-1]) in (0, 100) for x, text in ((first, a), (second, b))
        )
        if float(a[:-1]) != float(b[:-1]) and not (reads_as_none_or_all and len(a.partition(".")[2]) < 3):
            return a, b
    return None


def _in_brackets(change: Change) -> str:
    if np.isnan(change.change):
        return ""
    has_end_near_zero = min(abs(change.change_low), abs(change.change_high)) < 0.005  # it would read as "-0%"
    decimals = 1 if abs(change.change) < 0.02 or has_end_near_zero else 0
    middle, low, high = (f"{value:+,.{decimals}%}" for value in change[2:])
    return f" ({middle}; 95% interval {low} to {high})"


def _largest_move(profile: Profile) -> tuple[int, int]:
    """Return the bins of the largest net move: those on the side of a cut that gains, or a stretch in the middle."""
    excess = profile.shares[SEGMENT] - profile.shares[BASELINE]
    excess_below = np.concatenate([[0], np.cumsum(excess)])  # entry i is the excess of all bins before bin i
    cut = int(np.abs(excess_below).argmax())
    start, stop = sorted([int(excess_below.argmin()), int(excess_below.argmax())])
    if abs(excess_below[stop] - excess_below[start]) > _HARDER_TO_READ_FACTOR * abs(excess_below[cut]):
        return start, stop
    return (0, cut) if excess_below[cut] > 0 else (cut, len(excess))


def _hidden_end(profile: Profile, start: int, stop: int) -> tuple[int, int] | None:
    """Return an end of the axis in which the segment stands out more clearly, if the run of bins would hide that."""
    count = len(profile.bins)
    excess, pooled = (np.append(0, np.cumsum(x)) for x in (-np.diff(profile.shares, axis=0)[0], profile.rows))

    def clarity(run: tuple[int, int]) -> float:
        """Return a multiple of the z statistic of a run against the other bins."""
        rows = pooled[run[1]] - pooled[run[0]]
        return (excess[run[1]] - excess[run[0]]) / np.sqrt(max(rows * (pooled[-1] - rows), 1))

    ends = [run for cut in range(1, count) for run in ((0, cut), (cut, count))]
    end, own = max(ends, key=clarity, default=(0, count)), clarity((start, stop))
    overlaps = start < end[1] and end[0] < stop
    is_hidden = overlaps != (own > 0) or 0 < start < stop < count
    return end if is_hidden and clarity(end) > abs(own) else None


def _parts(bins: Bins) -> Iterator[slice]:
    """Yield the parts of an axis that have a name: all of it, and each level or each run from an end."""
    yield slice(0, len(bins))
    if bins.kind == "categorical":
        yield from (slice(level, level + 1) for level in range(len(bins)) if not bins.has_few_rows[level])
        return
    for cut in range(1, len(bins)):
        yield from (slice(0, cut), slice(cut, len(bins)))
