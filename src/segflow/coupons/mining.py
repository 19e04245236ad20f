"""The thresholds with which the command and the back-test mine rules for coupons, and the default assumption.

The command's help shows their defaults, so this module imports no library until rules are mined.
"""

from dataclasses import asdict, dataclass
from typing import Any

lazy import pandas as pd

from segflow.baskets.thresholds import DEFAULT_MAX_CUSTOMER_SHARE
lazy from segflow.baskets.rules import association_rules

DEFAULT_MIN_CONFIDENCE = 0.05
"""A higher confidence leaves many receipts without a coupon."""

DEFAULT_MAX_LENGTH = 3
"""Up to two items on the receipt, and the coupon."""

DEFAULT_MAX_BASKET = 100
"""A few larger baskets, such as wholesale orders, would make most of the rules."""

DEFAULT_ANYWAY = 0.1
"""Of the customers who are inclined to buy an item but do not respond, the share who redeem its coupon all the same."""


@dataclass(frozen=True)
class MiningSettings:
    """The arguments of the same names in :func:`association_rules`."""

    min_support: float | None = None
    min_count: int | None = None
    min_confidence: float = DEFAULT_MIN_CONFIDENCE
    max_length: int | None = DEFAULT_MAX_LENGTH
    max_basket: int | None = DEFAULT_MAX_BASKET
    min_customers: int | str | None = "auto"
    max_customer_share: float = DEFAULT_MAX_CUSTOMER_SHARE

    def rules(self, lines: Any) -> pd.DataFrame:
        """Mine the rules with one consequent and a lift of at least 1."""
        return association_rules(lines, min_lift=1, max_consequents=1, **asdict(self))
