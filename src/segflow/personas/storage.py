"""Save personas as a JSON file with a version and a checksum, and load them again."""

import hashlib
import json
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.errors import InputError
from segflow.personas.encoding import Feature, OneHot, Scale
from segflow.personas.result import Fitted
from segflow.personas.tagged_json import from_json, to_json
from segflow.support.files import writing
from segflow.support.notes import Inherited, worded
from segflow.tables.kinds import Column
from segflow.tables.opening import opening
from segflow.tables.parsing import Style
from segflow.tables.recipe import Recipe

FORMAT = "segflow.personas"
VERSION = 2

_FEATURE_TYPES: dict[str, type[Feature]] = {"scale": Scale, "one_hot": OneHot}
_FEATURE_TYPE_NAMES = {feature_type: name for name, feature_type in _FEATURE_TYPES.items()}

# What parsing raises when the text is not JSON, or the JSON has another shape than a file of personas.
_SIGNS_OF_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


class Saved(NamedTuple):
    """What a file holds."""

    parameters: dict[str, Any]  # of the estimator
    personas: Fitted
    labels: np.ndarray


def save(path: Any, saved: Saved) -> None:
    """Write the file. Its checksum shows any later damage."""
    content = _dump_content(saved)
    document = {"format": FORMAT, "version": VERSION, "sha256": _checksum(content), "content": content}
    with writing(path) as stream:
        stream.write(json.dumps(document, allow_nan=False))


def load(path: Any) -> Saved:
    """Read a file that :func:`save` wrote, or say why it cannot be read."""
    with opening(path) as file:
        text = file.read_bytes()
    try:
        return _load_content(_verified_content(json.loads(text), file.name))
    except InputError:  # it is a ValueError too, but already says what is wrong
        raise
    except _SIGNS_OF_DAMAGE:
        raise _damaged(file.name) from None


def _verified_content(document: Any, file_name: str) -> dict[str, Any]:
    """Return the content, once the format, the version and the checksum are found to be right."""
    if document["format"] != FORMAT:
        raise _damaged(file_name)
    version = document["version"]
    if version > VERSION:
        raise InputError(f"{file_name} has format version {version}, from a newer segflow. Upgrade segflow.")
    if version not in (1, VERSION) or document["sha256"] != _checksum(document["content"]):
        raise _damaged(file_name)
    return _from_version_1(document["content"]) if version == 1 else document["content"]


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Add what version 2 holds, with the values under which every row gets the label that it got before."""
    for feature in content["features"]:
        feature["missing_with"] = 1
        feature["column"]["style"].setdefault("in_utc", True)
    return content | {"recipe": None, "is_at_top_of_range": False}


def _damaged(file_name: str) -> InputError:
    return InputError(f"{file_name} is damaged, edited, or not a file of personas. Restore it, or fit and save again.")


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _dump_content(saved: Saved) -> dict[str, Any]:
    personas = saved.personas
    content = {
        "parameters": saved.parameters,
        "features": [_dump_feature(feature) for feature in personas.features],
        "centers": personas.centers,
        "columns": personas.columns,
        "inertia": personas.inertia,
        "verdict": personas.verdict,
        "skipped": personas.skipped,
        "notes": personas.notes,
        "recipe": personas.recipe and personas.recipe.to_dict(),
        "is_at_top_of_range": personas.is_at_top_of_range,
        "scores": _dump_table(personas.scores),
        "profiles": _dump_table(personas.profiles),
        "typical": _dump_table(personas.typical),
        "contrasts": _dump_table(personas.contrasts),
    }
    # There is a label for each row, and they need no tags, so they are not converted one by one.
    return to_json(content) | {"labels": saved.labels.tolist()}


def _load_content(stored: dict[str, Any]) -> Saved:
    labels = np.array(stored.pop("labels"), int)
    content = from_json(stored)
    personas = Fitted(
        features=[_load_feature(feature) for feature in content["features"]],
        centers=np.array(content["centers"], float),
        columns=content["columns"],
        inertia=content["inertia"],
        verdict=content["verdict"],
        skipped=content["skipped"],
        notes=content["notes"],
        recipe=content["recipe"] and Recipe(**content["recipe"]),
        is_at_top_of_range=content["is_at_top_of_range"],
        scores=_load_table(content["scores"]),
        profiles=_load_table(content["profiles"]),
        typical=_load_table(content["typical"]),
        contrasts=_load_table(content["contrasts"]),
    )
    return Saved(content["parameters"], personas, labels)


def _dump_feature(feature: Feature) -> dict[str, Any]:
    encoding = {field.name: getattr(feature, field.name) for field in fields(feature) if field.name != "column"}
    return {"type": _FEATURE_TYPE_NAMES[type(feature)], "column": _dump_column(feature.column), **encoding}


def _load_feature(stored: dict[str, Any]) -> Feature:
    feature_type = _FEATURE_TYPES[stored.pop("type")]
    column = _load_column(stored.pop("column"))
    return feature_type(column, **stored)


def _dump_column(column: Column) -> dict[str, Any]:
    style = column.style
    return {
        "name": column.name,
        "kind": column.kind,
        "steps": column.steps,
        "pair": column.pair,
        "style": {
            "decimal": style.decimal,
            "dayfirst": style.dayfirst,
            "comma_is_common": style.comma_is_common,
            "in_utc": style.in_utc,
        },
        "notes": worded(column.notes),
    }


def _load_column(stored: dict[str, Any]) -> Column:
    style = stored["style"]
    return Column(
        name=stored["name"],
        kind=stored["kind"],
        steps=stored["steps"],
        pair=stored["pair"],
        style=Style(
            decimal=style["decimal"],
            dayfirst=style["dayfirst"],
            comma_is_common=style["comma_is_common"],
            in_utc=style["in_utc"],
        ),
        notes=[Inherited(text) for text in stored["notes"]],
    )


def _dump_table(table: pd.DataFrame) -> dict[str, Any]:
    columns = [
        {"name": name, "dates": cells.dtype.kind == "M", "cells": cells.tolist()} for name, cells in table.items()
    ]
    return {"index_name": table.index.name, "index": table.index.tolist(), "columns": columns}


def _load_table(stored: dict[str, Any]) -> pd.DataFrame:
    columns = {}
    for column in stored["columns"]:
        cells = column["cells"]
        columns[column["name"]] = pd.array(cells, "datetime64[us]") if column["dates"] else cells
    return pd.DataFrame(columns, index=pd.Index(stored["index"], name=stored["index_name"]))
