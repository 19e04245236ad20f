"""What all plots share: the colors, the figure, bar charts and heat maps, and the rule that labels stay plain text."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.text import Text

from segflow.errors import printable

BLUE = "#1f6f8b"
GRAY = "#b9c2c9"
INK = "#22303a"
ORANGE = "#c2571a"

FONT_SIZE = 9

# Sizes of figures are in inches. The usual width suits one card of the report.
_USUAL_WIDTH = 5.2
_LARGEST_SIDE = 12

# Past these counts a heat map's cells are too small to write in, and it gets a color bar instead.
_MAX_WRITTEN_ROWS = 35
_MAX_WRITTEN_COLUMNS = 15

# Past this many rows or columns, a heat map's labels would overlap at the usual font size.
_MAX_FULL_SIZE_LABELS = 35
_SMALL_FONT_SIZE = 5

# Red, green and blue add up to 3 in white. On a color with less than half of that, white text reads better.
_DARK_BELOW = 1.5


class Picture(Figure):
    """A figure that pyplot does not track, and that a notebook shows all the same."""

    def _repr_png_(self) -> bytes:
        stream = io.BytesIO()
        self.savefig(stream, format="png", dpi=130)
        return stream.getvalue()


def new_figure(*, height: float, width: float = _USUAL_WIDTH, columns: int = 1) -> tuple[Figure, Any]:
    """Return a figure in the style of all plots, and its panel, or an array of panels if there are several columns."""
    figure = Picture(figsize=(width, height), layout="constrained")
    panels = figure.subplots(1, columns)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["left", "bottom"]].set_color(GRAY)
        panel.tick_params(colors=INK, labelsize=FONT_SIZE, length=0)
    return figure, panels


def shorten(label: object, width: int = 26) -> str:
    """Cut a label to at most ``width`` characters, so that it fits beside an axis."""
    text = printable(label)
    if len(text) <= width:
        return text
    return text[: width - 1] + "\N{HORIZONTAL ELLIPSIS}"


def with_plain_text(figure: Figure) -> Figure:
    """Keep Matplotlib from reading the dollar signs in a finished figure's labels as mathematics."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure


def draw_bars(
    panel: Any,
    names: Sequence[object],
    values: Any,
    *,
    color: str | list[str] = BLUE,
    height: float = 0.68,
    align: str = "center",
    texts: Sequence[str] = (),
) -> None:
    """Draw horizontal bars, with the first on top, and with ``texts`` at their ends."""
    positions = np.arange(len(names))
    bars = panel.barh(positions, values, height=height, color=color, align=align)
    if texts:
        panel.bar_label(bars, texts, padding=3, fontsize=FONT_SIZE - 1, color=INK)
        panel.margins(x=0.14)
    panel.set_yticks(positions, [shorten(name) for name in names])
    panel.set_ylim(bottom=len(names) - 0.4, top=-0.6)


def heat_map(
    values: pd.DataFrame, *, cell_text: pd.DataFrame | None = None, cmap: str, vmin: float, vmax: float
) -> tuple[Figure, Any]:
    """Return a figure and its panel that show a table as colors, with ``cell_text`` written on it if that fits."""
    rows, columns = values.shape
    height = min(1.3 + 0.34 * rows, _LARGEST_SIDE)
    width = min(max(2.0 + 0.62 * columns, _USUAL_WIDTH), _LARGEST_SIDE)
    figure, panel = new_figure(height=height, width=width)
    image = panel.imshow(values.to_numpy(float), aspect="auto", cmap=cmap, vmin=vmin, vmax=vmax)

    font_size = FONT_SIZE if max(rows, columns) <= _MAX_FULL_SIZE_LABELS else _SMALL_FONT_SIZE
    column_labels = [shorten(name, width=18) for name in values.columns]
    row_labels = [shorten(name) for name in values.index]
    panel.set_xticks(range(columns), column_labels, rotation=30, ha="right", fontsize=font_size)
    panel.set_yticks(range(rows), row_labels, fontsize=font_size)
    panel.spines[:].set_visible(False)

    has_room_for_text = rows <= _MAX_WRITTEN_ROWS and columns <= _MAX_WRITTEN_COLUMNS
    if cell_text is not None and has_room_for_text:
        for (row, column), text in np.ndenumerate(cell_text.to_numpy()):
            color = _text_color(image, values.iat[row, column])
            panel.text(column, row, shorten(text, width=10), ha="center", va="center", fontsize=8, color=color)
    else:
        figure.colorbar(image)
    return figure, panel


def _text_color(image: AxesImage, value: Any) -> str:
    """Return a color that can be read on a heat map's cell. A cell without a value is blank."""
    red, green, blue, _alpha = image.to_rgba(value)
    is_dark = pd.notna(value) and red + green + blue < _DARK_BELOW
    return "white" if is_dark else INK


def data_url(figure: Figure) -> str:
    """Return a figure as an SVG image inside a URL. The same figure gives the same bytes on every run."""
    settings: dict[Any, str] = {
        "svg.fonttype": "none",  # keep text as text, because the browser has fonts for more languages than Matplotlib
        "svg.hashsalt": "segflow",  # without a fixed salt, the elements get random ids
    }
    stream = io.BytesIO()
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()
