"""Several partners, calipers, and the table of a match."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import segflow as sf

CUSTOMERS = sf.datasets.customers(1500)
A, B = CUSTOMERS[:120], CUSTOMERS[120:]


def test_a_ratio_gives_each_row_that_many_partners_of_its_own():
    found = sf.match(A, B, ["age", "visits"], ratio=3)
    assert found.pairs["b"].is_unique
    assert found.pairs.groupby("a").size().mode().tolist() == [3]
    assert found.pairs.groupby("a")["weight"].sum().to_numpy() == pytest.approx(1)
    assert found.balance["after"].abs().max() <= 0.03


@settings(max_examples=15)
@given(years=st.integers(0, 4), days=st.integers(5, 200), reuse=st.sampled_from([None, 1]))
def test_partners_lie_within_the_calipers(years, days, reuse):
    caliper = {"age": years, "joined": pd.Timedelta(days=days)}
    pairs = sf.match(A, B, ["age", "joined"], caliper=caliper, reuse=reuse).pairs
    assert len(pairs)
    for name, width in caliper.items():
        assert (np.abs(A[name][pairs["a"]].to_numpy() - B[name][pairs["b"]].to_numpy()) <= width).all()


def test_the_table_holds_both_sides_of_each_pair():
    found = sf.match(A, B, ["age", "visits"], exact="region")
    table = found.table
    assert (table.groupby("pair")["region"].nunique() == 1).all()
    means = {side: np.average(rows["age"], weights=rows["weight"]) for side, rows in table.groupby("side")}
    assert [means["a"], means["b"]] == pytest.approx(found.balance.loc["age", ["a_after", "b_after"]].tolist())


@pytest.mark.parametrize("reuse", [None, 1])
def test_the_order_of_the_rows_does_not_change_how_many_are_left_out(reuse):
    a, b = CUSTOMERS[CUSTOMERS["churned"] == "yes"], CUSTOMERS[CUSTOMERS["churned"] == "no"][:400]
    shuffled = ([side.sample(frac=1, random_state=seed) for side in (a, b)] for seed in range(4))
    left_out = {len(sf.match(*sides, ["age", "visits", "channel"], reuse=reuse).unmatched) for sides in shuffled}
    assert len(left_out) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ratio": 2, "reuse": 3}, "Leave out reuse"),
        ({"caliper": 5}, "must map columns"),
        ({"caliper": {"age": -1}}, "from 0 up"),
        ({"caliper": {"region": 1}}, "Give it as exact"),
        ({"caliper": {"visits": 1}}, "columns of on"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.match(A, B, ["age", "region"], **options)
