"""Split a pandas or Dask DataFrame into its groups, for comparisons that need the rows of each side."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.names import check_table, find_column
from segflow.segments.counting.grouped_table import UNNAMED_GROUPING, note_ungrouped
from segflow.segments.counting.grouping import Groups, group_of_rows, row_values
from segflow.segments.settings import Request
from segflow.support import partitions
from segflow.support.notes import notes_on


class SplitTable:
    """A table in which the grouping, the weights and the counts are columns, and the request that names them."""

    def __init__(self, table: Any, by: Any, request: Request) -> None:
        if partitions.is_dask(table):
            if partitions.is_lazy(by):
                table, by = table.assign(**{by.name or UNNAMED_GROUPING: by}), by.name or UNNAMED_GROUPING
            partitions.check_column_name("by", by, table)
            by = find_column(table.columns, by, "by")
            labels = table[by].drop_duplicates().compute().sort_values()
        else:
            table = check_table("table", table)
            for name in ("weights", "counts"):
                if pd.api.types.is_list_like(given := getattr(request, name)):
                    table = table.assign(**{f"({name})": row_values(name, given, table)[1].to_numpy()})
                    request = replace(request, **{name: f"({name})"})
            labels = row_values("by", by, table)[1]
            by = UNNAMED_GROUPING if labels.name is None else labels.name
        self.groups = Groups.of(by, labels)
        self._table = table
        self._group = None if partitions.is_dask(table) else group_of_rows(labels, self.groups.keys)
        is_column = self._group is None or (by in table and labels.equals(table[by]))
        self.request = replace(request, grouping=(by,) if is_column else ())

    def rows_of(self, members: list[int]) -> Any:
        """Return the rows of some groups."""
        if self._group is None:
            keys, header = self.groups.keys, partitions.header(self._table)
            return self._table.map_partitions(_rows_in, self.groups.by, keys, members, meta=header)
        rows = self._table[np.isin(self._group, members)]
        rows.attrs = {"notes": notes_on(self._table) + note_ungrouped(int((self._group < 0).sum()), self.groups)}
        return rows


def _rows_in(partition: pd.DataFrame, by: Hashable, keys: list[str], members: list[int]) -> pd.DataFrame:
    return partition[np.isin(group_of_rows(partition[by], keys), members)]
