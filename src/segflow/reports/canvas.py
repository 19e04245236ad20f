"""What all plots share: the colors, the figure, and the rule that a user's words stay text."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text

from segflow.errors import printable

ACCENT, BASE, INK, WARM = "#1f6f8b", "#b9c2c9", "#22303a", "#c2571a"
TONES = {"very different": WARM, "somewhat different": ACCENT, "not different": BASE}


class Picture(Figure):
    """A figure that pyplot does not track, and that a notebook shows all the same."""

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=130)
        return stream.getvalue()


def canvas(height: float, width: float = 5.2, columns: int = 1) -> tuple[Figure, Any]:
    """Return a new figure and its axes, in the house style."""
    figure = Picture(figsize=(width, height), layout="constrained")
    axes = figure.subplots(1, columns)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["left", "bottom"]].set_color(BASE)
        panel.tick_params(colors=INK, labelsize=9, length=0)
    return figure, axes


def short(label: object, width: int = 26) -> str:
    """Cut a label to fit beside an axis."""
    text = printable(label)
    return text if len(text) <= width else text[: width - 1] + "\u2026"


def finished(figure: Figure) -> Figure:
    """Keep Matplotlib from reading dollar signs as mathematics."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure


def bars(panel: Any, names: Sequence[object], values: Any, **style: Any) -> None:
    """Draw horizontal bars, the first on top."""
    panel.barh(np.arange(len(names)), values, **{"height": 0.68, "color": ACCENT, **style})
    panel.set_yticks(np.arange(len(names)), [short(name) for name in names])
    panel.set_ylim(len(names) - 0.4, -0.6)


def heat_map(table: pd.DataFrame, cells: pd.DataFrame | None, **colors: Any) -> tuple[Figure, Any]:
    """Draw a table as colors, with ``cells`` written on it where they fit."""
    rows, columns = table.shape
    figure, panel = canvas(min(1.3 + 0.34 * rows, 12), min(max(2.0 + 0.62 * columns, 5.2), 12))
    image = panel.imshow(table.to_numpy(float), aspect="auto", **colors)
    size = 9 if max(rows, columns) <= 35 else 5
    panel.set_xticks(
        range(columns), [short(name, 18) for name in table.columns], rotation=30, ha="right", fontsize=size
    )
    panel.set_yticks(range(rows), [short(name) for name in table.index], fontsize=size)
    panel.spines[:].set_visible(False)
    if cells is None or columns > 15 or rows > 35:
        figure.colorbar(image)
    else:
        for (i, j), cell in np.ndenumerate(cells.to_numpy()):
            dark = sum(image.to_rgba(table.iat[i, j])[:3]) < 1.5 and pd.notna(table.iat[i, j])
            panel.text(j, i, short(cell, 10), ha="center", va="center", fontsize=8, color="white" if dark else INK)
    return figure, panel


def data_url(figure: Figure) -> str:
    """Return a figure as an SVG image, whose text the browser sets in any script."""
    stream = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "segflow"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()
