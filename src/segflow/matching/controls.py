"""Encode the columns that are held equal. Rows that agree in all of them are merged into one *node*."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from segflow.columns.kinds import FEW_ROWS, Column, Values
from segflow.columns.text import MISSING, Levels
from segflow.errors import InputError

MAX_LEVELS = 100

_WINSORIZED_SHARE = 0.01  # at each end, so that a few outliers do not set the scale of distances
_ONE_HOT_SCALE = np.sqrt(2)  # two levels then lie 2 apart, as do those of a standardized, even flag
_MARGIN_FOR_MISSING = 1.05  # the share of missing values may differ a little too, which moves the others' mean


class Feature(NamedTuple):
    """A control's value or the indicator of one level, for each node, with NaN where a number is missing."""

    control: Hashable
    level: str  # empty for a value
    values: np.ndarray
    is_date: bool = False

    @property
    def name(self) -> str:
        return f"{self.control} = {self.level}" if self.level else str(self.control)


@dataclass(frozen=True)
class Nodes:
    """The distinct rows of the segment, and then those of the baseline.

    Attributes
    ----------
    of_row, amounts
        The node of each row, and the customers or the weight in each node.
    sources
        The number of the segment's nodes.
    coordinates
        The standardized controls, between which distances are measured.
    strata
        The combination of the ``exact`` columns. It is -1 where the baseline lacks it, or a level of a control.
    features, deviations
        What is balanced, and the pooled standard deviation of each feature.
    """

    of_row: np.ndarray
    amounts: np.ndarray
    sources: int
    coordinates: np.ndarray
    strata: np.ndarray
    features: list[Feature]
    deviations: np.ndarray

    def standardized_features(self) -> np.ndarray:
        """Return a column for each feature, in standard deviations from the segment's mean. A missing value is 0."""
        columns = np.zeros((len(self.amounts), len(self.features)))
        segment = self.amounts[: self.sources]
        for k, feature in enumerate(self.features):
            is_known = ~np.isnan(feature.values)
            known_share = segment @ is_known[: self.sources] / segment.sum()
            if known_share and self.deviations[k]:
                scale = self.deviations[k] * (1 if is_known.all() else known_share / _MARGIN_FOR_MISSING)
                columns[is_known, k] = (
                    feature.values[is_known] - mean(feature.values[: self.sources], segment)
                ) / scale
        return columns


def mean(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted mean of the values that are known, or NaN if none is."""
    is_known = ~np.isnan(values) & (weights > 0)
    return float(np.average(values[is_known], weights=weights[is_known])) if is_known.any() else np.nan


def merge_rows(
    controls: list[tuple[Column, Values]], exact: list[np.ndarray], segment_rows: int, weights: np.ndarray
) -> Nodes:
    """Merge the rows of both sides, which stand end to end, and encode the nodes."""
    is_baseline = np.arange(len(weights)) >= segment_rows
    strata = _combined(exact, len(weights))
    keys = [values.codes if isinstance(values, Levels) else values for _, values in controls]
    of_row = _combined([is_baseline, strata, *keys], len(weights))
    sources = int(of_row[:segment_rows].max()) + 1
    # The order of the rows has no say. Sorted nodes would slow the pricing, so each side is shuffled.
    random = np.random.default_rng(0)
    of_row = np.append(random.permutation(sources), sources + random.permutation(of_row.max() + 1 - sources))[of_row]
    first_rows = np.unique(of_row, return_index=True)[1]
    amounts = np.bincount(of_row, weights)

    strata = strata[first_rows]
    features, coordinates = [], []
    for column, values in controls:
        if isinstance(values, Levels):
            names = np.where(values.counts < FEW_ROWS, "", values.names.to_pylist()).tolist()
            indicators = _indicators(column.name, values.codes[first_rows], names)
            coordinates += [_ONE_HOT_SCALE * indicator.values for indicator in indicators]
        else:
            floats = np.where(np.isfinite(values), values, np.nan)[first_rows]
            indicators = _indicators_of_number(column, floats)
            coordinates += _coordinates_of_number(floats, of_row)
            if column.kind != "ordered":
                features.append(Feature(column.name, "", floats, column.kind == "date"))
        for indicator in indicators:
            if not indicator.values[sources:].any():
                strata = np.where(indicator.values > 0, -1, strata)
        is_binary = len(indicators) == 2  # one share then says it all
        features += indicators[-1:] if is_binary else indicators

    strata = np.where(np.isin(strata, strata[sources:]), strata, -1)
    deviations = np.array([_pooled_deviation(feature.values, amounts, sources) for feature in features])
    points = np.column_stack(coordinates or [np.zeros(len(amounts))])
    return Nodes(of_row, amounts, sources, points, strata, features, deviations)


def _combined(columns: list[np.ndarray], rows: int) -> np.ndarray:
    """Number the combinations of values, in sorted order."""
    numbers = np.zeros(rows, np.int64)
    for column in columns:
        codes, values = pd.factorize(column, sort=True, use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(values) + codes, sort=True)[0]
    return numbers


def _indicators(control: Hashable, codes: np.ndarray, names: list[str]) -> list[Feature]:
    present = np.unique(codes).tolist()
    if len(present) > MAX_LEVELS:
        raise InputError(
            f"{control!r} has {len(present):,} levels, and the limit for a control is {MAX_LEVELS}. "
            "Group its levels, or pass it to sf.match as exact."
        )
    names = [name or f"rare level {code + 1}" for code, name in enumerate(names)] + [MISSING]
    return [
        Feature(control, names[code], (codes == code).astype(float))
        for code in sorted(present, key=lambda code: (code < 0, code))
    ]


def _indicators_of_number(column: Column, floats: np.ndarray) -> list[Feature]:
    is_missing = np.isnan(floats)
    if column.kind == "ordered":
        return _indicators(column.name, np.where(is_missing, -1, floats).astype(int), column.steps)
    return _indicators(column.name, -is_missing.astype(int), ["(known)"]) if is_missing.any() else []


def _coordinates_of_number(floats: np.ndarray, node_of_row: np.ndarray) -> list[np.ndarray]:
    """Standardize a number. A missing one stands at the center, and 2 away along an axis of its own."""
    is_missing = np.isnan(floats)
    known = np.sort(floats[node_of_row][~is_missing[node_of_row]])  # so that their order cannot tip a tie
    coordinates = [2.0 * is_missing] if is_missing.any() else []
    if len(known):
        winsorized = np.clip(known, *np.quantile(known, [_WINSORIZED_SHARE, 1 - _WINSORIZED_SHARE], method="nearest"))
        scale = winsorized.std() if np.ptp(winsorized) else known.std() or 1
        coordinates.append(np.nan_to_num((floats - winsorized.mean()) / scale))
    return coordinates


def _pooled_deviation(values: np.ndarray, amounts: np.ndarray, sources: int) -> float:
    """Return the root of the average of both sides' variances, or the overall deviation if each side is constant."""
    if not np.fmax.reduce(values) > np.fmin.reduce(values):
        return 0.0

    def variance(part: slice) -> float:
        return np.nan_to_num(mean((values[part] - mean(values[part], amounts[part])) ** 2, amounts[part]))

    pooled = (variance(slice(sources)) + variance(slice(sources, None))) / 2
    return float(np.sqrt(pooled or variance(slice(None))))
