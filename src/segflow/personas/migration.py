"""Who moved to which persona between two periods, who is new and who is gone."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from segflow.columns.kinds import Column
from segflow.columns.names import compact_name, find_column
from segflow.errors import InputError, listing
from segflow.personas.assignment import persona_of_rows
from segflow.personas.describe.profiles import SPEND_NAMES
from segflow.personas.result import Fitted
from segflow.retail.customers import customer_key
from segflow.retail.roles import candidates
from segflow.support.display import Shown, View, number, percent, records
from segflow.support.notes import left_out, notes_on

NEW, GONE = "new", "gone"
SPEND_COLUMNS = ["spend_before", "spend_after"]

_FLOWS_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Migration(Shown):
    """The personas of the customers in two periods.

    Attributes
    ----------
    customers
        A row for each customer: the persona ``before``, or ``"new"``; the persona ``after``, or ``"gone"``; and
        ``spend_before`` and ``spend_after`` if the tables have a column of spend.
    names
        The name of each persona.
    """

    customers: pd.DataFrame
    names: list[str]
    notes: list[str]

    @classmethod
    def of(cls, fitted: Fitted, before: pd.DataFrame, after: pd.DataFrame, customer: Hashable | None) -> Migration:
        """Label two tables that have a row for each customer, and join them."""
        notes = notes_on(before) + notes_on(after)
        first = _labeled(fitted, "before", before, customer, notes)
        second = _labeled(fitted, "after", after, customer, notes)
        if first.index.dtype != second.index.dtype:  # as with 17850 in one export and "17850.0" in the other
            first, second = first.rename(index=customer_key), second.rename(index=customer_key)
        both = pd.merge(first, second, how="outer", left_index=True, right_index=True)
        if len(both) == len(first) + len(second):
            raise InputError("No customer is in both periods. Check that both tables name their customers alike.")
        both = both.fillna({"before": NEW, "after": GONE} | dict.fromkeys(SPEND_COLUMNS, 0))
        spend = SPEND_COLUMNS if set(SPEND_COLUMNS) <= set(both) else []
        return cls(both[["before", "after", *spend]], fitted.profiles["name"].tolist(), list(dict.fromkeys(notes)))

    @cached_property
    def flows(self) -> pd.DataFrame:
        """A row for each pair of ``before`` and ``after``, largest first, with its ``customers`` and any spend."""
        flows = self.customers.assign(customers=1).groupby(["before", "after"], sort=False, as_index=False).sum()
        order = ["before", "after", "customers", *self.customers.columns[2:]]
        return flows[order].sort_values("customers", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """The customers by their persona before (rows, with ``"new"``) and after (columns, with ``"gone"``)."""
        personas = range(len(self.names))
        cells = pd.MultiIndex.from_product([[*personas, NEW], [*personas, GONE]])
        counts = self.flows.set_index(["before", "after"])["customers"].reindex(cells, fill_value=0)
        axes = pd.Index([*personas, NEW], name="before"), pd.Index([*personas, GONE], name="after")
        return pd.DataFrame(counts.to_numpy().reshape(len(axes[0]), -1), *axes)

    @property
    def moved(self) -> int:
        """The number of customers who are in both periods, with another persona."""
        in_both = self.counts.to_numpy()[:-1, :-1]
        return int(in_both.sum() - in_both.trace())

    def name(self, persona: Any) -> str:
        """Return a persona's number and name, or the word for those who are new or gone."""
        return persona if isinstance(persona, str) else f"{persona}: {self.names[persona]}"

    def sentences(self) -> tuple[str, str]:
        """Say how many changed persona, and how many are new and gone."""
        in_both = self.counts.to_numpy()[:-1, :-1].sum()
        share = percent(self.moved / in_both)
        return (
            f"{self.moved:,} of the {in_both:,} customers in both periods ({share}) changed persona.",
            f"New: {self.counts.loc[NEW].sum():,}. Gone: {self.counts[GONE].sum():,}.",
        )

    def view(self) -> View:
        """Describe the result for printing, with the largest flows of those who did not stay."""
        changes = self.flows[self.flows["before"] != self.flows["after"]].head(_FLOWS_SHOWN)
        rows = [
            (f"{customers:,}", *map(number, spend), f"{self.name(before)} \N{RIGHTWARDS ARROW} {self.name(after)}")
            for before, after, customers, *spend in changes.itertuples(index=False)
        ]
        header = [name.replace("_", " ") for name in changes.columns[2:]]
        return View(" ".join(self.sentences()), [*header, "from, to"], rows, self.notes)

    def to_dict(self) -> dict[str, Any]:
        """Return the flows as plain values, ready for JSON."""
        totals = {"moved": self.moved, NEW: int(self.counts.loc[NEW].sum()), GONE: int(self.counts[GONE].sum())}
        return {**totals, "flows": records(self.flows), "notes": self.notes}


def _labeled(fitted: Fitted, period: str, table: pd.DataFrame, customer: Any, notes: list[str]) -> pd.DataFrame:
    """Return the persona and any spend of each customer, who is the index."""
    people = _people(period, table, customer)
    labeled = pd.DataFrame({period: persona_of_rows(table, fitted).to_numpy(object)}, people, dtype=object)
    spend = next((name for name in table if compact_name(name) in SPEND_NAMES), None)
    if spend is not None:
        labeled[f"spend_{period}"] = np.asarray(Column(spend, "numeric").read(table[spend]))
    notes += left_out(int(people.isna().sum()), f"rows of {period} with no customer")
    labeled = labeled[people.notna()]
    if labeled.index.has_duplicates:
        repeated = listing(labeled.index[labeled.index.duplicated()].unique(), 3)
        raise InputError(f"{period} must have one row for each customer, but has more for {repeated}. Sum them up.")
    return labeled


def _people(period: str, table: pd.DataFrame, customer: Any) -> pd.Index:
    """Return who each row is: by the column that is given, a named index, or the column that is named like it."""
    if customer is not None and customer not in table.index.names:
        return pd.Index(table[find_column(table, customer, f"customer, in {period}")])
    if customer is None and table.index.name is None:
        if columns := candidates(table.columns, "customer"):
            return pd.Index(table[max(columns, key=lambda name: table[name].nunique())])
        if table.index.equals(pd.RangeIndex(len(table))):
            raise InputError(f"{period} does not say who its customers are. Name that column with customer=.")
    return table.index
