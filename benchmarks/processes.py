"""Run code in other processes: a fork for each case, and a new interpreter for first calls and peak memory."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[1]

# The script imports nothing heavy of its own, because that would hide part of a first call's cost.
_FRESH_SCRIPT = """
import pickle, re, time

def megabytes(field):
    try:
        with open("/proc/self/status") as status:
            return int(re.search(field + r":\\s*(\\d+)", status.read())[1]) / 1024
    except OSError:
        return float("nan")

{setup}

try:
    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")  # resets the peak to what is resident now
except OSError:
    pass
before = megabytes("VmRSS")
start = time.perf_counter()
answer = {call}
seconds = time.perf_counter() - start
peak = megabytes("VmHWM")
with open({output!r}, "wb") as output:
    pickle.dump((seconds, peak, peak - before, {keep}), output)
"""


class FreshRun(NamedTuple):
    """One call in a new interpreter. Memory is resident megabytes, and is measured on Linux only."""

    seconds: float
    peak_memory: float
    added_memory: float
    kept: Any


def fresh(setup: str, call: str, *, keep: str = "None", variables: Mapping[str, str] | None = None) -> FreshRun:
    """Run the statements ``setup`` in a new interpreter, and then measure the expression ``call``.

    ``keep`` is an expression in ``answer`` whose value is brought back. ``variables`` are added to the environment.
    """
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "run.pickle"
        python("-c", _FRESH_SCRIPT.format(setup=setup, call=call, keep=keep, output=str(output)), variables=variables)
        return FreshRun(*pickle.loads(output.read_bytes()))


def python(*arguments: str, variables: Mapping[str, str] | None = None) -> str:
    """Run a new interpreter on the same copy of segflow as this one, and return what it printed."""
    search_path = os.pathsep.join([str(segflow_folder().parent), str(ROOT)])
    environment = {**os.environ, "PYTHONPATH": search_path, **(variables or {})}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def segflow_folder() -> Path:
    """Return the folder of the package that is being timed."""
    return Path(find_spec("segflow").origin).resolve().parent


def forked(function: Callable[[], Any]) -> Any:
    """Return ``function()`` from a fork of this process. If it fails or skips there, so does the running test."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_send_outcome, args=(function, sender))
    with receiver:
        with sender:
            child.start()
        try:
            outcome = receiver.recv()
        except EOFError:
            outcome = None
        except BaseException:
            child.terminate()
            raise
        finally:
            child.join()

    if outcome is None:
        pytest.fail(f"The case's process ended with the status {child.exitcode} before it was done.", pytrace=False)
    if outcome.failure is not None:
        pytest.fail(outcome.failure, pytrace=False)
    if outcome.skip_reason is not None:
        pytest.skip(outcome.skip_reason)
    return outcome.value


class _Outcome(NamedTuple):
    value: Any = None
    failure: str | None = None
    skip_reason: str | None = None


def _send_outcome(function: Callable[[], Any], sender: Connection) -> None:
    try:
        outcome = _Outcome(value=function())
    except pytest.skip.Exception as skip:
        outcome = _Outcome(skip_reason=str(skip))
    except (Exception, pytest.fail.Exception):
        outcome = _Outcome(failure=traceback.format_exc())
    sender.send(outcome)
