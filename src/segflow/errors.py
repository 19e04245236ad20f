"""The exceptions that segflow raises, and the helpers that word them."""

from collections.abc import Collection, Iterable
from itertools import islice


class SegflowError(Exception):
    """Base class of every error that segflow raises on purpose."""


class InputError(SegflowError, ValueError):
    """An argument or a file cannot be used. The message names the cause and the remedy."""


class SolverError(SegflowError):
    """No certified optimum was found.

    ``status`` is ``"infeasible"``, ``"unbounded"``, ``"time_limit"``, ``"iteration_limit"`` or ``"failed"``.
    """

    def __init__(self, message: str, status: str = "failed") -> None:
        super().__init__(message)
        self.status = status


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names for a message."""
    first = [repr(name) for name in islice(names, limit + 1)]
    return ", ".join(first[:limit]) + (", ..." if len(first) > limit else "")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices, 20)}, not {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a value that is not a whole number of at least ``least``."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
