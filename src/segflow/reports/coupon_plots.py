"""Plots of itemsets, rules, coupons, back-tests and allocations."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from segflow.coupons.views import MOST_POPULAR
from segflow.reports.canvas import BLUE, FONT_SIZE, GRAY, INK, draw_bars, new_figure, with_plain_text

if TYPE_CHECKING:
    from segflow.coupons.result import Allocation

_MAX_BARS = 12

# Each dot is an element of the SVG image, so a dot for each of a million rules would make the report too large to open.
_MAX_DOTS = 1_500

# The row of a back-test that uses no rules, and that the rankings are measured against.


def itemsets(table: pd.DataFrame) -> Figure:
    """Draw the support of the most frequent itemsets."""
    top = table.nlargest(_MAX_BARS, "support")
    names = [" + ".join(map(str, items)) for items in top["itemsets"]]
    return _largest_as_bars(top["support"].set_axis(names), "support")


def rules(table: pd.DataFrame) -> Figure:
    """Draw each rule by its support and confidence, colored by its lift. Of many rules, draw an evenly spaced few."""
    step = len(table) // _MAX_DOTS + 1
    shown = table.iloc[::step]
    shown = shown.iloc[::-1]  # the first rules are drawn last, so that they lie on top

    support_label = "support"
    if len(shown) < len(table):
        support_label += f" ({len(shown):,} of {len(table):,} rules)"

    figure, panel = new_figure(height=3.4)
    dots = panel.scatter(shown["support"], shown["confidence"], c=shown["lift"], s=14, cmap="viridis_r", linewidths=0)
    figure.colorbar(dots).set_label("lift", fontsize=FONT_SIZE)
    panel.set_xlabel(support_label, fontsize=FONT_SIZE)
    panel.set_ylabel("confidence", fontsize=FONT_SIZE)
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(PercentFormatter(xmax=1))
    return with_plain_text(figure)


def coupons(table: pd.DataFrame) -> Figure:
    """Draw how often the commonest coupons are printed."""
    return _largest_as_bars(table["coupon"].value_counts(), "prints")


def backtest(table: pd.DataFrame) -> Figure:
    """Draw each ranking's hit rate, with a mark at its base rate."""
    colors = [GRAY if ranking == MOST_POPULAR else BLUE for ranking in table.index]
    figure, panel = new_figure(height=0.9 + 0.34 * len(table))
    draw_bars(panel, table.index, table["hit_rate"], color=colors)
    panel.scatter(table["base_rate"], np.arange(len(table)), marker="|", s=180, color=INK, zorder=3)
    panel.set_xlabel("hit rate; the mark is the base rate", fontsize=FONT_SIZE)
    panel.xaxis.set_major_formatter(PercentFormatter(xmax=1))
    return with_plain_text(figure)


def allocation(result: "Allocation") -> Figure:
    """Draw the expected value of the most valuable coupons."""
    return _largest_as_bars(result.coupons["value"], "expected value")


def _largest_as_bars(values: pd.Series, axis_label: str) -> Figure:
    top = values.nlargest(_MAX_BARS)
    figure, panel = new_figure(height=0.8 + 0.26 * max(len(top), 1))
    draw_bars(panel, top.index, top)
    panel.set_xlabel(axis_label, fontsize=FONT_SIZE)
    return with_plain_text(figure)
