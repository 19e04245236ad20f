"""Give each row the persona whose center is nearest, and follow the rows from one fit to the next."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from segflow.personas.encoding import CHUNK_ROWS, Feature, encode, read
from segflow.personas.kmeans import Nearest, nearest_centers
from segflow.personas.result import Fitted
from segflow.support.threads import each
from segflow.tables.kinds import Values


def assign(features: list[Feature], centers: np.ndarray, values: dict[Hashable, Values], rows: int) -> Nearest:
    """Encode the rows a chunk at a time, and find each one's nearest center."""

    def assign_chunk(start: int) -> Nearest:
        coordinates = encode(features, values, slice(start, start + CHUNK_ROWS))
        return nearest_centers(coordinates, centers)

    starts = range(0, max(rows, 1), CHUNK_ROWS)  # a table without rows still has one chunk, which is empty
    chunks = each(assign_chunk, starts)
    labels = np.concatenate([chunk.labels for chunk in chunks])
    squared_distances = np.concatenate([chunk.squared_distances for chunk in chunks])
    return Nearest(labels, squared_distances)


def persona_of_rows(table: pd.DataFrame, fitted: Fitted) -> pd.Series:
    """Return each row's persona."""
    nearest = assign(fitted.features, fitted.centers, _clustered_values(table, fitted), len(table))
    return pd.Series(nearest.labels, index=table.index, dtype="int64", name="persona")


def distances_to_centers(table: pd.DataFrame, fitted: Fitted) -> np.ndarray:
    """Return the distance from each encoded row to each center."""
    coordinates = encode(fitted.features, _clustered_values(table, fitted), slice(None))
    return cdist(coordinates, fitted.centers)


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
