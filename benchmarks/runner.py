"""The pytest plugin that runs each case in a process of its own, and gathers the rows of those that pass."""

import inspect
from contextlib import suppress
from functools import partial

import pytest

from benchmarks.processes import forked
from benchmarks.race import PeersLeftOut, Race
from benchmarks.tables import Row, Table, by_table


class Runner:
    """Fixtures are set up before the fork, in the process that all cases share. So a case makes its own input."""

    def __init__(self, *, with_large: bool, with_peers: bool = True) -> None:
        self.with_large = with_large
        self.with_peers = with_peers
        self.rows: list[Row] = []
        self._collected = 0

    @property
    def every_case_passed(self) -> bool:
        """Whether each case of the files that were collected gave a row."""
        return len(self.rows) == self._collected

    @pytest.fixture
    def race(self) -> Race:
        """Time segflow and its peers for one row of the performance page."""
        return Race(self.with_peers)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if _is_case(item):
            self._collected += 1
        if item.get_closest_marker("large") and not self.with_large:
            item.add_marker(pytest.mark.skip(reason="large cases are left out"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if not _is_case(pyfuncitem):
            return None
        row = forked(partial(_run_case, pyfuncitem))
        if any((row.table, row.case) == (other.table, other.case) for other in self.rows):
            pytest.fail(f"Another case has already filled the row {row.case!r} of {row.table!r}.", pytrace=False)
        self.rows.append(row)
        return True

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        for title, rows in by_table(self.rows).items():
            terminalreporter.section(title)
            terminalreporter.write_line(Table.from_rows(rows).to_markdown())


def _is_case(item: pytest.Item) -> bool:
    return "race" in getattr(item, "fixturenames", ())


def _run_case(item: pytest.Function) -> Row:
    arguments = {name: item.funcargs[name] for name in inspect.signature(item.obj).parameters}
    with suppress(PeersLeftOut):
        item.obj(**arguments)
    race = item.funcargs["race"]
    assert hasattr(race, "row"), "The case never called race.ours."
    return race.row
