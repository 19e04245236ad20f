"""Count the groups of one table."""

from typing import Any

import numpy as np

from segflow.columns.names import check_table
from segflow.segments.counting.counts import Counts, count_columns, select_columns
from segflow.segments.counting.grouping import GroupedRows, Groups, group_of_rows, people_of, row_values, weights_of
from segflow.segments.settings import Request
from segflow.support.notes import left_out, notes_on

UNNAMED_GROUPING = "group"
"""What a grouping is called when it is given as values that have no name."""


def count_grouped_table(table: Any, by: Any, request: Request) -> tuple[Counts, Groups]:
    """Find the groups that ``by`` makes, and count the other columns by group."""
    table = check_table("table", table)
    by_column, labels = row_values("by", by, table)
    groups = Groups.of(UNNAMED_GROUPING if labels.name is None else labels.name, labels)
    group = group_of_rows(labels, groups.keys)
    weight_column, weights = weights_of(request.weights, table)
    count_column, people = people_of(request.counts, table)

    used = [by_column, weight_column, count_column]
    # A Series that is one of the table's columns is the grouping column just the same.
    if by_column is None and groups.by in table and labels.equals(table[groups.by]):
        used.append(groups.by)

    available = list(table)
    selected = select_columns(available, request.columns, used)
    rows = GroupedRows(group, len(groups.labels), weights, people)
    counts = count_columns(table.__getitem__, available, selected, rows, request, select_columns(available, None, used))

    ungrouped = int(np.count_nonzero(group < 0) if people is None else people[group < 0].sum())
    counts.notes = [*notes_on(table), *note_ungrouped(ungrouped, groups), *counts.notes]
    return counts, groups


def note_ungrouped(count: int, groups: Groups) -> list[str]:
    """Return a note on the rows that belong to no group, if there are any."""
    return left_out(count, f"rows with no {groups.by}")
