"""What a benchmark uses to name its case, time its contender and check the answer.

A *case* is one input, and is a group of pytest-benchmark. It has one test for each *contender*::

    @contenders("SciPy", OURS)
    def test_sorted_values(case):
        x, y = np.random.default_rng(0).normal(size=(2, 1000))
        case.describe(TRANSPORT, "`sf.emd_1d` on synthetic Gaussian values", "1,000 a side")
        case.time_and_check({OURS: lambda: sf.emd_1d(x, y), "SciPy": lambda: wasserstein_distance(x, y)})
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.names import OURS
from benchmarks.rounds import run_rounds

Calls = Mapping[str, Callable[[], Any]]


def contenders(*names: str) -> pytest.MarkDecorator:
    """Make a test for each contender. Put this above the other parameters, so that a case's tests run together.

    Where the answers are checked against each other, name the peers first. The answer that has to be worked out a
    second time is then ours, and not that of a slow peer. A peer with several algorithms is ``"peer/algorithm"``.
    """
    return pytest.mark.parametrize("contender", names)


def assert_close(answer: Any, expected: Any, rtol: float = 1e-9) -> None:
    np.testing.assert_allclose(answer, expected, rtol=rtol, equal_nan=False)


class Case:
    """One contender's test of one case.

    ``checked`` is shared by all tests. It holds the latest group's answers that have passed, by group and contender.
    """

    def __init__(
        self, benchmark: BenchmarkFixture, contender: str, config: pytest.Config, checked: dict[str, dict[str, Any]]
    ) -> None:
        self.contender = contender
        self._benchmark = benchmark
        self._min_rounds = config.getoption("benchmark_min_rounds")
        self._max_time = float(config.getoption("benchmark_max_time"))
        self._checked = checked

    @property
    def is_ours(self) -> bool:
        return self.contender == OURS

    def describe(self, section: str, family: str, name: str) -> None:
        """Name the case. A family is a row in a section of the performance page, so it says what the input is."""
        self._benchmark.group = f"{family}: {name}"
        self.note(section=section, family=family, case=name, contender=self.contender)

    def note(self, **facts: Any) -> None:
        """Save facts beside the time, such as an error or the peak memory."""
        self._benchmark.extra_info.update(facts)

    def time(self, call: Callable[[], Any]) -> Any:
        """Time a call, and return its answer for the test to check."""
        if self._benchmark.group is None:
            raise RuntimeError("Call case.describe before timing, or the test belongs to no group.")
        return run_rounds(self._benchmark, call, self._min_rounds, self._max_time)

    def time_and_check(
        self,
        calls: Calls,
        *,
        read: Mapping[str, Callable[[Any], Any]] | None = None,
        assert_same: Callable[[Any, Any], None] = assert_close,
        prove: Callable[[Any], None] | None = None,
    ) -> Any:
        """Time this contender's call, check its answer against another contender's, and return it.

        Parameters
        ----------
        calls
            Each contender's call.
        read
            For some contenders, a function that puts the answer in the form in which answers are compared.
        assert_same
            Compares two answers in that form.
        prove
            Checks our answer by itself, so that our test needs no peer. Name us first among the contenders then.
        """

        def comparable(contender: str, answer: Any) -> Any:
            return read[contender](answer) if read and contender in read else answer

        answer = self.time(calls[self.contender])
        own = comparable(self.contender, answer)
        checked = self._checked_in_group()
        others = [other for contender, other in checked.items() if contender != self.contender]
        if self.is_ours and prove is not None:
            prove(answer)
        elif others:
            assert_same(own, others[0])
        else:
            peers = [name for name in calls if not name.startswith(OURS)]
            witnesses = peers or [name for name in calls if name != self.contender]  # another way of ours
            witness = OURS if self.contender in peers else witnesses[0]
            assert_same(own, comparable(witness, calls[witness]()))
        checked[self.contender] = own
        return answer

    def _checked_in_group(self) -> dict[str, Any]:
        group = self._benchmark.group
        if group not in self._checked:
            self._checked.clear()  # some answers are large
        return self._checked.setdefault(group, {})
