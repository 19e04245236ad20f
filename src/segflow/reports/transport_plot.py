"""The plot of a transport plan."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from segflow.flows.result import Transport
from segflow.reports.canvas import ACCENT, INK, WARM, canvas, finished, short

_NAMED = 25


def plan(result: Transport) -> Figure:
    """Draw a line for each flow, as wide as the flow is large: on the map for points in a plane, else in two rows."""
    figure, panel = canvas(4.0)
    source, target, flow = (result.plan[name] for name in ("source", "target", "flow"))
    dimensions = 0 if result.points is None else result.points[0].shape[1]
    if result.points is not None and dimensions <= 2:
        starts, ends = result.points[0][source], result.points[1][target]
        if dimensions == 1:
            starts, ends = np.c_[starts, np.ones(len(flow))], np.c_[ends, np.zeros(len(flow))]
            panel.set_yticks([0, 1], ["to", "from"])
    else:
        sides = []
        for x, labels in enumerate((source, target)):
            rank, names = pd.factorize(labels)
            height = 1 - (np.arange(len(names)) + 0.5) / max(len(names), 1)
            sides.append(np.c_[np.full(len(flow), x), height[rank]])
            for y, name in zip(height, names, strict=True) if len(names) <= _NAMED else ():
                panel.text(1.08 * x - 0.04, y, short(name, 14), ha="left" if x else "right", va="center", fontsize=9)
        starts, ends = sides
        panel.set(xlim=(-0.5, 1.5), ylim=(0, 1))
        panel.axis("off")
    weight, crowd = flow.to_numpy() / (flow.max() if len(flow) else 1), min(1, (30 / max(len(flow), 1)) ** 0.5)
    panel.add_collection(
        LineCollection(
            list(np.stack([starts, ends], axis=1)), linewidths=0.3 + 5 * crowd * weight, color=INK, alpha=0.35
        )
    )
    for places, color in ((starts, ACCENT), (ends, WARM)):
        panel.scatter(*places.T, s=2 + 40 * crowd, color=color, zorder=3)
    panel.set_title(f"Total cost {result.cost:.6g}: from blue to orange", fontsize=10)
    return finished(figure)
