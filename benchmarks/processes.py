"""Run code in a new interpreter, for commands, first calls and peak memory."""

import os
import pickle
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.compilation import COMPILATIONS

ROOT = Path(__file__).resolve().parents[1]

# What Numba prints under NUMBA_DEBUG_CACHE. It saves a kernel when it has compiled one.
_CACHE_MESSAGE = re.compile(r"\[cache\] .*\n")
_SAVED_A_KERNEL = "[cache] data saved"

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


def fresh(setup: str, call: str, *, keep: str = "None", just_installed: bool = False) -> FreshRun:
    """Run the statements ``setup`` in a new interpreter, and then measure the expression ``call``.

    ``keep`` is an expression in ``answer`` whose value is brought back.
    """
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "run.pickle"
        script = _FRESH_SCRIPT.format(setup=setup, call=call, keep=keep, output=str(output))
        python("-c", script, just_installed=just_installed)
        return FreshRun(*pickle.loads(output.read_bytes()))


def python(*arguments: str, just_installed: bool = False) -> str:
    """Run a new interpreter on the same copy of segflow as this one, and return what it printed.

    If Numba compiles there, the round does not count. The exception is ``just_installed``, which starts from an empty
    cache in order to measure the compilation.
    """
    package_folder = Path(find_spec("segflow").origin).resolve().parent
    search_path = os.pathsep.join([str(package_folder.parent), str(ROOT)])
    environment = {**os.environ, "PYTHONPATH": search_path, "NUMBA_DEBUG_CACHE": "1"}
    with tempfile.TemporaryDirectory() as empty_cache:
        if just_installed:
            environment["NUMBA_CACHE_DIR"] = empty_cache
        done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    if _SAVED_A_KERNEL in done.stdout and not just_installed:
        COMPILATIONS.record()
    return _CACHE_MESSAGE.sub("", done.stdout)
