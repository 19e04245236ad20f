"""Withhold coupons from a share of the customers, so that a later comparison can measure what coupons cause."""

import hashlib
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from segflow.errors import InputError, check_count
from segflow.retail.customers import customer_key

_DRAW_BYTES = 8

# What a till would print. These cells are blank in the rows of a customer who is held out.
_PRINTED_COLUMNS = ("coupon", "name", "reason")


@dataclass(frozen=True)
class Holdout:
    """The ``share`` of customers who get no coupon. Each one's lot depends on the ``seed``, and on no one else."""

    share: float
    seed: int = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.share, Real) and 0 < self.share < 1):
            raise InputError(f"holdout must be a share above 0 and below 1, not {self.share!r}. Write 10% as 0.1.")
        check_count("seed", self.seed, 0)

    def rows(self, table: pd.DataFrame) -> np.ndarray:
        """Tell which rows of a table of coupons or candidates are held out. Each guest's basket is another person."""
        if "customer" not in table:
            raise no_customers_error("holdout")
        is_guest = table["customer"].isna().to_numpy()
        is_held_out = np.zeros(len(table), bool)
        for column, rows in (("customer", ~is_guest), ("basket", is_guest)):
            codes, people = pd.factorize(table[column][rows])
            draws = np.array([self._draw(column, person) for person in people.tolist()])
            is_held_out[rows] = draws[codes] < self.share
        return is_held_out

    def _draw(self, kind: str, person: object) -> float:
        """Return a number from 0 to 1 that is the same on every day and every machine."""
        digest = hashlib.sha256(f"{self.seed} {kind} {customer_key(person)}".encode()).digest()
        return int.from_bytes(digest[:_DRAW_BYTES], "big") / 256**_DRAW_BYTES


def no_customers_error(option: str) -> InputError:
    """Say that an option needs to know the customers."""
    return InputError(f"{option} needs the customer of each receipt. Name that column with customer= (--customer).")


def withhold(coupons: pd.DataFrame, is_held_out: np.ndarray) -> pd.DataFrame:
    """Mark some rows in ``holdout``, and move their coupon to ``withheld``, so that no till prints it by mistake."""
    coupon = coupons["coupon"].convert_dtypes() if coupons["coupon"].dtype.kind in "iu" else coupons["coupon"]
    table = coupons.assign(coupon=coupon, holdout=is_held_out, withheld=coupon.where(is_held_out))
    for column in _PRINTED_COLUMNS:
        if column in table:
            table[column] = table[column].mask(is_held_out)
    return table
