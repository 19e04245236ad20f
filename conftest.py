"""Fixtures that the tests and the benchmarks share."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not part of the project."""
    if not os.environ.get("SEGFLOW_DATA"):
        pytest.skip("SEGFLOW_DATA does not name the folder of public data sets")
    return Path(os.environ["SEGFLOW_DATA"]).resolve()


@pytest.fixture(autouse=True)
def _examples_write_to_scratch(request):
    """Run the examples in the docs where the files that they write do no harm."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
