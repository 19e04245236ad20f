"""Segment comparison against a plain loop over SciPy, and reading against pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, wasserstein_distance

import segflow as sf
from benchmarks.processes import fresh


def synthetic(rows, seed, shift=0.0):
    """Ten numeric and ten text columns."""
    random = np.random.default_rng(seed)
    numbers = {f"x{k}": random.lognormal(shift * (k == 3), 0.2 + k / 10, rows) for k in range(10)}
    levels = {f"c{k}": pd.Series([f"level {j}" for j in range(3 + 4 * k)]) for k in range(10)}
    return pd.DataFrame(
        numbers | {name: words.array.take(random.integers(0, len(words), rows)) for name, words in levels.items()}
    )


def plain_loop(a, b):
    found = {}
    for name in a:
        if a[name].dtype.kind == "f":
            found[name] = wasserstein_distance(a[name], b[name])
        else:
            found[name] = chi2_contingency(
                pd.concat([a[name].value_counts(), b[name].value_counts()], axis=1).fillna(0)
            ).pvalue
    return found


@pytest.mark.parametrize("rows", [1_000, 100_000, 1_000_000, pytest.param(10_000_000, marks=pytest.mark.large)])
def test_compare(race, rows):
    a, b = synthetic(rows // 2, 0, 0.5), synthetic(rows // 2, 1)
    result = race.ours("Comparison", f"{rows:,} rows, 20 columns", lambda: sf.compare(a, b))
    assert result.attributes.index[0] == "x3"
    if rows <= 1_000_000:
        theirs = race.peer("SciPy loop", lambda: plain_loop(a, b), 3)
        assert result.attributes.loc["x3", "emd"] == pytest.approx(theirs["x3"], rel=0.1)
    if rows == 1_000_000:
        setup = "from benchmarks.test_compare import *; a, b = synthetic(500_000, 0), synthetic(500_000, 1); sf.compare"
        table = (a.memory_usage(deep=True).sum() + b.memory_usage(deep=True).sum()) / 2**20
        race.note({"Memory": f"{fresh(setup, 'sf.compare(a, b)')['added']:.0f} MB beside a table of {table:.0f} MB"})


@pytest.mark.parametrize("rows", [1_000, 500_000])
def test_read_table(race, tmp_path, rows):
    path = tmp_path / "table.csv"
    synthetic(rows, 0).round(2).to_csv(path, index=False)
    ours = race.ours("Reading", f"CSV, {rows:,} rows, 20 columns", lambda: sf.read_table(path))
    pd.testing.assert_frame_equal(race.peer("pandas.read_csv", lambda: pd.read_csv(path), 3), ours)
