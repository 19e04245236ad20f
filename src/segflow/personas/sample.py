"""The sample of rows on which k is chosen and judged."""

from dataclasses import dataclass

import numpy as np

from segflow.errors import InputError
from segflow.personas.customers import SAMPLE_ROWS, Customers
from segflow.personas.encoding import OneHot, is_missing
from segflow.personas.kmeans import Points

# Rows with a missing number are left out of the tests only if more than this share of the rows remains.
_ENOUGH_COMPLETE_ROWS = 0.5


@dataclass(frozen=True)
class MixedRows:
    """Unweighted encoded rows, with their numeric and their categorical coordinates told apart."""

    coordinates: np.ndarray
    numeric_axes: np.ndarray  # the positions of the numeric coordinates that vary
    one_hot_blocks: list[slice]  # the coordinates of each categorical column

    @classmethod
    def of(cls, customers: Customers, rows: np.ndarray) -> MixedRows:
        """Encode the customers at the positions ``rows``, in such a way that missing values form no cluster.

        Rows that lack a number are left out if enough remain. Any other gap gets the value of a random other row.
        """
        rows, random = _preferring_complete(customers, rows), np.random.default_rng(0)
        parts = []
        for feature in customers.features:
            values = customers.values[feature.column.name]
            is_gap, donors = is_missing(values)[rows], rows.copy()
            if is_gap.any() and not is_gap.all():
                donors[is_gap] = random.choice(rows[~is_gap], is_gap.sum())
            parts.append(feature.encode(values, donors))
        coordinates = np.hstack(parts)
        numeric_axes, one_hot_blocks = [], []
        start = 0
        for feature in customers.features:
            if isinstance(feature, OneHot):
                one_hot_blocks.append(slice(start, start + feature.width))
            elif np.ptp(coordinates[:, start]):
                numeric_axes.append(start)
            start += feature.width
        return cls(coordinates, np.array(numeric_axes, int), one_hot_blocks)

    def __len__(self) -> int:
        return len(self.coordinates)

    def numbers(self) -> np.ndarray:
        """Return the numeric coordinates alone."""
        return self.coordinates[:, self.numeric_axes]


@dataclass(frozen=True)
class Sample:
    """The sampled customers, in two forms."""

    points: Points  # merged and weighted, for k-means and the bootstrap
    positions: np.ndarray  # of the customers in the table
    rows: MixedRows  # one for each customer, for the mixture model and the silhouette


def draw_sample(customers: Customers, least_k: int, seed: int) -> Sample:
    """Draw the sample. If it has fewer than ``least_k`` distinct rows, take the whole table instead."""
    rows = customers.random_rows(SAMPLE_ROWS, seed)
    points = _merged(customers, rows)
    if len(points) < least_k and len(rows) == SAMPLE_ROWS:
        rows = customers.random_rows(len(customers.weights), seed)
        points = _merged(customers, rows)
    if len(points) < least_k:
        raise InputError(
            f"{least_k} personas need {least_k} distinct rows, but the table has {len(points)} distinct rows. Lower k."
        )
    return Sample(points, rows[:SAMPLE_ROWS], MixedRows.of(customers, rows[:SAMPLE_ROWS]))


def _merged(customers: Customers, rows: np.ndarray) -> Points:
    return Points.merged(customers.coordinates(rows), customers.weights[rows])


def _preferring_complete(customers: Customers, rows: np.ndarray) -> np.ndarray:
    """Drop the rows that lack a number. Filled in with the mean, they would look like a cluster between clusters."""
    is_complete = np.ones(len(rows), bool)
    for feature in customers.features:
        values = customers.values[feature.column.name]
        if isinstance(values, np.ndarray):
            is_complete &= ~np.isnan(values[rows])
    return rows[is_complete] if is_complete.mean() > _ENOUGH_COMPLETE_ROWS else rows
