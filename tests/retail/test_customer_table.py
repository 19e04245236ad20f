import numpy as np
import pandas as pd
import pytest

import segflow as sf

LINES = pd.DataFrame(
    [
        ("ann", "2024-01-01 09:00", "food", 2, 10),
        ("ann", "2024-01-01 17:00", "wine", 2, 30),
        ("ann", "2024-01-06 12:00", "wine", -1, 30),
        ("bob", "2024-01-03 12:00", "food", 1, 5),
        ("bob", "2024-01-08 12:00", None, 1, 15),
        ("cyd", "2024-01-09 12:00", "food", -1, 4),
        (None, "2024-01-11 12:00", "food", 3, 7),
        (" ", "2024-01-11 12:00", "food", 1, 1),
    ],
    columns=["Customer ID", "InvoiceDate", "category", "Qty", "unit_price"],
)


def test_returns_are_netted_and_guests_left_out():
    table = sf.customer_table(LINES)
    assert list(table) == ["recency", "purchase_days", "spend", "share_(other)", "share_food", "share_wine"]
    np.testing.assert_array_equal(
        table, [[10, 1, 50, 0, 0.4, 0.6], [3, 2, 20, 0.75, 0.25, 0], [np.nan, 0, -4, *[np.nan] * 3]]
    )
    touched = {name: table.attrs[name] for name in ("return_lines", "return_amount", "guest_lines", "guest_amount")}
    assert list(touched.values()) == [2, 34, 2, 22]


def test_amounts_and_an_earlier_day():
    lines = LINES.assign(paid=LINES["Qty"] * LINES["unit_price"])
    table = sf.customer_table(lines, amount="paid", as_of="2024-01-05")
    assert table[["recency", "spend"]].to_numpy().tolist() == [[4, 80], [2, 5]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lines": LINES.drop(columns="unit_price")}, "price="),
        ({"date": "category"}, "dates"),
        ({"as_of": "03/04/2024"}, "as_of"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.customer_table(**{"lines": LINES, **options})


def test_a_cancelled_order_is_not_spend(data):
    table = sf.customer_table(sf.read_table(data / "baskets/online_retail.csv.gz"))
    assert (table.loc[16446, "spend"], table.attrs["guest_lines"]) == (pytest.approx(2.90), 135_080)
