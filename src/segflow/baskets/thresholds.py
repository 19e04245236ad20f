"""The thresholds that make an itemset frequent. The command's help imports this module, so it imports no library."""

from dataclasses import dataclass
from numbers import Real

from segflow.errors import InputError, check_count

DEFAULT_MIN_COUNT = 20
"""The minimum count when no threshold is given. The highest lifts among rarer itemsets are mostly due to chance."""

MOST_AUTO_CUSTOMERS = 10
"""With ``min_customers="auto"``, a rule needs half as many customers as baskets, and at most this many."""

DEFAULT_MAX_CUSTOMER_SHARE = 0.5
"""No one customer may supply most of a rule's baskets."""


@dataclass(frozen=True)
class Thresholds:
    """The arguments of the same names in :func:`frequent_itemsets`, checked."""

    min_support: float | None
    min_count: int | None
    max_length: int | None
    max_basket: int | None

    def __post_init__(self) -> None:
        if self.min_support is not None and not (isinstance(self.min_support, Real) and 0 < self.min_support <= 1):
            raise InputError(
                f"min_support must be a share above 0 and at most 1, not {self.min_support!r}. "
                "For a number of baskets, use min_count."
            )
        counts = {"min_count": self.min_count, "max_length": self.max_length, "max_basket": self.max_basket}
        for name, value in counts.items():
            if value is not None:
                check_count(name, value)

    def min_count_among(self, basket_count: int) -> int:
        """Return the smallest count that reaches both ``min_support`` and ``min_count`` among so many baskets."""
        if self.min_support is None:
            return int(self.min_count or DEFAULT_MIN_COUNT)
        # Start just below the answer and test by division. In floating point 0.28 * 25 is above 7, but 7 / 25 is 0.28.
        count = max(int(self.min_support * basket_count) - 1, 1)
        while basket_count and count / basket_count < self.min_support:
            count += 1
        return max(count, int(self.min_count or 1))
