"""A name proposes a column for a role, and the data confirms it."""

import numpy as np
import pandas as pd
import pytest

import segflow as sf

ORDERS = pd.DataFrame(
    {
        "Order #": [1, 1, 2, 2] * 3,
        "Order Id": np.repeat(np.arange(500, 506), 2),
        "Order Date": np.repeat(["2024-03-01", "2024-03-02", "2024-03-03"], 4),
        "Item": [10, 20] * 6,
        "Product": ["tea", "jam", "mug"] * 4,
    }
)
SALES = pd.DataFrame({"customer": ["a", "b"], "date": "2024-03-01", "AMOUNT": [2, 1], "SALES_PRICE": [300, 150]})


@pytest.fixture
def read(tmp_path):
    def read(table, **options):
        table.to_csv(tmp_path / "lines.csv", index=False)
        return sf.read_baskets(tmp_path / "lines.csv", **options)

    return read


def test_a_basket_has_one_date_and_an_item_is_no_line_number(read):
    table = read(ORDERS)
    assert (table["basket"].nunique(), set(table["item"])) == (6, {"tea", "jam", "mug"})
    itemsets = sf.frequent_itemsets(ORDERS, min_count=1)
    assert sorted(itemsets["count"]) == [2, 2, 2, 4, 4, 4]


def test_a_number_that_restarts_each_day_needs_the_date_too(read):
    lines = ORDERS.drop(columns="Order Id")
    with pytest.raises(sf.InputError, match=r"basket=\['Order #', 'Order Date'\]"):
        read(lines)
    assert read(lines, basket=["Order #", "Order Date"])["basket"].nunique() == 6
    assert read(lines, basket="Order #")["basket"].nunique() == 2


def test_line_numbers_are_not_mined_for_want_of_another_item(read):
    lines = ORDERS.rename(columns={"Product": "Material"})
    with pytest.raises(sf.InputError, match=r"numbers the lines.*item="):
        read(lines)
    assert set(read(lines, item="Material")["item"]) == {"tea", "jam", "mug"}
    assert set(read(lines, item="item")["item"]) == {"10", "20"}


def test_two_columns_that_disagree_are_asked_about(read):
    lines = ORDERS.assign(SKU=list("abcd") * 3)
    with pytest.raises(sf.InputError, match="item could be any of 'Product', 'SKU'"):
        read(lines)
    assert set(read(lines, item="SKU")["item"]) == set("abcd")
    assert set(read(ORDERS.assign(Description=ORDERS["Product"].str.upper()))["item"]) == {"tea", "jam", "mug"}


def test_an_amount_may_be_units():
    with pytest.raises(sf.InputError, match=r"'AMOUNT' and 'SALES_PRICE'.*amount=.*quantity="):
        sf.customer_table(SALES)
    assert sf.customer_table(SALES, quantity="AMOUNT", price="SALES_PRICE")["spend"].tolist() == [600, 150]
    assert sf.customer_table(SALES, amount="SALES_PRICE")["spend"].tolist() == [300, 150]
    assert sf.customer_table(SALES.assign(qty=[2, 1], AMOUNT=[540, 150]))["spend"].tolist() == [540, 150]


def test_currencies_are_not_added_up():
    lines = SALES.drop(columns="SALES_PRICE").assign(Currency=["USD", "JPY"])
    with pytest.raises(sf.InputError, match=r"'JPY', 'USD'.*amount_usd"):
        sf.customer_table(lines)
    assert sf.customer_table(lines.assign(amount_usd=[2, 0.01]), amount="amount_usd")["spend"].tolist() == [2, 0.01]
    assert len(sf.customer_table(lines[:1])) == 1


def test_a_time_keeps_its_local_day_on_every_route(tmp_path):
    written = pd.DataFrame(
        {"customer": 1, "date": ["2024-03-01 10:00:00 -0800", "2024-03-01 18:00:00 -0800"], "amount": 5}
    )
    zoned = written.assign(date=pd.to_datetime(written["date"]))
    objects = written.assign(date=pd.Series(zoned["date"].tolist(), dtype=object))
    written.to_csv(tmp_path / "lines.csv", index=False)
    zoned.to_parquet(tmp_path / "lines.parquet")
    from_files = [sf.read_table(tmp_path / name) for name in ("lines.csv", "lines.parquet")]
    for lines in (written, zoned, objects, zoned.convert_dtypes(dtype_backend="pyarrow"), *from_files):
        assert sf.customer_table(lines)["purchase_days"].tolist() == [1]


@pytest.mark.parametrize("dates", [[19970101, 19970204], ["19970101", "19970204"], [35431, 35465.75]])
def test_dates_that_are_written_as_numbers(dates):
    lines = pd.DataFrame({"customer": ["a", "b"], "date": dates, "amount": 1})
    assert sf.customer_table(lines, as_of="1997-02-05")["recency"].tolist() == [35, 1]
    with pytest.raises(sf.InputError, match="19971301 is neither"):
        sf.customer_table(lines.assign(date=[19970101, 19971301]))
