"""Plots of personas."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from segflow.personas.naming import OWN_COLUMNS
from segflow.reports.canvas import ACCENT, BASE, INK, WARM, canvas, finished, heat_map
from segflow.segments.bins import number

if TYPE_CHECKING:
    from segflow.personas.result import Fitted

_ATTRIBUTES = 20


def choice_of_k(fitted: "Fitted") -> Figure:
    """Draw the elbow and the stability for each k, with the chosen one marked."""
    figure, (elbow, stable) = canvas(3.0, 5.6, columns=2)
    scores = fitted.scores
    elbow.plot([1, *scores.index], [0, *scores["ss_ratio"]], "o-", color=ACCENT, markersize=3)
    elbow.set_title("Variance explained", fontsize=10)
    for name, label, color in (
        ("stability", "centers", INK),
        ("adjusted_rand", "Rand index", ACCENT),
        ("jaccard", "weakest persona", WARM),
    ):
        stable.plot(scores.index, scores[name], "o-", color=color, markersize=3, label=label)
    stable.set_title("Stability in resamples", fontsize=10)
    stable.legend(frameon=False, fontsize=8, loc="lower right")
    for panel in (elbow, stable):
        panel.axvline(len(fitted.centers), color=BASE, linewidth=6, alpha=0.5, zorder=0)
        panel.set(xlabel="k", ylim=(0, 1.04))
        panel.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    return finished(figure)


def heat(fitted: "Fitted") -> Figure:
    """Draw each persona's typical values, colored by how far it lies above or below the rest."""
    contrasts = fitted.contrasts.T
    shown = [
        name
        for name in contrasts.abs().max(axis=1).sort_values(ascending=False, kind="stable").index
        if name in fitted.profiles.columns[len(OWN_COLUMNS) :]
    ]
    cells = pd.DataFrame({name: fitted.profiles[name].map(_brief) for name in shown[:_ATTRIBUTES]}).T
    table = contrasts.loc[cells.index].set_axis(
        [f"{k} ({share:.0%})" for k, share in fitted.profiles["share"].items()], axis=1
    )
    figure, panel = heat_map(table, cells, cmap="RdBu", vmin=-1, vmax=1)
    panel.set_xlabel("persona: blue is above the rest, red below", fontsize=9)
    return finished(figure)


def _brief(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m}"
    return "" if pd.isna(value) else number(float(value)) if isinstance(value, float | np.floating) else str(value)
