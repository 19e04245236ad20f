"""The second half of a campaign, as ``segflow coupons`` plans it: choose the coupons from a rulebook."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.coupons.choose import choose_coupons
from segflow.coupons.holdout import withhold
from segflow.coupons.mining import MiningSettings
from segflow.coupons.offers import coupon_candidates
from segflow.coupons.rulebook import Rulebook
from segflow.coupons.views import backtest_view, coupons_view, holdout_remarks, rules_view
from segflow.retail.item_names import names_on
from segflow.support.display import View, percent, records
from segflow.support.notes import notes_on
lazy from segflow.coupons.allocation.allocate import allocate_coupons  # Pyomo takes a second to import
lazy from segflow.coupons.allocation.result import Allocation

# A receipt needs more candidates than it has slots, so that others can step in when a coupon reaches a limit.
_CANDIDATES_PER_SLOT = 2
_MIN_CANDIDATES = 5

_TOP_RULES = 20  # in the JSON


@dataclass(frozen=True, kw_only=True)
class Policy:
    """The arguments of the same names in ``choose_coupons``, ``coupon_candidates`` and ``allocate_coupons``."""

    rank_by: str = "lift"
    slots: int = 1
    max_repeats: int | None = None
    printed: pd.DataFrame | None = None
    holdout: float | None = None
    seed: int = 0
    offers: pd.DataFrame | None = None
    anyway: float | None = None
    budget: float | None = None
    max_prints: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Campaign:
    """What ``segflow coupons`` finds. There is an ``allocation`` only if there are offers."""

    rules: pd.DataFrame
    backtest: pd.DataFrame | None
    coupons: pd.DataFrame
    allocation: "None | Allocation"  # noqa: UP037, RUF036 - a dataclass looks the first name up, which imports Pyomo
    mining: MiningSettings
    notes: list[str]

    @classmethod
    def plan(cls, book: Rulebook, receipts: Any, policy: Policy) -> Campaign:
        """Choose the coupons for the receipts: by rule, or by value if there are offers."""
        if policy.offers is None:
            coupons, allocation = _choose(book.rules, receipts, policy), None
        else:
            coupons, allocation = _allocate(book.rules, receipts, policy.offers, policy)
        backtest = book.backtest_of(policy.rank_by if allocation is None else "value")

        # When the receipts are the mined lines themselves, the notes on reading them come twice.
        coupons.attrs["notes"] = list(dict.fromkeys(notes_on(book.rules) + notes_on(coupons)))
        return cls(book.rules, backtest, coupons, allocation, book.mining, coupons.attrs["notes"] + book.notes)

    def results(self) -> list[Any]:
        """Return the parts in the order in which a report shows them."""
        return [part for part in (self.coupons, self.allocation, self.backtest) if part is not None]

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as plain values, ready for JSON."""
        rules, backtest, coupons, allocation = self.rules, self.backtest, self.coupons, self.allocation
        settings = asdict(self.mining)
        settings["min_count"] = rules.attrs["min_count"]  # the count that was used, also where none was given
        prints = coupons["coupon"].value_counts()
        names = names_on(rules)
        return {
            "settings": settings,
            "rules": len(rules),
            "top_rules": records(rules.head(_TOP_RULES)),
            "backtest": None if backtest is None else records(backtest.reset_index()),
            "receipts": coupons.attrs["receipts"],
            "uncovered": coupons.attrs["uncovered"],
            "prints": {str(coupon): int(count) for coupon, count in prints.items()},
            "names": {str(coupon): name for coupon in prints.index if (name := names.name(coupon))},
            "withheld": int(coupons["coupon"].isna().sum()),
            "allocation": None if allocation is None else allocation.to_dict(),
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        """Lay out the rules, the back-test, the coupons and the notes, one below the other."""
        thresholds = f" and a confidence of at least {percent(self.mining.min_confidence)}"
        views = [rules_view(self.rules, thresholds)]
        if self.backtest is not None:
            views.append(backtest_view(self.backtest))
        remarks = self.notes
        if self.allocation is None:
            views.append(coupons_view(self.coupons))
        else:
            views.append(self.allocation.view())
            remarks = holdout_remarks(self.coupons) + remarks
        views.append(View(headline="", header=(), rows=(), remarks=remarks))
        blocks = [view.text().strip() for view in views]
        return "\n\n".join(block for block in blocks if block)


def _choose(rules: pd.DataFrame, receipts: Any, policy: Policy) -> pd.DataFrame:
    return choose_coupons(
        rules,
        receipts,
        rank_by=policy.rank_by,
        slots=policy.slots,
        max_repeats=policy.max_repeats,
        printed=policy.printed,
        holdout=policy.holdout,
        seed=policy.seed,
    )


def _allocate(
    rules: pd.DataFrame, receipts: Any, offers: pd.DataFrame, policy: Policy
) -> tuple[pd.DataFrame, Allocation]:
    """Allocate coupons by value. Return them also as a table like that of :func:`choose_coupons`."""
    candidates = coupon_candidates(
        rules,
        receipts,
        offers,
        anyway=policy.anyway,
        per_receipt=max(_MIN_CANDIDATES, _CANDIDATES_PER_SLOT * policy.slots),
        max_repeats=policy.max_repeats,
        printed=policy.printed,
    )
    allocation = allocate_coupons(
        candidates,
        budget=policy.budget,
        max_prints=policy.max_prints,
        slots=policy.slots,
        holdout=policy.holdout,
        seed=policy.seed,
    )
    coupons = allocation.assignments.copy()
    if allocation.withheld is not None:
        both = pd.concat([coupons, allocation.withheld]).sort_index()
        coupons = withhold(both, np.asarray(both.index.isin(allocation.withheld.index)))
    coupons.attrs = {
        **allocation.assignments.attrs,
        "notes": notes_on(candidates) + notes_on(offers),
        "uncovered": candidates.attrs["receipts"] - coupons["basket"].nunique(),
    }
    return coupons, allocation
