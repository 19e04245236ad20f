"""Every public function and command, on a small and a large input: warm, and as a fresh process's first call."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import segflow as sf
from benchmarks.processes import fresh
from benchmarks.tables import duration

SMALL, LARGE = 300, 100_000  # customers of the synthetic retailer, who have about 75 invoice lines each


def setup(name, n):
    """Make the call's input with as little of segflow as it needs, and return the call."""
    random = np.random.default_rng(7)
    side = int(n**0.5) * 3
    lazy = {
        "x": lambda: random.gamma(2, size=(2, n)),
        "points": lambda: random.standard_t(4, (2, 3 * side, 3)),
        "cost": lambda: random.lognormal(size=(side, side)),
        "few": lambda: random.lognormal(size=(side // 3, side // 3)),
        "customers": lambda: sf.datasets.customers(n, seed=7),
        "lines": lambda: sf.datasets.invoice_lines(n // 4, seed=7),
    }
    made = {}

    def get(key):
        return made[key] if key in made else made.setdefault(key, lazy[key]())

    def rules():
        return sf.association_rules(get("lines"), 0.01, max_length=3)

    def offers():
        return pd.DataFrame({"coupon": get("lines")["item"].unique(), "margin": 2.0, "discount": 0.5, "response": 0.1})

    def halves():
        return get("customers")[: n // 2], get("customers")[n // 2 :]

    def ring():
        tail = np.arange(n // 5 * 4) // 4
        arcs = pd.DataFrame(
            {
                "source": tail,
                "target": (tail + np.tile([1, -1, 7, 31], n // 5)) % (n // 5),
                "cost": random.random(len(tail)),
            }
        )
        return arcs, {0: 1, n // 10: -1}

    def saved(table):
        table.to_csv("input.csv", index=False)
        return ("input.csv",)

    ones = np.ones(side)
    arguments = {
        "emd": lambda: get("points"),
        "emd_1d": lambda: get("x"),
        "emd_matrix": lambda: (random.random((side // 6, 12)), np.arange(12)),
        "transport": lambda: (ones, ones, get("cost")),
        "min_cost_flow": ring,
        "solve": lambda: (sf.models.transportation(ones[: side // 3], ones[: side // 3], get("few")),),
        "compare_solvers": lambda: (sf.emd, *get("points")[:, : side // 6]),
        "compare": halves,
        "compare_groups": lambda: (get("customers"), "region"),
        "customer_table": lambda: (get("lines"),),
        "frequent_itemsets": lambda: (get("lines"), 0.002),
        "association_rules": lambda: (get("lines"), 0.01),
        "choose_coupons": lambda: (rules(), get("lines")),
        "coupon_candidates": lambda: (rules(), get("lines"), offers()),
        "allocate_coupons": lambda: (sf.coupon_candidates(rules(), get("lines"), offers()),),
        "backtest_coupons": lambda: (get("lines"),),
        "read_table": lambda: saved(get("customers")),
        "read_baskets": lambda: saved(get("lines")),
        "plot": lambda: (sf.compare(*halves()),),
        "write_report": lambda: ("report.html", sf.compare(*halves())),
    }
    if name == "Personas":
        table = get("customers")
        return lambda: sf.Personas().fit(table)
    given, options = arguments[name](), {"budget": n / 50} if name == "allocate_coupons" else {}
    return lambda: getattr(sf, name)(*given, **options)


RESULTS = {
    "Allocation",
    "Comparison",
    "GroupComparison",
    "Solution",
    "SolverOptions",
    "Transport",
    "datasets",
    "models",
}
FUNCTIONS = [name for name in sf.__all__ if name not in RESULTS and not name.endswith("Error")]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(race, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    race.ours("Every function", f"`sf.{name}`, small", setup(name, SMALL), 1)
    first = fresh(
        f"import os; from benchmarks.test_everything import *; os.chdir({str(tmp_path)!r}); call = setup({name!r}, "
        "SMALL)",
        "call()",
    )
    call, start = setup(name, LARGE), time.perf_counter()
    call()
    race.note({"Large": duration(time.perf_counter() - start), "Small, first call": duration(first["seconds"])})


def test_start_up(race):
    def python(*arguments):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    race.ours("Start-up", "`segflow --help`", lambda: python("-m", "segflow", "--help"), 5)
    start = time.perf_counter()
    python("-c", "import segflow")
    race.note({"`import segflow`, with Python's own start": duration(time.perf_counter() - start)})


@pytest.mark.parametrize(
    ("command", "n"),
    [
        ("demo", 0),
        *(
            (command, n)
            for command in ("compare customers.csv --by churned", "personas customers.csv", "coupons lines.csv")
            for n in (SMALL, LARGE)
        ),
    ],
)
def test_command(race, command, n, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = sf.datasets.invoice_lines(n // 4, seed=7) if "lines" in command else sf.datasets.customers(n or 1, seed=7)
    table.to_csv("lines.csv" if "lines" in command else "customers.csv", index=False)
    case = f"`segflow {command}`" + f", {len(table):,} rows" * (n > 0)
    race.ours(
        "Every command",
        case,
        lambda: subprocess.run([sys.executable, "-m", "segflow", *command.split()], check=True, capture_output=True),
        1,
        False,
    )
