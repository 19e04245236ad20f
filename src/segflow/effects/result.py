"""The result of measuring an effect."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.support.display import Shown, View, number, percent, records
from segflow.support.level import LEVEL
lazy from segflow.matching.result import Match

RAISED, LOWERED, CANNOT_TELL = "raised", "lowered", "cannot tell"

_LEAST_P_SHOWN = 0.001
_FIGURES = (
    "difference", "low", "high", "relative", "relative_low", "relative_high", "total", "p_value", "detectable",
    "with_treatment", "without_treatment", "unmatched_share",
)  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Effect(Shown):
    """What a treatment did to an outcome.

    Attributes
    ----------
    verdict
        ``"raised"``, ``"lowered"``, or ``"cannot tell"`` if the interval holds zero.
    difference, low, high
        The effect on each treated row, in the outcome's units, with its 95% interval.
    relative, relative_low, relative_high
        The same as a share of ``without_treatment``. They are NaN unless that is positive.
    total
        The effect on all treated rows together.
    detectable
        The least difference that these groups would show four times in five.
    with_treatment, without_treatment
        The treated rows' mean outcome, and the estimate of what it would have been.
    names, sizes
        Of the treated and of the untreated group. The sizes count the rows that were used.
    by
        A row for each ``column`` and ``segment``: its ``treated`` and ``untreated`` rows, its ``difference``, ``low``,
        ``high`` and ``p_value``, and ``p_differ``, which tests whether the effect is the same in all of the column's.
    match, unmatched_share
        With ``control``, the :class:`Match`, and the share of the treated rows' outcome that those without a partner
        hold. The effect says nothing about them.
    """

    difference: float
    low: float
    high: float
    relative: float
    relative_low: float
    relative_high: float
    p_value: float
    detectable: float
    without_treatment: float
    outcome: Hashable
    is_rate: bool
    names: tuple[str, str]
    sizes: tuple[int, int]
    by: pd.DataFrame | None
    match: "None | Match"  # noqa: UP037, RUF036 - a dataclass looks the first name up, which imports Pyomo
    unmatched_share: float
    notes: list[str]

    @property
    def verdict(self) -> str:
        return RAISED if self.low > 0 else LOWERED if self.high < 0 else CANNOT_TELL

    @property
    def total(self) -> float:
        return self.difference * self.sizes[0]

    @property
    def with_treatment(self) -> float:
        return self.without_treatment + self.difference

    @property
    def headline(self) -> str:
        """The verdict as one sentence."""
        if self.verdict == CANNOT_TELL:
            return f"Cannot tell whether {self.names[0]} changed {self.outcome}."
        size = self.amount(abs(self.difference))
        relative = f", or {percent(abs(self.relative))}" if np.isfinite(self.relative_low) else ""
        return f"{self.names[0]} {self.verdict} {self.outcome} by {size}{'' if self.is_rate else ' a row'}{relative}."

    def amount(self, difference: float, *, signed: bool = False) -> str:
        """Write a difference in the outcome's units, which for a rate are percentage points."""
        text = f"{number(100 * difference, 2)} points" if self.is_rate else number(difference)
        return f"+{text}" if signed and difference > 0 else text

    def figures(self) -> list[tuple[str, str]]:
        """Return a heading and a text for each of the main figures."""
        mean = (lambda share: f"{share:.2%}") if self.is_rate else number
        figures = [
            ("mean", f"{mean(self.with_treatment)} with it, against {mean(self.without_treatment)} without"),
            ("for each row", self.with_interval(self.difference, self.low, self.high)),
        ]
        if np.isfinite(self.relative_low):
            figures.append(
                ("relative", f"{self.relative:+.1%} ({self.relative_low:+.1%} to {self.relative_high:+.1%})")
            )
        total, low, high = (number(self.sizes[0] * value) for value in (self.difference, self.low, self.high))
        return [*figures, ("in total", f"{total} ({low} to {high}) on {self.sizes[0]:,} rows")]

    def figures_by_segment(self) -> list[tuple[str, str]]:
        """Return a heading and a text for the effect in each segment."""
        if self.by is None:
            return []
        return [
            (f"{row.column}: {row.segment}", self.with_interval(row.difference, row.low, row.high))
            for row in self.by.itertuples()
        ]

    def with_interval(self, difference: float, low: float, high: float) -> str:
        """Write a difference with its interval."""
        if np.isnan(difference):
            return "too few rows, or no variation"
        middle, lowest, highest = (self.amount(value, signed=True) for value in (difference, low, high))
        return f"{middle} ({lowest.removesuffix(' points')} to {highest.removesuffix(' points')})"

    def caveats(self) -> list[str]:
        """Say what could have been shown, whether the segments differ, and who is left out of a match."""
        caveats = []
        if self.verdict == CANNOT_TELL:
            share = f", or {percent(self.detectable / self.without_treatment)}," if self.without_treatment > 0 else ""
            caveats.append(
                f"These groups would show a change of {self.amount(self.detectable)}{share} four times in five. "
                "A smaller one may well be there."
            )
        if self.by is not None:
            for column, p_differ in self.by.groupby("column", sort=False)["p_differ"].first().dropna().items():
                finding = "differs" if p_differ <= LEVEL else "does not differ beyond chance"
                p_value = f"= {p_differ:.2g}" if p_differ >= _LEAST_P_SHOWN else f"< {_LEAST_P_SHOWN}"
                caveats.append(f"The effect {finding} by {column} (p {p_value}).")
        if self.match is not None:
            caveats += self.match.remarks()
        if self.unmatched_share:
            caveats.append(f"Those left out hold {percent(self.unmatched_share)} of the treated rows' {self.outcome}.")
        return caveats

    def view(self) -> View:
        """Describe the result for printing."""
        rows = self.figures() + self.figures_by_segment()
        groups = f"{self.sizes[0]:,} rows against {self.sizes[1]:,} with {self.names[1]}"
        return View(f"{self.headline} ({groups})", ("", "estimate (95% interval)"), rows, self.caveats() + self.notes)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, ready for JSON."""
        (figures,) = records(pd.DataFrame([{name: getattr(self, name) for name in _FIGURES}]))
        return {
            "verdict": self.verdict,
            "outcome": str(self.outcome),
            **figures,
            "treated": {"name": self.names[0], "rows": self.sizes[0]},
            "untreated": {"name": self.names[1], "rows": self.sizes[1]},
            "by": None if self.by is None else records(self.by),
            "match": self.match and self.match.to_dict(),
            "notes": self.notes,
        }
