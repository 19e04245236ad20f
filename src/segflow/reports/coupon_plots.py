"""Plots of rules, coupons, back-tests and allocations."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from segflow.reports.canvas import ACCENT, BASE, INK, bars, canvas, finished

_BARS, _DOTS = 12, 1_500


def rules(table: pd.DataFrame) -> Figure:
    """Draw each rule by its support and confidence, colored by its lift."""
    shown = table.iloc[:: len(table) // _DOTS + 1].iloc[::-1]
    figure, panel = canvas(3.4)
    dots = panel.scatter(shown["support"], shown["confidence"], c=shown["lift"], s=14, cmap="viridis_r", linewidths=0)
    figure.colorbar(dots).set_label("lift", fontsize=9)
    panel.set_xlabel("support" + f" ({len(shown):,} of {len(table):,} rules)" * (len(shown) < len(table)), fontsize=9)
    panel.set_ylabel("confidence", fontsize=9)
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return finished(figure)


def ranked(values: pd.Series, label: str) -> Figure:
    """Draw the largest of some values as bars."""
    top = values.nlargest(_BARS)
    figure, panel = canvas(0.8 + 0.26 * max(len(top), 1))
    bars(panel, top.index, top)
    panel.set_xlabel(label, fontsize=9)
    return finished(figure)


def backtest(table: pd.DataFrame) -> Figure:
    """Draw each ranking's hit rate, with a mark at its base rate."""
    figure, panel = canvas(0.9 + 0.34 * len(table))
    bars(
        panel,
        table.index,
        table["hit_rate"],
        color=[BASE if name == "most popular" else ACCENT for name in table.index],
    )
    panel.scatter(table["base_rate"], np.arange(len(table)), marker="|", s=180, color=INK, zorder=3)
    panel.set_xlabel("hit rate; the mark is the base rate", fontsize=9)
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    return finished(figure)


def kind_of(result: Any) -> str | None:
    """Recognize a table of results by its columns."""
    marks = {
        "coupons": {"basket", "coupon", "reason"},
        "rules": {"antecedents", "consequents", "support", "confidence", "lift"},
        "backtest": {"coverage", "hit_rate", "base_rate", "top_share"},
        "itemsets": {"itemsets", "support"},
    }
    return next(
        (kind for kind, columns in marks.items() if isinstance(result, pd.DataFrame) and columns <= set(result)), None
    )


def table(result: pd.DataFrame, kind: str) -> Figure:
    """Draw a table of results."""
    if kind == "coupons":
        return ranked(result["coupon"].value_counts(), "prints")
    if kind == "itemsets":
        top = result.nlargest(_BARS, "support")
        return ranked(top["support"].set_axis([" + ".join(map(str, items)) for items in top["itemsets"]]), "support")
    return rules(result) if kind == "rules" else backtest(result)
