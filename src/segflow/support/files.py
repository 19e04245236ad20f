"""Write files whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from segflow.errors import InputError


@contextmanager
def writing(path: Any) -> Iterator[TextIO]:
    """Write text beside ``path``, and put it in place only when it is complete."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must name a file, not be a {type(path).__name__}.")
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} cannot be written: it is a folder or a device. Name a file.")
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        with open(draft, "x", encoding="utf-8", errors="replace", newline="") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Check the folder and its permissions.") from None
    finally:
        if draft.exists():
            draft.unlink()


def write_csv(path: Any, parts: Iterable[pd.DataFrame]) -> None:
    """Write tables one below the other. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cells: pd.Series) -> pd.Series:
        if cells.dtype.kind in "biufMm":
            return cells
        return cells.astype("string").str.replace(r"^(\s*[-=+@]|[\t\r])", r"'\1", regex=True)

    with writing(path) as stream:
        for k, part in enumerate(parts):
            header = inert(pd.Series(part.columns, dtype=object)).tolist() if k == 0 else False
            pd.DataFrame({name: inert(cells) for name, cells in part.items()}).to_csv(
                stream, header=header, index=False, lineterminator="\r\n"
            )
