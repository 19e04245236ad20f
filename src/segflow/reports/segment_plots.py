"""Plots of comparisons."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.ticker import PercentFormatter

from segflow.reports.canvas import ACCENT, BASE, INK, TONES, WARM, bars, canvas, finished, heat_map, short
from segflow.segments.labels import SOMEWHAT_DIFFERENT_FROM, VERY_DIFFERENT_FROM
from segflow.segments.result import Comparison, GroupComparison

_RANKED, _LEVELS, _ARROWS = 15, 10, 7


def ranking(result: Comparison) -> Figure:
    """Draw the scores with their intervals, highest first."""
    table = result.attributes.head(_RANKED)
    figure, panel = canvas(1.0 + 0.26 * len(table))
    bars(panel, table.index, table["score"], color=table["label"].map(TONES).tolist())
    panel.hlines(range(len(table)), table["score_low"], table["score_high"], color=INK, linewidth=1)
    for threshold in (SOMEWHAT_DIFFERENT_FROM, VERY_DIFFERENT_FROM):
        panel.axvline(threshold, color=BASE, linewidth=0.8, linestyle=":", zorder=0)
    panel.set_xlim(0, max(0.4, table["score_high"].max() * 1.03))
    cut = f"; top {_RANKED} of {len(result.attributes)}" * (len(result.attributes) > _RANKED)
    panel.set_xlabel(f"score, with its 95% interval{cut}", fontsize=9)
    _legend(figure, TONES)
    return finished(figure)


def profile(result: Comparison, attribute: Hashable) -> Figure:
    """Draw both sides' shares of each bin, and the largest moves between bins."""
    shares, axes = result.profile(attribute), result.grid(attribute)
    if len(axes) == 2:
        return _joint(shares, axes)
    figure = _along_a_line(shares, result.moves_by_position(attribute)) if axes else _levels(shares)
    _legend(figure, {f"Segment: {short(result.names[0], 22)}": ACCENT, f"Baseline: {short(result.names[1], 22)}": BASE})
    return finished(figure)


def matrix(result: GroupComparison) -> Figure:
    """Draw the total score of every pair of groups."""
    figure, panel = heat_map(
        result.matrix,
        result.matrix.map("{:.2f}".format),
        cmap="Blues",
        vmin=0,
        vmax=max(result.matrix.max(axis=None), 1),
    )
    panel.set_xlabel("baseline", fontsize=9)
    panel.set_ylabel("segment", fontsize=9)
    return finished(figure)


def _legend(figure: Figure, colors: dict[str, str]) -> None:
    handles = [Patch(color=color) for color in colors.values()]
    figure.legend(
        handles,
        list(colors),
        loc="outside upper center",
        ncols=len(colors),
        frameon=False,
        fontsize=8.5,
        handlelength=1,
    )


def _levels(shares: pd.DataFrame) -> Figure:
    excess = (shares["segment"] - shares["baseline"]).to_numpy()
    shown = np.argsort(-np.abs(excess), kind="stable")[:_LEVELS]
    table = shares.iloc[shown[np.argsort(-excess[shown], kind="stable")]]
    figure, panel = canvas(0.8 + 0.38 * len(table))
    bars(panel, table.index, table["segment"], height=-0.36, align="edge")
    bars(panel, table.index, table["baseline"], height=0.36, align="edge", color=BASE)
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    if len(shares) > _LEVELS:
        panel.set_xlabel(f"the {_LEVELS} of {len(shares):,} levels that differ most", fontsize=9)
    return figure


def _along_a_line(shares: pd.DataFrame, moves: tuple[Any, Any, Any]) -> Figure:
    figure, panel = canvas(2.6)
    places, top = np.arange(len(shares)), shares.max(axis=None)
    panel.bar(places, shares["segment"], -0.42, align="edge", color=ACCENT)
    panel.bar(places, shares["baseline"], 0.42, align="edge", color=BASE)
    source, target, flow = moves
    for k in np.argsort(-flow, kind="stable")[:_ARROWS]:
        if flow[k] >= 0.005:
            reach = (target[k] - source[k]) / len(shares)
            bend = f"arc3,rad={-np.sign(reach) * min(0.5, 0.15 / abs(reach))}"
            ends = (source[k], top * 1.04), (target[k], top * 1.04)
            width = 0.6 + 2.2 * flow[k] / flow.max()
            panel.add_patch(
                FancyArrowPatch(
                    *ends,
                    connectionstyle=bend,
                    arrowstyle="-|>",
                    mutation_scale=9,
                    linewidth=width,
                    color=WARM,
                    alpha=0.8,
                )
            )
    fits = sum(len(short(name, 14)) + 2 for name in shares.index) <= 60
    ticks = places if fits else np.unique(np.linspace(0, len(shares) - 1, 4).round().astype(int))
    panel.set_xticks(
        ticks,
        [
            short(name, 14 if fits else 26)
            .replace(" to ", " to\n")
            .replace(" or ", "\nor ")
            .replace("before ", "before\n")
            for name in shares.index[ticks]
        ],
    )
    panel.set_ylim(0, top * 1.42)
    panel.set_yticks([tick for tick in panel.get_yticks() if tick <= min(top * 1.05, 1)])
    panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if top > 0.05 else 1))
    return figure


def _joint(shares: pd.DataFrame, axes: dict[str, list[str]]) -> Figure:
    (down, rows), (across, columns) = axes.items()
    excess = 100 * (shares["segment"] - shares["baseline"]).to_numpy().reshape(len(rows), -1)
    limit = np.abs(excess).max() or 1
    figure, panel = heat_map(pd.DataFrame(excess, rows, columns).iloc[::-1], None, cmap="RdBu", vmin=-limit, vmax=limit)
    figure.set_size_inches(5.6, 4.2)
    panel.set_xlabel(short(across), fontsize=9)
    panel.set_ylabel(short(down), fontsize=9)
    panel.set_title("Segment minus baseline, in percentage points", fontsize=9)
    return finished(figure)
