import numpy as np
import pandas as pd
import pytest

from segflow.columns.kinds import classify

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("ID", RANDOM.choice(10**6, 50, replace=False), "skip"),
        ("CustomerID", [17850.0, 13047.0, 12583.0, 15100.0, 15291.0, np.nan], "skip"),
        ("x", RANDOM.permutation(3000)[:900], "skip"),
        ("x", RANDOM.integers(4 * 10**9, 5 * 10**9, 300), "skip"),
        ("x", RANDOM.integers(10_000, 90_000, 2000), "numeric"),
        ("x", RANDOM.integers(10**4, 10**8, 300), "numeric"),
        ("days since order", np.arange(100), "numeric"),
        ("paid", RANDOM.integers(0, 10**6, 100), "numeric"),
        ("number of orders", RANDOM.integers(0, 9, 100), "numeric"),
        ("store_id", RANDOM.integers(1, 9, 100), "categorical"),
        ("zip", RANDOM.choice([10115, 20095, 80331], 100), "categorical"),
        ("x", ["01", "02", "03"] * 9, "categorical"),
        ("x", ["1.5", " ", "2", "7"] * 9, "numeric"),
        ("x", ["2024-01-05", "2024-02-05", "2024-03-05"], "date"),
        ("x", [f"user{k % 3}@example.com" for k in range(60)], "skip"),
        ("x", [f"a remark that is number {k}" for k in range(60)] + ["fine"] * 20, "skip"),
        ("x", [f"town {k % 300}" for k in range(1000)], "categorical"),
        ("x", pd.Categorical([1, 2, 3] * 9), "categorical"),
        ("x", pd.cut(np.arange(30), 3), "ordered"),
    ],
)
def test_what_a_column_is(name, values, kind):
    assert classify(name, pd.Series(values))[0].kind == kind


def test_more_rows_are_read_in_the_style_of_the_first():
    column, _ = classify("x", pd.Series(["13/01/1970", "14/01/1970", "15/01/1970"]))
    assert column.read(pd.Series(["02/01/1970"])).tolist() == [1]


@pytest.mark.parametrize(
    "name", ["spend_mobile", "orders_mobile", "clicks_email", "store", "household", "units per SKU"]
)
@pytest.mark.parametrize("mean", [2, 300])
def test_a_name_alone_does_not_make_a_quantity_an_identifier_or_a_category(name, mean):
    counts = np.random.default_rng(0).geometric(1 / mean, 500)
    assert classify(name, pd.Series(counts))[0].kind == "numeric"


def test_the_same_names_over_assigned_numbers():
    assert classify("mobile", pd.Series(RANDOM.integers(10**6, 10**7, 500)))[0].kind == "skip"
    assert classify("store", pd.Series(RANDOM.integers(1, 20, 500)))[0].kind == "categorical"
    assert classify("x", pd.Series(2**60 + np.arange(50)))[0].kind == "skip"
