"""A report is passed around, so nothing in it may point to one customer."""

import numpy as np
import pandas as pd
import pytest

import segflow as sf
from tests.reports.pages import drawn_text, written_text

# The starts of the private values. A plot shortens its labels, and a number may be written with a separator.
PRIVATE = ("C000", "secret", "example.com", "770,", "7700", "7701", "7702", "7703")


@pytest.fixture(scope="module")
def customers():
    """Synthetic customers with two identifiers, a serial number, free text, and a level that only four of them have."""
    table = sf.datasets.customers(400)
    return table.assign(
        email=table["customer_id"] + "@example.com",
        remark="secret remark about " + table["customer_id"],
        serial=np.arange(400) + 770_000,
        region=table["region"].mask(table.index < 4, "secret hamlet"),
    )


def report_of(result, folder):
    sf.write_report(folder / "page.html", result)
    return (folder / "page.html").read_text(encoding="utf-8")


def private_in(text):
    return [value for value in PRIVATE if value in text]


@pytest.mark.parametrize(
    "analyze",
    [
        pytest.param(lambda table: sf.compare(table[:200], table[200:]), id="comparison"),
        pytest.param(lambda table: sf.compare_groups(table, "channel"), id="groups"),
        pytest.param(lambda table: sf.Personas(4).fit(table), id="personas"),
    ],
)
def test_identifiers_and_free_text_are_nowhere_in_the_report(customers, analyze, tmp_path):
    page = report_of(analyze(customers), tmp_path)
    assert private_in(written_text(page)) == []
    assert private_in(" ".join(drawn_text(page))) == []
    for column in ("customer_id", "email", "remark", "serial"):
        assert f"Skipped {column} (" in written_text(page)


def test_the_search_reaches_the_end_of_the_page_and_the_text_in_its_pictures(tmp_path):
    table = pd.DataFrame({"region": ["secret city", "north"] * 50, "example.com": None})
    page = report_of(sf.compare(table, table), tmp_path)
    assert page.index("example.com") > page.rindex("<img")
    assert private_in(written_text(page)) == ["example.com"]
    assert private_in(" ".join(drawn_text(page))) == ["secret"]
