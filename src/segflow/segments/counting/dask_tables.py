"""Count Dask DataFrames.

The kind and the cells of each column are decided on a sample that fits in memory. Every partition is then counted in
those cells, and the counts are added up.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from segflow.columns.names import check_table, find_column
from segflow.columns.text import Levels, Text
from segflow.segments.counting.counts import Counts
from segflow.segments.counting.grouped_table import UNNAMED_GROUPING, count_grouped_table, note_ungrouped
from segflow.segments.counting.grouping import (
    MAX_GROUPS,
    GroupedRows,
    Groups,
    check_group_count,
    group_of_rows,
    people_of,
    weights_of,
)
from segflow.segments.counting.two_tables import count_two_tables
from segflow.segments.settings import Request
from segflow.support.partitions import (
    SAMPLE,
    check_column_name,
    each_part,
    in_memory,
    is_dask,
    is_lazy,
    stacked,
    summed,
)

# Enough to tell that there are too many groups, without collecting every value of an identifier.
_MAX_GROUPS_FROM_PARTITION = 10 * MAX_GROUPS


def count_two_dask_tables(a: Any, b: Any, request: Request) -> Counts:
    """Count the segment ``a`` as group 0, and the baseline ``b`` as group 1. One of them may be in memory."""
    check_column_name("weights", request.weights, a, b)
    check_column_name("counts", request.counts, a, b)
    sample_of_a = check_table("a", in_memory("a", a))
    sample_of_b = check_table("b", in_memory("b", b))
    counts_of_samples = count_two_tables(sample_of_a, sample_of_b, request)
    template = counts_of_samples.without_tallies()
    counts_of_a = summed(_by_customer(a, template), partial(_count_side, template, request, 0))
    counts_of_b = summed(_by_customer(b, template), partial(_count_side, template, request, 1))
    return replace(counts_of_a + counts_of_b, sample=counts_of_samples.sample)


def count_grouped_dask_table(table: Any, by: Any, request: Request) -> tuple[Counts, Groups]:
    """Find the groups that ``by`` makes, and count the other columns by group."""
    if is_lazy(by):
        name = by.name or UNNAMED_GROUPING
        table = table.assign(**{name: by})
        by = name
    check_column_name("by", by, table)
    check_column_name("weights", request.weights, table)
    check_column_name("counts", request.counts, table)
    by = find_column(table.columns, by, "by")

    sizes = _group_sizes(table, by)
    sample = _stratified_sample(table, by, sizes.by_key)
    counts_of_sample, groups = count_grouped_table(sample, by, request)
    template = counts_of_sample.without_tallies()
    counts = summed(_by_customer(table, template), partial(_count_groups, template, request, by, groups))
    notes = note_ungrouped(sizes.ungrouped, groups) + counts.notes
    return replace(counts, notes=notes, sample=counts_of_sample.sample), groups


def _by_customer(table: Any, template: Counts) -> Any:
    """Put the rows of each customer into one partition, if they count as a cluster."""
    if template.customer is None or not is_dask(table):
        return table
    return table.shuffle(on=find_column(table.columns, template.customer))


def _count_side(template: Counts, request: Request, side: int, partition: pd.DataFrame) -> Counts:
    """Count a partition whose rows are all on one of two sides."""
    group = np.full(len(partition), side)
    return _recount(template, request, partition, group, groups=2)


def _count_groups(template: Counts, request: Request, by: Hashable, groups: Groups, partition: pd.DataFrame) -> Counts:
    """Count a partition whose rows have their group in the column ``by``."""
    group = group_of_rows(partition[by], groups.keys)
    return _recount(template, request, partition, group, groups=len(groups.labels))


def _recount(template: Counts, request: Request, partition: pd.DataFrame, group: np.ndarray, groups: int) -> Counts:
    def get_column(name: Hashable) -> pd.Series:
        return partition[find_column(partition, name)]

    _, weights = weights_of(request.weights, partition)
    _, people = people_of(request.counts, partition)
    return template.recount(get_column, GroupedRows(group, groups, weights, people))


class _GroupSizes(NamedTuple):
    """The number of rows in each group, indexed by its key, and the number of rows in no group."""

    by_key: pd.Series
    ungrouped: int


def _group_sizes(table: Any, by: Hashable) -> _GroupSizes:
    of_partitions = each_part(table[[by]], _group_sizes_in_partition)
    by_key = pd.concat([sizes.by_key for sizes in of_partitions]).groupby(level=0).sum()
    check_group_count(by, len(by_key))
    return _GroupSizes(by_key, ungrouped=sum(sizes.ungrouped for sizes in of_partitions))


def _group_sizes_in_partition(partition: pd.DataFrame) -> _GroupSizes:
    levels = Levels.of(Text.of(partition.iloc[:, 0]))
    by_key = pd.Series(levels.counts, index=levels.keys.to_pylist())
    ungrouped = int(np.count_nonzero(levels.codes < 0))
    return _GroupSizes(by_key.head(_MAX_GROUPS_FROM_PARTITION), ungrouped)


def _stratified_sample(table: Any, by: Hashable, sizes: pd.Series) -> pd.DataFrame:
    """Draw equally many rows from every group, so that a small group has its say in the choice of cells."""
    if sizes.sum() <= SAMPLE:
        probabilities = pd.Series(1.0, index=sizes.index)
    else:
        rows_per_group = SAMPLE / len(sizes)
        probabilities = rows_per_group / sizes
    return stacked(each_part(table, partial(_draw_rows, by, probabilities), range(table.npartitions)))


def _draw_rows(by: Hashable, probabilities: pd.Series, partition: pd.DataFrame, position: int) -> pd.DataFrame:
    """Keep each row with the probability of its group. The partition's ``position`` seeds the draw."""
    group = group_of_rows(partition[by], probabilities.index.tolist())
    probability = np.append(probabilities, 0)[group]  # a row in group -1 is never drawn
    random = np.random.default_rng([0, position])
    return partition[random.random(len(partition)) < probability]
