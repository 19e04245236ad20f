"""Segment comparison against a plain loop over SciPy, and reading against pandas."""

import pandas as pd
import pytest
from scipy.stats import chi2_contingency, wasserstein_distance

import segflow as sf
from benchmarks.oracles.segments import assert_comparison
from benchmarks.processes import fresh
from benchmarks.synthetic import segment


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


def added_memory(rows):
    """Return the megabytes that comparing takes beyond the tables and the imports."""
    tables = f"a, b = segment({rows // 2}, 0), segment({rows // 2}, 1)"
    setup = f"from segflow import compare; from benchmarks.synthetic import segment; {tables}"
    return fresh(setup, "compare(a, b)").added_memory


@pytest.mark.parametrize("rows", [1_000, 100_000, 1_000_000, pytest.param(10_000_000, marks=pytest.mark.large)])
def test_compare(race, rows):
    a, b = segment(rows // 2, seed=0, shift=0.5), segment(rows // 2, seed=1)
    result = race.ours("Comparison", f"{rows:,} rows, 20 columns", lambda: sf.compare(a, b))
    assert result.attributes.index[0] == "x3"
    assert_comparison(result, a, b, numbers=["x3"], categories=["c0", "c4"])
    if rows <= 1_000_000:
        theirs = race.peer("SciPy loop", lambda: plain_loop(a, b))
        assert result.attributes.loc["x3", "emd"] == pytest.approx(theirs["x3"], rel=0.1)
    if rows == 1_000_000:
        megabytes = (a.memory_usage(deep=True).sum() + b.memory_usage(deep=True).sum()) / 2**20
        race.note("Memory", f"{added_memory(rows):.0f} MB beside a table of {megabytes:.0f} MB")


@pytest.mark.parametrize("rows", [1_000, 500_000])
def test_read_table(race, tmp_path, rows):
    path = tmp_path / "table.csv"
    segment(rows, seed=0).round(2).to_csv(path, index=False)
    ours = race.ours("Reading", f"CSV, {rows:,} rows, 20 columns", lambda: sf.read_table(path))
    pd.testing.assert_frame_equal(race.peer("pandas.read_csv", lambda: pd.read_csv(path)), ours)


def test_read_mixed_table(race, tmp_path):
    path = tmp_path / "customers.csv"
    sf.datasets.customers(500_000).to_csv(path, index=False)
    ours = race.ours("Reading", "CSV, 500,000 customers with identifiers and dates", lambda: sf.read_table(path))
    theirs = race.peer("pandas.read_csv", lambda: pd.read_csv(path, parse_dates=["joined"]))
    pd.testing.assert_frame_equal(theirs, ours, check_dtype=False)


@pytest.mark.parametrize("rows", [500_000, pytest.param(2_500_000, marks=pytest.mark.large)])
def test_read_two_columns(race, tmp_path, rows):
    path, columns = tmp_path / "table.csv", ["x3", "c5"]
    segment(rows, seed=0).round(2).to_csv(path, index=False)
    ours = race.ours("Reading", f"CSV, {rows:,} rows, 2 of 20 columns", lambda: sf.read_table(path, columns=columns))
    pd.testing.assert_frame_equal(race.peer("pandas.read_csv", lambda: pd.read_csv(path, usecols=columns)), ours)
    setup = "import pandas as pd; from segflow import read_table"
    our_run = fresh(setup, f"read_table({str(path)!r}, columns={columns})")
    their_run = fresh(setup, f"pd.read_csv({str(path)!r}, usecols={columns})")
    race.note("Peak memory", f"{our_run.peak_memory:.0f} MB against {their_run.peak_memory:.0f} MB")
