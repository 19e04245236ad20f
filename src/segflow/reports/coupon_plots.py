"""Plots of itemsets, rules, coupons, back-tests and allocations."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from segflow.coupons.views import MOST_POPULAR, rule_text
from segflow.reports.canvas import BLUE, FONT_SIZE, GRAY, INK, draw_bars, new_figure, with_plain_text
from segflow.retail.item_names import names_on
lazy from segflow.coupons.allocation.result import Allocation

_MAX_BARS = 12


def itemsets(table: pd.DataFrame) -> Figure:
    """Draw the support of the most frequent itemsets."""
    top = table.nlargest(_MAX_BARS, "support")
    names = [" + ".join(map(str, items)) for items in top["itemsets"]]
    return _largest_as_bars(top["support"].set_axis(names), "support")


def rules(table: pd.DataFrame) -> Figure:
    """Draw the lift of the strongest rules."""
    top = table.nlargest(_MAX_BARS, "lift")
    names = names_on(table)
    return _largest_as_bars(top["lift"].set_axis([rule_text(rule, names) for rule in top.itertuples()]), "lift")


def coupons(table: pd.DataFrame) -> Figure:
    """Draw how often the commonest coupons are printed."""
    by_coupon = table.groupby("coupon", sort=False)
    totals = by_coupon.size().to_frame("count")
    if "name" in table:
        totals["name"] = by_coupon["name"].first()
    return _largest_as_bars(_by_name(totals, "count"), "candidates" if table.attrs.get("are_candidates") else "prints")


def backtest(table: pd.DataFrame) -> Figure:
    """Draw each ranking's hit rate, with a mark at its base rate."""
    colors = [GRAY if ranking == MOST_POPULAR else BLUE for ranking in table.index]
    figure, panel = new_figure(height=0.9 + 0.34 * len(table))
    draw_bars(panel, table.index, table["hit_rate"], color=colors)
    panel.scatter(table["base_rate"], np.arange(len(table)), marker="|", s=180, color=INK, zorder=3)
    panel.set_xlabel("hit rate; the mark is the base rate", fontsize=FONT_SIZE)
    panel.xaxis.set_major_formatter(PercentFormatter(xmax=1))
    return with_plain_text(figure)


def allocation(result: Allocation) -> Figure:
    """Draw the expected value of the most valuable coupons."""
    return _largest_as_bars(_by_name(result.coupons, "value"), "expected value")


def _by_name(coupons: pd.DataFrame, column: str) -> pd.Series:
    """Return a column of a table with a row for each coupon, labeled by the coupon's name where it has one."""
    if "name" not in coupons:
        return coupons[column]
    return coupons[column].set_axis(coupons["name"].astype(object).fillna(coupons.index.to_series()))


def _largest_as_bars(values: pd.Series, axis_label: str) -> Figure:
    top = values.nlargest(_MAX_BARS)
    figure, panel = new_figure(height=0.8 + 0.26 * max(len(top), 1))
    draw_bars(panel, top.index, top)
    panel.set_xlabel(axis_label, fontsize=FONT_SIZE)
    return with_plain_text(figure)
