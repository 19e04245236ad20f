import json
import re

import pandas as pd
import pytest

import segflow as sf
from segflow.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command):
        status = main(command.split())
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in command else " ".join(out.split())

    return run


def test_a_table(run):
    table = sf.datasets.customers(500)
    table.to_csv("table.csv", index=False, sep=";")
    found = run("effect table.csv --treatment churned --outcome visits --adjust age --by channel --json")
    expected = sf.effect(table, "churned", "visits", adjust="age", by="channel")
    assert (found["difference"], found["low"]) == pytest.approx((expected.difference, expected.low))
    assert "Give a table with" in run("effect table.csv --treatment churned")


def test_from_a_holdout_to_its_effect(run):
    lines = sf.datasets.invoice_lines(1500)
    start = (lines["date"].min() + pd.Timedelta(days=244)).normalize()
    lines[lines["date"] < start].to_csv("before.csv", index=False)
    promise = run("coupons before.csv --holdout 0.3 --out coupons.csv")
    is_held_out = pd.read_csv("coupons.csv").groupby("customer")["holdout"].first()
    customer = lines["customer"]
    is_lifted = (lines["date"] >= start) & customer.isin(is_held_out.index[~is_held_out])
    lines.loc[is_lifted, "price"] *= 1.5
    lines.to_csv("lines.csv", index=False)

    found = run(f"effect lines.csv --coupons coupons.csv --start {start:%Y-%m-%d} --json")
    spend = (lines["price"] * lines["quantity"])[lines["date"] >= start].groupby(customer).sum()
    spend = spend.reindex(is_held_out.index, fill_value=0)
    assert (spend == 0).any()
    assert (found["treated"]["rows"], found["untreated"]["rows"]) == ((~is_held_out).sum(), is_held_out.sum())
    assert found["with_treatment"] == pytest.approx(spend[~is_held_out].mean())
    assert found["relative_low"] < 0.5 < found["relative_high"]
    promised = int(re.search(r"can detect a change in spend of (\d+)%", promise)[1]) / 100
    assert promised == pytest.approx(found["detectable"] / found["without_treatment"], rel=0.3)

    assert "must cover days before the start" in run("effect lines.csv --coupons coupons.csv --start 2099-01-01")
    run("coupons before.csv --holdout 0.3 --seed 1 --out other.csv")
    both = f"effect lines.csv --coupons coupons.csv --coupons other.csv --start {start:%Y-%m-%d}"
    assert "both held out and not" in run(both)
