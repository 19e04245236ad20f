"""The files that segflow saves and loads again: JSON with a format, a version and a checksum."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from segflow.errors import InputError
from segflow.support.files import writing

# What parsing raises when the text is not JSON, or the JSON has another shape than the format's.
_SIGNS_OF_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class FileFormat:
    """A kind of saved file. It ``holds`` personas or rules, which are made anew by the verb ``made_by``."""

    holds: str
    version: int
    made_by: str

    @property
    def name(self) -> str:
        """The value of the key ``format``."""
        return f"segflow.{self.holds}"

    def save(self, path: Any, content: dict[str, Any]) -> None:
        """Write the file. Its checksum shows any later damage."""
        document = {"format": self.name, "version": self.version, "sha256": _checksum(content), "content": content}
        with writing(path) as stream:
            stream.write(json.dumps(document, allow_nan=False))

    def load[Loaded](self, file: Path, parse: Callable[[dict[str, Any], int], Loaded]) -> Loaded:
        """Return ``parse(content, version)``, or say why the file cannot be read."""
        try:
            document = json.loads(file.read_bytes())
            self._verify(document, file.name)
            return parse(document["content"], document["version"])
        except InputError:  # it is a ValueError too, but already says what is wrong
            raise
        except _SIGNS_OF_DAMAGE:
            raise self._damaged(file.name) from None

    def _verify(self, document: Any, file_name: str) -> None:
        if document["format"] != self.name:
            raise self._damaged(file_name)
        version = document["version"]
        if version > self.version:
            raise InputError(f"{file_name} has format version {version}, from a newer segflow. Upgrade segflow.")
        if version not in range(1, self.version + 1) or document["sha256"] != _checksum(document["content"]):
            raise self._damaged(file_name)

    def _damaged(self, file_name: str) -> InputError:
        return InputError(
            f"{file_name} is damaged, edited, or not a file of {self.holds}. "
            f"Restore it, or {self.made_by} and save again."
        )


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
