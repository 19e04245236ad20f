"""The table that gives each kind of result its plot and its sections of the report."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from segflow.errors import InputError
from segflow.reports import (
    coupon_plots,
    coupon_sections,
    effect_sections,
    match_plots,
    match_sections,
    persona_plots,
    persona_sections,
    segment_plots,
    segment_sections,
    transport_plots,
    transport_sections,
)
from segflow.reports.section import Section
lazy from segflow.coupons.campaign import Campaign


class TableKind(Enum):
    """The results that are plain DataFrames. Each value holds the columns by which that kind is recognized."""

    COUPONS = frozenset({"basket", "coupon", "reason"})
    RULES = frozenset({"antecedents", "consequents", "support", "confidence", "lift"})
    BACKTEST = frozenset({"coverage", "hit_rate", "base_rate", "top_share"})
    POCKETS = frozenset({"conditions", "size", "rate", "rate_low", "base_rate"})
    FRONTIER = frozenset({"at_least", "at_most", "status", "cost", "dual"})
    ITEMSETS = frozenset({"itemsets", "support"})

    @classmethod
    def of(cls, table: pd.DataFrame) -> TableKind | None:
        """Return the first kind whose columns the table has. Coupons come first, as they carry their rule's columns."""
        columns = set(table.columns)
        for kind in cls:
            if kind.value <= columns:
                return kind
        return None


@dataclass(frozen=True)
class Presenter:
    """How one kind of result is shown.

    Attributes
    ----------
    sections
        Takes the result, and returns its sections of the report.
    plot
        Takes the result, and returns its main plot.
    plot_view
        Takes the result and the ``view`` that the caller named, and returns that plot. Without it, ``view`` is ignored.
    """

    sections: Callable[[Any], list[Section]]
    plot: Callable[[Any], Figure] | None = None
    plot_view: Callable[[Any, Hashable], Figure] | None = None


def _campaign_sections(campaign: Campaign) -> list[Section]:
    return [section for part in campaign.results() for section in sections_of(part)]


# A class is listed by its name, so that it need not be imported. Personas would bring in scikit-learn and Campaign
# would bring in Numba, and no other result needs either to be drawn.
PRESENTERS: dict[str | TableKind, Presenter] = {
    "Comparison": Presenter(segment_sections.comparison, segment_plots.ranking, segment_plots.profile),
    "GroupComparison": Presenter(segment_sections.groups, segment_plots.matrix, segment_plots.group_ranking),
    "Match": Presenter(match_sections.match, match_plots.balance),
    TableKind.POCKETS: Presenter(match_sections.pockets, match_plots.pockets),
    "Transport": Presenter(transport_sections.plan, transport_plots.plan, transport_plots.named_view),
    "Personas": Presenter(persona_sections.personas, persona_plots.profiles, persona_plots.named_view),
    "Fitted": Presenter(persona_sections.personas, persona_plots.profiles, persona_plots.named_view),
    "Migration": Presenter(persona_sections.migration, persona_plots.migration),
    "Effect": Presenter(effect_sections.effect, effect_sections.intervals),
    "Allocation": Presenter(coupon_sections.allocation, coupon_plots.allocation),
    "Campaign": Presenter(_campaign_sections),
    TableKind.FRONTIER: Presenter(transport_sections.frontier, transport_plots.frontier),
    TableKind.COUPONS: Presenter(coupon_sections.coupons, coupon_plots.coupons),
    TableKind.RULES: Presenter(coupon_sections.rules, coupon_plots.rules),
    TableKind.BACKTEST: Presenter(coupon_sections.backtest, coupon_plots.backtest),
    TableKind.ITEMSETS: Presenter(coupon_sections.itemsets, coupon_plots.itemsets),
}


def presenter_of(result: object) -> Presenter | None:
    """Look a table up by its kind, and any other result by its class or the nearest base class that is listed."""
    if isinstance(result, pd.DataFrame):
        kind = TableKind.of(result)
        return None if kind is None else PRESENTERS[kind]
    for base in type(result).__mro__:
        if base.__module__.startswith("segflow.") and base.__name__ in PRESENTERS:
            return PRESENTERS[base.__name__]
    return None


def sections_of(result: object) -> list[Section]:
    """Return a result's sections of the report."""
    presenter = presenter_of(result)
    if presenter is None:
        raise InputError(
            f"write_report takes the path first and then segflow's results, not a {type(result).__name__}."
        )
    return presenter.sections(result)
