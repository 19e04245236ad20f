"""The rules that coupons are chosen from, as the command and the back-test mine them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from segflow.baskets.encoding import as_baskets
from segflow.baskets.mining import whole_baskets
from segflow.baskets.rules import association_rules
from segflow.errors import check_count, left_out
from segflow.partitions import is_dask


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
        said = []
        if self.max_basket is not None:
            check_count("max_basket", self.max_basket, 2)
            what = f"from the mining, baskets of over {self.max_basket} items"
            if is_dask(lines):
                whole = whole_baskets(lines, "basket", "item")
                lines, said = whole.map_partitions(partial(_small, self.max_basket), meta=whole), [f"Left out: {what}."]
            else:
                lines = as_baskets(lines)
                small = np.flatnonzero(lines.sizes <= self.max_basket)
                lines, said = lines.take(small), left_out(len(lines) - len(small), what)
        thresholds: dict[str, Any] = {
            "min_count": self.min_count,
            "min_confidence": self.min_confidence,
            "max_length": self.max_length,
        }
        rules = association_rules(lines, self.min_support, min_lift=1, max_consequents=1, **thresholds)
        rules.attrs["notes"] = rules.attrs["notes"] + said
        return rules


def _small(most: int, lines: pd.DataFrame) -> pd.DataFrame:
    found = as_baskets(lines)
    return lines[~lines["basket"].isin(found.names[found.sizes > most])]
