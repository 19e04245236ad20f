"""The result of a match."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.dates import stamps
from segflow.flows.north_west_corner import Plan
from segflow.flows.result import Transport
from segflow.support.display import Shown, View, number, percent, records


@dataclass(frozen=True, eq=False, repr=False)
class Match(Shown):
    """The rows of a baseline ``b`` that stand in for those of a segment ``a``.

    Attributes
    ----------
    weights
        For each row of ``b``, how many of the segment's customers it stands in for. They sum to the matched rows of
        ``a``.
    pairs
        The labels ``a`` and ``b`` of each pair, its ``weight``, and its ``distance`` in standard deviations.
    balance
        A row for each mean and share that is held equal: its ``kind``, the segment's and the baseline's value before
        and after matching, and their difference in standard deviations, ``before`` and ``after``.
    unmatched
        The labels of the rows of ``a`` that have no comparable partner.
    transport
        The optimal transport between the distinct rows of both sides.
    on, exact, tolerance
        As they were given.
    sizes
        The number of rows in ``a`` and in ``b``.
    notes
        What else the reader should know.
    """

    weights: pd.Series
    pairs: pd.DataFrame
    balance: pd.DataFrame
    unmatched: pd.Index
    transport: Transport
    on: list[Hashable]
    exact: list[Hashable]
    tolerance: float
    sizes: tuple[int, int]
    notes: list[str]
    _tables: tuple[pd.DataFrame, pd.DataFrame]
    _positions: Plan

    @property
    def is_matched(self) -> np.ndarray:
        """Whether each row of ``a`` has a partner."""
        return np.bincount(self._positions.source, minlength=self.sizes[0]) > 0

    @cached_property
    def table(self) -> pd.DataFrame:
        """The matched rows of both sides, with their ``side``, ``"a"`` or ``"b"``, their ``pair`` and their ``weight``.

        A row of ``a`` and its partners share a ``pair``. A partner comes once for each pair that it is in. A column of
        the tables that has one of those three names gets "(own)" after it.
        """
        (a, b), (source, target, weight) = self._tables, self._positions
        matched, pair = np.unique(source, return_inverse=True)
        own = pd.DataFrame({"side": "a", "pair": np.arange(len(matched)), "weight": np.bincount(pair, weight)})
        added = pd.concat([own, pd.DataFrame({"side": "b", "pair": pair, "weight": weight})])
        rows = pd.concat([a.take(matched), b.take(target)]).rename(columns={name: f"{name} (own)" for name in added})
        rows = rows.assign(**{name: cells.array for name, cells in added.items()})
        return rows.sort_values("pair", kind="stable")

    def remarks(self) -> list[str]:
        """Say what is held equal, and who is left out."""
        remarks = [
            f"Only these columns are held equal: {', '.join(map(str, self.on + self.exact))}. Customers may still "
            "differ in others."
        ]
        if len(self.unmatched):
            share = percent(len(self.unmatched) / self.sizes[0])
            remarks.append(
                f"Left out: rows of the segment with no comparable partner ({len(self.unmatched):,}, or {share})."
            )
        return remarks + self.notes

    def view(self) -> View:
        """Describe the result for printing, with the balance as its table."""
        matched, partners = self.sizes[0] - len(self.unmatched), np.count_nonzero(self.weights)
        headline = (
            f"Matched {matched:,} of {self.sizes[0]:,} rows with {partners:,} of the baseline's {self.sizes[1]:,}"
        )
        rows = [
            (
                name,
                f"{_written(row.a_before, row.kind)} against {_written(row.b_before, row.kind)}",
                f"{_written(row.a_after, row.kind)} against {_written(row.b_after, row.kind)}",
                f"{row.before:+.2f} to {row.after:+.2f}",
            )
            for name, row in self.balance.iterrows()
        ]
        return View(
            headline, ("held equal", "before", "after", "difference in standard deviations"), rows, self.remarks()
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the counts and the balance as plain values, ready for JSON."""
        return {
            "on": list(map(str, self.on)),
            "exact": list(map(str, self.exact)),
            "tolerance": self.tolerance,
            "matched": self.sizes[0] - len(self.unmatched),
            "unmatched": len(self.unmatched),
            "partners": int(np.count_nonzero(self.weights)),
            "balance": records(self.balance.reset_index()),
            "notes": self.remarks(),
        }


def _written(value: float, kind: str) -> str:
    if np.isnan(value):
        return "none"
    if kind == "date":
        return f"{stamps(np.array([value]))[0]:%Y-%m-%d}"
    return percent(value) if kind == "share" else number(value)
