"""Open a user's file, and word the errors in reading it."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from segflow.errors import InputError

ADVICE_ON_SIZE = (
    "Ask for fewer columns with columns= (--columns), or save the table as a folder of Parquet files, "
    "which is read in parts with Dask."
)

_READ_ERRORS = (OSError, EOFError, pa.ArrowException, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@contextmanager
def opening(path: Any) -> Iterator[Path]:
    """Yield the path of a file that exists, and turn any error in reading it into one that names it."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"path must name a file, not be a {type(path).__name__}.")
    file = Path(path).expanduser()
    try:
        file.stat()
        yield file
    except MemoryError:
        raise InputError(f"{file.name} does not fit in memory. {ADVICE_ON_SIZE}") from None
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(
            f"{file} cannot be read: {cause.rstrip('.')}. Check the path, and that the file is whole and of the type "
            "that its name says."
        ) from None
