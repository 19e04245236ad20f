from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import segflow as sf
from segflow.segments.pockets import pockets_view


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


def test_limits_reach_into_the_tails():
    random = np.random.default_rng(0)
    spend, rating = (
        random.lognormal(4, 1, 10_000),
        random.choice([1, 2, 3, 4, 5], 10_000, p=[0.03, 0.1, 0.27, 0.3, 0.3]),
    )
    is_top = spend > np.quantile(spend, 0.985)
    rate = np.select([is_top, rating == 1, rating == 2], [0.88, 0.77, 0.08], 0.2)
    table = pd.DataFrame({"spend": spend, "rating": rating, "left": random.random(10_000) < rate})
    first, second = sf.pockets(table, "left", True).itertuples()
    assert first.conditions == "rating under 2"
    assert second.conditions.startswith("spend of")
    assert second.rate > 0.65


DAY = pd.Timestamp("2024-01-01")
TYPES = {
    "bands": lambda x: pd.cut(x, [-1, 9, 19, 29, 40]),
    "two bands": lambda x: pd.cut(x, [-1, 9, 40]),
    "two dates": lambda x: DAY + pd.to_timedelta((x > 9) * 30, "D"),
    "two Arrow dates": lambda x: (DAY + pd.to_timedelta((x > 9) * 30, "D")).astype("date32[pyarrow]"),
    "two zoned dates": lambda x: (DAY + pd.to_timedelta((x > 9) * 30, "D")).dt.tz_localize("Asia/Tokyo"),
    "date32": lambda x: (DAY + pd.to_timedelta(x, "D")).astype("date32[pyarrow]"),
    "date objects": lambda x: (DAY + pd.to_timedelta(x, "D")).dt.date,
    "float32": lambda x: (x * 0.07).astype("float32"),
    "Arrow float32": lambda x: (x * 0.07).round(2).astype("float32[pyarrow]"),
    "decimals": lambda x: x.map(lambda value: Decimal(value) * 7 / 100),
    "with gaps": lambda x: x.astype("Int64").mask(x < 5),
    "levels with line breaks": lambda x: (x // 10).map("a\nb'{}`".format),
}


@pytest.mark.parametrize("kind", TYPES)
@settings(max_examples=6)
@given(name=st.sampled_from(["x", "fee ($)", "two\nlines", "a`b", "index", "class", 7]), seed=st.integers(0, 99))
def test_each_query_selects_its_pocket_and_the_order_of_the_rows_changes_nothing(kind, name, seed):
    random = np.random.default_rng(seed)
    x = pd.Series(random.integers(0, 40, 1500))
    table = pd.DataFrame({name: TYPES[kind](x), "left": random.random(1500) < np.where(x < 10, 0.8, 0.1)})
    found = sf.pockets(table, "left", True)
    assert len(found)
    for row in found.itertuples():
        inside = table.query(row.query)
        assert (len(inside), inside["left"].mean()) == (row.size, pytest.approx(row.rate))
        assert ("ilevel_0" in row.query) == (name == "two\nlines")
    pd.testing.assert_frame_equal(sf.pockets(table.sample(frac=1, random_state=seed), "left", True), found)


def test_a_pocket_says_what_it_adds_to_those_above_it():
    table = planted()[0]
    found, seen = sf.pockets(table, "left", True), pd.Index([], int)
    for row in found.itertuples():
        added = table.query(row.query).drop(index=seen, errors="ignore")
        assert (row.added_size, row.added_rate) == (len(added), pytest.approx(added["left"].mean()))
        seen = seen.union(added.index)
    last = found.iloc[-1]
    assert f"adds {last.added_size:,} to those above, at {last.added_rate:.0%}" in pockets_view(found).rows[-1][-1]
