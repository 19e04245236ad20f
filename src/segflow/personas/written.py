"""Record how the fitted table writes its cells. SQL cannot parse text as ``predict`` does, so it relies on this."""

from dataclasses import replace

import pandas as pd

from segflow.columns.kinds import Column
from segflow.columns.text import MISSING_AMONG_NUMBERS, MISSING_IN_ANY_COLUMN, level_keys
from segflow.personas.encoding import Feature, OneHot

_PLAIN_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_ISO_DATE = r"\d{4}-\d\d-\d\d([ t]\d\d:\d\d.*)?"


def as_written(feature: Feature, cells: pd.Series) -> Feature:
    """Give a feature's column the spellings of its levels, or say whether its numbers are formatted text."""
    if cells.dtype.kind not in "OU":
        return feature
    texts = sorted(value for value in cells.dropna().unique().tolist() if isinstance(value, str))
    column = feature.column
    if column.kind in ("numeric", "date") or column.pair:
        return replace(feature, column=replace(column, is_formatted=_are_formatted(column, texts)))
    known = {*MISSING_IN_ANY_COLUMN, *(feature.keys if isinstance(feature, OneHot) else level_keys(column.steps))}
    spellings = [text for text, key in zip(texts, level_keys(texts), strict=True) if key in known]
    return replace(feature, column=replace(column, spellings=spellings))


def _are_formatted(column: Column, texts: list[str]) -> bool:
    cells = pd.Series(texts, dtype=str).str.strip(" ").str.lower()
    is_plain = cells.str.fullmatch(_ISO_DATE if column.kind == "date" else _PLAIN_NUMBER)
    return not (is_plain | cells.isin(MISSING_AMONG_NUMBERS)).all()
