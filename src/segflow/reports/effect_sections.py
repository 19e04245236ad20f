"""What the report says and draws about an effect."""

import numpy as np
from matplotlib.figure import Figure

from segflow.effects.result import CANNOT_TELL, Effect
from segflow.reports.canvas import BLUE, FONT_SIZE, GRAY, INK, new_figure, shorten, with_plain_text
from segflow.reports.section import Finding, Section, Tone, figure_card
from segflow.support.display import View

_BY_LOT = "This holds if a lot decided who was treated. Each interval holds the true effect 95 times in 100."
_BY_MATCHING = "No lot was drawn, so a difference in any column that is not held equal may pass for an effect."


def intervals(result: Effect) -> Figure:
    """Draw the effect with its interval, for all rows and in each segment."""
    rows = [("all", result.difference, result.low, result.high)]
    if result.by is not None:
        rows += [(f"{row.column}: {row.segment}", row.difference, row.low, row.high) for row in result.by.itertuples()]
    scale = 100 if result.is_rate else 1
    figure, panel = new_figure(height=1.0 + 0.42 * len(rows))
    panel.axvline(0, color=INK, linewidth=1, linestyle=":")
    for position, (_, difference, low, high) in enumerate(rows):
        if np.isnan(difference):
            continue
        color = GRAY if low <= 0 <= high else BLUE
        panel.hlines(position, scale * low, scale * high, color=color, linewidth=3)
        panel.plot(scale * difference, position, "o", color=color, markersize=8)
        text, place = result.amount(difference, signed=True), (scale * difference, position)
        panel.annotate(text, place, (0, 7), textcoords="offset points", ha="center", fontsize=FONT_SIZE - 1, color=INK)
    panel.set_yticks(range(len(rows)), [shorten(row[0]) for row in rows])
    panel.set_ylim(len(rows) - 0.5, -0.7)
    panel.margins(x=0.1)
    unit = ", in points" if result.is_rate else ""
    panel.set_xlabel(f"change in {shorten(result.outcome)}{unit} (95% interval)", fontsize=FONT_SIZE)
    return with_plain_text(figure)


def effect(result: Effect) -> list[Section]:
    """Give the verdict, the figures and their intervals."""
    segments = result.figures_by_segment()
    section = Section(
        title=f"{result.names[0]} ({result.sizes[0]:,} rows) against {result.names[1]} ({result.sizes[1]:,})",
        verdict=result.headline,
        tone=Tone.MUTED if result.verdict == CANNOT_TELL else Tone.PLAIN,
        lead=" ".join(result.caveats()),
        findings=[Finding(heading.capitalize(), text) for heading, text in result.figures()],
        method=_BY_LOT if result.match is None else _BY_MATCHING,
        overview=figure_card("The effect", intervals(result)),
        table=View("By segment", ("segment", "effect (95% interval)"), segments) if segments else None,
        notes=result.notes,
    )
    return [section]
