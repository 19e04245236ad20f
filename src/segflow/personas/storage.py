"""Save personas as a JSON file, and load them again."""

from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.columns.kinds import Column
from segflow.columns.parsing import Style
from segflow.personas.encoding import Feature, OneHot, Scale
from segflow.personas.result import Fitted
from segflow.retail.recipe import Recipe
from segflow.support.opening import opening
from segflow.support.stored import FileFormat
from segflow.support.tagged_json import from_json, to_json

FORMAT = FileFormat(holds="personas", version=3, made_by="fit")

_FEATURE_TYPES: dict[str, type[Feature]] = {"scale": Scale, "one_hot": OneHot}
_FEATURE_TYPE_NAMES = {feature_type: name for name, feature_type in _FEATURE_TYPES.items()}


class Saved(NamedTuple):
    """What a file holds."""

    parameters: dict[str, Any]  # of the estimator
    personas: Fitted
    labels: np.ndarray


def save(path: Any, saved: Saved) -> None:
    """Write the file."""
    FORMAT.save(path, _dump_content(saved))


def load(path: Any) -> Saved:
    """Read a file that :func:`save` wrote, or say why it cannot be read."""
    with opening(path) as file:
        return FORMAT.load(file, _load_content)


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Add what version 2 holds, with the values under which every row gets the label that it got before."""
    for feature in content["features"]:
        feature["missing_with"] = 1
        feature["column"]["style"].setdefault("in_utc", True)
    return content | {"recipe": None, "is_at_top_of_range": False}


def _from_version_2(content: dict[str, Any]) -> dict[str, Any]:
    """Add what version 3 holds. Only a note says that numbers were formatted: it names their decimal mark."""
    for feature in content["features"]:
        column = feature["column"]
        column |= {"spellings": [], "is_formatted": any("with a decimal" in note for note in column["notes"])}
    return content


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


def _load_content(stored: dict[str, Any], version: int) -> Saved:
    if version == 1:
        stored = _from_version_1(stored)
    if version <= 2:
        stored = _from_version_2(stored)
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
        "notes": list(column.notes),
        "spellings": column.spellings,
        "is_formatted": column.is_formatted,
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
        notes=stored["notes"],
        spellings=stored["spellings"],
        is_formatted=stored["is_formatted"],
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
