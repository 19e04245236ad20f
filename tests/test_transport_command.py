import json
from pathlib import Path

import highspy
import pandas as pd
import pytest

from segflow.cli import main

ARCS = """From,To,Cost,Capacity,Lower
Seattle,New York,0.225,,
Seattle,Chicago,0.153,,
Seattle,Topeka,0.162,,
San Diego,New York,0.225,,
San Diego,Chicago,0.162,,
San Diego,Topeka,0.126,400,0
"""
SUPPLIES = "node,supply\nSeattle,350\nSan Diego,600\nNew York,-325\nChicago,-300\nTopeka,-275\n"
DIMACS = "c a triangle\np min 3 3\nn 1 3\nn 3 -3\n\na 1 3 2 9 5\na 1 2 0 -1 1\na 2 3 0 9 1\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, arcs=ARCS, supplies=SUPPLIES):
        Path("arcs.csv").write_text(arcs, encoding="utf-8")
        files = ["arcs.csv"]
        if supplies is not None:
            Path("nodes.csv").write_text(supplies, encoding="utf-8")
            files += ["nodes.csv", "--balance", "surplus"]
        status = main(["transport", *files, *options])
        return status, *capsys.readouterr()

    return run


def test_it_prints_the_cost_the_certificate_and_the_statistics(run):
    status, out, _ = run("--method", "primal", "--out", "flows.csv")
    assert status == 0
    for claim in ("Least cost: 153.675\n", "Certificate: gap", "method primal", "columns 6"):
        assert claim in out
    assert pd.read_csv("flows.csv").groupby("target")["flow"].sum().to_dict() == {
        "Chicago": 300,
        "New York": 325,
        "Topeka": 275,
    }


@pytest.mark.parametrize(
    "supplies",
    [
        SUPPLIES,
        SUPPLIES.upper(),
        "Name;Supply;Demand\nSeattle;350;\nSan Diego;600;\nNew York;;325\nChicago;0;300\nTopeka;;275\n",
    ],
)
def test_json_has_the_published_duals(run, supplies):
    result = json.loads(run("--json", supplies=supplies)[1])
    assert result["cost"] == pytest.approx(153.675)
    assert [result["duals"][city] for city in ("New York", "Chicago", "Topeka")] == pytest.approx(
        [-0.225, -0.153, -0.126]
    )
    assert result["certificate"]["gap"] < 1e-9


def test_a_dimacs_file_keeps_its_lower_bounds(run):
    assert json.loads(run("--json", arcs=DIMACS, supplies=None)[1])["cost"] == 12


@pytest.mark.parametrize("name", ["model.lp", "model.MPS"])
def test_the_written_model_has_the_same_optimum_whatever_the_nodes_are_called(run, name):
    def renamed(text):
        return text.replace("Chicago", "New-York").replace("Topeka", "東京").replace("Seattle", "大阪")

    assert run("--write-model", name, arcs=renamed(ARCS), supplies=renamed(SUPPLIES))[0] == 0
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(Path(name).rename(name.lower())))
    highs.run()
    assert (highs.getObjectiveValue(), highs.getNumCol()) == (pytest.approx(153.675), 6)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"arcs": ARCS.replace("0.153", "cheap")}, "line 3 (Seattle to Chicago): the cost 'cheap'"),
        ({"arcs": ARCS.replace("0.153", "")}, "line 3 (Seattle to Chicago): the cost is blank"),
        ({"arcs": ARCS.replace(",,", ",900,").replace("400", "4OO")}, "line 7 (San Diego to Topeka)"),
        ({"arcs": ARCS.replace("400,0", "400,500")}, "line 7 (San Diego to Topeka): the lower bound"),
        ({"arcs": ARCS.replace("400", "-1")}, "line 7 (San Diego to Topeka): the capacity is negative"),
        ({"arcs": ARCS.replace("Seattle,Topeka", ",Topeka")}, "line 4 (? to Topeka)"),
        ({"arcs": ARCS.replace("Seattle,Topeka", "SEATTLE,Topeka")}, "line 4 (SEATTLE to Topeka)"),
        ({"arcs": ARCS.replace("Capacity", "Cap")}, "'Cap', which could change the answer"),
        ({"arcs": ARCS.replace("Cost", "Miles")}, "needs a column named 'cost'"),
        ({"arcs": ARCS.replace("400,0", "400,300")}, "cannot hold together"),
        ({"supplies": SUPPLIES.replace("Topeka", "Topeca")}, "line 6 (Topeca): no arc"),
        ({"supplies": SUPPLIES + "Chicago,-1\n"}, "line 7 (Chicago): this node has a row already"),
        ({"supplies": None}, "give the table of supplies too"),
        ({"supplies": None, "arcs": DIMACS.replace("a 2 3", "a 2 4")}, "line 8 ('a 2 4 0 9 1'): '4' is not a node"),
        ({"supplies": None, "arcs": DIMACS.replace("2 9 5", "2 9")}, "line 6"),
        ({"supplies": None, "arcs": DIMACS.replace("n 3 -3", "n 3 x")}, "line 4"),
        ({"supplies": None, "arcs": DIMACS.replace("min 3 3", "min 3 4")}, "announces 4 arcs but has 3"),
        ({"supplies": None, "arcs": DIMACS.replace("min", "max")}, "only min-cost-flow"),
        ({"supplies": None, "arcs": DIMACS.replace("n 1 3", "n 1 4")}, "--balance surplus"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_row(run, files, message):
    status, out, err = run("--out", "flows.csv", **files)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not Path("flows.csv").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--time-limit", "0"], "time_limit"),
        (["--write-model", "m.txt"], ".lp or .mps"),
        (["--out", "arcs.csv"], "input"),
    ],
)
def test_bad_options_are_refused(run, options, message):
    status, _, err = run(*options)
    assert (status, message in err) == (2, True)


def test_options_name_the_columns_and_no_column_of_numbers_is_passed_over(run):
    files = {
        "arcs": "Start,End,cost,Max Load\na,c,1,1\na,b,2,9\nb,c,2,9\n",
        "supplies": "node,supply,need\na,3,\nc,,3\n",
    }
    ends = ["--source", "Start", "--target", "End"]
    assert "--source" in run(**files)[2]
    assert "'Max Load'" in run(*ends, **files)[2]
    assert "'need'" in run(*ends, "--capacity", "Max Load", **files)[2]
    assert "Least cost: 9\n" in run(*ends, "--capacity", "Max Load", "--demand", "need", **files)[1]
    assert "Least cost: 3\n" in run(*ends, "--ignore", "max load", "--demand", "need", **files)[1]


def test_a_node_called_total_is_not_dropped(run):
    files = {
        "arcs": "from,to,cost\nShell,Town,5\nTotal,Town,1\n",
        "supplies": "node,supply\nTown,-5\nShell,10\nTotal,5\n",
    }
    assert "--totals keep" in run(**files)[2]
    assert "Least cost: 5\n" in run("--totals", "keep", **files)[1]


def test_two_spellings_of_a_number_are_not_two_nodes(run):
    assert (
        "'2.0' is spelled '2'"
        in run(arcs="from,to,cost\n1,2,1\n2.0,3,1\n1,3,9\n", supplies="node,supply\n1,1\n3,-1\n")[2]
    )
