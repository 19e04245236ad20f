"""Draw the chart of the performance page from the page's own tables."""

import re
from pathlib import Path

from benchmarks.page import blocks
from benchmarks.tables import Table

CHARTED = (
    "Grids",
    "Points",
    "Cost matrices",
    "Side constraints",
    "Special shapes",
    "All pairs",
    "Networks",
    "Sweeps",
    "Comparison",
    "Reading",
    "Personas",
    "Itemsets",
    "Rules",
    "Coupons",
)
_RATIO = re.compile(r"\(\*\*(.+?)\*\*\)")
_LEFT_OUT_OF_LABELS = ("`", "5 candidates each, 200 capped offers, ")
_FASTER, _SLOWER = "#1f6f8b", "#c2571a"


def ratios_to_best_peer(page: str) -> dict[str, float]:
    """Return our speed over the fastest peer's, for each charted case that has a peer."""
    texts = blocks(page)
    best = {}
    for title in CHARTED:
        for case, cells in Table.from_markdown(texts.get(title, "")).cases.items():
            ratios = [float(ratio.replace(",", "")) for ratio in _RATIO.findall(" ".join(cells.values()))]
            if ratios:
                best[_label(title, case)] = min(ratios)
    return best


def draw(ratios: dict[str, float], path: Path) -> None:
    """Save a bar for each ratio, starting from 1 on a logarithmic axis."""
    from matplotlib.figure import Figure  # slow to import, and most runs draw nothing

    figure = Figure(figsize=(9, 0.9 + 0.2 * len(ratios)), layout="constrained")
    panel = figure.subplots()
    colors = [_FASTER if ratio >= 1 else _SLOWER for ratio in ratios.values()]
    panel.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colors)
    panel.axvline(2, color="gray", linestyle=":")
    panel.set(xscale="log", xlabel="our speed / the best peer's", ylim=(len(ratios), -1))
    panel.xaxis.set_major_formatter("{x:g}")
    panel.tick_params(labelsize=8)
    panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def _label(title: str, case: str) -> str:
    for words in _LEFT_OUT_OF_LABELS:
        case = case.replace(words, "")
    return f"{title}: {case}"
