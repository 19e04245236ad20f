"""Rules, their back-test and the coupons together, and how each of those tables is shown."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from segflow.coupons.allocate import allocate_coupons
from segflow.coupons.backtest import RANKINGS, TooFew, backtest_coupons
from segflow.coupons.choose import choose_coupons, qualifying
from segflow.coupons.mining import Mining
from segflow.coupons.offers import coupon_candidates
from segflow.coupons.result import Allocation
from segflow.coupons.views import backtest_view, coupons_view, rules_view
from segflow.support.display import View, records
from segflow.support.partitions import is_dask


@dataclass(frozen=True, eq=False, repr=False)
class Campaign:
    """What ``segflow coupons`` finds."""

    rules: pd.DataFrame
    backtest: pd.DataFrame | None
    coupons: pd.DataFrame
    allocation: Allocation | None
    mining: Mining
    notes: list[str]

    @classmethod
    def plan(
        cls,
        lines: Any,
        receipts: Any,
        mining: Mining,
        rank_by: str = "lift",
        slots: int = 1,
        offers: pd.DataFrame | None = None,
        budget: float | None = None,
        max_prints: int | None = None,
    ) -> "Campaign":
        """Mine ``lines``, and choose the coupons for ``receipts``: by rule, or by value if there are ``offers``."""
        rules, allocation, backtest = mining.rules(lines), None, None
        if offers is None:
            coupons = choose_coupons(rules, receipts, rank_by=rank_by, slots=slots)
        else:
            candidates = coupon_candidates(rules, receipts, offers, per_receipt=max(5, 2 * slots))
            allocation = allocate_coupons(candidates, budget=budget, max_prints=max_prints, slots=slots)
            coupons = allocation.assignments
            coupons.attrs = {
                **candidates.attrs,
                "uncovered": candidates.attrs["receipts"] - coupons["basket"].nunique(),
            }
        notes = [
            *rules.attrs["notes"],
            *coupons.attrs["notes"],
            *([] if offers is None else offers.attrs.get("notes", [])),
        ]
        if is_dask(lines):
            notes.append("There is no back-test for a folder. Run the command on one file of a recent period.")
        else:
            try:
                backtest = backtest_coupons(lines, rank_by=list(dict.fromkeys([rank_by, *RANKINGS])), **asdict(mining))
                notes += [note for note in backtest.attrs["notes"] if "from the mining" not in note]
            except TooFew as error:
                notes.append(str(error))
        return cls(
            qualifying(rules).drop(columns="coupon"), backtest, coupons, allocation, mining, list(dict.fromkeys(notes))
        )

    def results(self) -> list[Any]:
        """Return the parts, for a report."""
        return [
            part
            for part in (self.coupons if self.allocation is None else self.allocation, self.backtest, self.rules)
            if part is not None
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as plain values, ready for JSON."""
        return {
            "settings": asdict(self.mining) | {"min_count": self.rules.attrs["min_count"]},
            "rules": len(self.rules),
            "top_rules": records(self.rules.head(20)),
            "backtest": None if self.backtest is None else records(self.backtest.reset_index()),
            "receipts": self.coupons.attrs["receipts"],
            "uncovered": self.coupons.attrs["uncovered"],
            "prints": {str(coupon): int(count) for coupon, count in self.coupons["coupon"].value_counts().items()},
            "allocation": None if self.allocation is None else self.allocation.to_dict(),
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        views = [rules_view(self.rules, f" and a confidence of at least {self.mining.min_confidence:.0%}")]
        views += [] if self.backtest is None else [backtest_view(self.backtest)]
        views += [
            coupons_view(self.coupons) if self.allocation is None else self.allocation.view(),
            View("", (), (), self.notes),
        ]
        return "\n\n".join(filter(None, (view.text().strip() for view in views)))
