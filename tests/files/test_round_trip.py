"""Any table that pandas writes, in any style that the reader supports, comes back with the same rows and values."""

import csv
import tempfile
from datetime import datetime
from pathlib import Path

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import segflow as sf

WORDS = [
    "gold",
    'FRAME, "GOLD"',
    "a;b|c",
    "two\nlines, or\nthree",
    "Zürich",
    "Average",
    "Colgate Total",
    "=1+1",
    "it's",
]
CELLS = {
    "whole": st.integers(-(10**12), 10**12),
    "fraction": st.floats(-1e9, 1e9).map(lambda value: float(f"{value:.12g}")),  # a workbook holds 15 digits
    "word": st.sampled_from(WORDS),
    "code": st.integers(0, 999).map("{:05}".format),
    "moment": st.datetimes(datetime(1950, 1, 1), datetime(2039, 1, 1)).map(lambda time: time.replace(microsecond=0)),
}
DATE_STYLES = {"%Y-%m-%d %H:%M:%S": None, "%d.%m.%Y %H:%M:%S": True, "%m/%d/%Y %I:%M:%S %p": False}


@st.composite
def tables(draw):
    """A table with missing values, in which each row has a customer and each column a value."""
    rows = draw(st.integers(1, 12))
    table = pd.DataFrame({"who": [f"C{row}" for row in range(rows)]})
    for position, kind in enumerate(draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=5))):
        others = draw(st.lists(st.none() | CELLS[kind], min_size=rows - 1, max_size=rows - 1))
        table[f"{kind} {position}"] = draw(st.permutations([draw(CELLS[kind]), *others]))
    return table


def values(table):
    return {name: [None if pd.isna(cell) else cell for cell in cells] for name, cells in table.items()}


@settings(max_examples=200)
@given(
    tables(),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(list(DATE_STYLES)),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["", ".gz", ".bz2", ".xz", ".zip"]),
    st.sampled_from(["", "NULL", "n/a"]),
)
def test_text_files(table, separator, decimal, date_style, quoting, line_end, encoding, packing, missing):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"table.csv{packing}"
        style = {"sep": separator, "decimal": decimal, "date_format": date_style, "quoting": quoting, "na_rep": missing}
        if encoding == "utf-16" and packing in (".bz2", ".xz"):
            encoding = "utf-16-le"  # Python writes no byte-order mark into these
        table.to_csv(path, index=False, lineterminator=line_end, encoding=encoding, **style)
        found = sf.read_table(path, decimal=decimal, dayfirst=DATE_STYLES[date_style], encoding=encoding)
    assert values(found) == values(table)


@given(tables(), st.sampled_from(["xlsx", "parquet"]), st.sampled_from([None, ","]))
def test_typed_files(table, suffix, decimal):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"table.{suffix}"
        if suffix == "xlsx":
            table = table.replace("=1+1", "sum")  # openpyxl would store a formula
            table.to_excel(path, index=False)
        else:
            table.to_parquet(path)
        assert values(sf.read_table(path, decimal=decimal)) == values(table)
