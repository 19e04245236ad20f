"""How a table of customers was made from invoice lines, so that the same table can be made from later ones."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from segflow.errors import InputError

RECENCY, FREQUENCY, SPEND = "recency", "purchase_days", "spend"
SHARE_PREFIX = "share_"
OTHER_SHARE = SHARE_PREFIX + "(other)"

MIN_SPAN_RATIO = 0.8
"""Spans of dates are alike if the shorter is at least this share of the longer, as February is of January."""


@dataclass(frozen=True)
class Recipe:
    """The columns of the lines, the categories that have a column of their own, and the number of days covered."""

    customer: Hashable
    date: Hashable
    quantity: Hashable | None
    price: Hashable | None
    amount: Hashable | None
    category: Hashable | None
    categories: list[str]
    has_other: bool  # whether there is a column for all other categories
    days: int

    @classmethod
    def of_table(cls, table: Any) -> Recipe | None:
        """Return the recipe that ``customer_table`` left on a table, if the table is still one of its kind."""
        stored = table.attrs.get("recipe") if isinstance(table, pd.DataFrame) else None
        return cls(**stored) if isinstance(stored, Mapping) and is_customer_table(table.columns) else None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def roles(self) -> dict[str, Hashable | None]:
        """The column for each role."""
        return {role: getattr(self, role) for role in ("customer", "date", "quantity", "price", "amount", "category")}

    @property
    def share_columns(self) -> list[str]:
        names = [SHARE_PREFIX + category for category in self.categories]
        return sorted([*names, OTHER_SHARE] if self.has_other else names)

    def check_covered(self, days: int) -> None:
        """Refuse a much shorter span of dates, over which every customer would seem to spend and visit less."""
        if days < MIN_SPAN_RATIO * self.days:
            raise InputError(
                f"These lines cover {days:,} days, but the personas were fitted on {self.days:,}, so spend and visits "
                f"would look too low. Put the earlier lines in front of the new ones: the latest {self.days:,} days "
                f"are then used. Or fit the personas on a span of {days:,} days."
            )


def is_customer_table(columns: Any) -> bool:
    """Tell whether columns are those that ``customer_table`` makes."""
    return {RECENCY, FREQUENCY, SPEND} <= set(columns)


def share_columns(columns: Any) -> list[str]:
    """Return the columns of category shares in a table that ``customer_table`` made, and none in any other."""
    is_ours = is_customer_table(columns)
    return [name for name in columns if is_ours and isinstance(name, str) and name.startswith(SHARE_PREFIX)]
