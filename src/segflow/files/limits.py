"""Hold a file to the limits of size."""

from segflow.errors import InputError
from segflow.support.opening import ADVICE_ON_SIZE

MAX_COLUMNS = 10_000

MAX_CELLS = 500_000_000
"""The most cells that are read into memory: the rows times the columns that were asked for."""


def check_cells(file_name: str, rows: int, columns: int) -> None:
    """Refuse a table that is past a limit, before it is read."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{file_name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Keep those that you need."
        )
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{file_name} has {rows:,} rows of {columns:,} cells, and the limit is {MAX_CELLS:,} cells. "
            + ADVICE_ON_SIZE
        )
