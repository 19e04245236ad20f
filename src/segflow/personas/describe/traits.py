"""A trait is a few words that are true of most members of a persona, such as "high income" or "channel: app"."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from segflow.retail.recipe import FREQUENCY, RECENCY, SHARE_PREFIX, SPEND
from segflow.segments.counting.tally import OTHER, WEIGHT
from segflow.segments.scoring.profile import Profile

ABOVE, BELOW = 1, -1

_MOST = 0.55  # of the members, with a margin for the bin that holds the median
_NEARLY_ALL = 0.9
_MIDDLE = (0.15, 0.85)  # percentiles
_NEAR_MEDIAN = 0.12
_VERY_FAR_FROM_MEDIAN = 0.4  # a mean percentile rank this far from the middle lies in an outer tenth
_NEGATIVE_LEVELS = ("0", "no", "false")

# Customers have lapsed if most have not bought for a month, and for twice as long as the median customer.
_MIN_DAYS_LAPSED, _TIMES_MEDIAN_LAPSED = 30, 2


class Trait(NamedTuple):
    direction: int  # ABOVE or BELOW the rest
    words: str | None  # None if nothing short is true of most members
    shares: tuple[float, ...] = ()  # of a level, among the members and the rest. Equal shares mark the same fact.
    has_lapsed: bool = False


def trait_of(name: Hashable, profile: Profile, *, is_from_invoices: bool) -> Trait:
    """Say how a persona differs in one attribute."""
    if profile.is_missingness:
        is_mostly_missing = profile.shares[0, 0] > max(0.5, profile.shares[1, 0])
        direction = ABOVE if profile.shares[0, 0] > profile.shares[1, 0] else BELOW
        return Trait(direction, f"{profile.attribute}: missing" if is_mostly_missing else None)
    if profile.is_categorical:
        return _categorical_trait(name, profile)

    line = _Line(profile)
    place = line.place()
    if place is None:
        return Trait(line.direction, None)
    if is_from_invoices and name == RECENCY:
        return _recency_trait(line, place)
    if is_from_invoices and name == FREQUENCY:
        return Trait(line.direction, _visits_in_words(place))
    if is_from_invoices and str(name).startswith(SHARE_PREFIX):
        return Trait(line.direction, _share_in_words(str(name).removeprefix(SHARE_PREFIX), line, place))
    if RECENCY in str(name).lower():  # "high recency" can mean both recent and long ago
        return Trait(line.direction, line.condition_of_most(place))
    if profile.kind == "date":
        place = place.replace("high", "late").replace("low", "early")
    return Trait(line.direction, f"{place} {name}")


def as_behavior(condition: str) -> str:
    """Word a condition on a table from invoice lines as what customers did, such as "bought on 5 or more days"."""
    name, _, amount = condition.partition(" ")
    amount = amount.removeprefix("of ").removeprefix("= ")
    days = "day" if amount == "1" else "days"
    phrases = {
        RECENCY: f"last bought {amount} {days} ago",
        FREQUENCY: f"bought on {amount} {days}",
        SPEND: f"spent {amount}",
    }
    return phrases.get(name) or "have " + condition.replace(SHARE_PREFIX, "a share of spend on ", 1)


def _categorical_trait(name: Hashable, profile: Profile) -> Trait:
    """Name a level that most members hold more often than the rest, or else one that hardly any of them holds."""
    levels, (members, rest) = profile.shown()
    excess = members - rest
    over, under = int(excess.argmax()), int(excess.argmin())
    direction = BELOW if levels[over].lower() in _NEGATIVE_LEVELS else ABOVE
    commonest = int(members.argmax())
    if members[commonest] > 0.5 and excess[commonest] >= excess[over] / 2 > 0 and levels[commonest] != OTHER:
        return Trait(direction, f"{name}: {levels[commonest].strip('()')}", (members[commonest], rest[commonest]))
    if members[under] <= 1 - _NEARLY_ALL and -excess[under] >= 2 * (1 - _NEARLY_ALL) and levels[under] != OTHER:
        return Trait(direction, f"{name}: not {levels[under].strip('()')}")
    return Trait(direction, None)


class _Line:
    """Where a persona's members lie among all customers, on a number, a date or an ordered category."""

    def __init__(self, profile: Profile) -> None:
        self.bins = profile.bins
        members, rest = profile.shares
        self.members = members * profile.known_share
        everyone = profile.counts[WEIGHT].sum(axis=0) / profile.counts[WEIGHT].sum()
        self.up_to = np.cumsum(everyone)
        self.below = self.up_to - everyone
        self.mean_rank = members @ (self.below + self.up_to) / 2
        gap = np.cumsum(rest - members)  # positive where the persona lies higher
        self.direction = ABOVE if gap.max() >= -gap.min() else BELOW
        self.is_two_sided = min(gap.max(), -gap.min()) > max(gap.max(), -gap.min()) / 2

    def place(self) -> str | None:
        """Return "high" or "low", perhaps with "very", or "mid", if that is true of most members."""
        last = len(self.members) - 1
        positions = np.arange(last + 1)
        is_beyond_median = (self.below >= 0.5) | (positions == last)
        if self.direction == BELOW:
            is_beyond_median = (self.up_to <= 0.5) | (positions == 0)
        if self.members[is_beyond_median].sum() >= _MOST and not self.is_two_sided:
            word = "high" if self.direction == ABOVE else "low"
            return f"very {word}" if abs(self.mean_rank - 0.5) > _VERY_FAR_FROM_MEDIAN else word
        ranks = (self.below + self.up_to) / 2
        in_middle = self.members[(_MIDDLE[0] < ranks) & (ranks < _MIDDLE[1]) & (positions % max(last, 1) > 0)].sum()
        is_central = abs(self.mean_rank - 0.5) < _NEAR_MEDIAN and in_middle >= _NEARLY_ALL * self.members.sum()
        return "mid" if is_central and in_middle >= _MOST else None

    def reached_by_most(self) -> float:
        """Return a value that most members reach."""
        return self.bins.low[max(int(np.count_nonzero(np.cumsum(self.members[::-1]) > 0.5)) - 1, 0)]

    def overall_median(self) -> float:
        return self.bins.averages[np.searchsorted(self.up_to, 0.5)]

    def condition_of_most(self, place: str) -> str | None:
        """Word the half of all customers in which most members lie, with its limit."""
        bins = len(self.members)
        if place.endswith("high"):
            return self.bins.condition(slice(int(np.clip(np.searchsorted(self.below, 0.5), 1, bins - 1)), bins))
        cut = int(np.clip(np.searchsorted(self.up_to, 0.5, side="right"), 1, bins - 1))
        return self.bins.condition(slice(0, cut)) if place.endswith("low") else None


def _recency_trait(line: _Line, place: str) -> Trait:
    if not place.endswith("high"):
        return Trait(line.direction, None if place == "mid" else "bought recently")
    has_lapsed = line.reached_by_most() >= max(_MIN_DAYS_LAPSED, _TIMES_MEDIAN_LAPSED * line.overall_median())
    return Trait(line.direction, "lapsed" if has_lapsed else "bought less recently", has_lapsed=has_lapsed)


def _visits_in_words(place: str) -> str:
    return place.replace("high", "frequent").replace("low", "few").replace("mid", "average") + " visits"


def _share_in_words(category: str, line: _Line, place: str) -> str | None:
    """Name a category only for buying much of it. Buying little of one in thirty says nothing."""
    if not place.endswith("high") or category == OTHER:
        return None
    return f"mostly buys {category}" if line.reached_by_most() > 0.5 else f"leans to {category}"
