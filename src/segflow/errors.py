"""The exceptions that segflow raises, and the helpers that word them."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class SegflowError(Exception):
    """Base class of every error that segflow raises on purpose."""


class InputError(SegflowError, ValueError):
    """An argument or a file cannot be used. The message names the cause and the remedy."""


class SolverError(SegflowError):
    """No certified optimum was found.

    Attributes
    ----------
    status
        ``"infeasible"``, ``"unbounded"``, ``"time_limit"``, ``"iteration_limit"`` or ``"failed"``.
    best
        At a limit: the last feasible :class:`Transport` of column generation, the best :class:`Solution` of a model
        with integer variables, or None.
    conflict
        When a problem is infeasible: the names of constraints and bounds that cannot hold together.
    """

    def __init__(self, message: str, status: str = "failed", *, conflict: Iterable[str] = (), best: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.conflict = list(conflict)
        self.best = best

    @property
    def is_limit(self) -> bool:
        """Whether the solve was stopped by a limit, and might have succeeded without it."""
        return self.status in ("time_limit", "iteration_limit")


def printable(text: object) -> str:
    """Replace the characters that would act on a terminal, or turn the text around."""
    return _UNPRINTABLE.sub("\ufffd", re.sub(r"[\t\r\n]", " ", str(text)))


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Quote the first few names for a message."""
    first = [repr(name) for name in islice(names, limit + 1)]
    return ", ".join(first[:limit]) + (", ..." if len(first) > limit else "")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices, 20)}, not {value!r}.")


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Refuse a value that is not a whole number from ``least`` to ``most``."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and value.__index__() > most:
        raise InputError(f"{name} is {value}, and the limit is {most:,}. Lower it.")
