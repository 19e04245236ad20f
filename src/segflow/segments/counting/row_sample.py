"""A sample of the rows behind the counts."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from segflow.columns.kinds import Column
from segflow.columns.text import Levels
from segflow.segments.counting.tally import Rows, weight_in

_SAMPLE_ROWS = 60_000


@dataclass
class RowSample:
    """Some rows of each group, since counts do not tell how attributes go together. Columns are read when needed."""

    get_column: Callable[[Hashable], pd.Series]
    rows: Rows
    _drawn: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
    _cells: dict[Hashable, np.ndarray | Levels] = field(default_factory=dict)

    def drawn(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the position, the group and the weight of each row that is drawn."""
        if self._drawn is None:
            random, slices = np.random.default_rng(0), self.rows.group_slices()
            most = _SAMPLE_ROWS // len(slices)
            sizes = [members.stop - members.start for members in slices]
            parts = [np.arange(size) if size <= most else random.choice(size, most, replace=False) for size in sizes]
            chosen = np.concatenate([members.start + part for members, part in zip(slices, parts, strict=True)])
            positions = chosen if isinstance(self.rows.order, slice) else self.rows.order[chosen]
            weights = np.ones(len(chosen)) if self.rows.layers is None else weight_in(self.rows.layers)[chosen]
            self._drawn = positions, np.repeat(np.arange(len(parts)), list(map(len, parts))), weights
        return self._drawn

    def cells(self, column: Column, edges: np.ndarray) -> np.ndarray | Levels:
        """Return the levels of a category, or the cell of each number, with -1 for a missing one."""
        name = column.name
        if name not in self._cells:
            values = column.read(self.get_column(name).iloc[self.drawn()[0]])
            if not isinstance(values, Levels):
                values = np.where(np.isnan(values), -1, np.searchsorted(edges, values, side="right"))
            self._cells[name] = values
        return self._cells[name]
