"""Save personas as JSON, and load them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError
from segflow.personas.encoding import Feature, OneHot, Scale
from segflow.personas.result import Fitted
from segflow.support.files import writing
from segflow.tables.kinds import Column
from segflow.tables.parsing import Style
from segflow.tables.read import opening

FORMAT, VERSION = "segflow.personas", 1

_TABLES = ("scores", "profiles", "typical", "contrasts")


def save(path: Any, parameters: dict[str, Any], fitted: Fitted, labels: np.ndarray) -> None:
    """Write the file. Its checksum shows any later damage."""
    content = _plain(
        {
            "parameters": parameters,
            "features": [
                {"type": "scale" if isinstance(f, Scale) else "one_hot", **asdict(f)} for f in fitted.features
            ],
            **{
                name: getattr(fitted, name) for name in ("centers", "columns", "inertia", "verdict", "skipped", "notes")
            },
            **{name: _from_table(getattr(fitted, name)) for name in _TABLES},
        }
    )
    content["labels"] = labels.tolist()
    with writing(path) as stream:
        stream.write(
            json.dumps(
                {"format": FORMAT, "version": VERSION, "sha256": _checksum(content), "content": content},
                allow_nan=False,
            )
        )


def load(path: Any) -> tuple[dict[str, Any], Fitted, np.ndarray]:
    """Return the estimator's parameters, the personas and the labels."""
    with opening(path) as file:
        raw = file.read_bytes()
    try:
        stored = json.loads(raw)
        if stored["format"] != FORMAT:
            raise KeyError("format")
        if stored["version"] > VERSION:
            raise InputError(
                f"{file.name} has format version {stored['version']}, from a newer segflow. Upgrade segflow."
            )
        if stored["version"] != VERSION or stored["sha256"] != _checksum(stored["content"]):
            raise KeyError("sha256")
        labels = np.array(stored["content"].pop("labels"), int)
        content = _rich(stored["content"])
        parameters = content.pop("parameters")
        content |= {name: _to_table(content[name]) for name in _TABLES}
        content |= {
            "features": list(map(_feature, content["features"])),
            "centers": np.array(content["centers"], float),
        }
        return parameters, Fitted(**content), labels
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{file.name} is damaged, edited, or not a file of personas. Restore it, or fit and save again."
        ) from None


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _feature(stored: dict[str, Any]) -> Feature:
    column = Column(**stored["column"] | {"style": Style(**stored["column"]["style"])})
    return {"scale": Scale, "one_hot": OneHot}[stored.pop("type")](**stored | {"column": column})


def _from_table(table: pd.DataFrame) -> dict[str, Any]:
    columns = [
        {"name": name, "dates": cells.dtype.kind == "M", "cells": cells.tolist()} for name, cells in table.items()
    ]
    return {"index_name": table.index.name, "index": table.index.tolist(), "columns": columns}


def _to_table(stored: dict[str, Any]) -> pd.DataFrame:
    columns = {
        c["name"]: pd.array(c["cells"], "datetime64[us]") if c["dates"] else c["cells"] for c in stored["columns"]
    }
    return pd.DataFrame(columns, pd.Index(stored["index"], name=stored["index_name"]))


def _plain(value: Any) -> Any:
    """Turn a value into JSON's types. What JSON lacks becomes an object with one key that starts with a dollar sign."""
    if isinstance(value, np.generic | np.ndarray | pd.Index | pd.Series):
        return _plain(value.tolist())
    if value is None or value is pd.NaT or isinstance(value, str | int):
        return None if value is pd.NaT else value
    if isinstance(value, float):
        return value if np.isfinite(value) else {"$float": str(value)}
    if isinstance(value, pd.Timestamp):
        return {"$date": value.isoformat()}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _plain(item) for key, item in value.items()}
        return {"$pairs": [[_plain(key), _plain(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple | range | set):
        items = [_plain(item) for item in value]
        return {"$tuple": items} if isinstance(value, tuple) else items
    raise InputError(
        f"{value!r} cannot be saved as JSON. Use text or numbers for column names, levels and random_state."
    )


def _rich(value: Any) -> Any:
    if isinstance(value, list):
        return [_rich(item) for item in value]
    if not isinstance(value, dict):
        return value
    readers: dict[str, Any] = {"$float": float, "$date": pd.Timestamp, "$pairs": dict, "$tuple": tuple}
    tag = next(iter(value), "")
    return readers[tag](_rich(value[tag])) if tag in readers else {key: _rich(item) for key, item in value.items()}
