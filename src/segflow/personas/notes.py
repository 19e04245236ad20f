"""The notes that a fit of personas can add."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from segflow.errors import listing
from segflow.support.notes import Note


@dataclass(frozen=True)
class ConstantColumns(Note):
    """Some columns are constant, or nearly so. They are profiled, but not clustered on."""

    names: tuple[Hashable, ...]

    def __str__(self) -> str:
        return f"Not clustered on, because they hardly vary: {listing(self.names)}."


@dataclass(frozen=True)
class NoClearElbow(Note):
    """The inertia falls with k in a nearly straight line."""

    def __str__(self) -> str:
        return "No clear elbow: each further persona explains about as much as the last."


@dataclass(frozen=True)
class TopOfRange(Note):
    """The evidence for distinct clusters still grows at the greatest k that was tried."""

    k: int
    groups: int

    def __str__(self) -> str:
        return f"The top of k_range (--k-range), {self.k}, was reached. Raise it to find {self.groups} groups."


@dataclass(frozen=True)
class CloseCall(Note):
    """Another seed might choose another k."""

    others: tuple[int, ...]

    def __str__(self) -> str:
        return (
            f"The choice of k is close: {' or '.join(map(str, self.others))} would do about as well. Set k to keep one."
        )


def close_call(chosen: int, others: Iterable[int]) -> list[Note]:
    """Return a note on the other ks that came close, or no note if none did."""
    rivals = tuple(sorted(set(others) - {chosen}))
    return [CloseCall(rivals)] if rivals else []


@dataclass(frozen=True)
class ScaledWithinPeaks(Note):
    """Some columns are measured in the spread within their peaks, and not in their whole spread."""

    names: tuple[Hashable, ...]

    def __str__(self) -> str:
        return f"Scaled by the spread within their groups, which are narrow: {listing(self.names)}."
