"""Assign every row of the table to a persona, and count each column by persona."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from segflow.columns.kinds import Values
from segflow.personas.assignment import assign
from segflow.personas.customers import Customers, row_weights
from segflow.personas.encoding import Feature, read
from segflow.segments.counting.counts import Counts, sizes_of
from segflow.segments.counting.tally import Rows, weight_in
from segflow.support.partitions import summed
from segflow.support.threads import LONG, each


@dataclass(frozen=True)
class Totals:
    """The counts by persona and the inertia of some rows. The totals of a table's partitions add up."""

    counts: Counts
    inertia: float
    labels: np.ndarray | None = None  # each row's persona, which is not kept for a Dask DataFrame

    def __add__(self, other: Totals) -> Totals:
        return Totals(self.counts + other.counts, self.inertia + other.inertia)


def count_by_persona(customers: Customers, centers: np.ndarray) -> Totals:
    """Count the whole table, even where ``customers`` is only a sample of it."""
    empty = Counts(np.zeros(0), customers.attributes, skipped=customers.skipped, notes=customers.notes)
    counter = _Counter(empty, customers.features, centers)
    if customers.dask_table is None:
        return counter.count(customers.values, customers.weights)
    return summed(customers.dask_table, partial(counter.count_partition, customers.weight_column))


@dataclass(frozen=True)
class _Counter:
    """All that it takes to count some rows. It holds no rows itself, because it is sent to Dask's workers."""

    empty: Counts  # says in which cells each column is counted
    features: list[Feature]
    centers: np.ndarray

    def count(self, values: dict[Hashable, Values], weights: np.ndarray) -> Totals:
        nearest = assign(self.features, self.centers, values, len(weights))
        is_unweighted = (weights == 1).all()
        rows = Rows.of(nearest.labels, len(self.centers), None if is_unweighted else weights)
        tallies = each(
            lambda attribute: attribute.count(values[attribute.column.name], rows),
            self.empty.attributes,
            threaded=len(weights) > LONG,
        )
        counts = replace(self.empty, sizes=sizes_of(rows), tallies=tallies)
        return Totals(counts, nearest.inertia(weights), nearest.labels)

    def count_partition(self, weight_column: Hashable | None, partition: pd.DataFrame) -> Totals:
        values = read([attribute.column for attribute in self.empty.attributes], partition)
        _, weights = row_weights(weight_column, partition)
        return replace(self.count(values, weights), labels=None)


def persona_rows(counts: Counts) -> np.ndarray:
    """Return the number of rows in each persona, without those that weigh nothing."""
    return counts.sizes[0, :, 0]


def persona_weights(counts: Counts) -> np.ndarray:
    """Return the total weight of each persona."""
    return weight_in(counts.sizes)[:, 0]
