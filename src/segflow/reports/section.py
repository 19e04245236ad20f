"""The parts of a report, as the templates ``page.html`` and ``card.html`` take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from matplotlib.figure import Figure

from segflow.reports.canvas import data_url
from segflow.support.display import View


class Tone(StrEnum):
    """How much a verdict or a badge stands out. Each value is a CSS class of the page."""

    PLAIN = ""
    STRONG = "very"
    MODERATE = "somewhat"
    MUTED = "not"


class Finding(NamedTuple):
    """One of the few facts that are listed under a verdict."""

    heading: str
    text: str


@dataclass(frozen=True)
class Card:
    """A box with a title, some paragraphs and a picture, which is a data URL. The badge stands beside the title."""

    title: str
    lines: Sequence[str]
    picture: str = ""
    badge: str = ""
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True, kw_only=True)
class Section:
    """What a report says about one result: the verdict first, and then the evidence.

    Attributes
    ----------
    title, verdict, tone, lead, findings, method
        The first box: the subject, the answer in a few words and its color, a sentence or two about it, the leading
        facts, and how to read the numbers.
    overview
        The card beside that box.
    cards, table, remarks
        What follows below, in this order.
    notes
        What changes no finding. It goes to the foot of the page.
    is_detail
        Whether the section only backs up the one before it. Pockets go between the two.
    """

    title: str
    verdict: str
    tone: Tone = Tone.PLAIN
    lead: str = ""
    findings: Sequence[Finding] = ()
    method: str = ""
    overview: Card | None
    cards: Sequence[Card] = ()
    table: View | None = None
    remarks: Sequence[str] = ()
    notes: Sequence[str] = ()
    is_detail: bool = False


def figure_card(title: str, figure: Figure, *, caption: str = "", badge: str = "", tone: Tone = Tone.PLAIN) -> Card:
    """Return a card that shows a figure. It is rendered at once, so that a long report never holds many figures."""
    lines = [caption] if caption else []
    return Card(title, lines, data_url(figure), badge, tone)
