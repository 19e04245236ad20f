import json
import os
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


def test_the_larger_group_or_the_second_file_is_the_baseline_unless_another_is_named(run):
    assert run("compare", "all.csv", "--by", "Churned", "--json")[1]["baseline"]["name"] == "churned = no"
    assert (
        run("compare", "all.csv", "--by", "churned", "--baseline", "YES", "--json")[1]["baseline"]["name"]
        == "churned = yes"
    )
    assert run("compare", "stayed.csv", "left.csv", "--json")[1]["baseline"]["name"] == "left.csv"
    assert (
        run("compare", "stayed.csv", "left.csv", "--baseline", "stayed.csv", "--json")[1]["baseline"]["name"]
        == "stayed.csv"
    )


def test_two_files_give_what_one_file_gives(run):
    two, one = (
        pd.DataFrame(run("compare", *source, "--columns", "age,income,channel", "--json")[1]["attributes"])
        for source in (["left.csv", "stayed.csv"], ["all.csv", "--by", "churned"])
    )
    pd.testing.assert_frame_equal(two.drop(columns="summary"), one.drop(columns="summary"), rtol=1e-12)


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
        ("coupons all.csv --budget 5", "--offers"),
        ("coupons all.csv", "--basket and --item"),
        ("personas all.csv --k many", "k, unless it is a number"),
        ("personas all.csv --load all.csv", "damaged"),
        ("contrast", "No such command"),
    ],
)
def test_bad_input_gets_one_line(run, command, message):
    status, out, err = run(*command.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_the_demo_shows_the_three_jobs_and_writes_their_report(run, tmp_path):
    status, out, _ = run("demo")
    assert status == 0
    assert all(words in out for words in ("very different", "4 personas, natural", "of a budget of 200.00"))
    assert (tmp_path / "segflow-demo.html").read_text(encoding="utf-8").count("<section>") == 7


def test_coupons_by_rule_and_under_a_budget(run, tmp_path):
    sf.datasets.invoice_lines(300).to_csv("lines.csv", index=False)
    (tmp_path / "new.csv").write_text("pasta,bread\nkite\n")
    (tmp_path / "offers.csv").write_text("coupon;margin;discount;response\nsalsa;1,20;0,30;10%\nwipes;1,00;0,50;20%\n")
    status, found, _ = run(
        "coupons", "lines.csv", "--receipts", "new.csv", "--max-length", 2, "--out", "c.csv", "--json"
    )
    assert (status, found["uncovered"], pd.read_csv("c.csv")["coupon"].tolist()) == (0, 1, ["tomato sauce"])
    plan = run("coupons", "lines.csv", "--offers", "offers.csv", "--budget", 5, "--out", "c.csv", "--json")[1][
        "allocation"
    ]
    assert 4.9 < plan["cost"] == pytest.approx(pd.read_csv("c.csv")["cost"].sum())
    assert plan["cost"] <= 5
    assert "salsa" not in run("coupons", "lines.csv", "--exclude", "salsa", "--json")[1]["prints"]
    assert "No rule reaches the thresholds" in run("coupons", "new.csv")[1]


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
        ("import segflow; segflow.effect(segflow.datasets.customers(99), 'churned', 'age')", ["pyomo", "numba"]),
        ("import segflow; segflow.emd_1d([0], [1])", ["pyomo", "pandas", "scipy"]),
    ],
)
def test_a_job_imports_only_what_it_needs(code, absent):
    subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; assert not set({absent}) & set(sys.modules)"], check=True
    )


def test_personas_are_written_saved_and_loaded(run):
    status, found, _ = run("personas", "all.csv", "--k", "4", "--out", "a.csv", "--save", "p.json", "--json")
    labels = pd.read_csv("a.csv")
    assert (status, list(labels)) == (0, ["customer_id", "persona", "persona_name"])
    assert labels["persona"].value_counts().tolist() == [persona["size"] for persona in found["personas"]]
    assert run("personas", "stayed.csv", "--load", "p.json", "--out", "b.csv")[0] == 0
    stayed = pd.read_csv("b.csv")
    assert stayed["persona"].tolist() == labels.set_index("customer_id")["persona"][stayed.iloc[:, 0]].tolist()
    assert (
        "Fitting again relabeled 0 of these 600"
        in run("personas", "all.csv", "--load", "p.json", "--update", "--save", "p.json")[1]
    )


def test_personas_from_invoice_lines(run):
    sf.datasets.invoice_lines(300).to_csv("lines.csv", index=False)
    status, out, _ = run("personas", "lines.csv", "--invoices", "-k", "4", "--out", "a.csv")
    assert (status, "guests' lines" in out, pd.read_csv("a.csv")["customer"][0]) == (0, True, "C000001")


def test_files_are_written_before_a_closed_pipe_stops_the_printing(run, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = "compare all.csv --by churned --json --out h.csv.gz --report h.html"
    done = subprocess.run([sys.executable, "-m", "segflow", *command.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, b"Traceback" in done.stderr) == (1, False)
    assert "age" in pd.read_csv("h.csv.gz")["attribute"].tolist()
    assert (tmp_path / "h.html").exists()


@pytest.mark.parametrize("command", ["compare absent.csv --by x", "personas absent.csv", "coupons absent.csv"])
@pytest.mark.parametrize(("output", "message"), [("--report .", "is a folder"), ("--out x.xlsx", "as CSV")])
def test_outputs_are_checked_before_the_input_is_opened(run, command, output, message):
    assert message in run(*command.split(), *output.split())[2]


def test_the_header_is_given_on_the_command_line(run, tmp_path):
    (tmp_path / "units.csv").write_text("group,spend\n,EUR\n" + "a,1\nb,2\na,3\n" * 5)
    assert "--header-row 1-2" in run("compare", "units.csv", "--by", "group")[2]
    found = run("compare", "units.csv", "--by", "g", "--header-row", "1-2", "--names", "g,x", "--json")[1]
    assert (found["attributes"][0]["attribute"], found["baseline"]["name"]) == ("x", "g = a")


@pytest.mark.parametrize("source", ["all.csv --by churned", "left.csv stayed.csv --columns age,visits,income"])
def test_controls_and_pockets(run, tmp_path, source):
    for name in ("all.csv", "left.csv", "stayed.csv"):
        lines = (tmp_path / name).read_text().splitlines(keepends=True)
        (tmp_path / name).write_text("".join(lines + 3 * lines[1:]))
    found = run("compare", *source.split(), "--control", "age,channel", "--pockets", "--report", "r.html", "--json")[1]
    assert "age" not in [row["attribute"] for row in found["attributes"]]
    assert max(abs(row["after"]) for row in found["match"]["balance"]) <= 0.02
    assert found["pockets"][0]["rate"] > 1.5 * found["pockets"][0]["base_rate"]
    assert all(words in (tmp_path / "r.html").read_text() for words in ("Like for like", "far more common"))
