"""The rules that coupons are chosen from, as the command and the back-test mine them."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from segflow.baskets.rules import association_rules


@dataclass(frozen=True)
class Mining:
    """Thresholds. Baskets of over ``max_basket`` items are left out: a few wholesale orders would make most rules."""

    min_support: float | None = None
    min_count: int | None = None
    min_confidence: float = 0.05
    max_length: int | None = 3
    max_basket: int | None = 100

    def rules(self, lines: Any) -> pd.DataFrame:
        """Mine the rules with one consequent and a lift of at least 1."""
        return association_rules(lines, min_lift=1, max_consequents=1, **asdict(self))
