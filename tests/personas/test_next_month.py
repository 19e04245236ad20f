"""Personas that were fitted on invoice lines score later ones."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import segflow as sf
from segflow.cli import main

LINES = sf.datasets.invoice_lines(400)
LINES = LINES.assign(category=LINES["item"])  # more categories than get a column
DAY = (LINES["date"] - LINES["date"].min()).dt.days
EARLY, LATE, WHOLE = LINES[DAY < 150], LINES[DAY.between(200, 349)], LINES[DAY < 350]


@pytest.fixture(scope="module")
def model():
    return sf.Personas(3).fit(sf.customer_table(EARLY))


def test_later_lines_get_the_fits_categories_and_span(model):
    renamed = LATE.replace({"category": {"milk": "oat drink"}})
    table = model.customer_table(renamed)
    assert list(table) == list(sf.customer_table(EARLY))
    assert table["share_milk"].max() == 0
    pd.testing.assert_frame_equal(table.iloc[:, :3], sf.customer_table(LATE).iloc[:, :3])
    pd.testing.assert_frame_equal(model.customer_table(WHOLE), model.customer_table(LATE))
    assert model.predict(WHOLE).to_dict() == dict(
        zip(table.index, model.predict(model.customer_table(LATE)), strict=True)
    )


def test_a_much_shorter_span_is_refused_on_every_route(model):
    month = LINES[DAY.between(150, 179)]
    for given in (month, sf.customer_table(month)):
        with pytest.raises(sf.InputError, match=r"cover 30 days.*fitted on 150.*earlier lines in front"):
            model.predict(given)
    assert len(model.predict(pd.concat([EARLY, month]))) > 300
    with pytest.raises(sf.InputError, match=r"covers 350 days.*lines themselves"):
        model.predict(sf.customer_table(WHOLE))


def test_a_table_with_other_categories_is_converted_where_that_is_exact():
    lines = sf.datasets.invoice_lines(400)
    model = sf.Personas(3).fit(sf.customer_table(lines))
    later = lines.replace({"category": {"baby": "toys"}})
    assert model.predict(sf.customer_table(later)).tolist() == model.predict(later).tolist()


def test_what_is_printed_after_load_describes_the_rows_that_were_scored(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    EARLY.to_csv("early.csv", index=False)
    WHOLE.to_csv("whole.csv", index=False)
    command = "personas early.csv --invoices --k-range 3,3 --rename 0=Regulars --save p.json"
    assert main(command.split()) == 0
    capsys.readouterr()
    command = "personas whole.csv --load p.json --json --out labels.csv --report r.html"
    assert main(command.split()) == 0
    found = pd.DataFrame(json.loads(capsys.readouterr().out)["personas"])
    assert found["size"].tolist() == pd.read_csv("labels.csv")["persona"].value_counts().sort_index().tolist()
    assert found["size"].tolist() == model.predict(LATE).value_counts().sort_index().tolist()
    assert found["size_at_fit"].tolist() == model.profiles_["size"].tolist() != found["size"].tolist()
    assert found["name"][0] == "Regulars"
    assert f"among {found['size'].sum():,} customers" in (tmp_path / "r.html").read_text()


def test_one_customer_can_be_described(model, tmp_path):
    described = model.describe(model.customer_table(LATE).head(1))
    sf.write_report(tmp_path / "r.html", described)
    assert sorted(described.profiles["size"]) == [0, 0, 1]


@pytest.mark.parametrize("partitions", [1, 7])
def test_a_dask_table_of_lines_gives_what_pandas_gives(partitions):
    lines = LINES.sample(frac=1, random_state=0).sort_values("item", ignore_index=True)
    lines["category"] = lines["category"].mask(np.arange(len(lines)) % 9 == 0, lines["category"].str.upper())
    lines["date"] = lines["date"].dt.strftime("%d/%m/%Y")
    lazy = dd.from_pandas(lines, partitions)
    found, expected = sf.customer_table(lazy[lazy["item"] > "c"]), sf.customer_table(lines[lines["item"] > "c"])
    pd.testing.assert_frame_equal(found, expected, check_index_type=False)
    assert found.attrs == expected.attrs
