import pytest

import segflow as sf


@pytest.fixture
def read(tmp_path):
    """A function that writes text or bytes to a file, and reads it as a table."""

    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return sf.read_table(tmp_path / name, **options)

    return read
