"""A comparison of more rows than the workers can hold."""

import os

import pytest

import segflow as sf
from benchmarks.test_compare import synthetic

ROWS_A_FILE = 500_000


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """100 Parquet files of 5 numeric and 5 text columns. In the two groups, ``x3`` differs."""
    folder = tmp_path_factory.mktemp("parquet")
    for k in range(100):
        table = synthetic(ROWS_A_FILE, k, 0.3 * (k % 2)).iloc[:, [0, 1, 2, 3, 4, 10, 11, 12, 13, 14]].round(3)
        table.assign(group="ab"[k % 2]).to_parquet(folder / f"{k:03}.parquet")
    yield sorted(folder.iterdir())
    for path in folder.iterdir():
        path.unlink()


@pytest.mark.large
@pytest.mark.parametrize("count", [10, 30, 100])
def test_compare_from_parquet(race, files, count):
    dd, distributed = pytest.importorskip("dask.dataframe"), pytest.importorskip("distributed")
    workers = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "memory_limit": "1GB",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    rows = count * ROWS_A_FILE
    with distributed.LocalCluster(**workers) as cluster, distributed.Client(cluster) as client:
        sf.compare_groups(dd.read_parquet(files[:4]), "group")  # the workers' imports are not the subject
        started, table = set(client.run(os.getpid).values()), dd.read_parquet(files[:count])
        result = race.ours(
            "Beyond memory", f"{rows:,} rows, 10 columns", lambda: sf.compare_groups(table, "group"), 1, False
        )
        assert set(client.run(os.getpid).values()) == started, "a worker was restarted"
    assert (sum(result["a"].sizes), result["a"].attributes.index[0]) == (rows, "x3")
    race.note({"For each million rows": f"{race.row['seconds'] / rows * 1e6:.2f} s"})
