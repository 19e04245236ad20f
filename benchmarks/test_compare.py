"""Segment comparison against a plain loop over SciPy, and reading against pandas."""

from functools import partial

import pandas as pd
import pytest
from scipy.stats import chi2_contingency, wasserstein_distance

import segflow as sf
from benchmarks.case import assert_close, contenders
from benchmarks.names import CUSTOMERS, OURS
from benchmarks.oracles.segments import assert_comparison
from benchmarks.processes import fresh
from benchmarks.synthetic import segment

large = pytest.mark.large
READING = "Reading CSV files of 1,000 rows or more"
BINNING_ERROR = 0.1  # our EMD is between bins, and SciPy's is between the values themselves


def plain_loop(a, b):
    """Return the EMD of each numeric column, and the chi-squared p-value of each other."""
    found = {}
    for name in a:
        if a[name].dtype.kind == "f":
            found[name] = wasserstein_distance(a[name], b[name])
        else:
            counts = pd.concat([a[name].value_counts(), b[name].value_counts()], axis=1).fillna(0)
            found[name] = chi2_contingency(counts).pvalue
    return found


def added_memory(rows, options):
    """Return the megabytes that comparing takes beyond the tables and the imports."""
    tables = f"a, b = segment({rows // 2}, 0), segment({rows // 2}, 1)"
    setup = f"from segflow import SolverOptions, compare; from benchmarks.synthetic import segment; {tables}"
    return fresh(setup, f"compare(a, b, options={options!r})").added_memory


def time_comparison(case, rows, options):
    a, b = segment(rows // 2, seed=0, shift=0.5), segment(rows // 2, seed=1)

    def prove(result):
        assert result.attributes.index[0] == "x3"
        assert_comparison(result, a, b, numbers=["x3"], categories=["c0", "c4"])

    case.time_and_check(
        {OURS: lambda: sf.compare(a, b, options=options), "SciPy loop": lambda: plain_loop(a, b)},
        read={OURS: lambda result: result.attributes.loc["x3", "emd"], "SciPy loop": lambda found: found["x3"]},
        assert_same=partial(assert_close, rtol=BINNING_ERROR),
        prove=prove,
    )


@contenders(OURS, "SciPy loop")
@pytest.mark.parametrize("rows", [1_000, 100_000, 1_000_000])
def test_compare(case, options, rows):
    case.describe(CUSTOMERS, "Comparing 1,000 to 1,000,000 rows of 20 columns", f"{rows:,} rows")
    time_comparison(case, rows, options)
    if case.is_ours and rows == 1_000_000:
        case.note(added_megabytes=added_memory(rows, options))


@large
@contenders(OURS)
def test_compare_ten_million_rows(case, options):
    case.describe(CUSTOMERS, "Comparing 10,000,000 rows of 20 columns", "in memory")
    time_comparison(case, 10_000_000, options)


@contenders("pandas", OURS)
@pytest.mark.parametrize("rows", [1_000, 500_000])
def test_read_table(case, tmp_path, rows):
    path = tmp_path / "table.csv"
    segment(rows, seed=0).round(2).to_csv(path, index=False)
    case.describe(CUSTOMERS, READING, f"{rows:,} rows, 20 columns")
    case.time_and_check(
        {OURS: lambda: sf.read_table(path), "pandas": lambda: pd.read_csv(path)},
        assert_same=pd.testing.assert_frame_equal,
    )


@contenders("pandas", OURS)
def test_read_mixed_table(case, tmp_path):
    path = tmp_path / "customers.csv"
    sf.datasets.customers(500_000).to_csv(path, index=False)
    case.describe(CUSTOMERS, READING, "500,000 customers with identifiers and dates")
    case.time_and_check(
        {OURS: lambda: sf.read_table(path), "pandas": lambda: pd.read_csv(path, parse_dates=["joined"])},
        assert_same=partial(pd.testing.assert_frame_equal, check_dtype=False),
    )


@contenders("pandas", OURS)
@pytest.mark.parametrize("rows", [500_000, pytest.param(2_500_000, marks=large)])
def test_read_two_columns(case, tmp_path, rows):
    path, columns = tmp_path / "table.csv", ["x3", "c5"]
    segment(rows, seed=0).round(2).to_csv(path, index=False)
    case.describe(CUSTOMERS, READING, f"{rows:,} rows, 2 of 20 columns")
    case.time_and_check(
        {OURS: lambda: sf.read_table(path, columns=columns), "pandas": lambda: pd.read_csv(path, usecols=columns)},
        assert_same=pd.testing.assert_frame_equal,
    )
    calls = {
        OURS: f"read_table({str(path)!r}, columns={columns})",
        "pandas": f"pd.read_csv({str(path)!r}, usecols={columns})",
    }
    run = fresh("import pandas as pd; from segflow import read_table", calls[case.contender])
    case.note(peak_megabytes=run.peak_memory)
