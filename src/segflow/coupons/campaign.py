"""Plan a campaign, as ``segflow coupons`` does: mine the rules, choose the coupons, and run the back-test."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from segflow.coupons.allocate import allocate_coupons
from segflow.coupons.backtest import RANKINGS, TooFewBaskets, evaluate, split_by_time
from segflow.coupons.campaign_json import campaign_dict
from segflow.coupons.choose import choose_coupons, qualifying_rules
from segflow.coupons.mining import MiningSettings
from segflow.coupons.offers import coupon_candidates
from segflow.coupons.result import Allocation
from segflow.coupons.views import campaign_text
from segflow.support.notes import Inherited, Note, notes_on, worded
from segflow.support.partitions import is_dask

# A receipt needs more candidates than it has slots, so that others can step in when a coupon reaches a limit.
_CANDIDATES_PER_SLOT = 2
_MIN_CANDIDATES = 5


@dataclass(frozen=True)
class NoBacktestForFolder(Note):
    """The lines are a Dask DataFrame, and the back-test needs them in memory."""

    def __str__(self) -> str:
        return "There is no back-test for a folder. Run the command on one file of a recent period."


@dataclass(frozen=True, eq=False, repr=False)
class Campaign:
    """What ``segflow coupons`` finds. There is an ``allocation`` only if there are offers."""

    rules: pd.DataFrame
    backtest: pd.DataFrame | None
    coupons: pd.DataFrame
    allocation: Allocation | None
    mining: MiningSettings
    notes: list[str]

    @classmethod
    def plan(
        cls,
        lines: Any,
        receipts: Any,
        mining: MiningSettings,
        rank_by: str = "lift",
        slots: int = 1,
        offers: pd.DataFrame | None = None,
        budget: float | None = None,
        max_prints: int | None = None,
    ) -> "Campaign":
        """Mine ``lines``, and choose the coupons for ``receipts``: by rule, or by value if there are ``offers``."""
        rules = mining.rules(lines)
        if offers is None:
            allocation = None
            coupons = choose_coupons(rules, receipts, rank_by=rank_by, slots=slots)
            coupon_notes = notes_on(coupons)
        else:
            allocation = _allocate(rules, receipts, offers, slots, budget, max_prints)
            coupons = allocation.assignments
            coupon_notes = notes_on(coupons) + notes_on(offers)
        backtest, backtest_notes = _backtest(lines, mining, rank_by)

        # When the receipts are the mined lines themselves, the notes on reading them come twice.
        sentences = worded(notes_on(rules) + coupon_notes + backtest_notes)
        notes = list(dict.fromkeys(sentences))
        usable_rules = qualifying_rules(rules).drop(columns="coupon")
        return cls(usable_rules, backtest, coupons, allocation, mining, notes)

    def results(self) -> list[Any]:
        """Return the parts in the order in which a report shows them."""
        coupons = self.coupons if self.allocation is None else self.allocation
        if self.backtest is None:
            return [coupons, self.rules]
        return [coupons, self.backtest, self.rules]

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as plain values, ready for JSON."""
        return campaign_dict(self)

    def __repr__(self) -> str:
        return campaign_text(self)


def _allocate(
    rules: pd.DataFrame, receipts: Any, offers: pd.DataFrame, slots: int, budget: float | None, max_prints: int | None
) -> Allocation:
    """Allocate coupons by value. The assignments get the same ``attrs`` as a table from :func:`choose_coupons`."""
    per_receipt = max(_MIN_CANDIDATES, _CANDIDATES_PER_SLOT * slots)
    candidates = coupon_candidates(rules, receipts, offers, per_receipt=per_receipt)
    allocation = allocate_coupons(candidates, budget=budget, max_prints=max_prints, slots=slots)
    uncovered = candidates.attrs["receipts"] - allocation.assignments["basket"].nunique()
    allocation.assignments.attrs = {**candidates.attrs, "uncovered": uncovered}
    return allocation


def _backtest(lines: Any, mining: MiningSettings, rank_by: str) -> tuple[pd.DataFrame | None, list[Note]]:
    """Return the back-test and the notes on its split, or None and a note that says why there is none.

    The notes on its mining are not returned, because the campaign has its own for all of the lines.
    """
    if is_dask(lines):
        return None, [NoBacktestForFolder()]
    try:
        split = split_by_time(lines)
    except TooFewBaskets as error:
        return None, [Inherited(str(error))]
    rankings = [rank_by, *(name for name in RANKINGS if name != rank_by)]
    return evaluate(split, mining, rankings), split.notes
