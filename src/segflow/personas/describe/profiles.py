"""Tabulate the personas in the original units: their sizes, their typical values and their centers."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.columns.dates import stamps
from segflow.columns.kinds import FEW_ROWS, Column
from segflow.columns.names import compact_name
from segflow.columns.text import MISSING
from segflow.personas.describe.counting import persona_rows, persona_weights
from segflow.personas.describe.naming import Portrait, name_in_profiles, name_personas, portray
from segflow.personas.result import SPEND_SHARE
from segflow.personas.selection.verdict import persona_flags
from segflow.segments.counting.counts import Counts
from segflow.segments.counting.tally import OTHER, Tally, weight_in

SPEND_NAMES = ("spend", "totalspend", "annualspend", "revenue", "totalrevenue", "monetary")


@dataclass(frozen=True)
class PersonaTables:
    """The tables that describe the personas. Each has a row for each persona."""

    profiles: pd.DataFrame
    centers: pd.DataFrame
    contrasts: pd.DataFrame


class _Averages(NamedTuple):
    """Two averages of one column, each with a value for each persona."""

    typical: Any  # the median, or the commonest level
    center: Any  # the mean, or the typical value where the column has no mean


def describe(
    counts: Counts, clustered: Collection[Hashable], jaccard: np.ndarray, names: list[str] | None
) -> PersonaTables:
    """Describe the personas from their counts. Without ``names``, they are named by the ``clustered`` columns."""
    portraits = portray(counts, clustered)
    weights = persona_weights(counts)
    shares = weights / weights.sum()
    flags = [persona_flags(share, overlap) for share, overlap in zip(shares, jaccard, strict=True)]
    profiles: dict[Hashable, Any] = {
        "name": names or name_personas(portraits),
        "size": persona_rows(counts).astype(int),
        "share": shares,
        "stability": jaccard,
        "flag": [", ".join(words) for words in flags],
        "description": [portrait.description for portrait in portraits],
    }
    if (spend := _spend_by_persona(counts)) is not None:
        profiles[SPEND_SHARE] = spend / spend.sum()
    centers = {}
    for attribute, tally in zip(counts.attributes, counts.tallies, strict=True):
        column = attribute.column
        averages = _averages(column, tally)
        profiles[name_in_profiles(column.name)] = averages.typical
        if column.name in clustered:
            centers[column.name] = averages.center

    index = pd.RangeIndex(len(portraits), name="persona")
    return PersonaTables(pd.DataFrame(profiles, index), pd.DataFrame(centers, index), _contrasts(portraits, index))


def _spend_by_persona(counts: Counts) -> np.ndarray | None:
    """Return each persona's total spend, if the table has a column of it and that adds up to something."""
    for attribute, tally in zip(counts.attributes, counts.tallies, strict=True):
        if compact_name(attribute.column.name) in SPEND_NAMES and attribute.column.kind == "numeric":
            totals = np.asarray(tally.sums).sum(axis=1)
            return totals if totals.sum() > 0 else None
    return None


def _contrasts(portraits: list[Portrait], index: pd.Index) -> pd.DataFrame:
    """Return each persona's signed score on each attribute, with NaN where it could not be compared."""
    by_persona = {persona: portrait.contrasts for persona, portrait in enumerate(portraits) if portrait.contrasts}
    return pd.DataFrame(by_persona).reindex(columns=index).T


def _averages(column: Column, tally: Tally) -> _Averages:
    if tally.levels is None:
        return _median_and_mean(column, tally)
    if column.pair:
        return _mode_and_mean_of_flag(tally.levels.to_numpy(float), tally)
    commonest = _commonest_level(list(tally.levels), tally)
    return _Averages(commonest, commonest)


def _commonest_level(levels: list[str], tally: Tally) -> np.ndarray:
    """Return each persona's commonest level. One that few rows hold is not named, as it could identify them."""
    rows_of_level = tally.counts[0].sum(axis=0)
    names = np.where(rows_of_level >= FEW_ROWS, np.array([*levels, MISSING], object), OTHER)
    return names[weight_in(tally.counts).argmax(axis=1)]


def _mode_and_mean_of_flag(values: np.ndarray, tally: Tally) -> _Averages:
    """Average a category that is coded as two numbers, such as 0 and 1."""
    weights = _without_missing(weight_in(tally.counts))
    return _Averages(values[weights.argmax(axis=1)], weights @ values / _total_or_nan(weights))


def _median_and_mean(column: Column, tally: Tally) -> _Averages:
    """Average a number, a date or an ordered category, from the weights of its cells in ascending order."""
    assert tally.sums is not None
    weights = _without_missing(weight_in(tally.counts))
    totals = _total_or_nan(weights)
    median_cells = (np.cumsum(weights, axis=1) >= totals[:, None] / 2).argmax(axis=1)
    medians = np.where(np.isnan(totals), np.nan, np.asarray(tally.low)[median_cells])
    if column.kind == "ordered":
        levels = [None if np.isnan(position) else column.steps[int(position)] for position in medians]
        return _Averages(levels, levels)
    means = _without_missing(tally.sums).sum(axis=1) / totals
    if column.kind == "date":
        return _Averages(stamps(medians), stamps(means))
    return _Averages(medians, means)


def _without_missing(cells: np.ndarray) -> np.ndarray:
    """Drop each persona's last cell, in which a tally counts the missing values."""
    return cells[:, :-1]


def _total_or_nan(weights: np.ndarray) -> np.ndarray:
    """Return each persona's total weight, or NaN where it has no values, so that its averages are NaN too."""
    return np.where(weights.any(axis=1), weights.sum(axis=1), np.nan)
