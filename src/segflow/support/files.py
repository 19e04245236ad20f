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

_FORMULA_START = r"^(\s*[-=+@]|[\t\r])"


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
    with writing(path) as stream:
        for position, part in enumerate(parts):
            header = _inert(pd.Series(part.columns, dtype=object)).tolist() if position == 0 else False
            cells = pd.DataFrame({name: _inert(column) for name, column in part.items()})
            cells.to_csv(stream, header=header, index=False, lineterminator="\r\n")


def _inert(cells: pd.Series) -> pd.Series:
    is_text = cells.dtype.kind not in "biufMm"
    return cells.astype("string").str.replace(_FORMULA_START, r"'\1", regex=True) if is_text else cells
