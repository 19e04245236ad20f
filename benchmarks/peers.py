"""Import the libraries that only the benchmarks need."""

import pytest


def require(module):
    """Return a module of the ``bench`` extra, or skip the case if it is not installed."""
    return pytest.importorskip(module, reason=f"needs {module}, from the bench extra")
