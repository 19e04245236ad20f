"""Compile a loop with Numba."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and let other threads run meanwhile.

    Numba keeps the result beside the source or in the user's cache. Where it can write to neither, it refuses to
    cache, and each process compiles for itself.
    """
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:
        return numba.njit(function, nogil=True, error_model="numpy")
