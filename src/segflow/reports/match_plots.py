"""Plots of matches and of pockets."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from segflow.errors import printable
from segflow.matching.result import Match
from segflow.reports.canvas import BLUE, FONT_SIZE, GRAY, INK, ORANGE, draw_bars, new_figure, shorten, with_plain_text
from segflow.support.display import percent

_MAX_FEATURES = 25
_CHARACTERS_IN_LINE = 34
_LINES_IN_LABEL = 3


def balance(match: Match) -> Figure:
    """Draw how far apart the two sides are in each control, before and after matching."""
    shown = match.balance.loc[match.balance["before"].abs().sort_values(ascending=False, kind="stable").index]
    shown = shown.head(_MAX_FEATURES)
    positions = np.arange(len(shown))
    figure, panel = new_figure(height=1.2 + 0.28 * len(shown))
    panel.axvspan(-match.tolerance, match.tolerance, color=GRAY, alpha=0.4, linewidth=0)
    panel.hlines(positions, shown["before"], shown["after"], color=GRAY, linewidth=1)
    for stage, color in (("before", ORANGE), ("after", BLUE)):
        panel.scatter(shown[stage], positions, color=color, zorder=2, label=f"{stage} matching")
    panel.set_yticks(positions, [shorten(name) for name in shown.index])
    panel.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    panel.set_xlabel("segment less baseline, in standard deviations", fontsize=FONT_SIZE)
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=FONT_SIZE)
    return with_plain_text(figure)


def pockets(found: pd.DataFrame) -> Figure:
    """Draw the group's rate in each pocket, beside its rate among all customers."""
    figure, panel = new_figure(height=0.9 + 0.5 * max(len(found), 1))
    texts = [f"{percent(row.rate)} of {row.size:,}" for row in found.itertuples()]
    draw_bars(panel, found["conditions"], found["rate"], texts=texts)
    labels = [
        textwrap.fill(printable(words), _CHARACTERS_IN_LINE, max_lines=_LINES_IN_LABEL) for words in found["conditions"]
    ]
    panel.set_yticks(range(len(found)), labels)
    if len(found):
        base_rate = found["base_rate"].iloc[0]
        panel.axvline(base_rate, color=INK, linewidth=1, linestyle=":")
        panel.set_xlim(0, 1.4 * found["rate"].max())
        panel.set_xlabel(f"rate (dotted: {percent(base_rate)} overall)", fontsize=FONT_SIZE)
    panel.xaxis.set_major_formatter(PercentFormatter(xmax=1))
    return with_plain_text(figure)
