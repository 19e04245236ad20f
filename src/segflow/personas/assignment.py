"""Give each row the persona whose center is nearest, and follow the rows from one fit to the next."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from segflow.columns.kinds import Values
from segflow.personas.customers import row_weights
from segflow.personas.encoding import Feature, chunks, encode, read
from segflow.personas.kmeans import Nearest, nearest_centers
from segflow.personas.result import Fitted
from segflow.support.threads import each


def assign(features: list[Feature], centers: np.ndarray, values: dict[Hashable, Values], rows: int) -> Nearest:
    """Encode the rows a chunk at a time, and find each one's nearest center."""
    parts = each(lambda chunk: nearest_centers(encode(features, values, chunk), centers), chunks(features, rows))
    labels = np.concatenate([part.labels for part in parts])
    squared_distances = np.concatenate([part.squared_distances for part in parts])
    return Nearest(labels, squared_distances)


def persona_of_rows(table: pd.DataFrame, fitted: Fitted) -> pd.Series:
    """Return each row's persona."""
    nearest = assign(fitted.features, fitted.centers, _clustered_values(table, fitted), len(table))
    return pd.Series(nearest.labels, index=table.index, dtype="int64", name="persona")


def inertia_of_rows(fitted: Fitted, sample_weight: Any, table: pd.DataFrame) -> float:
    """Return the weighted sum of the rows' squared distances to their centers."""
    nearest = assign(fitted.features, fitted.centers, _clustered_values(table, fitted), len(table))
    return nearest.inertia(row_weights(sample_weight, table)[1])


def distances_to_centers(table: pd.DataFrame, fitted: Fitted, names: list[str]) -> pd.DataFrame:
    """Return the distance from each encoded row to each center."""
    features, values = fitted.features, _clustered_values(table, fitted)
    parts = each(lambda chunk: cdist(encode(features, values, chunk), fitted.centers), chunks(features, len(table)))
    return pd.DataFrame(np.concatenate(parts), index=table.index, columns=names, copy=False)


def before_and_after(table: pd.DataFrame, old: Fitted, new: Fitted) -> pd.DataFrame:
    """Return each row's persona under the old fit and under the new one."""
    before = persona_of_rows(table, old).to_numpy()
    after = persona_of_rows(table, new).to_numpy()
    return pd.DataFrame({"before": before, "after": after}, index=table.index)


def count_transitions(personas: pd.DataFrame, k: int) -> np.ndarray:
    """Count the rows of :func:`before_and_after` in a k by k table, with a row for each old persona."""
    cells = personas["before"] * k + personas["after"]
    return np.bincount(cells, minlength=k * k).reshape(k, k)


def _clustered_values(table: pd.DataFrame, fitted: Fitted) -> dict[Hashable, Values]:
    return read([feature.column for feature in fitted.features], table)
