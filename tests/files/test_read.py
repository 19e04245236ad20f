import gzip

import pandas as pd
import pytest

import segflow as sf

CLEAN = "tier,spend,joined\nGold,1250.5,2024-03-14\nSilver,7,2024-04-03\nGold,30.25,2023-12-31\nSilver,2,2024-01-02\n"
EXPECTED = [
    ["Gold", 1250.5, "2024-03-14"],
    ["Silver", 7, "2024-04-03"],
    ["Gold", 30.25, "2023-12-31"],
    ["Silver", 2, "2024-01-02"],
]


def assert_clean(table):
    assert list(table) == ["tier", "spend", "joined"]
    assert table.assign(joined=table["joined"].dt.strftime("%Y-%m-%d")).to_numpy().tolist() == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").strip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace("joined,", "joined"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("Gold,30", " gold ,30").replace("Silver,7", '"Silver",7'),
        CLEAN.replace("1250.5", '"$1,250.50"'),
    ],
)
def test_ordinary_ways_to_save_give_the_same_table(read, text):
    assert_clean(read(text))


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Customers, March\n\n" + CLEAN, "above the header"),
        ("Customers,,\nExported:,2024-05-01,\n,,\n" + CLEAN, "above the header"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "above the header"),
        (CLEAN.replace("joined\n", "joined\n----,-,\n"), "empty rows"),
        (CLEAN + "Total,1289.75,\n", "total rows"),
        (CLEAN + "Total,1289.75\n", "total rows"),
        (CLEAN + "\nExported by the shop,,\n", "remarks"),
        (CLEAN + "(4 rows affected)\n", "remarks"),
        (CLEAN + ",,\nGrand total,1289.75,\nSource: the shop,,\n", "remarks"),
        (CLEAN + "\nExported by the shop\n", "remarks"),
        (CLEAN.replace("Gold,30", "tier,spend,joined\nGold,30"), "repeated headers"),
        (CLEAN.replace("Gold,30", ",,\nGold,30"), "empty rows"),
    ],
)
def test_what_surrounds_the_table_is_left_out_with_a_note(read, text, note):
    table = read(text)
    assert_clean(table)
    assert any(note in line for line in sf.compare(table[:2], table[2:]).notes)


def test_the_last_customer_is_not_taken_for_a_summary_or_a_remark(read):
    assert len(read("credit,age,spend\ngood,33,10\npoor,51,20\nfair,29,7\nAverage,44,9\n")) == 4
    customers = "".join(f"Customer {k},{20 + k % 50},{k % 7}\n" for k in range(999))
    assert len(read("name,age,visits\n" + customers + "New customer,,\n")) == 1000


def test_a_sum_of_zeros_is_a_total(read):
    assert read("shop,sales,returns\nx,0,0\ny,0,0\nTotal,0,0\n")["shop"].tolist() == ["x", "y"]


def test_rows_that_only_look_like_extras_are_kept(read):
    assert len(read("item,qty,customer\nsoap,2,7\ntea,3,8\nColgate Total,1,\nTotal Fitness,9,\njam,1,9\n")) == 5
    assert len(read("name,town,age\nLee,Bath,30\nKay,York,41\nSum,Hull,25\n")) == 3
    assert len(read("name,a,b\nx,1,2\ny,3,4\nz,5,6\nC17,,\n")) == 4
    assert list(read("region,2023,2024\nnorth,1,2\n")) == ["region", "2023", "2024"]
    assert list(read("a,,c,c\n1,2,3,4\n")) == ["a", "column 2", "c", "c (column 4)"]


def test_gzip_workbooks_and_parquet(read, tmp_path):
    table = read(gzip.compress(CLEAN.replace(",", "\t").encode()), "table.TSV.gz")
    assert_clean(table)
    table.set_index("tier").to_parquet(tmp_path / "table.parquet")
    assert_clean(sf.read_table(tmp_path / "table.parquet"))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Customers"]}).to_excel(book, sheet_name="cover", index=False)
        table.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    assert_clean(sf.read_table(tmp_path / "book.xlsx"))
    with pd.ExcelWriter(tmp_path / "book.xlsx", mode="a") as book:
        table.to_excel(book, sheet_name="more")
    with pytest.raises(sf.InputError, match="--sheet"):
        sf.read_table(tmp_path / "book.xlsx")
    assert_clean(sf.read_table(tmp_path / "book.xlsx", sheet="data"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("1,2.5\n3,4\n", "no header"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "line 4"),
        ('a,b\n1,"open\n2,x\n3,y\n', "quote"),
        ("a;b\n1,5;x\n2.5;y\n", "mixes two styles"),
        ("a;b\n13/01/2024;x\n01/13/2024;y\n", "mixes two styles"),
        ("a;b\n$1;x\n€2;y\n", "currencies"),
        ("a,b\nZürich,1\n".encode("cp1252"), "--encoding"),
        ("a,b\nx,1\n".encode("utf-16"), "--encoding"),
    ],
)
def test_a_file_that_cannot_be_read_safely_says_why(read, content, message):
    with pytest.raises(sf.InputError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["bad.csv.gz", "bad.xlsx", "bad.parquet"])
def test_a_damaged_file_is_named(read, name):
    with pytest.raises(sf.InputError, match=name):
        read(gzip.compress(CLEAN.encode())[:40], name)


def test_a_named_encoding_is_used(read):
    assert read("a,b\nZürich,1\n".encode("cp1252"), encoding="cp1252")["a"][0] == "Zürich"


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.csv", "wb") as sparse:
        sparse.truncate(2**31 + 1)
    with pytest.raises(sf.InputError, match="limit"):
        sf.read_table(tmp_path / "huge.csv")


def test_every_resaved_copy_equals_the_original(data):
    copies = sorted((data / "customers/resaved").iterdir())
    assert len(copies) == 5
    for path in copies:
        pd.testing.assert_frame_equal(sf.read_table(path), sf.read_table(data / "customers/marketing_campaign.csv"))
