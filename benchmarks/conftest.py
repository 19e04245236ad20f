"""The suite's command-line options and fixtures, and what it adds to a saved run."""

import json
from importlib import metadata

import pytest

pytest.register_assert_rewrite("benchmarks.checks", "benchmarks.oracles")

import segflow as sf  # noqa: E402
from benchmarks.case import Case  # noqa: E402

PACKAGES = "segflow pyomo highspy numpy scipy pandas pyarrow scikit-learn numba dask POT ortools kmodes pyfim mlxtend"
OPTIONS = pytest.StashKey[sf.SolverOptions]()
FAILED = pytest.StashKey[list[str]]()


def pytest_addoption(parser):
    group = parser.getgroup("segflow's benchmarks")
    group.addoption("--large", action="store_true", help="also run the cases that take minutes or gigabytes")
    group.addoption("--method", default="auto", help="the method of every solve: auto, dual, primal, ipm or pdlp")
    group.addoption(
        "--highs", action="append", default=[], metavar="NAME=VALUE", help="a raw HiGHS option for every solve"
    )


def pytest_configure(config):
    settings = dict(map(_parse_setting, config.getoption("highs")))
    try:
        config.stash[OPTIONS] = sf.SolverOptions(method=config.getoption("method"), highs=settings)
    except sf.InputError as error:
        raise pytest.UsageError(str(error)) from error
    config.stash[FAILED] = []


def _parse_setting(setting):
    """Split ``name=value``. The value is a number, ``true`` or ``false`` if it reads as one, and is text otherwise."""
    name, equals, text = setting.partition("=")
    if not equals:
        raise pytest.UsageError(f"--highs takes NAME=VALUE, as in --highs presolve=off, not {setting!r}.")
    try:
        return name, json.loads(text)
    except json.JSONDecodeError:
        return name, text


def pytest_collection_modifyitems(config, items):
    has_options = config.stash[OPTIONS] != sf.SolverOptions()
    for item in items:
        fixtures = getattr(item, "fixturenames", ())
        if item.get_closest_marker("large") and not config.getoption("large"):
            item.add_marker(pytest.mark.skip(reason="needs --large"))
        elif has_options and "case" in fixtures and "options" not in fixtures:
            item.add_marker(pytest.mark.skip(reason="cannot take --method or --highs"))


@pytest.fixture
def options(request):
    """What ``--method`` and ``--highs`` ask for. When they are given, the cases without this fixture are skipped."""
    return request.config.stash[OPTIONS]


@pytest.fixture(scope="session")
def _checked_answers():
    return {}


@pytest.fixture
def case(benchmark, contender, request, _checked_answers):
    """Names the case, times this test's contender, and checks its answer."""
    return Case(benchmark, contender, request.config, _checked_answers)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Keep the time of an answer that did not pass its check out of the saved run."""
    report = yield
    benchmark = getattr(item, "funcargs", {}).get("benchmark")
    if benchmark is not None and not report.passed:
        benchmark.has_error = True
    if report.failed:
        item.config.stash[FAILED].append(item.nodeid)
    return report


def pytest_benchmark_update_json(config, benchmarks, output_json):
    options = config.stash[OPTIONS]
    installed = {package.name.lower(): package.version for package in metadata.distributions()}
    output_json["solver_options"] = {"method": options.method, "highs": options.highs}
    output_json["versions"] = {name: installed[name.lower()] for name in PACKAGES.split() if name.lower() in installed}
    output_json["failed"] = config.stash[FAILED]


def pytest_terminal_summary(terminalreporter):
    """Show the errors that tests have recorded, for which pytest-benchmark's tables have no column."""
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    errors = [(report.head_line, dict(report.user_properties).get("relative_error")) for report in reports]
    errors = [(test, error) for test, error in errors if error is not None]
    if errors:
        terminalreporter.section("relative errors against the closed form in exact fractions")
    for test, error in errors:
        terminalreporter.write_line(f"{error:8.1e}  {test}")
