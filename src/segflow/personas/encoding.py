"""Turn mixed columns into coordinates in which each column weighs about the same."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from segflow.errors import InputError
from segflow.support.checks import numbers
from segflow.tables.kinds import FEW_ROWS, Column, Values
from segflow.tables.names import find_column
from segflow.tables.text import Levels

_SKEWED = 2
_FAR = 5.0  # standard deviations, beyond which a value grows only logarithmically
_RARE = 0.01
_MOST_LEVELS = 30
_OFTEN_MISSING = 0.05


@dataclass(frozen=True)
class Scale:
    """A number, a date or an ordered level as one coordinate. Often being missing is a second one."""

    column: Column
    low: float  # the finite extremes, where infinities stand
    high: float
    squash: str = ""  # "log", "asinh" or none
    unit: float = 1.0
    center: float = 0.0
    spread: float = 0.0  # zero leaves the numbers as they are
    marks_missing: bool = False
    weight: float = 1.0

    @property
    def width(self) -> int:
        return 1 + self.marks_missing

    @classmethod
    def fit(cls, column: Column, values: np.ndarray, weights: np.ndarray, standardize: bool) -> "Scale | None":
        """Return None for a column that does not vary."""
        finite = np.isfinite(values) & (weights > 0)
        known, weight = values[finite], weights[finite]
        if not len(known) or known.min() == known.max():
            return None
        scale = cls(column, float(known.min()), float(known.max()))
        if not standardize:
            return replace(scale, center=float(np.average(known, weights=weight)))
        if column.kind == "numeric" and _moments(known, weight)[2] > _SKEWED:
            unit = float(np.median(np.abs(known[known != 0])))
            scale = replace(scale, squash="log" if scale.low >= 0 else "asinh", unit=unit)
        center, spread, _ = _moments(scale._squashed(known), weight)
        often = weights[np.isnan(values)].sum() >= _OFTEN_MISSING * weights.sum()
        return replace(scale, center=center, spread=spread, marks_missing=bool(often))

    def encode(self, values: Values, rows: slice | np.ndarray) -> np.ndarray:
        assert isinstance(values, np.ndarray)
        cells = values[rows]
        missing = np.isnan(cells)
        place = self._squashed(np.nan_to_num(cells, nan=self.low, posinf=self.high, neginf=self.low))
        place[missing] = self.center
        if self.spread:
            place = (place - self.center) / self.spread
            far = np.flatnonzero(np.abs(place) > _FAR)
            place[far] = np.sign(place[far]) * (_FAR + np.log1p(np.abs(place[far]) - _FAR))
        return np.sqrt(self.weight) * (np.column_stack([place, missing]) if self.marks_missing else place[:, None])

    def _squashed(self, values: np.ndarray) -> np.ndarray:
        if self.squash == "log":
            return np.sign(values) * np.log1p(np.abs(values) / self.unit)
        return np.arcsinh(values / self.unit) if self.squash else values


@dataclass(frozen=True)
class OneHot:
    """A category as a coordinate for each common level, one for missing, and one for all the rest."""

    column: Column
    keys: list[str]
    shares: list[float] = field(default_factory=list)  # of each key, then of the rest, then of missing
    weight: float = 1.0

    @property
    def width(self) -> int:
        return int(np.count_nonzero(self.shares))

    @classmethod
    def fit(cls, column: Column, levels: Levels, weights: np.ndarray) -> "OneHot | None":
        """Return None for a column that does not vary once its rare levels are pooled."""
        shares = np.bincount(levels.codes + 1, weights, len(levels.keys) + 1)[1:] / weights.sum()
        common = np.flatnonzero((shares >= _RARE) & (levels.counts >= (1 if column.pair else FEW_ROWS)))
        kept = np.sort(common[np.argsort(-shares[common], kind="stable")[:_MOST_LEVELS]])
        block = cls(column, levels.keys.take(kept).to_pylist())
        block = replace(
            block, shares=(np.bincount(block.codes(levels), weights, len(kept) + 2) / weights.sum()).tolist()
        )
        return block if block.width > 1 else None

    def codes(self, levels: Values, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        assert isinstance(levels, Levels)
        position = {key: k for k, key in enumerate(self.keys)}
        known = [position.get(key, len(position)) for key in levels.keys.to_pylist()]
        return np.array([*known, len(position) + 1])[levels.codes[rows]]

    def encode(self, values: Values, rows: slice | np.ndarray) -> np.ndarray:
        shares = np.array(self.shares)
        # A level that was never seen stands at the average, where it favors no persona.
        places = np.where(shares[:, None] > 0, np.eye(len(shares)), shares)[:, shares > 0]
        # The block's variance becomes a half, except that a nearly constant one is not blown up.
        return (places * np.sqrt(self.weight * 0.5 / max(1 - shares @ shares, 0.5)))[self.codes(values, rows)]


Feature = Scale | OneHot


def fit_feature(column: Column, values: Values, weights: np.ndarray, standardize: bool) -> Feature | None:
    """Choose how to encode a column, or return None if it does not vary."""
    if isinstance(values, Levels):
        return OneHot.fit(column, values, weights)
    return Scale.fit(column, values, weights, standardize)


def weighted(features: list[Feature], column_weights: Any, columns: Iterable[Hashable]) -> list[Feature]:
    """Apply the caller's weights. The columns of a group share the group's weight."""
    if not isinstance(column_weights, Mapping | None):
        raise InputError('column_weights must map a column, or a tuple of columns, to a number: {("food", "wine"): 1}.')
    columns, used = list(columns), [feature.column.name for feature in features]
    shares: dict[Hashable, float] = {}
    for group, weight in (column_weights or {}).items():
        is_group = isinstance(group, tuple) and group not in columns
        names = [find_column(columns, name, "column_weights") for name in (group if is_group else [group])]
        if numbers("column_weights", weight, signed=False).ndim:
            raise InputError(f"column_weights must give {group!r} one number, not {weight!r}.")
        shares |= dict.fromkeys(names, float(weight) / max(sum(name in used for name in names), 1))
    features = [replace(feature, weight=shares.get(feature.column.name, 1.0)) for feature in features]
    return [feature for feature in features if feature.weight]


def encode(features: list[Feature], values: Mapping[Hashable, Values], rows: slice | np.ndarray) -> np.ndarray:
    """Return the coordinates of some rows."""
    return np.hstack([feature.encode(values[feature.column.name], rows) for feature in features])


def read(columns: list[Column], table: pd.DataFrame) -> dict[Hashable, Values]:
    """Read a table's columns as they were read before."""
    return {column.name: column.read(table[find_column(table, column.name, "a fitted column")]) for column in columns}


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """Return the mean, the standard deviation and the skew."""
    shares = weights / weights.sum()
    mean = float(np.sum(shares * values))
    reach = float(np.abs(values - mean).max())
    off = (values - mean) / reach
    squares = shares * off * off
    deviation = float(np.sqrt(squares.sum()))
    return mean, deviation * reach, float(np.sum(squares * off)) / deviation**3
