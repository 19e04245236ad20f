"""Measure what only a fresh process shows: the first call, and peak memory."""

import json
import subprocess
import sys
from pathlib import Path

_SCRIPT = """
import json, re, time
def megabytes(field):
    try:
        return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
    except OSError:
        return float("nan")
{setup}
try:
    open("/proc/self/clear_refs", "w").write("5")
except OSError:
    pass
before, start = megabytes("VmRSS"), time.perf_counter()
{call}
seconds, peak = time.perf_counter() - start, megabytes("VmHWM")
print(json.dumps(dict(seconds=seconds, peak=peak, added=peak - before)))
"""


def fresh(setup, call, env=None):
    """Run ``call`` after ``setup``. Return its seconds, and on Linux its peak and added resident memory in MB."""
    command = [sys.executable, "-c", _SCRIPT.format(setup=setup, call=call)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1], env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])
