"""Time segflow beside its peers in one run, and print the results as tables."""

import statistics
import time

import pytest

from benchmarks.tables import markdown_tables

_ROWS = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--large", action="store_true", help="also run the cases that take minutes or gigabytes")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("large") and not config.getoption("--large", False):
            item.add_marker(pytest.mark.skip(reason="needs --large"))


def pytest_terminal_summary(terminalreporter, config):
    for title, table in markdown_tables(config.stash.get(_ROWS, [])).items():
        terminalreporter.section(title)
        terminalreporter.write_line(table)


class Race:
    """One case: our call, its peers, and whatever else is measured. Times are medians."""

    def __init__(self, benchmark):
        self.benchmark, self.row = benchmark, benchmark.extra_info

    def ours(self, table, case, call, rounds=3, warm=True):
        self.benchmark.group = table
        self.row.update(table=table, case=case, peers={}, more={})
        result = self.benchmark.pedantic(call, rounds=rounds, warmup_rounds=int(warm))
        self.row["seconds"] = self.benchmark.stats["median"] if self.benchmark.stats else float("nan")
        return result

    def peer(self, name, call, rounds=1):
        times = []
        for _ in range(rounds):
            start = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - start)
        self.row["peers"][name] = statistics.median(times)
        return result

    def note(self, measures):
        self.row["more"].update(measures)


@pytest.fixture
def race(benchmark, request):
    yield Race(benchmark)
    if "seconds" in benchmark.extra_info:
        request.config.stash.setdefault(_ROWS, []).append(benchmark.extra_info)
