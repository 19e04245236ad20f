"""The notes that mining leaves, and how those of several partitions are merged."""

from collections.abc import Hashable
from dataclasses import dataclass

from segflow.support.notes import LeftOut, Note, left_out
from segflow.tables.notes import ReadAsNumbers


@dataclass(frozen=True)
class SomeLeftOut(Note):
    """Some rows or lines were passed over, and their number is not given."""

    what: str

    def __str__(self) -> str:
        return f"Left out: {self.what}."


@dataclass(frozen=True)
class SomeCellsMissing(Note):
    """Some cells of a numeric column hold other text, and their number is not given."""

    column: Hashable

    def __str__(self) -> str:
        return f"{self.column!r} is read as numbers, with other text as missing."


def large_baskets_left_out(count: int, max_basket: int) -> list[Note]:
    """Return a note that baskets were too large to be mined, or no note if none was."""
    return left_out(count, f"from the mining, baskets of over {max_basket} items")


def merge_notes(notes_by_partition: list[list[Note]]) -> list[Note]:
    """Return each note of several partitions once, and without its count, which holds for one partition only."""
    uncounted = [_without_count(note) for notes in notes_by_partition for note in notes]
    distinct = {str(note): note for note in uncounted}
    return sorted(distinct.values(), key=str)


def _without_count(note: Note) -> Note:
    if isinstance(note, LeftOut):
        return SomeLeftOut(note.what)
    if isinstance(note, ReadAsNumbers) and note.cells_made_missing:
        return SomeCellsMissing(note.column)
    return note
