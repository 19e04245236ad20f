"""Decide which of pytest-benchmark's rounds count, and when there are enough. The rule is the same for all contenders.

Plain ``benchmark(call)`` makes two calls that it does not record, which triples the wait for a slow one. So the rounds
run in pedantic mode, whose ``teardown`` looks at each round after pytest-benchmark has timed it.
"""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.compilation import COMPILATIONS

LONG_CALL = 1.0
"""Seconds beyond which a first call counts. Warming up would change its time little, and double the wait."""

ENOUGH_ROUNDS = 200
"""More rounds than this do not make a median steadier."""

MAX_DISCARDED = 5
"""A call that is still compiling after this many rounds will never stop."""


def run_rounds(benchmark: BenchmarkFixture, call: Callable[[], Any], min_rounds: int, max_time: float) -> Any:
    """Have pytest-benchmark time a call, and return what its last round returned."""
    if benchmark.disabled:
        return benchmark(call)
    if benchmark.cprofile:  # pedantic mode profiles only after rounds whose number is known beforehand
        call()
        return benchmark(call)

    rounds = _Rounds(benchmark, call, min_rounds, max_time)
    try:
        with _older_objects_frozen():
            benchmark.pedantic(rounds.call, setup=rounds.prepare, teardown=rounds.judge, rounds=sys.maxsize)
    except _Enough:
        return rounds.answer
    except BaseException:
        benchmark.has_error = True  # after a skip or an interrupt too, or a test with no rounds would be saved
        raise


class _Enough(BaseException):
    """Ends the rounds. pytest-benchmark would take an ``Exception`` for a failure of the call."""


class _Rounds:
    """The three steps of a round: prepare, call and judge. Only the call is timed."""

    def __init__(self, benchmark: BenchmarkFixture, call: Callable[[], Any], min_rounds: int, max_time: float) -> None:
        self._benchmark = benchmark
        self._call = call
        self._min_rounds = min_rounds
        self._max_time = max_time
        self._discarded = 0

    def prepare(self) -> None:
        self.answer = None  # so that no round pays for freeing the previous answer
        self._compilations_before = COMPILATIONS.count
        self._modules_before = len(sys.modules)

    def call(self) -> None:
        self.answer = self._call()

    def judge(self) -> None:
        times = self._benchmark.stats.stats.data
        has_compiled = COMPILATIONS.count > self._compilations_before
        if has_compiled or self._was_warm_up(times):
            self._discard_last(times)
        elif self._are_enough(times):
            raise _Enough

    def _was_warm_up(self, times: list[float]) -> bool:
        is_first = len(times) == 1 and self._discarded == 0
        has_imported = len(sys.modules) > self._modules_before
        return is_first and (has_imported or times[0] < LONG_CALL)

    def _discard_last(self, times: list[float]) -> None:
        times.pop()
        self._discarded += 1
        if self._discarded > MAX_DISCARDED:
            pytest.fail("Numba compiles in round after round, so the call cannot be timed without that.")

    def _are_enough(self, times: list[float]) -> bool:
        if len(times) < self._min_rounds:
            return False
        return sum(times) >= self._max_time or len(times) >= ENOUGH_ROUNDS


@contextmanager
def _older_objects_frozen() -> Iterator[None]:
    """Leave the garbage collector on, but only for the objects that are made from now on.

    Otherwise a call would pay for the collector's walks through the libraries and through what earlier tests left.
    """
    gc.freeze()
    gc.collect()  # resets the count of old objects, which decides when the next full collection is due
    try:
        yield
    finally:
        gc.unfreeze()
