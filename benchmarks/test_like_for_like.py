"""Matching against SciPy's assignment, which balances nothing, and pockets against pysubgroup's beam search."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

import segflow as sf
from benchmarks.case import assert_close, contenders
from benchmarks.names import CUSTOMERS, OURS
from benchmarks.processes import fresh
from benchmarks.synthetic import segment, shifted_sides

large = pytest.mark.large
MAX_IMBALANCE = 0.02  # standard deviations, the default tolerance of sf.match


def time_match(case, a, b, reuse, options):
    found = case.time(lambda: sf.match(a, b, list(a), reuse=reuse, options=options))
    difference = a.drop(index=found.unmatched).mean() - found.weights @ b / found.weights.sum()
    imbalance = (difference / np.sqrt((a.var(ddof=0) + b.var(ddof=0)) / 2)).abs().max()
    assert imbalance <= MAX_IMBALANCE + 1e-6

    imports = "from segflow import SolverOptions, match; from benchmarks.synthetic import shifted_sides"
    setup = f"{imports}; a, b = shifted_sides({len(a)}, {len(b)}, {a.shape[1]})"
    run = fresh(setup, f"match(a, b, list(a), reuse={reuse}, options={options!r})")
    case.note(imbalance=imbalance, unmatched=len(found.unmatched), peak_megabytes=run.peak_memory)


def time_assignment(case, a, b):
    """SciPy solves another problem than ``sf.match`` does, so ``sf.transport`` checks its answer."""
    _, partners = case.time(lambda: linear_sum_assignment(cdist(a, b)))
    assert len(set(partners)) == len(a)
    distances = np.linalg.norm(a.to_numpy() - b.to_numpy()[partners], axis=1)
    least = sf.transport(np.ones(len(a)), np.ones(len(b)), sf.Distances(a, b), balance="shortage").cost
    assert_close(distances.sum(), least)
    case.note(imbalance=(a.mean() - b.iloc[partners].mean()).abs().max())


@contenders(OURS, "SciPy assignment")
@pytest.mark.parametrize(
    ("rows", "others", "columns", "reuse"),
    [
        (200, 2_000, 8, None),
        pytest.param(5_000, 100_000, 8, None, marks=large),
        pytest.param(5_000, 100_000, 8, 1, marks=large),
        (2_000, 4_000, 3, 1),
        (2_000, 4_000, 8, 1),
        pytest.param(3_000, 6_000, 8, 1, marks=large),
        pytest.param(2_000, 2_000, 3, 1, marks=large),
    ],
)
def test_match(case, options, rows, others, columns, reuse):
    a, b = shifted_sides(rows, others, columns)
    name = f"{rows:,} rows among {others:,}, {columns} columns" + (", each used once" if reuse else "")
    case.describe(CUSTOMERS, "Matching a Gaussian segment to its baseline", name)
    if case.is_ours:
        time_match(case, a, b, reuse, options)
    else:
        time_assignment(case, a, b)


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


@contenders(OURS, "pysubgroup")
@pytest.mark.parametrize("rows", [5_000, 100_000])
def test_pockets(case, rows):
    table = segment(rows, seed=0)
    is_planted = (table["c0"] == "level 0") & (table["x3"] < table["x3"].quantile(0.2))
    table["left"] = np.random.default_rng(1).random(rows) < np.where(is_planted, 0.6, 0.1)
    case.describe(CUSTOMERS, "Finding a planted pocket among 20 columns", f"{rows:,} rows")
    if case.is_ours:
        found = case.time(lambda: sf.pockets(table, "left", True))
        in_best = table.query(found["query"][0]).index
    else:
        advice = "install it with: pip install statsmodels && pip install --no-deps pysubgroup"
        pysubgroup = pytest.importorskip("pysubgroup", reason=advice)
        # pysubgroup compares text slowly, so it gets the categories as ready-made integer codes.
        coded = table.assign(**{name: pd.factorize(cells)[0] for name, cells in table.filter(like="c").items()})
        found = case.time(lambda: beam_search(pysubgroup, coded))
        in_best = found.results[0][1].covers(coded)
    assert is_planted[in_best].mean() > 0.9
