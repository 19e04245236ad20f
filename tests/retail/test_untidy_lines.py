"""One odd value must not decide for all, and a slip must not pass in silence."""

import signal
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import segflow as sf
from segflow.cli import main

LINES = sf.datasets.invoice_lines(200)
DAY = (LINES["date"] - LINES["date"].min().normalize()).dt.days
HALF = LINES[DAY < 180]


@pytest.fixture(scope="module")
def personas():
    return sf.Personas(3).fit(sf.customer_table(HALF))


def with_strays(lines, *days):
    line = lines.dropna().iloc[[0]]
    edges = [lines["date"].max() if offset > 0 else lines["date"].min() for offset in days]
    strays = [line.assign(date=edge + pd.Timedelta(days=offset)) for edge, offset in zip(edges, days, strict=True)]
    return pd.concat([lines, *strays], ignore_index=True)


@settings(max_examples=20)
@given(st.lists(st.integers(30, 3000), min_size=1, max_size=4))
def test_a_few_lines_that_are_dated_far_ahead_change_nothing(personas, days):
    untidy = with_strays(HALF, *days)
    table = sf.customer_table(untidy)
    pd.testing.assert_frame_equal(table, sf.customer_table(HALF))
    assert f"Left out: lines dated far after the rest, which as_of can bring in ({len(days)})." in table.attrs["notes"]
    pd.testing.assert_series_equal(personas.predict(untidy), personas.predict(HALF))


@settings(max_examples=20)
@given(st.lists(st.integers(-3000, -30), min_size=1, max_size=4))
def test_a_few_old_lines_do_not_lengthen_a_span(personas, days):
    with pytest.raises(sf.InputError, match="cover 30 days"):
        personas.predict(with_strays(LINES[DAY.between(200, 229)], *days))
    table = sf.customer_table(with_strays(HALF, *days))
    assert table.attrs["recipe"]["days"] == 180
    assert table["spend"].sum() > sf.customer_table(HALF)["spend"].sum()


@pytest.mark.parametrize("code", [0, -1, "GUEST", 999999])
def test_a_code_for_guests_is_no_customer(code):
    numbers = pd.factorize(LINES["customer"])[0] + 10_000
    is_guest = pd.factorize(LINES["basket"])[0] % 20 < 11
    blank = LINES.assign(customer=pd.Series(numbers, dtype=type(code)).astype(object).mask(is_guest))
    coded = blank.assign(customer=blank["customer"].fillna(code).astype(type(code)))
    options = {"min_count": 20, "min_customers": "auto", "max_length": 2}
    rules = sf.association_rules(blank, **options)
    pd.testing.assert_frame_equal(sf.association_rules(coded, **options), rules)
    assert len(sf.association_rules(dd.from_pandas(coded, 3), **options)) == len(rules)
    coupons = sf.choose_coupons(rules, coded, holdout=0.1)
    assert coupons["holdout"].tolist() == sf.choose_coupons(rules, blank, holdout=0.1)["holdout"].tolist()
    assert any("stands for guests" in note for note in coupons.attrs["notes"])
    assert sf.customer_table(coded)["spend"].tolist() == sf.customer_table(blank)["spend"].tolist()


def test_a_large_customer_with_an_ordinary_code_stays_one():
    numbers = np.where(np.arange(len(LINES)) % 2, 10_007, pd.factorize(LINES["customer"])[0] + 10_000)
    assert 10_007 in sf.customer_table(LINES.assign(customer=numbers)).index


def test_a_category_on_one_line_is_pooled(tmp_path):
    lines = HALF.astype({"category": str})
    lines.loc[lines.dropna().index[0], "category"] = "Happy birthday"
    personas = sf.Personas(3).fit(sf.customer_table(lines))
    personas.save(tmp_path / "personas.json")
    assert "birthday" not in (tmp_path / "personas.json").read_text() + personas.to_sql("customers")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    HALF.to_csv("lines.csv", index=False)

    def run(command):
        assert main(command.split()) == 0
        return " ".join(capsys.readouterr().out.split())

    run("coupons lines.csv --save rules.json")
    return run


def test_withheld_coupons_count_as_printed(run):
    second_days = []
    for holdout in ("", "--holdout 0.5"):
        run(f"coupons lines.csv --load rules.json --max-repeats 1 {holdout} --out first.csv")
        run(f"coupons lines.csv --load rules.json --max-repeats 1 {holdout} --printed first.csv --out second.csv")
        second_days.append(pd.read_csv("second.csv"))
    plain, held = second_days
    assert held["coupon"].fillna(held["withheld"]).tolist() == plain["coupon"].tolist()


def test_what_matches_nothing_is_named(run):
    pd.DataFrame({"customer": ["nobody"], "coupon": ["salsa"]}).to_csv("printed.csv", index=False)
    HALF.assign(item="x" + HALF["item"].astype(str)).to_csv("others.csv", index=False)
    load = "coupons lines.csv --load rules.json"
    assert "No customer in printed" in run(f"{load} --max-repeats 1 --printed printed.csv")
    assert "No item has the code or the name 'slasa'" in run(f"{load} --exclude slasa")
    assert "No item on the receipts is in any rule" in run("coupons others.csv --load rules.json")
    assert "No " not in run(f"{load} --exclude salsa")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process at once")
def test_sigterm_during_a_write_leaves_nothing(tmp_path):
    HALF[:500].to_csv(tmp_path / "lines.csv", index=False)
    program = (
        "import os, signal, sys; from segflow.cli import main; "
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM); "
        "sys.exit(main(['coupons', 'lines.csv', '--out', 'coupons.csv']))"
    )
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, check=False)
    assert (ended.returncode, ended.stderr) == (128 + signal.SIGTERM, b"")
    assert [path.name for path in tmp_path.iterdir()] == ["lines.csv"]
