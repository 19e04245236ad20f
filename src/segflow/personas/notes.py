"""The notes that a fit of personas can add."""

from collections.abc import Hashable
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
