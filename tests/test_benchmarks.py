"""The benchmarks' rule for rounds, their checks, options and page. No test compares a measured time with a limit."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import segflow as sf
from benchmarks import chart, names, page
from benchmarks.oracles.transport import assert_optimal_emd
from benchmarks.processes import ROOT
from benchmarks.synthetic import clouds

# Cases whose calls take as long as they say, on a clock of their own. Each notes what a test below wants to know.
TOY_CASES = """
from pathlib import Path

import pytest

from benchmarks.case import contenders
from benchmarks.processes import python
from segflow.support.jit import kernel

now = 0.0
pytestmark = pytest.mark.benchmark(timer=lambda: now)


def taking(*durations):
    waiting = list(durations)

    def call():
        global now
        now += waiting.pop(0)

    return call


@contenders("segflow", "peer")
@pytest.mark.parametrize("speed", ["fast", "slow"])
def test_rounds(case, speed):
    case.describe("Toys", "Rounds", speed)
    case.time(taking(0.75, 0.125, 0.25, 0.25) if speed == "fast" else taking(8))


@kernel
def double(x):
    return 2 * x


@contenders("segflow")
def test_compiling(case):
    wait, arguments = taking(9, 0.25, 7, 0.25), [1, 1, 1.5, 1.5]  # a float needs a kernel of its own
    case.describe("Toys", "Compiling", "here")
    case.time(lambda: (wait(), double(arguments.pop(0))))


@contenders("segflow")
def test_compiling_in_another_process(case):
    Path("script.py").write_text("import numba\\n@numba.njit(cache=True)\\ndef one(): return 1\\nprint(one())")
    wait = taking(9, 2)
    case.describe("Toys", "Compiling", "elsewhere")
    assert case.time(lambda: (wait(), python("script.py")))[1] == "1\\n"


@contenders("peer", "segflow")
def test_agreement(case, peer_calls=[]):
    def call(contender):
        taking(8)()
        peer_calls.append(contender == "peer")
        return 4

    case.describe("Toys", "Sums", "right")
    case.time_and_check({"segflow": lambda: call("segflow"), "peer": lambda: call("peer")})
    case.note(peer_calls=sum(peer_calls))


@contenders("peer", "segflow")
def test_disagreement(case):
    case.describe("Toys", "Sums", "wrong")
    case.time_and_check({"segflow": lambda: taking(8)() or 5, "peer": lambda: taking(8)() or 4})


@contenders("peer", "segflow")
@pytest.mark.parametrize("alone", ["peer", "segflow"])
def test_alone(case, alone):
    if case.contender != alone:
        pytest.skip()
    case.describe("Toys", "Sums", f"wrong, {alone} alone")
    case.time_and_check({"segflow": lambda: taking(8)() or 5, "peer": lambda: taking(8)() or 4})
"""


def run_pytest(folder, *arguments, **variables):
    """Run pytest with the project's settings in a new interpreter, and return its output and its saved run."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    saved = folder / "run.json"
    command = [sys.executable, "-m", "pytest", "-c", ROOT / "pyproject.toml", "-p", "no:cacheprovider", *arguments]
    done = subprocess.run(
        [*command, f"--benchmark-json={saved}"], cwd=folder, env=environment | variables, capture_output=True, text=True
    )
    run = json.loads(saved.read_text()) if saved.exists() else {"benchmarks": []}
    tests = {test["name"]: test for test in run["benchmarks"]}
    return SimpleNamespace(status=done.returncode, output=done.stdout + done.stderr, path=saved, run=run, tests=tests)


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toys")
    (folder / "test_toys.py").write_text(TOY_CASES)
    return run_pytest(folder, "-p", "benchmarks.conftest", "test_toys.py", NUMBA_CACHE_DIR=str(folder / "empty"))


@pytest.mark.parametrize("contender", ["segflow", "peer"])
def test_a_fast_call_is_warmed_up_and_repeated(toys, contender):
    assert toys.tests[f"test_rounds[fast-{contender}]"]["stats"]["data"] == [0.125, 0.25, 0.25]


@pytest.mark.parametrize("contender", ["segflow", "peer"])
def test_a_slow_call_is_made_once(toys, contender):
    assert toys.tests[f"test_rounds[slow-{contender}]"]["stats"]["data"] == [8]


def test_a_round_in_which_numba_compiled_is_not_counted(toys):
    assert toys.tests["test_compiling[segflow]"]["stats"]["data"] == [0.25, 0.25]
    assert toys.tests["test_compiling_in_another_process[segflow]"]["stats"]["data"] == [2]


def test_a_peer_is_not_run_again_to_check_our_answer(toys):
    assert toys.tests["test_agreement[segflow]"]["extra_info"]["peer_calls"] == 1


def test_a_wrong_answer_fails_even_alone_and_its_time_is_not_saved(toys):
    failed = {test.partition("::")[2] for test in toys.run["failed"]}
    together = {"test_disagreement[peer]", "test_disagreement[segflow]"}
    assert failed == together | {"test_alone[peer-peer]", "test_alone[segflow-segflow]"}
    assert not failed & set(toys.tests)


def test_no_page_is_made_from_a_run_with_a_failure(toys, tmp_path):
    with pytest.raises(SystemExit, match="test_disagreement"):
        page.main([str(toys.path), "--output", str(tmp_path / "page.md")])
    assert not list(tmp_path.iterdir())


def run_five_bins(folder, *arguments):
    """Run a tiny real case, and a command, which takes no solver options."""
    files = [ROOT / "benchmarks" / name for name in ("test_closed_form.py", "test_commands.py")]
    selection = "(smooth-5- and not columns) or test_import"
    return run_pytest(folder, *files, "-k", selection, "--benchmark-max-time=0", "--benchmark-min-rounds=3", *arguments)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return run_five_bins(tmp_path_factory.mktemp("real"), "--method=primal", "--highs", "random_seed=3")


def test_a_case_is_a_group_with_the_rounds_that_were_asked_for(real):
    assert real.status == 0, real.output
    assert len(real.tests) == 5
    assert {test["group"] for test in real.tests.values()} == {"Histograms on a line: smooth, 5 bins"}
    assert {test["stats"]["rounds"] for test in real.tests.values()} == {3}


def test_errors_are_saved_and_shown(real):
    for name, test in real.tests.items():
        assert f"{test['extra_info']['relative_error']:.1e}  {name}" in real.output


def test_options_are_saved_and_a_case_that_cannot_take_them_is_skipped(real):
    assert real.run["solver_options"] == {"method": "primal", "highs": {"random_seed": 3}}
    assert "cannot take --method or --highs" in real.output


def test_saved_runs_are_compared_under_the_settings_of_the_project(real, tmp_path):
    command = [sys.executable, "-m", "pytest_benchmark", "--storage", tmp_path, "compare", real.path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "test_histograms[smooth-5-segflow line]" in done.stdout


def test_the_method_reaches_the_solve(real):
    assert real.tests["test_histograms[smooth-5-segflow transportation]"]["extra_info"]["method"] == "primal"


def test_a_highs_option_reaches_the_solve(tmp_path):
    done = run_five_bins(tmp_path, "--highs", "simplex_iteration_limit=0")
    assert any(test.endswith("segflow transportation]") for test in done.run["failed"])
    assert "SolverError" in done.output


def test_a_misspelt_option_is_refused_before_the_run(tmp_path):
    done = run_five_bins(tmp_path, "--highs", "presolv=off")
    assert done.status == pytest.ExitCode.USAGE_ERROR
    assert "Did you mean 'presolve'?" in done.output


def library_run(real, path, **seconds_by_instance):
    """Save a run of the library in which each instance has these times, ours first and then POT's."""
    tests = []
    for name, times in seconds_by_instance.items():
        for contender, seconds in zip([names.OURS, "POT"], times, strict=False):
            place = {"section": names.LIBRARY, "family": "9 points", "case": name, "contender": contender}
            notes = place | {"input": f"Some {name}.", "is_public": False}
            tests.append({"fullname": name, "group": name, "extra_info": notes, "stats": {"median": seconds}})
    path.write_text(json.dumps(real.run | {"benchmarks": tests}))
    return str(path)


def test_the_page_sums_up_the_latest_run_of_each_case(real, tmp_path):
    earlier = library_run(real, tmp_path / "earlier.json", rings=(1, 32), blobs=(1, 100))
    later = library_run(real, tmp_path / "later.json", blobs=(4, 2))
    page.main([str(real.path), earlier, later, "--output", str(tmp_path / "page.md")])
    text = (tmp_path / "page.md").read_text(encoding="utf-8")
    assert "| 9 points | 2 s | **4** | 1 of 2 | 0.5: `blobs` | Some blobs |" in text
    assert "| segflow line | 5 | " in text
    assert f"numpy {np.__version__}" in text
    assert "the method `primal`" in text
    assert (tmp_path / "page.png").read_bytes().startswith(b"\x89PNG")


def test_no_page_is_made_from_a_library_without_its_peer(real, tmp_path):
    ours_alone = library_run(real, tmp_path / "run.json", rings=(1,))
    with pytest.raises(SystemExit, match="rings has no time for POT"):
        page.main([ours_alone, "--output", str(tmp_path / "page.md")])


def test_a_profile_gives_the_share_solved_within_each_factor():
    factors, shares = chart.profile(np.array([0.25, 4, 2, 0.5]))
    assert factors.tolist() == [1, 2, 4]
    assert shares.tolist() == [0.5, 0.75, 1]


def test_the_proof_of_optimality_refuses_a_plan_that_is_only_feasible():
    x, y, a, b = clouds(12, 2, "cube")
    assert_optimal_emd(sf.emd(x, y, a, b), x, y, a, b, "euclidean")
    with pytest.raises(AssertionError):
        assert_optimal_emd(sf.emd(x, y, a, b, metric="cityblock"), x, y, a, b, "euclidean")
