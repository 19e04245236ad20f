"""Notes: sentences that say what was left out, merged or read as another type on the way to a result."""

from typing import Any


class CountedNote(str):
    """A note with a count, which would hold for one partition only. ``uncounted`` says the same without it."""

    uncounted: str


def counted(sentence: str, count: str) -> str:
    """End a sentence with a count in brackets."""
    note = CountedNote(f"{sentence} ({count}).")
    note.uncounted = f"{sentence}."
    return note


def left_out(count: int, what: str) -> list[str]:
    """Return a note that some rows or lines were passed over, or no note if none was."""
    return [counted(f"Left out: {what}", f"{count:,}")] if count else []


def notes_on(table: Any) -> list[str]:
    """Return the notes that an earlier step left in a table's ``attrs``."""
    return [str(note) for note in table.attrs.get("notes", ())]


def merge_notes(notes_by_partition: list[list[str]]) -> list[str]:
    """Return each note of several partitions once, and without its count."""
    notes = [note for notes in notes_by_partition for note in notes]
    return sorted({note.uncounted if isinstance(note, CountedNote) else note for note in notes})
