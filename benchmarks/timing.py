"""The one rule by which segflow and its peers are timed."""

import gc
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, NamedTuple

LONG_CALL = 3.0
"""Seconds beyond which a first call counts. Warming up would change its time little, and double the wait."""

BUDGET = 1.0
"""Seconds after the warm-up in which further rounds are started."""

MAX_ROUNDS = 100
"""More rounds than this do not make a median steadier."""


class Timing(NamedTuple):
    """The median time of a call, and what its last round returned."""

    seconds: float
    answer: Any


def measure(call: Callable[[], Any]) -> Timing:
    """Warm up with one call, repeat it while the budget lasts, and take the median."""
    with _older_objects_frozen():
        latest = _time_once(call)
        if latest.seconds > LONG_CALL:
            return latest

        rounds: list[float] = []
        while sum(rounds) < BUDGET and len(rounds) < MAX_ROUNDS:
            del latest  # so that no round runs with the previous answer still in memory
            latest = _time_once(call)
            rounds.append(latest.seconds)
        return Timing(statistics.median(rounds), latest.answer)


def _time_once(call: Callable[[], Any]) -> Timing:
    start = perf_counter()
    answer = call()
    return Timing(perf_counter() - start, answer)


@contextmanager
def _older_objects_frozen() -> Iterator[None]:
    """Leave the garbage collector on, but only for the objects that are made from now on.

    Otherwise the side that runs second would pay for each of the collector's walks through the first side's answer.
    """
    gc.collect()
    gc.freeze()
    gc.collect()  # resets the count of old objects, which decides when the next full collection is due
    try:
        yield
    finally:
        gc.unfreeze()
