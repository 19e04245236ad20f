"""Plots of personas."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from segflow.errors import check_choice
from segflow.reports.canvas import BLUE, FONT_SIZE, GRAY, INK, ORANGE, heat_map, new_figure, with_plain_text
from segflow.segments.bins import number
from segflow.support.display import percent

if TYPE_CHECKING:
    from segflow.personas.estimator import Personas
    from segflow.personas.result import Fitted

_MAX_ATTRIBUTES = 20


def named_view(personas: "Personas", view: Hashable) -> Figure:
    """Draw the plot that ``view`` names."""
    check_choice("view", view or "profiles", ("profiles", "k"))
    if view == "k":
        return choice_of_k(personas)
    return profiles(personas)


def profiles(personas: "Personas") -> Figure:
    """Draw each persona's typical values, colored by how far the persona lies above or below the rest."""
    fitted = personas.result_
    attributes = _most_distinctive_attributes(fitted)
    typical_values = pd.DataFrame({name: fitted.profiles[name].map(_cell_text) for name in attributes}).T

    headings = [f"{persona} ({percent(share)})" for persona, share in fitted.profiles["share"].items()]
    contrasts = fitted.contrasts.T.loc[typical_values.index].set_axis(headings, axis="columns")

    figure, panel = heat_map(contrasts, cell_text=typical_values, cmap="RdBu", vmin=-1, vmax=1)
    panel.set_xlabel("persona: blue is above the rest, red below", fontsize=FONT_SIZE)
    return with_plain_text(figure)


def choice_of_k(personas: "Personas") -> Figure:
    """Draw the elbow curve and the stability for each number of personas, with a band at the chosen number."""
    fitted = personas.result_
    scores = fitted.scores
    figure, (elbow, stability) = new_figure(height=3.0, width=5.6, columns=2)

    # The curve starts at a single persona, which explains none of the variance.
    elbow.plot([1, *scores.index], [0, *scores["ss_ratio"]], "o-", color=BLUE, markersize=3)
    elbow.set_title("Variance explained", fontsize=10)

    stability.plot(scores.index, scores["stability"], "o-", color=INK, markersize=3, label="centers")
    stability.plot(scores.index, scores["adjusted_rand"], "o-", color=BLUE, markersize=3, label="Rand index")
    stability.plot(scores.index, scores["jaccard"], "o-", color=ORANGE, markersize=3, label="weakest persona")
    stability.set_title("Stability in resamples", fontsize=10)
    stability.legend(frameon=False, fontsize=8, loc="lower right")

    chosen_k = len(fitted.centers)
    for panel in (elbow, stability):
        panel.axvline(chosen_k, color=GRAY, linewidth=6, alpha=0.5, zorder=0)
        panel.set(xlabel="k", ylim=(0, 1.04))
        panel.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    return with_plain_text(figure)


def _most_distinctive_attributes(fitted: "Fitted") -> list[Hashable]:
    """Return the attributes that have typical values, starting with the one on which a persona stands out most."""
    from segflow.personas.result import OWN_COLUMNS  # it imports scikit-learn, which other plots do not need

    with_typical_values = fitted.profiles.columns[len(OWN_COLUMNS) :]
    largest_contrast = fitted.contrasts.abs().max()
    ranked = largest_contrast.sort_values(ascending=False, kind="stable").index
    return [name for name in ranked if name in with_typical_values][:_MAX_ATTRIBUTES]


def _cell_text(value: object) -> str:
    """Write a typical value briefly enough for a cell of the heat map."""
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m}"
    if isinstance(value, float | np.floating):
        return number(float(value))
    return str(value)
