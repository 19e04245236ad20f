"""Read the columns of an experiment: who was treated, the outcome, the covariates and the segments."""

from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from segflow.columns import dates
from segflow.columns.kinds import FEW_ROWS, Column, Values, classify, classify_covariate
from segflow.columns.text import MISSING, Levels, Text, level_keys, yes_level
from segflow.errors import InputError, listing
from segflow.matching.controls import MAX_LEVELS
from segflow.support.display import number

MAX_SEGMENTS = 30
_MAX_VALUES_AS_SEGMENTS = 10  # a number with more values is cut at its quartiles
_QUARTILES = (0.25, 0.5, 0.75)
_DIGITS = range(3, 16)
_MAX_SHIFT = 0.01  # the share of rows by which a rounder limit may miss its quartile


class Arms(NamedTuple):
    """For each row 1 if it was treated, 0 if it was not, and -1 if it is in neither group; and the groups' names."""

    of_row: np.ndarray
    names: tuple[str, str]


def read_arms(cells: pd.Series, treated: Hashable | None, untreated: Hashable | None) -> Arms:
    """Find the treated and the untreated level."""
    levels = Levels.of(Text.of(cells))
    keys, names = levels.keys.to_pylist(), levels.names.to_pylist()

    def position(argument: str, level: Hashable) -> int:
        (key,) = level_keys([level])
        if (yes := yes_level(keys)) is not None and level in (True, False):  # these name the levels of any flag
            return keys.index(yes) if level else 1 - keys.index(yes)
        if key not in keys:
            raise InputError(f"{argument}={level!r} is not a level of {cells.name!r}, which has {listing(names)}.")
        return keys.index(key)

    if len(keys) < 2:
        raise InputError(
            f"{cells.name!r} has fewer than two levels ({listing(names)}). An effect needs treated and untreated rows."
        )
    if len(keys) > 2 and (treated is None or untreated is None):
        raise InputError(
            f"{cells.name!r} has {len(keys):,} levels ({listing(names)}), and an effect compares two. "
            "Name them with treated= and untreated= (--treated, --untreated)."
        )
    if treated is None and untreated is None and (treated := yes_level(keys)) is None:
        raise InputError(f"Say which of {listing(names)} got the treatment, with treated= (--treated).")
    on = 1 - position("untreated", untreated) if treated is None else position("treated", treated)
    off = 1 - on if untreated is None else position("untreated", untreated)
    if on == off:
        raise InputError("treated and untreated must be different levels.")
    arm_of_level = np.full(len(keys) + 1, -1, np.int8)  # the last entry is for missing cells
    arm_of_level[[on, off]] = 1, 0
    return Arms(arm_of_level[levels.codes], (names[on], names[off]))


def read_outcome(cells: pd.Series, notes: list[str]) -> np.ndarray:
    """Read numbers, or yes and no as 1 and 0. What is missing is NaN."""
    cells = cells.infer_objects()
    if cells.dtype.kind in "biuf":
        return Column(cells.name, "numeric").read(cells)  # type: ignore[return-value]
    levels = Levels.of(Text.of(cells))
    keys = levels.keys.to_pylist()
    if (yes := yes_level(keys)) is not None:
        return np.where(levels.codes < 0, np.nan, levels.codes == keys.index(yes))
    is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)  # its levels may be numbers
    column, _ = classify(cells.name, cells.astype(object) if is_categorical else cells)
    if column.kind == "numeric" or column.pair:
        notes += column.notes
        return Column(cells.name, "numeric", style=column.style).read(cells)  # type: ignore[return-value]
    raise InputError(
        f"The outcome {cells.name!r} must hold numbers, or yes and no. For the rate of one level, "
        "add a column that is true where a row has it."
    )


def covariates(cells: pd.Series, notes: list[str], *, with_square: bool) -> list[np.ndarray]:
    """Encode a column for the regression. A missing number stands at the mean, with an indicator of its own."""
    values = _usable(cells, notes)[1]
    if isinstance(values, Levels):
        common = np.flatnonzero(values.counts >= FEW_ROWS)
        if len(common) > MAX_LEVELS:
            raise InputError(f"{cells.name!r} has {len(common):,} levels, and the limit is {MAX_LEVELS}. Group them.")
        indicators = [values.codes == level for level in common]
        are_exhaustive = values.counts[common].sum() == len(cells)
        return indicators[1:] if are_exhaustive else indicators
    is_missing = ~np.isfinite(values)
    if not is_missing.any():
        centered, indicators = values - values.mean(), []
    else:
        centered, indicators = np.where(is_missing, 0, values - values[~is_missing].mean()), [is_missing]
    return [centered, *indicators] + ([centered**2] if with_square else [])


def segments(cells: pd.Series, notes: list[str]) -> pd.Categorical:
    """Return the segment of each row: its level, its value, or its quarter if the column has many values."""
    column, values = _usable(cells, notes)
    if isinstance(values, Levels):
        names = np.where(values.counts < FEW_ROWS, "(other)", values.names.to_pylist())
        position, distinct = pd.factorize(names)
        codes, labels = np.append(position, -1)[values.codes], distinct.tolist()
    elif column.kind == "ordered":
        codes, labels = np.nan_to_num(values, nan=-1).astype(int), column.steps
    else:
        codes, labels = _bands(values, is_date=column.kind == "date")
    if len(labels) > MAX_SEGMENTS:
        raise InputError(f"{cells.name!r} makes {len(labels):,} segments, and the limit is {MAX_SEGMENTS}. Group them.")
    return pd.Categorical.from_codes(np.where(codes < 0, len(labels), codes), [*labels, MISSING])


def _bands(values: np.ndarray, *, is_date: bool) -> tuple[np.ndarray, list[str]]:
    def written(value: float) -> str:
        return dates.written(value) if is_date else number(value, digits=15)

    is_known = np.isfinite(values)
    starts = np.sort(pd.unique(values[is_known]))
    if len(starts) <= _MAX_VALUES_AS_SEGMENTS and not is_date:
        labels = list(map(written, starts))
    else:
        quartiles = np.maximum(np.quantile(values[is_known], _QUARTILES, method="higher"), starts[1])
        limits = np.unique(
            np.floor(quartiles) if is_date else [_rounded(limit, values[is_known]) for limit in quartiles]
        )
        starts, texts = np.append(-np.inf, limits), list(map(written, limits))
        lowest, highest = ("before {}", "{} or later") if is_date else ("under {}", "{} or more")
        labels = [lowest.format(texts[0]), *map(" to ".join, pairwise(texts)), highest.format(texts[-1])]
    codes = np.searchsorted(starts, values, side="right") - 1
    return np.where(is_known, codes, -1), labels


def _rounded(limit: float, values: np.ndarray) -> float:
    """Round a limit as far as moves only a few of the values across it."""
    for digits in _DIGITS:
        rounded = float(f"{limit:.{digits}g}")
        if np.mean((values < rounded) != (values < limit)) <= _MAX_SHIFT:
            return rounded
    return limit


def _usable(cells: pd.Series, notes: list[str]) -> tuple[Column, Values]:
    column, values = classify_covariate(cells.name, cells)
    if column.reason is not None:
        raise InputError(f"{cells.name!r} cannot be used ({column.reason.value}). Leave it out.")
    notes += column.notes
    return column, values
