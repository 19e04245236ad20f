"""Prepare the process from which the cases are forked, and let plain ``pytest benchmarks`` run them."""

import pytest

import segflow as sf
from benchmarks.processes import forked
from benchmarks.runner import Runner

pytest.register_assert_rewrite("benchmarks.checks", "benchmarks.oracles")


def pytest_addoption(parser):
    parser.addoption("--large", action="store_true", help="also run the cases that take minutes or gigabytes")


def pytest_configure(config):
    plugins = config.pluginmanager
    if not any(isinstance(plugin, Runner) for plugin in plugins.get_plugins()):
        plugins.register(Runner(with_large=config.getoption("--large", False)))


@pytest.fixture(scope="session", autouse=True)
def _libraries():
    """Import all of segflow once, so that no case waits for that.

    Nothing is computed here: the thread pools of HiGHS and OpenMP do not survive a fork.
    """
    for name in sf.__all__:
        getattr(sf, name)
    forked(_fill_numba_cache)


def _fill_numba_cache():
    """Compiling takes so long that a first call which included it could pass for a slow call, and be counted."""
    lines = sf.datasets.invoice_lines(100)
    sf.choose_coupons(sf.association_rules(lines, min_count=5), lines)
