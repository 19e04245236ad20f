"""Spread work over a few threads, where NumPy, SciPy and Arrow release the interpreter."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

LONG = 50_000
"""Rows from which a thread for each column pays."""

_MOST_THREADS = 4


def cores() -> int:
    """Return the number of threads to use."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(available or 1, _MOST_THREADS)


def each[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], *, threaded: bool = True
) -> list[Result]:
    """Map in order. After an error or Ctrl-C, work that has not started is dropped."""
    if not threaded or len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, items))
