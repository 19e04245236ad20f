"""No row or cell is lost on a guess, and text is not taken for what it is not."""

import gzip
import tarfile
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segflow as sf

BASKETS = "tea,jam\ntea\njam,tea,milk\n" * 2


@pytest.mark.parametrize(
    ("text", "line", "kept"),
    [
        ("brand,litres\nShell,10\nBP,20\nTotal,30\nEsso,5\n", 4, [10, 20, 5]),
        ("brand,litres\nTotal,35\nShell,10\nBP,20\nEsso,5\n", 2, [10, 20, 5]),
        ("brand,litres\nShell,10\nBP,20\nTotal,31\n", 4, [10, 20]),
        ("shop,litres\na,1\nb,2\nSubtotal,3\nc,4\nSubtotal,4\nTotal,7\n", 4, [1, 2, 4]),
        ("shop,litres\na,1\nb,2\nBath total,3\nc,4\nYork total,4\nNorth total,7\n", 4, [1, 2, 4]),
        ("shop,litres\na,1\nb,2\nc,6\nAverage,3\n", 5, [1, 2, 6]),
        ("shop,litres\na,1\nb,2\nc,6\n,9\n", 5, [1, 2, 6]),
    ],
)
def test_a_row_that_may_be_a_total_is_settled_by_an_option(read, text, line, kept):
    with pytest.raises(sf.InputError, match=f"line {line}: .*totals='drop' or totals='keep'"):
        read(text)
    assert read(text, totals="drop")["litres"].tolist() == kept
    assert len(read(text, totals="keep")) == text.count("\n") - 1


@given(st.lists(st.integers(1, 99), min_size=1, max_size=8), st.integers(0, 8), st.booleans())
def test_only_a_last_total_that_adds_up_goes_unasked(tmp_path_factory, values, position, adds_up):
    rows = [f"shop {k},{value}" for k, value in enumerate(values)]
    rows.insert(position, f"Total,{sum(values[:position]) + (not adds_up)}")
    path = tmp_path_factory.mktemp("totals") / "table.csv"
    path.write_text("\n".join(["shop,sales", *rows]))
    if adds_up and position >= len(values):
        assert sf.read_table(path)["sales"].tolist() == values
    else:
        with pytest.raises(sf.InputError, match="totals="):
            sf.read_table(path)


@pytest.mark.parametrize("first_rows", [1, 10])
@pytest.mark.parametrize("titles", ["name,age", "who,years"])
def test_an_export_above_another_is_no_title(read, first_rows, titles):
    first = titles + "\n" + "".join(f"n{k},{20 + k}\n" for k in range(first_rows + 2 * titles.startswith("who")))
    second = "name,age,spend\n" + "".join(f"m{k},{30 + k},{k}\n" for k in range(50))
    with pytest.raises(sf.InputError, match="header_row="):
        read(first + second)


def test_the_second_row_of_a_survey_header_is_not_taken_for_the_header(read):
    text = "id,Member?,Rate these,,\n,Response,Price,Speed,Taste\n" + "".join(f"{k},Yes,4,5,3\n" for k in range(9))
    with pytest.raises(sf.InputError, match=r"line 1.*header_row="):
        read(text)
    assert read(text, header_row=(1, 2))["id"].tolist() == list(range(9))


def test_stray_quotes_do_not_join_two_rows(read):
    text = 'id\treview\tstars\n1\t"great\t5\n2\tsize 5"\t3\n3\tfine\t4\n'
    with pytest.raises(sf.InputError, match=r"line 2: .*quotes='ignore'.*quotes='trust'"):
        read(text)
    assert read(text, quotes="ignore")["review"].tolist() == ['"great', 'size 5"', "fine"]
    assert read(text, quotes="trust")["id"].tolist() == [1, 3]


def test_lines_are_counted_past_a_cell_of_several(read):
    with pytest.raises(sf.InputError, match=r"line 6: .*cells"):
        read('a,b,c\n1,"x\ny\nz",2\n3,w,4\n5,v,6,7\n')


def test_a_first_basket_before_an_empty_line_is_not_lost(tmp_path):
    path = tmp_path / "baskets.csv"
    path.write_text("caviar,toast\n\n" + BASKETS)
    with pytest.raises(sf.InputError, match=r"line 1: .*header_row=2.*layout='baskets'"):
        sf.read_baskets(path)
    assert sf.read_baskets(path, layout="baskets")["basket"].nunique() == 7
    assert sf.read_baskets(path, header_row=2)["basket"].nunique() == 6


def test_metadata_above_baskets_is_left_out(tmp_path):
    path = tmp_path / "baskets.txt"
    path.write_text("@CONVERTED_FROM_TEXT\n" + "".join(f"@ITEM={k}=tea, {k}\n" for k in range(400)) + "1 2\n2 3\n")
    assert sf.read_baskets(path)["item"].tolist() == ["1", "2", "2", "3"]


def test_a_guarded_minus_is_a_minus(read):
    assert read("a,b\nx,10\ny,'-40\nz,5\nv,6\nw,7\n")["b"].tolist() == [10, -40, 5, 6, 7]


def test_a_formula_without_a_value_is_refused(tmp_path):
    pd.DataFrame({"a": [1, 2], "b": [3, "=A3*2"]}).to_excel(tmp_path / "book.xlsx", index=False)
    with pytest.raises(sf.InputError, match="formula without a saved value in B3"):
        sf.read_table(tmp_path / "book.xlsx")


def test_a_workbook_with_unusual_parts_gets_an_input_error(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["a"])
    book.save(tmp_path / "usual.xlsx")
    with zipfile.ZipFile(tmp_path / "usual.xlsx") as usual, zipfile.ZipFile(tmp_path / "odd.xlsx", "w") as odd:
        for name in usual.namelist():
            odd.writestr(name.replace("xl/workbook.xml", "xl/Workbook.xml"), usual.read(name))
    with pytest.raises(sf.InputError, match="cannot be read as a workbook"):
        sf.read_table(tmp_path / "odd.xlsx")


def test_a_minute_past_the_hour_is_no_date(read):
    days = "".join(f"{day}/01/2024 10:15,x\n" for day in range(14, 30))
    assert read("when,b\n13/01/2024 10:75,x\n" + days)["when"].isna().tolist() == [True] + [False] * 16


def test_versions_are_levels(read):
    versions = ["1.2.10", "2.14.12", "1.3.11"] * 20
    table = read("version,b\n" + "".join(f"{version},x\n" for version in versions))
    assert table["version"].tolist() == versions
    assert sf.compare(table, table).attributes.loc["version", "kind"] == "categorical"


@given(
    st.lists(st.datetimes(datetime(1940, 1, 1), datetime(2039, 12, 31)), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%a, %d-%b-%y", "%Y/%m/%d"]),
    st.sampled_from(["", " %H:%M", " %H:%M:%S", " %I:%M %p"]),
)
def test_dates_are_read_as_strptime_reads_them(tmp_path_factory, moments, day, time):
    written = [moment.strftime(day + time) for moment in moments]
    path = tmp_path_factory.mktemp("dates") / "table.tsv"
    path.write_text("when\tother\n" + "".join(f"{text}\tx\n" for text in written))
    clocks = [datetime.strptime(text, day + time).time() for text in written]
    assert sf.read_table(path, dayfirst=True)["when"].tolist() == list(
        map(datetime.combine, moments, clocks, strict=False)
    )


def test_spaces_between_words_tell_items_apart():
    lines = pd.DataFrame({"basket": [1, 2, 3], "item": ["Pack 1 12", "Pack 11 2", "pack  1 12"]})
    assert sf.with_products(lines)["item"].nunique() == 2


def test_partners_agree_in_the_case_of_a_code():
    a = pd.DataFrame({"store_id": ["aB1"], "age": [30]})
    b = pd.DataFrame({"store_id": ["Ab1", "aB1"], "age": [30, 31]})
    assert sf.match(a, b, "age", exact="store_id", tolerance=9).pairs["b"].tolist() == [1]


def test_a_price_alone_is_no_value_beside_other_numbers():
    lines = pd.DataFrame(
        {"customer": list("abc"), "date": "2024-03-01", "QUANTITYORDERED": [30, 2, 7], "PRICEEACH": 5.0}
    )
    for given_columns in ({}, {"price": "PRICEEACH"}):
        with pytest.raises(sf.InputError, match=r"quantity=.*amount="):
            sf.customer_table(lines, **given_columns)
    assert sf.customer_table(lines, price="PRICEEACH", quantity="QUANTITYORDERED")["spend"].tolist() == [150, 10, 35]
    assert sf.customer_table(lines, amount="PRICEEACH")["spend"].tolist() == [5, 5, 5]


def test_a_column_of_numbers_beside_the_arcs_is_named_or_dropped():
    arcs = pd.DataFrame({"Start": list("aab"), "End": list("cbc"), "cost": [1, 2, 2], "Max Load": [1, 9, 9]})
    supply, ends = {"a": 3, "c": -3}, {"source": "Start", "target": "End"}
    with pytest.raises(sf.InputError, match="source=, target="):
        sf.min_cost_flow(arcs, supply)
    with pytest.raises(sf.InputError, match=r"'Max Load'.*capacity="):
        sf.min_cost_flow(arcs, supply, **ends)
    assert sf.min_cost_flow(arcs.drop(columns="Max Load"), supply, **ends).cost == 3
    for table in (arcs, arcs.set_index(["Start", "End"])):
        assert sf.min_cost_flow(table, supply, **ends, capacity="Max Load").cost == 9


@pytest.mark.parametrize("stores", [["101", "102", "101"], ["007", "7", None], ["a b", "a/b", "é"]])
@pytest.mark.parametrize("name", ["export [2024]", "env=prod/export"])
def test_the_keys_of_a_partitioned_folder_keep_their_values(tmp_path, stores, name):
    pd.DataFrame({"store": stores, "x": [1, 2, 3]}).to_parquet(tmp_path / name, partition_cols=["store"], index=False)
    table = sf.read_table(tmp_path / name).compute().sort_values("x")
    assert list(table) == ["x", "store"]
    assert [None if pd.isna(store) else str(store) for store in table["store"].astype(object)] == stores


@given(st.lists(st.integers(0, 5), min_size=1, max_size=6, unique=True), st.booleans(), st.sampled_from([None, "id"]))
def test_parquet_is_read_as_pandas_reads_it(tmp_path_factory, ids, is_range, index_name):
    folder = tmp_path_factory.mktemp("parquet")
    index = pd.RangeIndex(100, 100 + len(ids), name=index_name) if is_range else pd.Index(ids, name=index_name)
    table = pd.DataFrame({"x": np.array(ids) / 2, "level": pd.Categorical(ids).astype(str), "on": True}, index)
    table.astype({"level": "category"}).to_parquet(folder / "part.parquet", row_group_size=2)
    expected = pd.read_parquet(folder / "part.parquet").reset_index(drop=index_name is None)
    pd.testing.assert_frame_equal(sf.read_table(folder / "part.parquet"), expected)
    assert sf.read_table(folder).compute().to_dict("list") == expected.to_dict("list")


def test_a_column_of_nulls_in_the_first_file_takes_the_type_of_the_others(tmp_path):
    pd.DataFrame({"x": [1], "note": [None]}).to_parquet(tmp_path / "0.parquet")
    pd.DataFrame({"x": [2], "note": ["late"]}).to_parquet(tmp_path / "1.parquet")
    assert sf.read_table(tmp_path).compute()["note"].fillna("").tolist() == ["", "late"]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(sf.InputError, match="Delta table"):
        sf.read_table(tmp_path)


def test_other_packings_are_read_or_named(read, tmp_path):
    pd.DataFrame({"a": [1]}).to_parquet(tmp_path / "t.parquet.gzip", compression="gzip")
    assert sf.read_table(tmp_path / "t.parquet.gzip")["a"].tolist() == [1]
    assert read(pa.compress(b"a,b\n1,2\n", "zstd", asbytes=True), "t.csv.zst")["b"].tolist() == [2]
    with pytest.raises(sf.InputError, match="tar archive"):
        read(gzip.compress(tarfile.TarInfo("t.csv").tobuf()), "t.tar.gz")


def test_the_key_of_a_partitioned_folder_groups_its_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("segflow.files.parquet._PARTITION_CELLS", 100)
    table = pd.DataFrame({"store": ["101", "102"] * 300, "x": np.arange(600) % 7 + 3 * (np.arange(600) % 2)})
    table.to_parquet(tmp_path / "export", partition_cols=["store"], index=False, row_group_size=50)
    monkeypatch.chdir(tmp_path)
    folder = sf.read_table("export")
    assert (len(folder), folder.npartitions > 2) == (600, True)
    assert sf.compare_groups(folder, "store")[101].total == pytest.approx(
        sf.compare_groups(table, "store")["101"].total
    )


def test_a_rare_mark_in_the_last_row_is_no_sum(read):
    assert len(read("tea,jam,mug\n1,,\n1,1,\n1,,\n1,,1\n,1,\n")) == 5
