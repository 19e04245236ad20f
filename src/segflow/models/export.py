"""Write a model as an LP or an MPS file."""

import tempfile
from pathlib import Path
from typing import Any

from pyomo.core.base.label import AlphaNumericTextLabeler, ShortNameLabeler

from segflow.errors import InputError
from segflow.support.files import writing

_LONGEST_NAME = 240  # the formats allow 255 characters, and Pyomo adds a few to a constraint's name
_OPTIONS = {
    ".lp": {},
    ".mps": {"skip_objective_sense": True},
}  # GLPK cannot read a sense, and the default is to minimize


def check_model_path(path: Path) -> None:
    """Refuse a file name that does not tell the format."""
    if path.suffix.lower() not in _OPTIONS:
        raise InputError(f"{path} must end in .lp or .mps, which tells the format of the model.")


def write_model(path: Path, model: Any) -> None:
    """Write a model that minimizes, with its own names as far as the format allows."""
    check_model_path(path)
    suffix = path.suffix.lower()
    # Names that become equal once their other characters are replaced, such as "a b" and "a-b", get a number.
    labeler = ShortNameLabeler(_LONGEST_NAME, "_", labeler=_plain_name, legalRegex="^[A-Za-z]", caseInsensitive=True)
    with writing(path) as stream, tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / f"model{suffix}"
        model.write(str(draft), io_options={"labeler": labeler, **_OPTIONS[suffix]})
        stream.write(draft.read_text(encoding="utf-8"))


def _plain_name(component: Any) -> str:
    return str(AlphaNumericTextLabeler()(component)).encode("ascii", "replace").decode().replace("?", "_")
