"""The first half of a campaign: mine the rules, and run the back-test."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from segflow.coupons.backtest import RANKINGS, TooFewBaskets, evaluate, split_by_time
from segflow.coupons.choose import qualifying_rules
from segflow.coupons.mining import MiningSettings
from segflow.coupons.terms import Terms
from segflow.retail.purchases import labels
from segflow.support.partitions import is_dask


@dataclass(frozen=True, eq=False)
class Rulebook:
    """The rules that can give a coupon, their back-test, and the notes on its split or on why there is none."""

    rules: pd.DataFrame
    backtest: pd.DataFrame | None
    mining: MiningSettings
    rank_by: str
    notes: list[str]

    @classmethod
    def mine(cls, lines: Any, mining: MiningSettings, rank_by: str = "lift", terms: Terms | None = None) -> Rulebook:
        """Mine the lines. With the ``terms`` of offers, the back-test is of those offers, and first by their value."""
        rules = qualifying_rules(mining.rules(lines)).drop(columns="coupon")
        rankings = dict.fromkeys([rank_by if terms is None else "value", *RANKINGS])
        backtest, notes = _backtest(lines, mining, list(rankings), terms)
        return cls(rules, backtest, mining, rank_by, list(notes))

    def for_receipts(self, without: list[Any]) -> Rulebook:
        """Drop the saved rules that lead to some items, and the notes on the lines that were mined."""
        rules = self.rules[~labels(consequent for (consequent,) in self.rules["consequents"].tolist()).isin(without)]
        rules.attrs["notes"] = []
        note = f"The rules and any back-test are as they were saved, from {rules.attrs['baskets']:,} earlier baskets."
        return replace(self, rules=rules, notes=[note])

    def backtest_of(self, ranking: str) -> pd.DataFrame | None:
        """Return the back-test with a ranking first, or None if it does not hold for that ranking."""
        table = self.backtest
        if table is None or ranking not in table.index or ("value" in table.index and ranking != "value"):
            return None
        return table.loc[[ranking, *table.index.drop(ranking)]]


def _backtest(
    lines: Any, mining: MiningSettings, rankings: list[str], terms: Terms | None
) -> tuple[pd.DataFrame | None, list[str]]:
    if is_dask(lines):
        return None, ["There is no back-test for a folder. Run the command on one file of a recent period."]
    try:
        split = split_by_time(lines, with_customers=mining.min_customers is not None)
    except TooFewBaskets as error:
        return None, [str(error)]
    table = evaluate(split, mining, rankings, terms=terms)
    table.attrs["notes"] = list(split.notes)  # the rules have their own notes on the mining, for all of the lines
    return table, split.notes
