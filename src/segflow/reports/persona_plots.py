"""Plots of personas."""

import textwrap
from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from segflow.errors import check_choice, printable
from segflow.reports.canvas import BLUE, FONT_SIZE, GRAY, INK, ORANGE, heat_map, new_figure, with_plain_text
from segflow.retail.recipe import FREQUENCY, RECENCY, SHARE_PREFIX, SPEND, is_customer_table, share_columns
from segflow.support.display import Shown, number, percent
lazy from segflow.personas.estimator import Personas
lazy from segflow.personas.migration import Migration
lazy from segflow.personas.result import OWN_COLUMNS, SHARE_AT_FIT, SPEND_SHARE, Fitted  # it imports scikit-learn

_MAX_ATTRIBUTES = 6
_NAME_WIDTH = 26
_PLAIN_NAMES: dict[Hashable, str] = {RECENCY: "days since last", FREQUENCY: "purchase days"}


def fitted_of(personas: Personas | Fitted) -> Fitted:
    """Return the findings of an estimator. Those of ``describe`` are findings already."""
    return personas if isinstance(personas, Shown) else personas.result_


def named_view(personas: Personas | Fitted, view: Hashable) -> Figure:
    """Draw the plot that ``view`` names."""
    check_choice("view", view or "profiles", ("profiles", "k"))
    if view == "k":
        return choice_of_k(personas)
    return profiles(personas)


def profiles(personas: Personas | Fitted) -> Figure:
    """Draw each persona's typical values, colored by how far the persona lies above or below the rest."""
    fitted = fitted_of(personas)
    attributes = _most_distinctive_attributes(fitted)
    shares = share_columns(fitted.profiles.columns)
    typical_values = pd.DataFrame(
        {name: fitted.profiles[name].map(_share_text if name in shares else _cell_text) for name in attributes}
    )
    contrasts = fitted.contrasts[attributes].set_axis([_heading(name, shares, fitted) for name in attributes], axis=1)

    figure, panel = heat_map(contrasts, cell_text=typical_values, cmap="RdBu", vmin=-1, vmax=1)
    names = _wrapped_names(fitted)
    panel.set_yticks(range(len(names)), names)
    figure.set_size_inches(2.4 + 0.66 * max(len(attributes), 3), min(1.5 + 0.5 * len(names), 20))
    panel.set_xlabel("blue is above the rest, red below", fontsize=FONT_SIZE)
    return with_plain_text(figure)


def migration(result: Migration) -> Figure:
    """Draw the customers by their persona before and after. The color is their share of the row."""
    counts = result.counts
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).rename(index=result.name)
    figure, panel = heat_map(shares, cell_text=counts.map("{:,}".format), cmap="Blues", vmin=0, vmax=1)
    panel.set_xticks(range(counts.shape[1]), list(map(str, counts.columns)), rotation=0, ha="center")
    panel.set_xlabel("after", fontsize=FONT_SIZE)
    panel.set_ylabel("before", fontsize=FONT_SIZE)
    return with_plain_text(figure)


def sizes(fitted: Fitted) -> Figure:
    """Draw each persona's share of the customers, beside any share of the spend and any share at the fit."""
    series = {
        "share": ("of customers", BLUE),
        SPEND_SHARE: ("of spend", ORANGE),
        SHARE_AT_FIT: ("of customers at the fit", GRAY),
    }
    shown = [column for column in series if column in fitted.profiles]
    positions, height = np.arange(len(fitted.profiles)), 0.8 / len(shown)
    figure, panel = new_figure(height=min(0.9 + max(0.22 * len(shown), 0.48) * len(positions), 20))
    for offset, column in enumerate(shown):
        label, color = series[column]
        bars = panel.barh(positions + offset * height, fitted.profiles[column], height, color=color, label=label)
        panel.bar_label(bars, list(map(percent, fitted.profiles[column])), padding=3, fontsize=FONT_SIZE - 1, color=INK)
    panel.set_yticks(positions + (0.8 - height) / 2, _wrapped_names(fitted))
    panel.invert_yaxis()
    panel.margins(x=0.14)
    panel.set_xticks([])
    figure.legend(loc="outside upper center", ncols=len(shown), frameon=False, fontsize=FONT_SIZE)
    return with_plain_text(figure)


def _wrapped_names(fitted: Fitted) -> list[str]:
    names = [printable(f"{number}: {name}") for number, name in fitted.profiles["name"].items()]
    return [textwrap.fill(name, _NAME_WIDTH, max_lines=3) for name in names]


def _heading(name: Hashable, shares: list[str], fitted: Fitted) -> str:
    if name in shares:
        return str(name).removeprefix(SHARE_PREFIX)
    return _PLAIN_NAMES.get(name, str(name)) if is_customer_table(fitted.profiles.columns) else str(name)


def _share_text(share: float) -> str:
    return "" if np.isnan(share) else percent(share)


def choice_of_k(personas: Personas | Fitted) -> Figure:
    """Draw the elbow curve and the stability for each number of personas, with a band at the chosen number."""
    fitted = fitted_of(personas)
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


def _most_distinctive_attributes(fitted: Fitted) -> list[Hashable]:
    """Return the attributes that have typical values, starting with the one on which a persona stands out most."""
    with_typical_values = fitted.profiles.columns[len(OWN_COLUMNS) :]
    largest_contrast = fitted.contrasts.abs().max()
    ranked = largest_contrast.sort_values(ascending=False, kind="stable").index
    first = [RECENCY, FREQUENCY, SPEND] if is_customer_table(ranked) else []
    return [name for name in dict.fromkeys([*first, *ranked]) if name in with_typical_values][:_MAX_ATTRIBUTES]


def _cell_text(value: object) -> str:
    """Write a typical value briefly enough for a cell of the heat map."""
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m}"
    if isinstance(value, float | np.floating):
        return number(float(value))
    return str(value)
