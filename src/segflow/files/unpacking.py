"""Read the text of a file, which may be packed."""

import bz2
import gzip
import io
import lzma
import zipfile
from pathlib import Path
from typing import Any

import pyarrow as pa

from segflow.errors import InputError, listing

MAX_BYTES = 2**31 - 2**16
"""The size of the largest text file, unpacked. Arrow counts the bytes of a block in 31 bits."""

_END_OF_DOS_FILE = b"\x1a"
_READ_BYTES = 2**24  # a file is unpacked in pieces, so that the limit applies before memory runs out


def read_utf8(path: Path, encoding: str) -> bytes:
    """Return the text as UTF-8, with a line feed after each line, and without byte-order marks."""
    if {".tar", ".tgz"} & set(map(str.lower, path.suffixes)):
        raise InputError(f"{path.name} is a tar archive. Unpack it, and name the file.")
    _check_size(path, size := path.stat().st_size)
    pieces = []
    with _UNPACKERS.get(path.suffix.lower(), io.FileIO)(path) as stream:
        while piece := stream.read(max(size, _READ_BYTES)):
            pieces.append(piece)
            _check_size(path, sum(map(len, pieces)))
    content = b"".join(pieces)
    try:
        if encoding != "utf-8" or not content.isascii():  # or else this would only copy it twice
            content = content.decode(encoding).replace("\ufeff", "").encode()
    except LookupError:
        raise InputError(f"encoding {encoding!r} is not known. Try utf-8, cp1252 or utf-16.") from None
    except UnicodeError:
        raise _encoding_error(path, encoding) from None
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in content:
        line = content.count(b"\n", 0, content.index(b"\0")) + 1
        if line == 1:  # a binary file, or UTF-16 that was decoded as something else
            raise _encoding_error(path, encoding)
        raise InputError(f"{path.name}, line {line}: there is a NUL byte. Remove it, or export the file again.")
    return content if content.endswith(b"\n") else content.removesuffix(_END_OF_DOS_FILE) + b"\n"


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir() and "__MACOSX" not in member.filename]
        if len(members) != 1:
            names = listing(member.filename for member in members) or "nothing"
            raise InputError(f"{path.name} must hold one file, but holds {names}. Unpack it, and name the file.")
        try:
            return archive.open(members[0])
        except RuntimeError:
            raise InputError(f"{path.name} has a password or a rare compression. Unpack it first.") from None


_UNPACKERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": pa.input_stream,
    ".zip": _open_zip,
}


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path.name} is past the limit of 2 GB of text. "
            "Save it as a folder of Parquet files, which is read in parts with Dask."
        )


def _encoding_error(path: Path, encoding: str) -> InputError:
    return InputError(
        f"{path.name} is not text in the encoding {encoding}. Save it as CSV UTF-8, or name its encoding: "
        "--encoding cp1252 or --encoding utf-16 (encoding= in Python)."
    )
