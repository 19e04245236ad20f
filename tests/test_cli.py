import json
import subprocess
import sys

import pandas as pd
import pytest

import segflow as sf
from segflow.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = sf.datasets.customers(600)
    table.to_csv("all.csv", index=False)
    table[table["churned"] == "yes"].to_csv("left.csv", index=False)
    table[table["churned"] == "no"].rename(columns=str.upper).to_csv("stayed.csv", index=False, sep=";")

    def run(*arguments):
        status = main([str(word) for word in arguments])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in arguments and not status else out, err

    return run


def test_the_larger_group_is_the_baseline_unless_another_is_named(run):
    assert run("compare", "all.csv", "--by", "Churned", "--json")[1]["baseline"]["name"] == "churned = no"
    assert (
        run("compare", "all.csv", "--by", "churned", "--baseline", "YES", "--json")[1]["baseline"]["name"]
        == "churned = yes"
    )
    assert run("compare", "stayed.csv", "left.csv", "--json")[1]["baseline"]["name"] == "stayed.csv"
    assert (
        run("compare", "stayed.csv", "left.csv", "--baseline", "left.csv", "--json")[1]["baseline"]["name"]
        == "left.csv"
    )


def test_two_files_give_what_one_file_gives(run):
    two, one = (
        pd.DataFrame(run("compare", *source, "--columns", "age,income,channel", "--json")[1]["attributes"])
        for source in (["left.csv", "stayed.csv"], ["all.csv", "--by", "churned"])
    )
    pd.testing.assert_frame_equal(two, one, rtol=1e-12)


def test_options_reach_the_comparison_and_files_are_written(run, tmp_path):
    options = "--kind region=north,east,south,west --edges age=18,40,99 --joint age,income"
    options += " --weights visits --report r.html --out r.csv"
    status, out, _ = run("compare", "all.csv", "--by", "channel", *options.split())
    kinds = pd.read_csv("r.csv").groupby("attribute")["kind"].first()
    assert (status, kinds["region"], kinds["age x income"], "visits" in kinds) == (0, "ordered", "joint", False)
    assert out.startswith("Each channel against the rest")
    assert "3 of 3 groups differ" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare nothing.csv --by x", "No such file"),
        ("compare all.csv", "--by"),
        ("compare all.csv --by churn", "Did you mean 'churned'"),
        ("compare all.csv --by churned --baseline maybe", "not one of the groups"),
        ("compare all.csv --by churned --bins many", "--bins"),
        ("compare all.csv --by churned --kind age", "COLUMN=VALUE"),
        ("compare all.csv --by churned --report all.csv", "already an input"),
        ("compare all.csv --by churned --out nowhere/x.csv", "folder does not exist"),
        ("compare . --by churned", "cannot be read"),
        ("contrast", "No such command"),
    ],
)
def test_bad_input_gets_one_line(run, command, message):
    status, out, err = run(*command.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_the_demo_runs(run):
    status, out, _ = run("demo")
    assert (status, "very different" in out) == (0, True)


def test_public_tables(run, data):
    bank = run("compare", data / "customers/bank.csv", "--by", "y", "--json")[1]
    telco = run("compare", data / "customers/Telco-Customer-Churn.csv", "--by", "Churn", "--json")[1]
    kinds = {row["attribute"]: row["kind"] for row in telco["attributes"]}
    assert bank["attributes"][0]["attribute"] == "duration"
    assert (next(iter(kinds)), kinds["TotalCharges"], list(telco["skipped"])) == ("Contract", "numeric", ["customerID"])


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import segflow.cli; segflow.cli.main(['--help'])", ["numpy", "pandas", "pyomo"]),
        ("import segflow; segflow.emd([0], [1])", ["matplotlib", "numba", "sklearn", "dask"]),
        ("import segflow; segflow.emd_1d([0], [1])", ["pyomo", "pandas", "scipy"]),
    ],
)
def test_a_job_imports_only_what_it_needs(code, absent):
    subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; assert not set({absent}) & set(sys.modules)"], check=True
    )
