"""Every public function: on a small input, on a large one, and as the first call of a new interpreter."""

import inspect

import pytest

import segflow as sf
from benchmarks import checks
from benchmarks.calls import LARGE, SMALL, Call
from benchmarks.case import contenders
from benchmarks.names import FIRST_CALLS, FUNCTIONS, OURS
from benchmarks.processes import fresh

# A new public function fails here until it has an entry in calls.py and a check in checks.py.
NAMES = ["Personas", *(name for name in sf.__all__ if inspect.isfunction(getattr(sf, name)))]


@pytest.fixture
def solving(name, options, tmp_path, monkeypatch):
    """The keywords that pass the solver options to the function, which runs in a scratch folder."""
    monkeypatch.chdir(tmp_path)
    if options == sf.SolverOptions():
        return {}
    if "options" not in inspect.signature(getattr(sf, name)).parameters:
        pytest.skip("cannot take --method or --highs")
    if name == "compare_solvers" and options.method != "auto":  # it would try its own list of methods
        return {"options": options, "methods": [options.method]}
    return {"options": options}


def check(call, answer):
    getattr(checks, call.name.lower())(answer, *call.arguments, **call.keywords)


@contenders(OURS)
@pytest.mark.parametrize("size", [SMALL, LARGE])
@pytest.mark.parametrize("name", NAMES)
def test_function(case, solving, name, size):
    call = Call(name, size)
    case.describe(FUNCTIONS, f"Every function, on an input in proportion to {size:,} customers", f"`sf.{name}`")
    check(call, case.time(lambda: call(**solving)))


@pytest.mark.large
@contenders(OURS)
@pytest.mark.parametrize("name", NAMES)
def test_first_call(case, solving, name):
    """The time is that of the whole interpreter, which also makes the input. That of the call alone is noted."""
    setup = f"from benchmarks.calls import Call; call = Call({name!r}, {SMALL})"
    if solving:
        setup += "; from segflow import SolverOptions"
    case.describe(
        FIRST_CALLS, f"Every function, with making an input in proportion to {SMALL} customers", f"`sf.{name}`"
    )
    run = case.time(lambda: fresh(setup, f"call(**{solving!r})", keep="answer"))
    case.note(call_seconds=run.seconds)
    check(Call(name, SMALL), run.kept)
