"""Every public function: on a small input, on a large one, and as the first call of a new interpreter."""

import inspect

import pytest

import segflow as sf
from benchmarks import checks
from benchmarks.calls import LARGE, SMALL, Call
from benchmarks.processes import fresh

# A new public function fails here until it has an entry in calls.py and a check in checks.py.
FUNCTIONS = ["Personas", *(name for name in sf.__all__ if inspect.isfunction(getattr(sf, name)))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(race, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check = getattr(checks, name.lower())

    small = Call(name, SMALL)
    check(race.ours("Every function", f"`sf.{name}`, small", small), *small.arguments, **small.options)

    large = Call(name, LARGE)
    check(race.also("Large", large), *large.arguments, **large.options)

    first = fresh(f"from benchmarks.calls import Call; call = Call({name!r}, {SMALL})", "call()")
    race.record("Small, first call", first.seconds)
