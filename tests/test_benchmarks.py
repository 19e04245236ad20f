"""The benchmarks' timing rule, page and command line. Nothing here depends on how long anything takes."""

import gc
import json
import os
import shutil
import subprocess
import sys

import pytest

from benchmarks import chart, page, timing
from benchmarks.processes import ROOT
from benchmarks.race import Race
from benchmarks.tables import Row, Table, duration

PAGE = """# Performance

<!-- Machine -->

An abacus.

<!-- end -->

Some prose.

<!-- Sums -->

| Case | segflow | Peer | Memory |
| --- | --- | --- | --- |
| second | 2 s | 4 s (**2**) | 5 MB |
| retired | 3 s |  |  |
| first | 1 s |  | 7 MB |

<!-- end -->

<!-- Products -->

| Case | segflow |
| --- | --- |
| third | 9 s |

<!-- end -->
"""


def table(text, title):
    return Table.from_markdown(page.blocks(text)[title])


class Clock:
    """A clock that moves only when one of its calls is made."""

    def __init__(self):
        self.now = 0.0
        self.calls = 0

    def taking(self, *durations):
        """Return a call that takes each duration in turn, and the last one from then on."""
        waiting = list(durations)

        def call():
            self.now += waiting.pop(0) if len(waiting) > 1 else waiting[0]
            self.calls += 1
            return self.calls

        return call


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(timing, "perf_counter", lambda: clock.now)
    return clock


@pytest.mark.parametrize(
    ("durations", "seconds", "calls"),
    [
        pytest.param([2, 0.125, 0.25, 0.75], 0.25, 4, id="the warm-up is left out of the median"),
        pytest.param([2.5, 2], 2, 2, id="one round may pass the budget"),
        pytest.param([5, 4], 5, 1, id="a long first call counts"),
        pytest.param([2**-20], 2**-20, 1 + timing.MAX_ROUNDS, id="the rounds are capped"),
    ],
)
def test_both_sides_are_timed_by_one_rule(clock, durations, seconds, calls):
    race = Race()
    assert race.ours("Sums", "first", clock.taking(*durations)) == calls
    assert race.peer("Peer", clock.taking(*durations)) == 2 * calls
    assert race.row.seconds == race.row.peer_seconds["Peer"] == seconds


def test_the_collector_runs_but_not_over_older_objects():
    older = []

    def look():
        return gc.isenabled(), any(tracked is older for tracked in gc.get_objects())

    assert timing.measure(look).answer == (True, False)
    assert look() == (True, True)


def test_a_peer_gets_its_fastest_algorithm(clock):
    race = Race()
    race.ours("Sums", "first", clock.taking(4))
    assert race.fastest_peer("Peer", {"slow": clock.taking(8), "fast": clock.taking(6)})[0] == "fast"
    assert race.row.cells()["Peer"] == "6 s (**1.5**)"
    with pytest.raises(RuntimeError, match="before the first peer"):
        race.record("Large", 1.0)


@pytest.mark.parametrize(
    ("seconds", "text"), [(4.24e-5, "0.0424 ms"), (0.9994, "999 ms"), (0.9996, "1 s"), (1234.5, "1,234 s")]
)
def test_duration(seconds, text):
    assert duration(seconds) == text


def test_an_update_changes_only_its_own_row():
    updated = page.with_rows(PAGE, [Row("Sums", "second", 0.5, {"Peer": 2.0})])
    assert updated == PAGE.replace("| 2 s | 4 s (**2**) | 5 MB |", "| 500 ms | 2 s (**4**) |  |")


def test_new_cases_and_columns_go_last():
    row = Row("Sums", "|x|", 1.0, notes={"Error": "0"})
    sums = table(page.with_rows(page.with_rows(PAGE, [row]), [row]), "Sums")
    assert list(sums.cases) == ["second", "retired", "first", "|x|"]
    assert sums.columns == ["Case", "segflow", "Peer", "Memory", "Error"]
    assert sums.cases["first"]["Memory"] == "7 MB"


def test_an_emptied_table_can_be_filled_again():
    emptied = page.with_only_rows(PAGE, [Row("Sums", "first", 1.0)])
    assert page.blocks(emptied)["Products"] == ""
    assert page.blocks(emptied)["Machine"] == "An abacus."
    assert page.with_rows(emptied, [Row("Products", "third", 9.0)]).endswith(PAGE[PAGE.index("<!-- Products") :])


def test_the_published_tables_are_read_without_loss():
    published = (ROOT / "docs" / "performance.md").read_text(encoding="utf-8")
    titles = set(page.blocks(published)) - {page.MACHINE}
    assert titles >= set(chart.CHARTED)
    assert page.with_blocks(published, {title: table(published, title).to_markdown() for title in titles}) == published


def test_the_chart_shows_the_fastest_peer(tmp_path):
    text = page.with_rows("<!-- Points --><!-- end -->", [Row("Points", "`few`", 1.0, {"A": 2000.0, "B": 1500.0})])
    ratios = chart.ratios_to_best_peer(text)
    assert ratios == {"Points: few": 1500}
    chart.draw(ratios, tmp_path / "chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


SUMS = """
import os, signal, pytest
seen = []

def test_first(race):
    seen.append("first")
    assert race.ours("Sums", "first", lambda: 1 + 1) == 2
    race.record("Large", 8.0)
    assert race.peer("Peer", lambda: 2) == 2

@pytest.mark.large
def test_second(race):
    assert not seen, "The cases share a process."
    race.ours("Sums", "second", lambda: 2 + 2)
    {ending}
"""

PRODUCTS = """
def test_third(race):
    race.ours("Products", "third", lambda: 3 * 3)
"""


class Project:
    """A copy of the benchmarks' machinery, with three toy cases and a page of its own."""

    def __init__(self, root):
        self.root = root
        shutil.copytree(
            ROOT / "benchmarks",
            root / "benchmarks",
            ignore=shutil.ignore_patterns("test_*", "conftest.py", "__pycache__"),
        )
        (root / "pytest.ini").write_text("[pytest]\nmarkers = large\n")
        (root / "benchmarks" / "test_products.py").write_text(PRODUCTS)
        self.end_second_case_with("")
        (root / "docs").mkdir()
        self.page_file = root / "docs" / "performance.md"
        self.page_file.write_text(PAGE)

    def end_second_case_with(self, statement):
        (self.root / "benchmarks" / "test_sums.py").write_text(SUMS.format(ending=statement))

    def run(self, *arguments):
        environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
        command = [sys.executable, "-m", "benchmarks", *arguments]
        return subprocess.run(command, cwd=self.root, env=environment, capture_output=True, text=True)

    @property
    def page(self):
        return self.page_file.read_text()

    def changed_cases(self):
        """Return the cases whose published time is no longer the one in ``PAGE``, or is gone."""
        return {
            case
            for title in ("Sums", "Products")
            for case, cells in table(PAGE, title).cases.items()
            if table(self.page, title).cases.get(case, {}).get("segflow") != cells["segflow"]
        }


@pytest.fixture
def project(tmp_path):
    if not hasattr(os, "fork"):
        pytest.skip("the benchmarks need fork")
    return Project(tmp_path)


def test_help(project):
    done = project.run("--help")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("usage: python -m benchmarks")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["test_roots.py"], "The files are test_products.py, test_sums.py"), (["--json", "no/t.json"], "folder")],
)
def test_a_wrong_path_is_refused_before_the_run(project, arguments, message):
    done = project.run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("arguments", "changed"),
    [
        (["-k", "second"], {"second"}),
        (["test_sums.py"], {"first", "second"}),
        (["benchmarks/test_sums.py::test_first"], {"first"}),
        (["--quick"], {"first", "third"}),
    ],
)
def test_a_partial_run_updates_only_its_own_rows(project, arguments, changed):
    done = project.run(*arguments)
    assert done.returncode == 0, done.stdout
    assert project.changed_cases() == changed
    assert list(table(project.page, "Sums").cases) == ["second", "retired", "first"]
    assert page.blocks(project.page)["Machine"] == "An abacus."
    assert "another machine" in done.stderr


def test_a_run_that_matches_nothing_changes_nothing(project):
    assert project.run("-k", "fourth").returncode == pytest.ExitCode.NO_TESTS_COLLECTED
    assert project.page == PAGE


def test_a_full_run_removes_what_no_case_fills(project):
    done = project.run()
    assert done.returncode == 0, done.stdout
    sums = table(project.page, "Sums")
    assert list(sums.cases) == ["first", "second"]
    assert sums.columns == ["Case", "segflow", "Peer", "Large"]
    assert page.blocks(project.page)["Machine"] == page.describe_machine()
    assert "\nSome prose.\n" in project.page


@pytest.mark.parametrize(
    ("ending", "status", "message"),
    [
        ("assert 2 + 2 == 5, 'a wrong answer'", 1, "a wrong answer"),
        ("os.kill(os.getpid(), signal.SIGKILL)", 1, "ended with the status -9"),
        ("race.row.case = 'first'", 1, "already filled the row 'first'"),
        ("pytest.skip('no data')", 0, "1 skipped"),
    ],
)
def test_a_case_that_does_not_pass_publishes_nothing(project, ending, status, message):
    project.end_second_case_with(ending)
    done = project.run()
    assert done.returncode == status
    assert message in done.stdout
    assert project.changed_cases() == {"first", "third"}


def test_a_table_with_no_place_does_not_lose_the_others(project):
    project.page_file.write_text(PAGE[: PAGE.index("<!-- Products")])
    done = project.run()
    assert done.returncode == 1
    assert "Add <!-- Products -->" in done.stderr
    assert list(table(project.page, "Sums").cases) == ["first", "second"]


def test_print_only(project):
    done = project.run("--print-only")
    assert "| Case | segflow | Peer | Large |" in done.stdout
    assert project.page == PAGE


def test_our_seconds_as_json(project):
    done = project.run("--ours-only", "--json", "times.json")
    times = json.loads((project.root / "times.json").read_text())
    assert set(times) == {"Sums: first", "Sums: first: Large", "Sums: second", "Products: third"}
    assert times["Sums: first: Large"] == 8
    assert "Peer" not in done.stdout
    assert project.page == PAGE
