import pandas as pd
import pytest

import segflow as sf

INVOICES = """Invoice No;Stock Code;Qty;Date
07;007;1;13.01.2024
07;85a;2;13.01.2024
C8;007;-1;14.01.2024
9;85A;1;15.01.2024
"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="baskets.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return sf.read_baskets(tmp_path / name, **options)

    return read


def lists(table):
    return table.groupby("basket", sort=False)["item"].agg(list).tolist()


@pytest.mark.parametrize(
    "text",
    [
        '"ham, smoked",007\n007\n',
        '\ufeff"ham, smoked", 007 ,\r\n\r\n007,,\r\n',
        "ham, smoked;007\n007;\n",
        "ham, smoked\t007\r007",
        'Item 1,Item 2\n"ham, smoked",007\n007,\n',
    ],
)
def test_items_stay_as_typed(read, text):
    assert lists(read(text)) == [["ham, smoked", "007"], ["007"]]


def test_spaces_part_numbers_and_are_otherwise_asked_about(read):
    assert lists(read("1 2 \n03\n")) == [["1", "2"], ["03"]]
    with pytest.raises(sf.InputError, match="--separator"):
        read("whole milk\ntea\n")
    assert lists(read("whole milk\ntea\n", separator=",")) == [["whole milk"], ["tea"]]


def test_invoice_lines_without_their_returns(read):
    table = read("Sales\n" + INVOICES)
    assert (lists(table), table["basket"].tolist()) == ([["007", "85A"], ["85A"]], ["07", "07", "9"])
    assert table["date"].dt.day.tolist() == [13, 13, 15]
    assert "Left out: returned lines (1)." in table.attrs["notes"]


def test_a_table_with_unusual_names_is_not_read_as_baskets(read):
    text = "Bon,Ware\n1,tea\n1,jam\n2,tea\n3,jam\n3,tea\n"
    with pytest.raises(sf.InputError, match="--basket and --item"):
        read(text)
    assert lists(read(text, basket="bon", item="ware")) == [["tea", "jam"], ["tea"], ["tea", "jam"]]


def test_workbooks_and_parquet(tmp_path):
    lines = pd.DataFrame({"basket": [1, 1, 2], "item": ["007", "tea", "tea"]})
    lines.to_excel(tmp_path / "lines.xlsx", index=False)
    lines.to_parquet(tmp_path / "lines.parquet")
    assert (
        lists(sf.read_baskets(tmp_path / "lines.xlsx"))
        == lists(sf.read_baskets(tmp_path / "lines.parquet"))
        == lists(lines)
    )


@pytest.mark.parametrize(("text", "message"), [("", "empty"), ('a,"b\nc,d\ne\n', "quote")])
def test_a_broken_file_is_explained(read, text, message):
    with pytest.raises(sf.InputError, match=message):
        read(text)


@pytest.mark.parametrize("title", ["Baskets of May\nExported: today\n\n", "sep=,\n", "# from the tills\n"])
def test_a_title_is_no_basket(read, title):
    table = read(title + "tea,jam\nTea\njam,tea,milk\n" * 2)
    assert lists(table) == [["tea", "jam"], ["tea"], ["jam", "tea", "milk"]] * 2
    assert ["above the baskets" in note or "'Tea'" in note for note in table.attrs["notes"]] == [False, True, True]


@pytest.mark.parametrize(
    "text",
    [
        "tea,jam,mug\n1,1,0\n0,0,1\n",
        ",tea,jam,mug\n0,True,True,False\n1,False,False,True\n",
        "Receipt;tea;jam;mug\nA7;1;1;\nA8;;;1\n",
        "Item(s),Item 1,Item 2\n2,tea,jam\n1,mug,\n",
    ],
)
def test_other_layouts(read, text):
    assert lists(read(text)) == [["tea", "jam"], ["mug"]]


def test_sequences_are_split_into_their_baskets(read):
    assert lists(read("11 -1 12 13 -1 -2\n14 -1 -2\n")) == [["11"], ["12", "13"], ["14"]]


@pytest.mark.parametrize(
    "text", ['"tea,jam"\n"tea,mug"\n', "order,items\n1,\"['tea', 'jam']\"\n2,\"['tea', 'mug']\"\n"]
)
def test_lists_in_one_cell_are_named_and_then_read(read, text):
    with pytest.raises(sf.InputError, match="--layout lists"):
        read(text)
    assert lists(read(text, layout="lists")) == [["tea", "jam"], ["tea", "mug"]]


def test_a_table_of_quantities_is_read_when_its_layout_is_named(read):
    text = "tea,jam\n" + "2,0\n1,3\n" * 3
    with pytest.raises(sf.InputError, match="--layout onehot"):
        read(text)
    assert lists(read(text, layout="onehot")) == [["tea"], ["tea", "jam"]] * 3


@pytest.mark.parametrize("files", [1, 2])
def test_a_basket_may_be_a_customer_on_a_date(read, files):
    text = (
        "Member_number,Date,itemDescription\n7,21-07-2015,tea\n7,21-07-2015,jam\n7,22-07-2015,tea\n8,21-07-2015,mug\n"
    )
    with pytest.raises(sf.InputError, match=r"basket=\['Member_number', 'Date'\]"):
        read(text * files)
    table = read(text * files, basket=["Member_number", "Date"])
    assert (lists(table), table["date"].dt.day.tolist()) == ([["tea", "jam"], ["tea"], ["mug"]], [21, 21, 22, 21])


def test_a_misspelt_keyword_is_a_type_error(read):
    with pytest.raises(TypeError, match="decimla"):
        read("tea,jam\n", decimla=",")
    table = sf.datasets.customers(100)
    with pytest.raises(TypeError, match=r"Personas.compare\(\).*'binz'"):
        sf.Personas(2).fit(table).compare(table, binz=3)
