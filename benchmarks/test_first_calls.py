"""What a new interpreter pays for its first call. Each time runs from the start of the interpreter to its exit.

These are the only cases that count Numba's compilation, and they do so under a contender of its own.
"""

import pytest

import segflow as sf
from benchmarks.case import contenders
from benchmarks.names import FIRST_CALLS, OURS
from benchmarks.oracles.baskets import as_counts, count_itemsets, purchases
from benchmarks.peers import require
from benchmarks.processes import fresh

JUST_INSTALLED = f"{OURS} just installed"


@contenders("POT", OURS, JUST_INSTALLED)
@pytest.mark.parametrize("size", [20, 1000])
def test_first_emd(case, options, size):
    require("ot")
    setup = f"from benchmarks.synthetic import clouds; x, y, a, b = clouds({size}, 2, 'cube')"
    ours = f"import segflow as sf; {setup}", f"sf.emd(x, y, a, b, options=sf.{options!r}).cost"
    theirs = f"import ot; {setup}", "ot.emd2(a, b, ot.dist(x, y, 'euclidean'))"
    calls = {
        OURS: lambda: fresh(*ours, keep="answer").kept,
        "POT": lambda: fresh(*theirs, keep="answer").kept,
        JUST_INSTALLED: lambda: fresh(*ours, keep="answer", just_installed=True).kept,
    }
    case.describe(FIRST_CALLS, "`sf.emd` between 20 or 1,000 points in a square", f"{size:,} points")
    case.time_and_check(calls)


@contenders(OURS, JUST_INSTALLED)
def test_first_itemsets(case):
    support, just_installed = 0.002, case.contender == JUST_INSTALLED
    setup = "import segflow as sf; lines = sf.datasets.invoice_lines()"
    call = f"sf.frequent_itemsets(lines, {support})"
    case.describe(FIRST_CALLS, "`sf.frequent_itemsets` on the synthetic retailer", f"support {support}")
    run = case.time(lambda: fresh(setup, call, keep="answer", just_installed=just_installed))
    case.note(call_seconds=run.seconds)
    assert as_counts(run.kept) == count_itemsets(purchases(sf.datasets.invoice_lines()), min_support=support)
