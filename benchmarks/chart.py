"""Draw the performance profile of segflow and POT over the instance library, and each instance's ratio beside it."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.names import OURS
from benchmarks.saved_runs import Family

_OUR_COLOR, _THEIR_COLOR = "#1f6f8b", "#c2571a"
_MARGIN = 1.2  # the factor by which a profile runs on beyond its last step


def draw(library: Sequence[Family], path: Path) -> None:
    """Save the chart. Each family is the library at one size and metric."""
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    _draw_profile(left, np.array([ratio.value for family in library for ratio in family.comparisons[0].ratios]))
    _draw_instances(right, library)
    for panel in (left, right):
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_formatter("")
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def profile(slowdowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the factors at which a solver's profile steps up, and the share of the problems solved within each.

    ``slowdowns`` holds its time over its rival's on each problem. Where it is the faster, it is within a factor of 1.
    """
    over_the_fastest = np.maximum(slowdowns, 1)
    factors = np.union1d([1], over_the_fastest)
    return factors, np.array([np.mean(over_the_fastest <= factor) for factor in factors])


def _draw_profile(panel: Axes, ratios: np.ndarray) -> None:
    end = _MARGIN * max(ratios.max(), 1 / ratios.min(), 2)
    for name, slowdowns, color in [(OURS, 1 / ratios, _OUR_COLOR), ("POT", ratios, _THEIR_COLOR)]:
        factors, shares = profile(slowdowns)
        panel.step([*factors, end], [*shares, 1], where="post", label=name, color=color, linewidth=2)
    panel.set_xscale("log", base=2)
    panel.set(xlim=(1, end), ylim=(0, 1.02), title=f"Performance profile over {len(ratios)} problems")
    panel.set(xlabel="factor over the faster solver's time", ylabel="share of the problems solved within that factor")
    panel.legend(loc="lower right", frameon=False)


def _draw_instances(panel: Axes, library: Sequence[Family]) -> None:
    for family, marker in zip(library, cycle("osD^")):
        ratios = family.comparisons[0].ratios
        values, names = [ratio.value for ratio in ratios], [ratio.case.name for ratio in ratios]
        panel.plot(values, names, marker, markersize=5, alpha=0.8, label=family.name.replace("`", ""))
    panel.axvline(1, color="gray", linewidth=1)
    panel.set_xscale("log", base=2)
    panel.set(xlabel="POT's time over ours", title="Each instance")
    panel.invert_yaxis()
    panel.grid(axis="y", alpha=0.3)
    panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
