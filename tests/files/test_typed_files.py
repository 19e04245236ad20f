"""Workbooks and Parquet files keep the types that they store."""

from datetime import datetime

import dask.dataframe as dd
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import segflow as sf

LONG_IDS = [2**60 + 1, 2**60 + 2, 2**60 + 3, None]


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_a_stored_number_or_date_does_not_depend_on_the_style(tmp_path):
    rows = [["x", "day"], [1.125, datetime(2024, 3, 4)], ["1.125", "05/04/2024"], [950, None], ["2,5", "n/a"]]
    workbook(rows).save(tmp_path / "book.xlsx")
    table = sf.read_table(tmp_path / "book.xlsx", decimal=",", dayfirst=True)
    assert table["x"].tolist() == [1.125, 1125, 950, 2.5]
    assert table["day"].dropna().tolist() == [datetime(2024, 3, 4), datetime(2024, 4, 5)]


def test_stored_numbers_are_never_ambiguous(tmp_path):
    workbook([["x", "y"], [12.125, "a"], [950, "b"], [1e-7, "c"]]).save(tmp_path / "book.xlsx")
    table = sf.read_table(tmp_path / "book.xlsx")
    assert (table["x"].tolist(), table.attrs["notes"]) == ([12.125, 950, 1e-7], [])


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book = workbook([["code", "label"], [1, "x"]])
    book.create_sheet("customers").append(["age"])
    book["customers"].append([30])
    book.active.sheet_state, book.active = "hidden", 1
    book.save(tmp_path / "book.xlsx")
    assert list(sf.read_table(tmp_path / "book.xlsx")) == ["age"]
    assert list(sf.read_table(tmp_path / "book.xlsx", sheet="Sheet")) == ["code", "label"]


@pytest.mark.parametrize("cell", ["CQ1048576", "Z900000", "XFD201"])
def test_a_stray_cell_far_from_the_table_is_named(tmp_path, cell):
    book = workbook([["a", "b"]] + [[k, k] for k in range(200)])
    book.active[cell] = "x"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(sf.InputError, match=cell):
        sf.read_table(tmp_path / "book.xlsx")
    book.active[cell] = None
    book.active[cell].number_format = "0.00"  # a cleared cell keeps its format
    book.save(tmp_path / "book.xlsx")
    assert sf.read_table(tmp_path / "book.xlsx").shape == (200, 2)


def test_long_identifiers_keep_every_digit(tmp_path):
    lines = pa.table({"customer": LONG_IDS, "date": ["2024-03-01"] * 4, "amount": [1.0, 2, 3, 4]})
    pq.write_table(lines, tmp_path / "lines.parquet")
    assert sf.customer_table(sf.read_table(tmp_path / "lines.parquet")).index.tolist() == LONG_IDS[:3]
    assert sf.read_table(tmp_path)["customer"].compute().dropna().tolist() == LONG_IDS[:3]


def test_a_folder_holds_the_files_that_arrow_lists(tmp_path):
    for name, values in [("0.parquet", [1]), ("1.PARQUET", [2]), ("part-2", [3]), ("_temporary/0.parquet", [1])]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"x": values}), tmp_path / name)
    (tmp_path / "README.txt").write_text("An export")
    assert sorted(sf.read_table(tmp_path)["x"].compute()) == [1, 2, 3]
    pq.write_table(pa.table({"x": [4], "y": [5]}), tmp_path / "3.parquet")
    with pytest.raises(sf.InputError, match=r"0.parquet and 3.parquet differ in the columns 'y'"):
        sf.read_table(tmp_path)


def test_a_partitioned_folder_keeps_its_keys(tmp_path):
    pd.DataFrame({"shop": ["a", "b"], "x": [1, 2]}).to_parquet(tmp_path, partition_cols=["shop"])
    assert sf.read_table(tmp_path).compute().sort_values("x")["shop"].tolist() == ["a", "b"]


def test_coded_categories_stay_categories():
    parts = [
        pd.DataFrame({"shop": pd.Categorical(codes * 20), "g": ["a", "b"] * 30}) for codes in ([1, 2, 3], [4, 5, 6])
    ]
    lazy = dd.from_map(lambda part: part, parts)
    arrow = pd.concat(parts).astype({"shop": int})
    arrow["shop"] = pd.arrays.ArrowExtensionArray(pa.array(arrow["shop"]).dictionary_encode())
    for table in (lazy, arrow):
        assert sf.compare_groups(table, "g")["a"].attributes.loc["shop", "kind"] == "categorical"
