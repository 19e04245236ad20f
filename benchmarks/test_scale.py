"""A comparison of more rows than the workers can hold."""

import math
import os
import shutil

import pytest

import segflow as sf
from benchmarks.case import contenders
from benchmarks.names import BEYOND_MEMORY, OURS
from benchmarks.peers import require
from benchmarks.synthetic import segment

ROWS_IN_A_FILE = 500_000
COLUMNS = ["x0", "x1", "x2", "x3", "x4", "c0", "c1", "c2", "c3", "c4"]
WORKERS = {
    "n_workers": 2,
    "threads_per_worker": 1,
    "memory_limit": "1GB",
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # else it takes port 8787, even with no dashboard
}

# The logarithm of x3 is normal with a deviation of 0.5, and is shifted in the group "b". One distribution function
# then lies wholly below the other, so the EMD is the difference between the two lognormal means.
SHIFTS = {"a": 0.0, "b": 0.3}
TRUE_EMD = math.exp(0.5**2 / 2) * math.expm1(SHIFTS["b"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A place for gigabytes of files, which the cases share."""
    path = tmp_path_factory.mktemp("parquet")
    yield path
    shutil.rmtree(path)


def parquet_files(folder, count):
    """Return files that belong to the two groups in turn, and write those that no earlier case wrote."""
    paths = [folder / f"{number:03}.parquet" for number in range(count)]
    for number, path in enumerate(paths):
        if not path.exists():
            group = "ab"[number % 2]
            table = segment(ROWS_IN_A_FILE, number, SHIFTS[group])[COLUMNS].round(3)
            table.assign(group=group).to_parquet(path)
    return paths


@pytest.mark.large
@contenders(OURS)
@pytest.mark.parametrize("count", [10, 30, 100])
def test_compare_from_parquet(case, options, folder, count):
    dd, distributed = require("dask.dataframe"), require("distributed")
    files, rows = parquet_files(folder, count), count * ROWS_IN_A_FILE
    case.describe(BEYOND_MEMORY, "Synthetic Parquet files of 10 columns", f"{rows:,} rows")
    with distributed.LocalCluster(**WORKERS) as cluster, distributed.Client(cluster) as client:
        sf.compare_groups(dd.read_parquet(files[:4]), "group")  # the workers' imports are not the subject
        workers = set(client.run(os.getpid).values())
        table = dd.read_parquet(files)
        result = case.time(lambda: sf.compare_groups(table, "group", options=options))
        assert set(client.run(os.getpid).values()) == workers, "A worker was restarted."

    attributes = result["a"].attributes
    assert result["a"].sizes == (rows // 2, rows // 2)
    assert list(attributes.index[attributes["label"] != "not different"]) == ["x3"]
    assert attributes.loc["x3", "emd"] == pytest.approx(TRUE_EMD, rel=0.03)  # the bins hide about 2% of it
