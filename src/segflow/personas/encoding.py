"""Turn mixed columns into coordinates in which each column weighs about the same.

A feature is one column together with its fitted encoding. The features' fields are also the keys of a saved file.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.columns.kinds import FEW_ROWS, Column, Values
from segflow.columns.names import find_column
from segflow.columns.text import Levels
from segflow.errors import InputError
from segflow.retail.recipe import share_columns
from segflow.support.checks import numbers

# A large table is encoded in chunks of this many rows or cells, so that the temporary arrays stay small.
_CHUNK_ROWS, _CHUNK_CELLS = 20_000, 2_000_000

# Numbers with a greater skewness have their tail compressed, or it would take most of the centers.
_MAX_SKEWNESS = 2

# Beyond this many standard deviations a value grows only logarithmically, so that an outlier gets no center of its own.
OUTLIER_DEVIATIONS = 5.0

# When this share of a column is missing, being missing says something about a customer, and gets a coordinate.
_OFTEN_MISSING_SHARE = 0.05

# Columns are missing together if this share of the rows that lack either lack both.
_MISSING_TOGETHER = 0.8

# Levels that are rarer, or are not among this many commonest, share one coordinate.
_RARE_LEVEL_SHARE = 0.01
_MAX_LEVELS = 30

# The total variance of a categorical column's coordinates. That of a standardized number is 1.
_CATEGORY_VARIANCE = 0.5


@dataclass(frozen=True)
class Scale:
    """A number, a date or an ordered level as one coordinate. If it is often missing, a second one says where."""

    column: Column
    low: float  # the least and the greatest finite value, which take the place of infinities
    high: float
    squash: str = ""  # the transform that compresses a long tail: "log", "asinh" or none
    unit: float = 1.0  # values are divided by this before that transform, so that their units do not matter
    center: float = 0.0  # the mean after the transform
    spread: float = 0.0  # the standard deviation after the transform, or zero to leave the numbers as they are
    marks_missing: bool = False
    weight: float = 1.0
    missing_with: int = 1  # the columns that are missing in the same rows, this one included, and so count as one

    @property
    def mark(self) -> float:
        """The second coordinate of a missing value."""
        return np.sqrt(self.weight / self.missing_with)

    @property
    def width(self) -> int:
        """The number of coordinates."""
        return 2 if self.marks_missing else 1

    @classmethod
    def fit(cls, column: Column, values: np.ndarray, weights: np.ndarray, standardize: bool) -> Scale | None:
        """Fit the encoding, or return None if the column does not vary."""
        is_usable = np.isfinite(values) & (weights > 0)
        usable, usable_weights = values[is_usable], weights[is_usable]
        if not len(usable):
            return None
        scale = cls(column, low=float(usable.min()), high=float(usable.max()))
        if scale.low == scale.high:
            return None
        if not standardize:
            return replace(scale, center=float(np.average(usable, weights=usable_weights)))

        if column.kind == "numeric" and _moments(usable, usable_weights).skewness > _MAX_SKEWNESS:
            typical_size = float(np.median(np.abs(usable[usable != 0])))
            scale = replace(scale, squash="log" if scale.low >= 0 else "asinh", unit=typical_size)
        moments = _moments(scale._compress_tail(usable), usable_weights)
        is_often_missing = weights[np.isnan(values)].sum() >= _OFTEN_MISSING_SHARE * weights.sum()
        return replace(scale, center=moments.mean, spread=moments.deviation, marks_missing=bool(is_often_missing))

    def encode(self, values: Values, rows: slice | np.ndarray) -> np.ndarray:
        """Return the coordinates of some rows. A missing value is placed at the mean."""
        assert isinstance(values, np.ndarray)
        cells = values[rows]
        is_missing = np.isnan(cells)
        finite = np.nan_to_num(cells, nan=self.low, posinf=self.high, neginf=self.low)
        coordinate = self._compress_tail(finite)
        coordinate[is_missing] = self.center
        if self.spread:
            coordinate = (coordinate - self.center) / self.spread
            _pull_in_outliers(coordinate)
        if self.marks_missing:
            return np.column_stack([np.sqrt(self.weight) * coordinate, self.mark * is_missing])
        return np.sqrt(self.weight) * coordinate[:, None]

    def _compress_tail(self, values: np.ndarray) -> np.ndarray:
        if not self.squash:
            return values
        if self.squash == "log":  # mirrored, because new rows may be negative where the fitted ones were not
            return np.sign(values) * np.log1p(np.abs(values) / self.unit)
        return np.arcsinh(values / self.unit)


@dataclass(frozen=True)
class OneHot:
    """A category as a coordinate for each common level, one for all the other levels, and one for missing.

    The last two exist only if some of the fitted rows had them.
    """

    column: Column
    keys: list[str]  # of the common levels
    shares: list[float] = field(default_factory=list)  # of each common level, then of the others, then of missing
    weight: float = 1.0
    missing_with: int = 1  # as for a Scale

    @property
    def width(self) -> int:
        """The number of coordinates."""
        return int(np.count_nonzero(self.shares))

    @classmethod
    def fit(cls, column: Column, levels: Levels, weights: np.ndarray) -> OneHot | None:
        """Fit the encoding, or return None if the column does not vary once its rare levels are pooled."""
        keys = _common_keys(column, levels, weights)
        codes = cls(column, keys).codes(levels)
        shares = np.bincount(codes, weights, minlength=len(keys) + 2) / weights.sum()
        one_hot = cls(column, keys, shares.tolist())
        return one_hot if one_hot.width > 1 else None

    def codes(self, levels: Values, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Return the position in ``shares`` of each row's level."""
        assert isinstance(levels, Levels)
        code_of_key = {key: code for code, key in enumerate(self.keys)}
        other, missing = len(self.keys), len(self.keys) + 1
        code_of_level = [code_of_key.get(key, other) for key in levels.keys.to_pylist()]
        # A missing cell has the level -1, which picks the last entry.
        return np.array([*code_of_level, missing])[levels.codes[rows]]

    def encode(self, values: Values, rows: slice | np.ndarray) -> np.ndarray:
        """Return the coordinates of some rows."""
        return self.coordinates_by_code()[self.codes(values, rows)]

    def coordinates_by_code(self) -> np.ndarray:
        """Return a row of coordinates for each code."""
        shares = np.array(self.shares)
        was_seen = shares > 0
        # A code that the fit never saw is placed at the average, where it favors no persona.
        indicators = np.where(was_seen[:, None], np.eye(len(shares)), shares)[:, was_seen]
        if self.missing_with > 1:  # being missing then lies nearer to the average of the known levels
            known_average = shares[:-1] @ indicators[:-1] / shares[:-1].sum()
            indicators[-1] = known_average + (indicators[-1] - known_average) / np.sqrt(self.missing_with)
        # The block is only ever scaled down. Scaling up a nearly constant one would exaggerate its rare levels.
        variance = max(1 - shares @ shares, _CATEGORY_VARIANCE)
        return indicators * np.sqrt(self.weight * _CATEGORY_VARIANCE / variance)


Feature = Scale | OneHot


def fit_feature(column: Column, values: Values, weights: np.ndarray, standardize: bool) -> Feature | None:
    """Choose how to encode a column, or return None if it does not vary."""
    if isinstance(values, Levels):
        return OneHot.fit(column, values, weights)
    return Scale.fit(column, values, weights, standardize)


def is_missing(values: Values) -> np.ndarray:
    return values.codes < 0 if isinstance(values, Levels) else np.isnan(values)


def count_missing_once(features: list[Feature], values: Mapping[Hashable, Values], rows: np.ndarray) -> list[Feature]:
    """Let columns that are missing in the same rows, as after a left join, share the weight of that one fact."""
    masks = np.array([is_missing(values[feature.column.name])[rows] for feature in features], np.float32)
    masks[masks.mean(axis=1) < _RARE_LEVEL_SHARE] = 0
    in_both = masks @ masks.T
    in_either = masks.sum(axis=1) + masks.sum(axis=1)[:, None] - in_both
    together = ((in_both >= _MISSING_TOGETHER * in_either) & (in_both > 0)).sum(axis=1)
    return [
        replace(feature, missing_with=max(int(count), 1)) for feature, count in zip(features, together, strict=True)
    ]


def chunks(features: list[Feature], rows: int) -> list[slice]:
    """Cut a table's rows into chunks. A table without rows still has one, which is empty."""
    size = min(_CHUNK_ROWS, _CHUNK_CELLS // sum(feature.width for feature in features))
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def apply_column_weights(features: list[Feature], column_weights: Any, header: list[Hashable]) -> list[Feature]:
    """Give the features the caller's weights, and drop those that weigh nothing. A group shares its weight."""
    if not isinstance(column_weights, Mapping | None):
        raise InputError('column_weights must map a column, or a tuple of columns, to a number: {("food", "wine"): 1}.')
    clustered = clustered_names(features)
    # The shares of a customer's categories together weigh as much as each of recency, frequency and spend.
    shares = [name for name in share_columns(header) if name in clustered]
    has_others = len(shares) < len(clustered)
    weight_of: dict[Hashable, float] = {name: 1 / len(shares) for name in shares if has_others}
    for key, weight in (column_weights or {}).items():
        is_group = isinstance(key, tuple) and key not in header
        group = key if is_group else [key]
        names = [find_column(header, name, "column_weights") for name in group]
        if numbers("column_weights", weight, signed=False).ndim:
            raise InputError(f"column_weights must give {key!r} one number, not {weight!r}.")
        sharing = sum(name in clustered for name in names)
        weight_of |= dict.fromkeys(names, float(weight) / max(sharing, 1))
    weighted = [replace(feature, weight=weight_of.get(feature.column.name, 1.0)) for feature in features]
    return [feature for feature in weighted if feature.weight]


def clustered_names(features: list[Feature]) -> list[Hashable]:
    """Return the names of the features' columns."""
    return [feature.column.name for feature in features]


def encode(features: list[Feature], values: Mapping[Hashable, Values], rows: slice | np.ndarray) -> np.ndarray:
    """Return the coordinates of some rows, given the values of each column by its name."""
    return np.hstack([feature.encode(values[feature.column.name], rows) for feature in features])


def read(columns: list[Column], table: pd.DataFrame) -> dict[Hashable, Values]:
    """Read a table's columns in the same way as they were read for the fit."""
    return {column.name: column.read(table[find_fitted(column, table)]) for column in columns}


def find_fitted(column: Column, table: pd.DataFrame) -> Hashable:
    """Return the name that a fitted column has in another table."""
    return find_column(table, column.name, "a fitted column")


def _common_keys(column: Column, levels: Levels, weights: np.ndarray) -> list[str]:
    """Return the keys of the levels that get a coordinate of their own, in the order of the levels."""
    # Shifting the codes by one puts the missing cells in the first bin, which is dropped.
    shares = np.bincount(levels.codes + 1, weights, minlength=len(levels.keys) + 1)[1:] / weights.sum()
    # The keys are saved, and a level that few rows hold could identify them. The two numbers of a flag cannot.
    least_rows = 1 if column.pair else FEW_ROWS
    common = np.flatnonzero((shares >= _RARE_LEVEL_SHARE) & (levels.counts >= least_rows))
    commonest_first = common[np.argsort(-shares[common], kind="stable")]
    kept = np.sort(commonest_first[:_MAX_LEVELS])
    return levels.keys.take(kept).to_pylist()


def _pull_in_outliers(scores: np.ndarray) -> None:
    """Replace the part of each standard score that lies beyond the limit by its logarithm, in place."""
    outliers = np.flatnonzero(np.abs(scores) > OUTLIER_DEVIATIONS)
    excess = np.abs(scores[outliers]) - OUTLIER_DEVIATIONS
    scores[outliers] = np.sign(scores[outliers]) * (OUTLIER_DEVIATIONS + np.log1p(excess))


class _Moments(NamedTuple):
    mean: float
    deviation: float
    skewness: float


def _moments(values: np.ndarray, weights: np.ndarray) -> _Moments:
    """Return the weighted mean, standard deviation and skewness."""
    shares = weights / weights.sum()
    mean = float(np.sum(shares * values))
    # Offsets are measured in units of the largest one, so that their cubes cannot overflow.
    largest_offset = float(np.abs(values - mean).max())
    offsets = (values - mean) / largest_offset
    weighted_squares = shares * offsets * offsets
    deviation = float(np.sqrt(weighted_squares.sum()))
    skewness = float(np.sum(weighted_squares * offsets)) / deviation**3
    return _Moments(mean, deviation * largest_offset, skewness)
