"""Write files whole or not at all."""

import bz2
import gzip
import io
import lzma
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from segflow.errors import InputError

_FORMULA_START = r"^(\s*[-=+@]|[\t\r])"
_OTHER_TABLE_FORMATS = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq", ".zip", ".zst")
_PACKERS: dict[str, Any] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", fileobj=file, mtime=0),  # without a time, so that runs agree
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
    ".xz": lambda file: lzma.LZMAFile(file, "wb"),  # noqa: SIM115
}


def check_writable(path: Any) -> Path:
    """Return the file that a path leads to, or say why it cannot be written."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must name a file, not be a {type(path).__name__}.")
    target = Path(path).expanduser().resolve()
    if os.path.exists(target) and not target.is_file():
        raise InputError(f"{path} cannot be written: it is a folder or a device. Name a file.")
    if not os.path.isdir(target.parent):
        raise InputError(f"{path} cannot be written: its folder does not exist.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"{path} cannot be written: its folder is read-only. Choose another folder.")
    return target


def check_csv_name(path: Path) -> None:
    """Refuse a name under which other programs would not expect CSV."""
    if path.suffix.lower() in _OTHER_TABLE_FORMATS:
        raise InputError(f"{path} would be written as CSV. End its name in .csv, or in .csv.gz to pack it.")


@contextmanager
def writing(path: Any, *, pack_by_name: bool = False) -> Iterator[TextIO]:
    """Write text beside ``path``, and put it in place only when it is complete."""
    target = check_writable(path)
    pack = _PACKERS.get(target.suffix.lower(), nullcontext) if pack_by_name else nullcontext
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            with pack(file) as packed:
                stream = io.TextIOWrapper(packed, "utf-8", errors="replace", newline="")
                try:
                    yield stream
                finally:
                    stream.detach()  # flushes, and leaves the file open
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Check the folder and its permissions.") from None
    finally:
        with suppress(OSError):  # there is no draft if it was put in place, or could not be made
            draft.unlink()


def write_csv(path: Any, parts: Iterable[pd.DataFrame]) -> None:
    """Write tables one below the other. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with writing(path, pack_by_name=True) as stream:
        for position, part in enumerate(parts):
            header = _inert(pd.Series(part.columns, dtype=object)).tolist() if position == 0 else False
            cells = pd.DataFrame({name: _inert(column) for name, column in part.items()})
            cells.to_csv(stream, header=header, index=False, lineterminator="\r\n")


def _inert(cells: pd.Series) -> pd.Series:
    is_text = cells.dtype.kind not in "biufMm"
    return cells.astype("string").str.replace(_FORMULA_START, r"'\1", regex=True) if is_text else cells


def without_formula_guard(cells: pd.Series) -> pd.Series:
    """Remove the apostrophe that :func:`write_csv` puts before text that looks like a formula."""
    bare = cells.str.removeprefix("'")
    return cells.mask(bare.str.match(_FORMULA_START, na=False), bare)
