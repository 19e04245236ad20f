"""Notes: what was left out, merged or read as another type on the way to a result.

Inside the library a note is a typed value, so that code can tell one kind from another without reading its sentence.
It becomes text at the edge, where it is put on a public result.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


class Note(ABC):
    """One fact for the user. Each kind of note is a frozen dataclass that knows its sentence."""

    @abstractmethod
    def __str__(self) -> str: ...


@dataclass(frozen=True)
class LeftOut(Note):
    """Some rows or lines were passed over. ``what`` describes them in the plural."""

    count: int
    what: str

    def __str__(self) -> str:
        return f"Left out: {self.what} ({self.count:,})."


@dataclass(frozen=True)
class Inherited(Note):
    """A note that arrived as text, on the caller's table or in a saved file. It is passed on unread."""

    text: str

    def __str__(self) -> str:
        return self.text


def left_out(count: int, what: str) -> list[Note]:
    """Return a note that some rows or lines were passed over, or no note if none was."""
    return [LeftOut(count, what)] if count else []


def notes_on(table: Any) -> list[Note]:
    """Return the notes that an earlier step left in a table's ``attrs``."""
    return [Inherited(str(text)) for text in table.attrs.get("notes", ())]


def worded(notes: Iterable[Note]) -> list[str]:
    """Return the sentence of each note."""
    return [str(note) for note in notes]
