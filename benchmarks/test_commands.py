"""Every command, from the start of the interpreter to its exit. The checks read what the command printed.

These commands take no solver options, so the cases are skipped under ``--method`` and ``--highs``.
"""

import re
from operator import attrgetter
from pathlib import Path

import pytest

import segflow as sf
from benchmarks import calls
from benchmarks.case import contenders
from benchmarks.names import FUNCTIONS, OURS
from benchmarks.oracles.baskets import default_coupon_rules, purchases
from benchmarks.oracles.segments import categorical_score
from benchmarks.processes import python

pytestmark = contenders(OURS)
both_sizes = pytest.mark.parametrize("size", [calls.SMALL, pytest.param(calls.LARGE, marks=pytest.mark.large)])
COMMANDS = "Commands on the synthetic retailer, from start to exit"
START_UP = "Starting Python, and importing segflow or printing its help"
DEMO_CUSTOMERS = 2000


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def time_on_file(case, command, table):
    """Save the table as the file that the command names, time the command, and return what it printed."""
    arguments = command.split()
    table.to_csv(arguments[1], index=False)
    case.describe(FUNCTIONS, COMMANDS, f"`segflow {command}`, {len(table):,} rows")
    return case.time(lambda: python("-m", "segflow", *arguments))


def assert_churn_compared(printed, customers):
    left, stayed = customers[customers["churned"] == "yes"], customers[customers["churned"] == "no"]
    assert f"churned = yes ({len(left):,} rows) against churned = no ({len(stayed):,} rows)" in printed
    score = categorical_score(left["channel"], stayed["channel"])
    assert re.search(rf"^channel +{score:.2f} ", printed, re.MULTILINE)


def assert_personas_found(printed, planted):
    sizes = [int(size.replace(",", "")) for size in re.findall(r"^\d+ +([\d,]+) +\d+% ", printed, re.MULTILINE)]
    assert sizes == pytest.approx(planted.value_counts().tolist(), abs=0.01 * len(planted))


def assert_rules_mined(printed, lines):
    rules = default_coupon_rules(purchases(lines))
    assert re.search(rf"^{len(rules):,} rules", printed, re.MULTILINE)
    best = max(rules, key=attrgetter("lift"))
    assert re.search(rf"^{best.lift:.2f} .* -> ", printed, re.MULTILINE)


def test_demo(case):
    case.describe(FUNCTIONS, COMMANDS, "`segflow demo`")
    printed = case.time(lambda: python("-m", "segflow", "demo"))
    assert_churn_compared(printed, sf.datasets.customers(DEMO_CUSTOMERS))
    assert_personas_found(printed, calls.planted_personas(DEMO_CUSTOMERS, seed=0))
    assert_rules_mined(printed, sf.datasets.invoice_lines(DEMO_CUSTOMERS))
    assert Path("segflow-demo.html").exists()


@both_sizes
def test_compare_command(case, size):
    customers = calls.customers(size)
    assert_churn_compared(time_on_file(case, "compare customers.csv --by churned", customers), customers)


@both_sizes
def test_effect_command(case, size):
    customers = calls.customers(size)
    printed = time_on_file(case, "effect customers.csv --treatment churned --outcome visits", customers)
    means = customers.groupby("churned")["visits"].mean()
    assert f"lowered visits by {means['no'] - means['yes']:.3g} a row" in printed


@both_sizes
def test_personas_command(case, size):
    printed = time_on_file(case, "personas customers.csv", calls.customers(size))
    assert_personas_found(printed, calls.planted_personas(size))


@both_sizes
def test_coupons_command(case, size):
    lines = calls.lines(size)
    printed = time_on_file(case, "coupons lines.csv", lines)
    assert_rules_mined(printed, lines)
    assert f" of {purchases(lines)['basket'].nunique():,} receipts get a coupon" in printed


@both_sizes
def test_coupons_command_with_saved_rules(case, size):
    history = calls.lines(size)
    history.to_csv("lines.csv", index=False)
    python("-m", "segflow", "coupons", "lines.csv", "--save", "rules.json")
    printed = time_on_file(case, "coupons today.csv --load rules.json", history)
    assert_rules_mined(printed, history)
    assert f" of {purchases(history)['basket'].nunique():,} receipts get a coupon" in printed


@both_sizes
def test_coupons_command_with_offers(case, size):
    lines = calls.lines(size)
    calls.offers(lines).to_csv("offers.csv", index=False)
    printed = time_on_file(case, "coupons lines.csv --offers offers.csv --budget 20 --holdout 0.1", lines)
    assert_rules_mined(printed, lines)
    assert 19.9 <= float(re.search(r"cost of ([\d.]+) of a budget of 20.00", printed)[1]) <= 20


def test_help(case):
    case.describe(FUNCTIONS, START_UP, "`segflow --help`")
    usage = case.time(lambda: python("-m", "segflow", "--help"))
    for command in ("demo", "compare", "personas", "coupons"):
        assert re.search(rf"^ +{command} ", usage, re.MULTILINE)


def test_import(case):
    case.describe(FUNCTIONS, START_UP, "`import segflow`")
    printed = case.time(lambda: python("-c", "import segflow; print(segflow.__version__)"))
    assert printed.strip() == sf.__version__
