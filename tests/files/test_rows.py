"""No row is lost, and each refusal has a remedy that works."""

import bz2
import lzma
import zipfile

import pytest

import segflow as sf

SURVEY = """Q1,Q2
How old are you?,Where do you live?
"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"
"""


def test_bands_are_a_header(read):
    assert list(read("segment,18-25,26-40\na,5,6\nb,8,9\n")) == ["segment", "18-25", "26-40"]


@pytest.mark.parametrize("text", ["a,1,2\nb,8,9\n", "gold,north\ngold,south\nsilver,north\n"])
def test_a_doubtful_header_is_settled_by_an_option(read, text):
    first_row = text.split()[0].split(",")
    with pytest.raises(sf.InputError, match=r"line 1.*header_row=.*names="):
        read(text)
    assert list(read(text, header_row=1)) == first_row
    names = list("xyz")[: len(first_row)]
    assert read(text, names=names).astype(str).iloc[0].to_dict() == dict(zip(names, first_row, strict=True))


def test_a_header_with_gaps_above_words_is_not_taken_for_a_title(read):
    text = "name,,town\nLee,gold,Bath\nKay,none,York\n"
    with pytest.raises(sf.InputError, match=r"line 1.*header_row"):
        read(text)
    assert read(text, header_row=1)["name"].tolist() == ["Lee", "Kay"]


@pytest.mark.parametrize("answers", ["31,Bath\n42,York\n53,Hull\n", "young,Bath\nold,York\nold,Hull\n"])
def test_the_headings_of_a_survey_are_no_respondents(read, answers):
    with pytest.raises(sf.InputError, match=r"line 2 and 3.*header_row=\(1, 3\)"):
        read(SURVEY + answers)
    assert read(SURVEY + answers, header_row=(1, 3))["Q2"].tolist() == ["Bath", "York", "Hull"]
    assert read(SURVEY + answers, header_row=3, names=["age", "town"])["town"].tolist() == ["Bath", "York", "Hull"]


def test_words_above_numbers_may_be_units_or_a_customer(read):
    text = "name,age\nLee,refused\nKay,30\nSam,41\nAda,52\nMax,63\n"
    with pytest.raises(sf.InputError, match="line 2"):
        read(text)
    assert (len(read(text, header_row=1)), len(read(text, header_row=(1, 2)))) == (5, 4)


def test_a_title_as_wide_as_the_table_is_not_its_header(read):
    text = "Report,Sales\n\nname,age\nLee,30\nKay,41\nSam,52\n"
    with pytest.raises(sf.InputError, match="give header_row=3"):
        read(text)
    assert read(text, header_row=3)["age"].tolist() == [30, 41, 52]


@pytest.mark.parametrize(
    "options", [{"header_row": 0}, {"header_row": 9}, {"header_row": (3, 1)}, {"names": "ab"}, {"names": ["x"]}]
)
def test_options_that_do_not_fit_the_file_are_refused(read, options):
    with pytest.raises(sf.InputError, match=next(iter(options))):
        read("a,b\n1,2\n", **options)


@pytest.mark.parametrize(
    ("last_row", "message"),
    [("Total,9,4", "totals="), (",14,9", "totals="), ("Ann Lee,33", "header's 3 cells"), ("Ann", "header's 3")],
)
def test_a_doubtful_last_row_is_named_by_its_line(read, last_row, message):
    with pytest.raises(sf.InputError, match=f"line 6: .*{message}"):
        read(f"Sales\nname,a,b\nx,2,2\ny,3,3\nz,9,4\n{last_row}\n")


def test_a_brand_that_equals_some_rows_above_it_stays(read):
    assert len(read("item,qty,customer\nmilk,4,6\nsoap,2,7\ntea,3,8\nColgate Total,5,\njam,1,9\n")) == 5


def test_rows_are_judged_on_all_columns_when_few_are_read(read):
    table = read("name,a,b\nx,1,\ny,2,5\nz,3,6\n,,\nTotal,6,11\n", columns=["b"])
    assert table["b"].fillna(0).tolist() == [0, 5, 6]


def test_a_file_with_an_empty_line_after_each_row_keeps_its_last_customer(read):
    assert len(read("name,a,b\n\nx,1,2\n\ny,3,4\n\nNew customer,,\n")) == 3


def test_joined_files(read):
    assert read('\ufeff"a","b"\n1,2\n\ufeff"a","b"\n3,4\n')["b"].tolist() == [2, 4]
    with pytest.raises(sf.InputError, match=r"line 3.*another order"):
        read("a,b\n1,2\nb,a\n4,3\n")


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ('"FRAME, ""GOLD"""', 'FRAME, "GOLD"'),
        ('"1 Main St\nBath, Avon\nUK"', "1 Main St\nBath, Avon\nUK"),
        (' "ham, smoked"', "ham, smoked"),
        (' "ham"', "ham"),
        ('12" nails', '12" nails'),
    ],
)
@pytest.mark.parametrize("rows_before", [0, 500, 300_000])
def test_quotes_in_any_block(read, written, cell, rows_before):
    table = read("n,text\n" + "1,x\n" * rows_before + f"2,{written}\n" + "3,y\n" * 500)
    assert table["text"].tolist() == ["x"] * rows_before + [cell] + ["y"] * 500


@pytest.mark.parametrize(
    ("rest", "fault"),
    [
        ('2,"open\n3,y\n4,z', "quote"),
        ('2,"open\n3,y\n4,"z\n', "quote"),
        ('2,"\n3,"\n4,z\n', "quote"),
        ("2,a\0b\n", "NUL"),
        ("2,a,b\n", "cells"),
    ],
)
@pytest.mark.parametrize("rows_before", [1, 500, 300_000])
def test_a_broken_line_is_named(read, rest, fault, rows_before):
    with pytest.raises(sf.InputError, match=f"line {rows_before + 2}: .*{fault}"):
        read("n,text\n" + "1,x\n" * rows_before + rest)


def test_packed_files(read, tmp_path):
    text = b"a;b\n1;2\n"
    assert read(bz2.compress(text), "t.csv.bz2")["b"][0] == read(lzma.compress(text), "t.csv.xz")["b"][0] == 2
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("export/t.csv", text)
    assert sf.read_table(tmp_path / "t.zip")["b"][0] == 2
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("u.csv", text)
    with pytest.raises(sf.InputError, match=r"'export/t.csv', 'u.csv'"):
        sf.read_table(tmp_path / "t.zip")


def test_the_limit_counts_the_cells_that_are_asked_for(read, monkeypatch):
    monkeypatch.setattr("segflow.files.limits.MAX_CELLS", 100)
    text = "a,b,c\n" + "1,2,3\n" * 40
    with pytest.raises(sf.InputError, match=r"limit is 100 cells.*columns="):
        read(text)
    assert read(text, columns=["a", "b"]).shape == (40, 2)


def test_running_out_of_memory_gives_advice(read, monkeypatch):
    monkeypatch.setattr("segflow.files.delimited.TextFile.cells", lambda *_: bytearray(2**60))
    with pytest.raises(sf.InputError, match=r"does not fit in memory.*Parquet.*Dask"):
        read("a,b\n1,2\n")
