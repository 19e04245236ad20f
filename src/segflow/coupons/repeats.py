"""The cap on how often one customer gets the same coupon."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from segflow.columns.names import check_table, find_column, similar_column
from segflow.coupons.holdout import no_customers_error
from segflow.errors import InputError, check_count
from segflow.retail.customers import customer_keys
from segflow.retail.purchases import Baskets, labels
from segflow.retail.spellings import find_spelled


class Quota(NamedTuple):
    """Each person may get each coupon ``most`` times. ``used`` counts the times so far, by person and by coupon."""

    most: int
    person_of_receipt: np.ndarray
    used: sparse.csr_array


@dataclass(frozen=True)
class RepeatCap:
    """The arguments ``max_repeats`` and ``printed`` of :func:`choose_coupons`, checked."""

    most: int
    customers: pd.Index  # of each earlier print, by customer_key
    coupons: pd.Index  # of each earlier print

    @classmethod
    def checked(cls, max_repeats: int | None, printed: Any) -> RepeatCap | None:
        """Return the cap, or None if there is none."""
        if max_repeats is None:
            if printed is not None:
                raise InputError("printed counts toward max_repeats (--max-repeats). Give that too.")
            return None
        check_count("max_repeats", max_repeats)
        if printed is None or (isinstance(printed, pd.DataFrame) and not len(printed)):
            return cls(max_repeats, labels([]), labels([]))
        printed = check_table("printed", printed)
        customer, coupon = (find_column(printed, name, "a column of printed") for name in ("customer", "coupon"))
        withheld = similar_column(printed.columns, "withheld")
        if withheld is not None:  # these count too, so that both groups are capped alike
            printed = printed.assign(**{coupon: printed[coupon].astype(object).fillna(printed[withheld])})
        prints = printed[[customer, coupon]].dropna()
        return cls(max_repeats, labels(customer_keys(prints[customer])), labels(prints[coupon].tolist()))

    def notes(self, customers: pd.Index) -> list[str]:
        """Say so if the earlier prints are for none of these customers."""
        if self.customers.empty or self.customers.isin(customer_keys(customers.dropna().unique())).any():
            return []
        return ["No customer in printed is on these receipts, so it caps nothing. Check that both name them alike."]

    def quota(self, receipts: Baskets, items: pd.Index) -> Quota:
        """Count the earlier prints of these ``items`` for the people behind the receipts."""
        if receipts.customers is None:
            raise no_customers_error("max_repeats")
        people = receipts.people
        is_known = receipts.customers.notna()
        person_by_key = pd.Series(people[is_known], labels(customer_keys(receipts.customers[is_known])))
        person_by_key = person_by_key[~person_by_key.index.duplicated()]
        rows = person_by_key.reindex(self.customers, fill_value=-1).to_numpy()
        codes, coupons = pd.factorize(self.coupons)
        columns = find_spelled(items, coupons)[codes]

        is_relevant = (rows >= 0) & (columns >= 0)
        rows, columns = rows[is_relevant], columns[is_relevant]
        person_count = people.max(initial=-1) + 1
        used = sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape=(person_count, len(items)))
        return Quota(self.most, people, used)
