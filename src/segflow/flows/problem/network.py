"""A checked min-cost-flow problem, from a table of arcs and the supply of each node."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from segflow import models
from segflow.errors import InputError, listing
from segflow.models import inputs
from segflow.models.arcs import Arcs
from segflow.support.checks import amounts, numbers

_REQUIRED_COLUMNS = ["source", "target", "cost"]
_BOUND_COLUMNS = ["capacity", "upper", "lower"]


@dataclass(frozen=True)
class Network:
    """Nodes with their net supply, and the arcs between them. ``table`` has the caller's row for each arc."""

    labels: pd.Index
    net_supply: np.ndarray
    arcs: Arcs
    balance: str
    table: pd.DataFrame

    @classmethod
    def of(cls, arcs: Any, supply: Any, balance: str) -> Network:
        """Check the input, and number the nodes. Nothing shares memory with the caller's arrays."""
        table, by_node = _existing_arcs(arcs), _supply_by_node(supply)
        mentions = [np.asarray(nodes, object) for nodes in (table["source"], table["target"], by_node.index)]
        node_of_mention, nodes = pd.factorize(np.concatenate(mentions))
        tail, head, node_of_amount = np.split(node_of_mention, [len(table), 2 * len(table)])
        net_supply = np.bincount(node_of_amount, amounts("supply", by_node, signed=True), len(nodes))
        capacity = _bound(table, "upper" if "upper" in table else "capacity")
        network = Arcs(tail, head, numbers("cost", table["cost"]).copy(), capacity, _bound(table, "lower"))
        labels = pd.Index(nodes.tolist(), tupleize_cols=False)
        inputs.check_bounds(network, labels, labels)
        return cls(
            labels, inputs.net_amounts(net_supply, balance), network, balance, table[["source", "target"]].copy()
        )

    def names(self) -> list[Hashable]:
        """Name the nodes as the model does."""
        return inputs.node_names("supply", self.labels, len(self.labels))

    def model(self, *, mutable: bool = True) -> pyo.ConcreteModel:
        """Build the min-cost-flow model."""
        arcs = self.arcs
        return models.min_cost_flow(
            self.net_supply,
            arcs.tail,
            arcs.head,
            arcs.cost,
            arcs.capacity,
            lower=arcs.lower,
            balance=self.balance,
            nodes=self.labels,
            mutable=mutable,
        )


def with_columns_named(arcs: Any, names: dict[str, Hashable]) -> Any:
    """Give each role's column its usual name. It may be a level of the index."""
    named = {role: name for role, name in names.items() if name is not None}
    if not named or not isinstance(arcs, pd.DataFrame):
        return arcs
    try:
        columns = {
            role: arcs[name] if name in arcs else arcs.index.get_level_values(name) for role, name in named.items()
        }
    except KeyError, IndexError:
        raise InputError(f"arcs lacks one of {listing(named.values())}, as a column and in its index.") from None
    return arcs.drop(columns=list(named.values()), errors="ignore").assign(**columns)


def _check_columns(arcs: pd.DataFrame) -> None:
    """Refuse a table of arcs that lacks a column, or has one that would be passed over by mistake."""
    if not arcs.columns.is_unique or not set(_REQUIRED_COLUMNS) <= set(arcs):
        raise InputError(
            f"arcs needs the columns {listing(_REQUIRED_COLUMNS)}, each once, but has {listing(arcs)}. "
            "Name other columns, or levels of the index, with source=, target= and cost=."
        )
    if "capacity" in arcs and "upper" in arcs:
        raise InputError("arcs has both 'capacity' and 'upper', which mean the same. Drop one.")
    unused = (
        arcs.drop(columns=_REQUIRED_COLUMNS + _BOUND_COLUMNS, errors="ignore").infer_objects().select_dtypes("number")
    )
    if len(unused.columns) and len(arcs.columns.intersection(_BOUND_COLUMNS)) < 2:
        raise InputError(
            f"arcs has numbers under {listing(unused)}, which may be a bound on the flow. "
            "Name such a column with capacity= or lower=, or drop it."
        )


def _existing_arcs(arcs: Any) -> pd.DataFrame:
    """Check the table, and leave out the arcs whose cost is ``inf``."""
    if not isinstance(arcs, pd.DataFrame):
        raise InputError(
            f"arcs must be a DataFrame with the columns {listing(_REQUIRED_COLUMNS)}, not a {type(arcs).__name__}."
        )
    _check_columns(arcs)
    inputs.check_size(len(arcs), "Merge nodes, or drop the arcs that cannot be used.")
    if arcs[["source", "target"]].isna().any(axis=None):
        raise InputError("arcs has a missing source or target. Drop or complete those rows.")
    exists = numbers("cost", arcs["cost"], allow_inf=True) < np.inf
    lower = _bound(arcs, "lower")
    if lower is not None and lower[~exists].any():
        rows = listing(arcs.index[~exists & (lower > 0)])
        raise InputError(f"arcs has a lower bound where the cost is inf, in the rows {rows}. Give those arcs a cost.")
    return arcs[exists]


def _supply_by_node(supply: Any) -> pd.Series:
    try:
        by_node = pd.Series(supply, dtype=object)
    except TypeError, ValueError:
        raise InputError("supply must map each node to its amount, negative for a demand.") from None
    by_node = by_node.set_axis(by_node.index.to_flat_index())
    if not by_node.index.is_unique or by_node.index.hasnans:
        raise InputError("supply must name each node once, and none may be missing.")
    return by_node


def _bound(table: pd.DataFrame, column: str) -> np.ndarray | None:
    return inputs.limits(column, table[column], (len(table),)).copy() if column in table else None
