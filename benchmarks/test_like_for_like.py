"""Matching against SciPy's assignment, which balances nothing, and pockets against pysubgroup's beam search."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import segflow as sf
from benchmarks.processes import fresh
from benchmarks.synthetic import segment, shifted_sides

large = pytest.mark.large


@pytest.mark.parametrize(
    ("rows", "others", "columns", "reuse"),
    [
        (200, 2_000, 8, None),
        pytest.param(5_000, 100_000, 8, None, marks=large),
        pytest.param(5_000, 100_000, 8, 1, marks=large),
        pytest.param(2_000, 2_000, 3, 1, marks=large),
    ],
)
def test_match(race, rows, others, columns, reuse):
    a, b = shifted_sides(rows, others, columns)
    case = f"{rows:,} rows against {others:,}, {columns} columns" + (", each used once" if reuse else "")
    found = race.ours("Matching", case, lambda: sf.match(a, b, list(a), reuse=reuse))
    difference = a.drop(index=found.unmatched).mean() - found.weights @ b / found.weights.sum()
    imbalance = (difference / np.sqrt((a.var(ddof=0) + b.var(ddof=0)) / 2)).abs().max()
    assert imbalance <= 0.02 + 1e-6

    _, partners = race.peer("cdist and linear_sum_assignment", lambda: linear_sum_assignment(cdist(a, b)))
    race.note("Largest imbalance", f"{imbalance:.3f} against {(a.mean() - b.iloc[partners].mean()).abs().max():.3f}")
    race.note("Unmatched", f"{len(found.unmatched):,}")
    imports = "from segflow import match; from benchmarks.synthetic import shifted_sides"
    setup = f"{imports}; a, b = shifted_sides({rows}, {others}, {columns})"
    race.note("Peak memory", f"{fresh(setup, f'match(a, b, list(a), reuse={reuse})').peak_memory:.0f} MB")


def beam_search(pysubgroup, table):
    with warnings.catch_warnings(action="ignore"):
        selectors = pysubgroup.create_numeric_selectors(table.filter(like="x"), nbins=10, intervals_only=False)
        for name, codes in table.filter(like="c").items():
            selectors += [pysubgroup.EqualitySelector(name, code) for code in range(codes.max() + 1)]
        target = pysubgroup.BinaryTarget("left", True)
        task = pysubgroup.SubgroupDiscoveryTask(
            table, target, selectors, pysubgroup.StandardQF(0.5), result_set_size=10, depth=2
        )
        return pysubgroup.BeamSearch().execute(task)


@pytest.mark.parametrize("rows", [5_000, 100_000])
def test_pockets(race, rows):
    pysubgroup = pytest.importorskip(
        "pysubgroup", reason="install it with: pip install statsmodels && pip install --no-deps pysubgroup"
    )
    table = segment(rows, seed=0)
    is_planted = (table["c0"] == "level 0") & (table["x3"] < table["x3"].quantile(0.2))
    table["left"] = np.random.default_rng(1).random(rows) < np.where(is_planted, 0.6, 0.1)
    found = race.ours("Pockets", f"{rows:,} rows, 20 columns", lambda: sf.pockets(table, "left", True))
    assert is_planted[table.query(found["query"][0]).index].mean() > 0.9

    # pysubgroup compares text slowly, so it gets the categories as ready-made integer codes.
    coded = table.assign(**{name: pd.factorize(cells)[0] for name, cells in table.filter(like="c").items()})
    theirs = race.peer("pysubgroup", lambda: beam_search(pysubgroup, coded))
    assert is_planted[theirs.results[0][1].covers(coded)].mean() > 0.9
