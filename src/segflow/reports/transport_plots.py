"""The plots of a transport plan, and of how it was found."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from segflow.errors import check_choice
from segflow.flows.result import Transport
from segflow.reports.canvas import BLUE, FONT_SIZE, INK, ORANGE, new_figure, shorten, with_plain_text

# The names of more nodes than this would overlap in one column.
_MAX_NAMED_NODES = 25
_GAP_BEFORE_NAME = 0.04

# With more arcs than this, lines and dots shrink so that they do not cover each other.
_MAX_FULL_SIZE_ARCS = 30


class _Arcs(NamedTuple):
    """Where the arcs of a plan are drawn. Both arrays have a row of x and y for each arc."""

    starts: np.ndarray
    ends: np.ndarray


def plan(result: Transport) -> Figure:
    """Draw a line for each arc that carries flow. A larger flow gets a wider line."""
    figure, panel = new_figure(height=4.0)
    arcs = _lay_out(panel, result)

    flow = result.plan["flow"].to_numpy()
    relative_flow = flow / flow.max() if len(flow) else flow
    scale = 1.0
    if len(flow) > _MAX_FULL_SIZE_ARCS:
        scale = (_MAX_FULL_SIZE_ARCS / len(flow)) ** 0.5

    lines = list(np.stack([arcs.starts, arcs.ends], axis=1))
    panel.add_collection(LineCollection(lines, linewidths=0.3 + 5 * scale * relative_flow, color=INK, alpha=0.35))
    for points, color in ((arcs.starts, BLUE), (arcs.ends, ORANGE)):
        panel.scatter(points[:, 0], points[:, 1], s=2 + 40 * scale, color=color, zorder=3)
    panel.set_title(f"Total cost {result.cost:.6g}: from blue to orange", fontsize=10)
    return with_plain_text(figure)


def named_view(result: Transport, view: Hashable) -> Figure:
    """Draw the plan or the convergence."""
    views = {"plan": plan, "convergence": convergence}
    check_choice("view", view, views)
    return views[str(view)](result)


def convergence(result: Transport) -> Figure:
    """Draw the cost and the proven bound of each round."""
    figure, panel = new_figure(height=3.2)
    history = result.stats.history
    for column, label, color in (("objective", "cost of the plan", BLUE), ("bound", "proven bound", ORANGE)):
        panel.plot(history["round"], history[column], marker="o", markersize=3, color=color, label=label)
    panel.set(xlabel="round", ylabel="cost")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.legend(frameon=False)
    panel.set_title(f"Cost {result.cost:.6g}, and no plan under {result.bound:.6g}", fontsize=10)
    return with_plain_text(figure)


def frontier(table: pd.DataFrame) -> Figure:
    """Draw the cost against the bound that varies. Bounds without a plan are marked on the axis."""
    figure, panel = new_figure(height=3.2)
    bound = max(("at_least", "at_most"), key=lambda name: (table[name].nunique(), np.isfinite(table[name]).sum()))
    table = table.sort_values(bound)
    panel.plot(table[bound], table["cost"], marker="o", markersize=4, color=BLUE)
    for status, rows in table[table["cost"].isna()].groupby("status"):
        on_axis = {"transform": panel.get_xaxis_transform(), "clip_on": False}
        panel.plot(rows[bound], np.zeros(len(rows)), "x", label=str(status).replace("_", " "), **on_axis)
        panel.legend(frameon=False)
    panel.set(xlabel=bound.replace("_", " "), ylabel="cost")
    return with_plain_text(figure)


def _lay_out(panel: Any, result: Transport) -> _Arcs:
    """Put points on a line or in a plane at their coordinates, and all other nodes in two columns."""
    sources, targets = result.plan["source"], result.plan["target"]
    if result.points is not None:
        source_points, target_points = result.points
        starts = source_points[result.supply_duals.index.get_indexer(sources)]
        ends = target_points[result.demand_duals.index.get_indexer(targets)]
        dimensions = source_points.shape[1]
        if dimensions == 1:
            return _on_two_lines(panel, starts, ends)
        if dimensions == 2:
            return _Arcs(starts, ends)
    return _in_two_columns(panel, sources, targets)


def _on_two_lines(panel: Any, source_x: np.ndarray, target_x: np.ndarray) -> _Arcs:
    """Put the sources on a line above that of the targets."""
    panel.set_yticks([0, 1], ["to", "from"])
    return _Arcs(
        starts=np.column_stack([source_x, np.ones(len(source_x))]),
        ends=np.column_stack([target_x, np.zeros(len(target_x))]),
    )


def _in_two_columns(panel: Any, sources: pd.Series, targets: pd.Series) -> _Arcs:
    """Put the sources on the left and the targets on the right, with their names on the outside."""
    starts = _column_of_nodes(panel, sources, x=0, name_x=-_GAP_BEFORE_NAME, name_alignment="right")
    ends = _column_of_nodes(panel, targets, x=1, name_x=1 + _GAP_BEFORE_NAME, name_alignment="left")
    panel.set(xlim=(-0.5, 1.5), ylim=(0, 1))
    panel.axis("off")
    return _Arcs(starts, ends)


def _column_of_nodes(panel: Any, nodes: pd.Series, *, x: float, name_x: float, name_alignment: str) -> np.ndarray:
    """Space the distinct nodes evenly from the top down, name them if they are few, and return each entry's point."""
    codes, names = pd.factorize(nodes)
    heights = 1 - (np.arange(len(names)) + 0.5) / max(len(names), 1)
    if len(names) <= _MAX_NAMED_NODES:
        for height, name in zip(heights, names, strict=True):
            panel.text(name_x, height, shorten(name, width=14), ha=name_alignment, va="center", fontsize=FONT_SIZE)
    return np.column_stack([np.full(len(nodes), x), heights[codes]])
