"""Plots of comparisons of segments."""

import textwrap
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.ticker import PercentFormatter

from segflow.reports.canvas import (
    BLUE,
    FONT_SIZE,
    GRAY,
    INK,
    ORANGE,
    draw_bars,
    heat_map,
    new_figure,
    shorten,
    with_plain_text,
)
from segflow.segments.result import Comparison, GroupComparison
from segflow.segments.scoring.labels import (
    NOT_DIFFERENT,
    SOMEWHAT_DIFFERENT,
    SOMEWHAT_DIFFERENT_FROM,
    VERY_DIFFERENT,
    VERY_DIFFERENT_FROM,
)
from segflow.support.display import percent

_COLOR_OF_LABEL = {VERY_DIFFERENT: ORANGE, SOMEWHAT_DIFFERENT: BLUE, NOT_DIFFERENT: GRAY}
_SEGMENT_COLOR = BLUE
_BASELINE_COLOR = GRAY

# As many as can be told apart in one card of the report.
_MAX_ATTRIBUTES = 15
_MAX_LEVELS = 10
_MAX_ARROWS = 7
_MAX_HEAT_MAP_COLUMNS = 6
_MAX_BINS_WITH_VALUES = 8

# The axis of scores always reaches past both thresholds, so that small scores look small.
_SHORTEST_SCORE_AXIS = 0.4

# A move of less than this share of the baseline is too small to be worth an arrow.
_SMALLEST_ARROW = 0.005

# The characters that fit along a histogram's axis. If the names of all bins take more, only a few bins are named.
_AXIS_CHARACTERS = 60
_BIN_NAME_WIDTH = 14
_FEW_TICKS = 4

# When no bar is higher than this share, whole percentages are too coarse for the ticks.
_LOW_BARS = 0.05


def ranking(result: Comparison) -> Figure:
    """Draw the attributes' scores with their intervals, highest first, without those that another explains."""
    shown = result.attributes[result.attributes["explained_by"].isna()].head(_MAX_ATTRIBUTES)
    axis_label = "score, with its 95% interval"
    if len(shown) < len(result.attributes):
        axis_label += f"; {len(shown)} of {len(result.attributes)}"

    figure, panel = new_figure(height=1.0 + 0.26 * len(shown))
    draw_bars(panel, shown.index, shown["score"], color=shown["label"].map(_COLOR_OF_LABEL).tolist())
    panel.hlines(range(len(shown)), shown["score_low"], shown["score_high"], color=INK, linewidth=1)
    for threshold in (SOMEWHAT_DIFFERENT_FROM, VERY_DIFFERENT_FROM):
        panel.axvline(threshold, color=GRAY, linewidth=0.8, linestyle=":", zorder=0)
    for position, row in enumerate(shown.itertuples()):
        panel.annotate(
            f"{row.score:.2f}",
            (row.score_high, position),
            (3, 0),
            textcoords="offset points",
            va="center",
            fontsize=FONT_SIZE - 1,
            color=INK,
        )
    panel.set_xlim(0, max(_SHORTEST_SCORE_AXIS, shown["score_high"].max() * 1.12))
    panel.set_xlabel(axis_label, fontsize=FONT_SIZE)
    _add_legend(figure, _COLOR_OF_LABEL)
    return with_plain_text(figure)


def group_ranking(result: GroupComparison, group: Hashable) -> Figure:
    """Draw the ranking of one group's attributes."""
    return ranking(result[group])


def scores_by_group(result: GroupComparison) -> Figure:
    """Draw each group's score on the attributes that differ most."""
    scores = result.scores.T
    shown = scores[scores.max().sort_values(ascending=False, kind="stable").index[:_MAX_HEAT_MAP_COLUMNS]]
    texts = shown.map(lambda score: "" if np.isnan(score) else f"{score:.2f}")
    darkest = max(shown.max(axis=None), _SHORTEST_SCORE_AXIS)
    return with_plain_text(heat_map(shown, cell_text=texts, cmap="Blues", vmin=0, vmax=darkest)[0])


def matrix(result: GroupComparison) -> Figure:
    """Draw the total score of every pair of groups."""
    totals = result.matrix
    darkest = max(totals.max(axis=None), 1)  # at least 1, so that groups that are all alike stay pale
    figure, panel = heat_map(totals, cell_text=totals.map("{:.2f}".format), cmap="Blues", vmin=0, vmax=darkest)
    panel.set_xlabel("baseline", fontsize=FONT_SIZE)
    panel.set_ylabel("segment", fontsize=FONT_SIZE)
    return with_plain_text(figure)


def rates(result: Comparison, attribute: Hashable) -> Figure:
    """Draw the rate at which the rows of each band or level are the segment's, beside the overall rate."""
    bands = result.rates(attribute)
    overall = np.average(bands["rate"], weights=bands["rows"])
    bands = bands[bands["rows"] > 0]
    if not result.grid(attribute):
        bands = bands.nlargest(_MAX_LEVELS, "rows").sort_values("rate", ascending=False, kind="stable")
    figure, panel = new_figure(height=max(0.9 + 0.24 * len(bands), 2.4))
    draw_bars(
        panel, bands.index, bands["rate"], texts=[f"{percent(row.rate)} of {row.rows:,}" for row in bands.itertuples()]
    )
    panel.axvline(overall, color=INK, linewidth=1, linestyle=":", zorder=0)
    panel.set_xlim(0, 1.35 * bands["rate"].max())
    panel.set_xticks([tick for tick in panel.get_xticks() if tick <= min(panel.get_xlim()[1], 1)])
    panel.set_xlabel(f"rate (dotted: {percent(overall)} overall)", fontsize=FONT_SIZE)
    panel.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.3g}%")
    return with_plain_text(figure)


def profile(result: Comparison, attribute: Hashable, *, with_arrows: bool = True) -> Figure:
    """Draw the segment's and the baseline's shares of each bin of one attribute."""
    shares = result.profile(attribute)
    grid = result.grid(attribute)  # two axes for a joint attribute, one for an ordered one, and none for categories
    if len(grid) == 2:
        return with_plain_text(_joint_heat_map(shares, grid))

    if not grid and set(shares.index) == {"0", "1"}:  # the bars of 0 would only dwarf those of a rare outcome
        shares = shares.loc[["1"]]
    moves = result.moves_by_position(attribute) if with_arrows else None
    figure = _histogram(shares, moves) if grid else _category_bars(shares)
    segment_name, baseline_name = result.names
    colors = {
        shorten(segment_name, width=32): _SEGMENT_COLOR,
        shorten(baseline_name, width=32) + " ": _BASELINE_COLOR,  # the space keeps equal names apart
    }
    _add_legend(figure, colors)
    return with_plain_text(figure)


def _add_legend(figure: Figure, color_of_entry: dict[str, str]) -> None:
    figure.legend(
        [Patch(color=color) for color in color_of_entry.values()],
        list(color_of_entry),
        loc="outside upper center",
        ncols=len(color_of_entry),
        frameon=False,
        fontsize=8.5,
        handlelength=1,
    )


def _excess(shares: pd.DataFrame) -> np.ndarray:
    """Return the segment's share of each bin minus the baseline's."""
    return (shares["segment"] - shares["baseline"]).to_numpy()


def _category_bars(shares: pd.DataFrame) -> Figure:
    """Draw the levels whose shares differ most, from the segment's largest excess down to its largest deficit."""
    excess = _excess(shares)
    most_different = np.argsort(-np.abs(excess), kind="stable")[:_MAX_LEVELS]
    by_excess = np.argsort(-excess[most_different], kind="stable")
    shown = shares.iloc[most_different[by_excess]]

    figure, panel = new_figure(height=0.8 + 0.42 * len(shown))
    # Both bars start at the level's tick, and the sign of the height puts them on opposite sides of it.
    draw_bars(
        panel,
        shown.index,
        shown["segment"],
        height=-0.36,
        align="edge",
        color=_SEGMENT_COLOR,
        texts=list(map(percent, shown["segment"])),
    )
    draw_bars(
        panel,
        shown.index,
        shown["baseline"],
        height=0.36,
        align="edge",
        color=_BASELINE_COLOR,
        texts=list(map(percent, shown["baseline"])),
    )
    panel.xaxis.set_major_formatter(PercentFormatter(xmax=1))
    if len(shown) < len(shares):
        panel.set_xlabel(f"the {len(shown)} of {len(shares):,} levels that differ most", fontsize=FONT_SIZE)
    return figure


def _histogram(shares: pd.DataFrame, moves: tuple[np.ndarray, np.ndarray, np.ndarray] | None) -> Figure:
    """Draw the bins in their order, with arrows above them for the largest moves from the baseline to the segment."""
    figure, panel = new_figure(height=2.6)
    positions = np.arange(len(shares))
    for side, width, color in (("segment", -0.42, _SEGMENT_COLOR), ("baseline", 0.42, _BASELINE_COLOR)):
        bars = panel.bar(positions, shares[side], width=width, align="edge", color=color)
        if len(shares) <= _MAX_BINS_WITH_VALUES:
            panel.bar_label(bars, list(map(percent, shares[side])), fontsize=FONT_SIZE - 2, color=INK)

    tallest = shares.max(axis=None)
    if moves is not None:
        _draw_moves(panel, moves, bin_count=len(shares), height=tallest * 1.1)
    _name_bins(panel, shares.index)

    # The space above the bars is for the arrows, so it gets no ticks.
    panel.set_ylim(0, tallest * (1.1 if moves is None else 1.48))
    highest_tick = min(tallest * 1.05, 1)
    panel.set_yticks([tick for tick in panel.get_yticks() if tick <= highest_tick])
    panel.yaxis.set_major_formatter(PercentFormatter(xmax=1, decimals=0 if tallest > _LOW_BARS else 1))
    return figure


def _draw_moves(panel: Any, moves: tuple[np.ndarray, np.ndarray, np.ndarray], bin_count: int, height: float) -> None:
    """Draw the largest moves as arcs that start and end at ``height``. A larger move gets a wider line."""
    source, target, flow = moves
    largest_moves = np.argsort(-flow, kind="stable")[:_MAX_ARROWS]
    for move in largest_moves:
        if flow[move] < _SMALLEST_ARROW:
            break
        span = (target[move] - source[move]) / bin_count
        arrow = FancyArrowPatch(
            (source[move], height),
            (target[move], height),
            connectionstyle=f"arc3,rad={_curvature(span)}",
            arrowstyle="-|>",
            mutation_scale=9,
            linewidth=0.6 + 2.2 * flow[move] / flow.max(),
            color=ORANGE,
            alpha=0.8,
        )
        panel.add_patch(arrow)


def _curvature(span: float) -> float:
    """Return the bend of an arrow that crosses ``span`` of the axis, which is negative for one that points left.

    Every arrow arches upward, and a long one is flatter so that it stays inside the panel.
    """
    bend = min(0.5, 0.15 / abs(span))
    return -bend if span > 0 else bend


def _name_bins(panel: Any, names: pd.Index) -> None:
    """Name every bin if the names fit along the axis, and otherwise a few evenly spaced bins at greater length."""
    labels = [shorten(name, _BIN_NAME_WIDTH) for name in names]
    ticks = np.arange(len(names))
    characters_with_gaps = sum(len(label) + 2 for label in labels)
    if characters_with_gaps > _AXIS_CHARACTERS:
        evenly_spaced = np.linspace(0, len(names) - 1, _FEW_TICKS)
        ticks = np.unique(evenly_spaced.round().astype(int))
        labels = [shorten(name) for name in names[ticks]]
    panel.set_xticks(ticks, [_wrapped(label) for label in labels])


def _wrapped(label: str) -> str:
    """Break a long name of a bin between its words."""
    return "\n".join(textwrap.wrap(label, _BIN_NAME_WIDTH - 1, break_long_words=False, break_on_hyphens=False))


def _joint_heat_map(shares: pd.DataFrame, grid: dict[str, list[str]]) -> Figure:
    """Draw where, in the plane of two attributes, the segment has more or less than the baseline."""
    row_attribute, column_attribute = grid
    row_bins, column_bins = grid.values()
    percentage_points = 100 * _excess(shares).reshape(len(row_bins), -1)
    table = pd.DataFrame(percentage_points, index=row_bins, columns=column_bins)
    table = table.iloc[::-1]  # an image has its first row on top, and the lowest bin belongs at the bottom

    # The scale is symmetric, so that white means no difference. It needs a width even if nothing differs.
    limit = np.abs(percentage_points).max() or 1
    figure, panel = heat_map(table, cmap="RdBu", vmin=-limit, vmax=limit)
    figure.set_size_inches(5.6, 4.2)
    panel.set_xlabel(shorten(column_attribute), fontsize=FONT_SIZE)
    panel.set_ylabel(shorten(row_attribute), fontsize=FONT_SIZE)
    panel.set_title("Segment minus baseline, in percentage points", fontsize=FONT_SIZE)
    return figure
