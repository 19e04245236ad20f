import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import segflow as sf


def planted(rows=8000):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "monthly fee": random.lognormal(3, 1, rows).astype("float32"),
            "tenure": random.integers(0, 60, rows),
            "contract": random.choice(["monthly", "Monthly ", "yearly", "it's free"], rows),
            "joined": pd.Timestamp("2020-01-01", tz="Asia/Tokyo")
            + pd.to_timedelta(random.integers(0, 9999, rows), "h"),
            "size": pd.Categorical(random.choice(list("SML"), rows), list("SML"), ordered=True),
            "income": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
        }
    )
    pockets = [
        table["contract"].str.contains("onthly") & (table["tenure"] < 6),
        table["income"].isna() & (table["size"] == "L"),
        (table["joined"].rank(pct=True) > 0.8) & (table["monthly fee"].rank(pct=True) > 0.7),
    ]
    return table.assign(left=random.random(rows) < np.where(np.any(pockets, axis=0), 0.7, 0.05)), pockets


def test_each_planted_pocket_is_found_once_and_its_query_gives_its_figures():
    table, pockets = planted()
    found = sf.pockets(table, "left", True)
    overlaps = []
    for row in found.itertuples():
        inside = table.query(row.query)
        assert (row.size, row.rate, row.base_rate) == pytest.approx(
            (len(inside), inside["left"].mean(), table["left"].mean())
        )
        assert row.base_rate < row.rate_low <= row.rate
        is_inside = table.index.isin(inside.index)
        overlaps.append([(is_inside & pocket).sum() / (is_inside | pocket).sum() for pocket in pockets])
    assert sorted(np.argmax(overlaps, axis=1)) == [0, 1, 2]
    assert np.max(overlaps, axis=1).min() > 0.8
    assert sf.pockets(dd.from_pandas(table, 3), "left", True)["conditions"].tolist() == found["conditions"].tolist()


def test_shuffled_labels_give_no_pocket():
    table, random = planted(1500)[0], np.random.default_rng(1)
    assert (
        sum(
            len(sf.pockets(table, random.permutation(table["left"]), True, columns=list(table)[:-1])) > 0
            for _ in range(100)
        )
        <= 5
    )


def test_longer_and_shorter_pockets():
    table = pd.DataFrame(np.random.default_rng(2).random((6000, 5)) < 0.5, columns=list("abcde"))
    table["g"] = table["a"] & table["b"] & ~table["c"]
    assert sf.pockets(table, "g", True, max_conditions=3)["rate"].tolist() == [1]
    assert not sf.pockets(table, "g", True, max_conditions=1)["conditions"].str.contains(" and ").any()
    with pytest.raises(sf.InputError, match="group 'maybe' is not one"):
        sf.pockets(table, "g", "maybe")


def test_a_table_too_small_for_pockets_has_a_report(tmp_path):
    found = sf.pockets(planted(12)[0], "contract", "yearly")
    sf.write_report(tmp_path / "page.html", found)
    assert "No pockets" in (tmp_path / "page.html").read_text()
