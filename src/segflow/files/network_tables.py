"""Read a min-cost-flow problem from a table of arcs and a table of supplies. An error names the row at fault."""

import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from segflow.columns import numbers
from segflow.columns.names import MAX_LISTED_COLUMNS, compact_name, find_column, is_key, similar_column
from segflow.columns.text import Text, level_keys, lowered
from segflow.errors import InputError, listing
from segflow.files.options import ReadOptions
from segflow.files.read import read_columns
from segflow.files.totals import TOTAL
from segflow.support.notes import notes_on
from segflow.support.partitions import check_in_memory

_ARC_COLUMNS = {
    "source": ["source", "from", "origin", "tail"],
    "target": ["target", "to", "destination", "head"],
    "cost": ["cost", "unitcost"],
    "capacity": ["capacity", "upper"],
    "lower": ["lower"],
}
_SUPPLY_COLUMNS = {"node": ["node", "name", "id"], "supply": ["supply", "amount"], "demand": ["demand"]}
_NODE_ROLES = ("source", "target", "node")
_NO_VALUE = ["", "-", "n/a", "na", "nan", "none", "null"]


def read_network(
    arcs_path: Path, supply_path: Path, given: dict[str, Any], reading: ReadOptions
) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """Return the arcs and the supplies as ``min_cost_flow`` takes them, and the reader's notes.

    ``given`` names the columns of some roles, and lists under "ignore" those to pass over.
    """
    arc_table = _Table(arcs_path, _ARC_COLUMNS, ["source", "target", "cost"], given, reading)
    arcs = _arcs(arc_table)
    nodes = pd.unique(arcs[["source", "target"]].to_numpy().ravel())
    if reading.totals is None and any(map(TOTAL.fullmatch, nodes)):
        reading = replace(reading, totals="refuse")
    if reading.names is not None:
        reading = replace(reading, names=["node", "supply"])
    supply_table = _Table(supply_path, _SUPPLY_COLUMNS, ["node"], given, reading)
    supply = _supply(supply_table)
    _check_spellings(arc_table, arcs, nodes, supply.index)
    return arcs, _in_spelling_of(nodes, supply_table, supply), notes_on(arc_table.cells) + notes_on(supply_table.cells)


class _Table:
    """A file's cells, and the column that fills each role."""

    def __init__(
        self,
        path: Path,
        usual_names: dict[str, list[str]],
        needed: list[str],
        given: dict[str, Any],
        reading: ReadOptions,
    ) -> None:
        self.path, self._reading = path, reading
        self.column_of: dict[str, Hashable] = {}

        def choose(header: list[Hashable]) -> tuple[list[Hashable], list[Hashable]]:
            header = [name for name in header if similar_column(given["ignore"], name) is None]
            self._find_columns(header, usual_names, needed, given)
            numeric = [name for role, name in self.column_of.items() if role not in _NODE_ROLES]
            return header, [name for name in header if name not in numeric]

        self.cells, self._place = read_columns(path, choose, reading)
        check_in_memory(self.cells, f"{path} is a folder. Name one file.")
        self._refuse_unused_numbers([f"--{role}" for role in usual_names if role not in self.column_of])

    def _find_columns(
        self, header: list[Hashable], usual_names: dict[str, list[str]], needed: list[str], given: dict[str, Any]
    ) -> None:
        self.column_of = {role: find_column(header, given[role], f"--{role}") for role in usual_names if given[role]}
        free = [name for name in header if name not in self.column_of.values()]
        for role in [role for role in usual_names if not given[role]]:
            found = [column for column in free if compact_name(column) in usual_names[role]]
            if role == "node":
                found = [column for column in found if compact_name(column) == role] or found
            if len(found) > 1 or (role in needed and not found):
                raise InputError(
                    f"{self.path.name} needs a column named {role!r}, and only one, but has "
                    f"{listing(found or header, MAX_LISTED_COLUMNS)}. Name it with --{role}."
                )
            if found:
                self.column_of[role] = found[0]

    def _refuse_unused_numbers(self, free_options: list[str]) -> None:
        """Ask about a column of numbers that has no role, while a role has no column. Keys are exempt."""
        for name, cells in self.cells.drop(columns=list(self.column_of.values())).items():
            if free_options and not is_key(name) and name != "column 1" and _are_numbers(cells):
                raise InputError(
                    f"{self.path.name} has numbers under {name!r}, which could change the answer. "
                    f"Name the column with {' or '.join(free_options)}, or leave it out with --ignore."
                )

    def refuse(self, is_faulty: Any, fault: str) -> None:
        """Raise an error about the first row that is at fault, if any is."""
        for row in np.flatnonzero(is_faulty).tolist():
            nodes = [self.cells[self.column_of[role]].iloc[row] for role in _NODE_ROLES if role in self.column_of]
            described = " to ".join("?" if pd.isna(node) else str(node).strip() for node in nodes)
            raise InputError(f"{self._place(row)} ({described}): {fault}")

    def nodes(self, role: str) -> pd.Series:
        names = self.cells[self.column_of[role]].astype("string").str.strip().fillna("")
        self.refuse(names == "", f"the {role} is blank. Fill it in, or delete the row.")
        return names.astype(object)

    def numbers(self, role: str, *, if_blank: float | None) -> np.ndarray:
        """Return a column of numbers. A blank cell is ``if_blank``, or an error without it."""
        cells = self.cells[self.column_of[role]]
        is_numeric = cells.dtype.kind in "iuf"
        values = cells.to_numpy(float, na_value=np.nan) if is_numeric else np.full(len(cells), np.nan)
        if not np.isnan(values).any():
            return values
        # The reader takes a stray word among numbers for a blank, which here would lift a bound in silence.
        typed = self._as_typed(role)
        is_blank = typed.str.lower().isin(_NO_VALUE).to_numpy()
        is_stray = ~is_blank & np.isnan(values)
        if not is_numeric:
            readings = numbers.readings(pa.array(typed.str.lower().tolist(), pa.large_string()))
            is_word = is_stray & np.isnan(list(readings.values())).all(axis=0)
            is_stray = is_word if is_word.any() else is_stray
        self.refuse(is_stray, f"the {role} {typed.iloc[is_stray.argmax()]!r} is not a plain number. Correct it.")
        if if_blank is None:
            self.refuse(is_blank, f"the {role} is blank. Fill it in, or delete the row.")
        return np.where(is_blank, if_blank or 0.0, values)

    def _as_typed(self, role: str) -> pd.Series:
        column = [self.column_of[role]]
        cells = read_columns(self.path, lambda _: (column, column), self._reading).table[column[0]]
        return cells.astype("string").str.strip().fillna("")


def _are_numbers(cells: pd.Series) -> bool:
    """Tell whether most of the distinct values of a column are numbers."""
    fits = np.isfinite(list(numbers.readings(lowered(Text.of(cells).values)).values())).any(axis=0)
    return bool(2 * fits.sum() >= fits.size > 0)


def _arcs(table: _Table) -> pd.DataFrame:
    arcs = pd.DataFrame({"source": table.nodes("source"), "target": table.nodes("target")})
    arcs["cost"] = table.numbers("cost", if_blank=None)
    table.refuse(arcs["cost"] == -np.inf, "the cost is minus infinity. Give a finite cost.")
    for role, no_bound in (("capacity", np.inf), ("lower", 0.0)):
        if role in table.column_of:
            arcs[role] = table.numbers(role, if_blank=no_bound)
            table.refuse(arcs[role] < 0, f"the {role} is negative. Leave the cell blank for no bound.")
    if "lower" in arcs:
        is_too_high = (arcs["lower"] > arcs.get("capacity", np.inf)) | (arcs["lower"] == np.inf)
        table.refuse(is_too_high, "the lower bound is above the capacity. Correct one of them.")
        table.refuse((arcs["lower"] > 0) & (arcs["cost"] == np.inf), "an arc with a lower bound needs a finite cost.")
    return arcs


def _supply(table: _Table) -> pd.Series:
    """Return each node's supply less its demand. With both columns, a node leaves one of them blank."""
    roles = [role for role in ("supply", "demand") if role in table.column_of]
    if not roles:
        raise InputError(f"{table.path.name} needs a column of supplies, negative for a demand. Name it with --supply.")
    nodes = table.nodes("node")
    table.refuse(nodes.duplicated(), "this node has a row already. Keep one.")
    net = np.zeros(len(nodes))
    for role in roles:
        amounts = table.numbers(role, if_blank=0.0 if len(roles) == 2 else None)
        table.refuse(np.isinf(amounts), f"the {role} is infinite. Give a number, and use --balance if totals differ.")
        if len(roles) == 2:
            table.refuse(
                amounts < 0, f"the {role} is negative. Beside each other, supply and demand are both positive."
            )
        net += amounts if role == "supply" else -amounts
    return pd.Series(net, pd.Index(nodes))


def _check_spellings(table: _Table, arcs: pd.DataFrame, names: np.ndarray, listed: pd.Index) -> None:
    """Refuse names that differ only in their spelling, unless the table of supplies lists each as a node."""
    first_spelling: dict[str, str] = {}
    for name, key in zip(names, _keys(names), strict=True):
        other = first_spelling.setdefault(key, name)
        if other != name and not (name in listed and other in listed):
            table.refuse(
                (arcs["source"] == name) | (arcs["target"] == name),
                f"{name!r} is spelled {other!r} elsewhere. Use one spelling, or list both in the table of supplies.",
            )


def _keys(names: Any) -> list[str]:
    """Return text that is equal for names that differ only in case or spacing, or as 2 and 2.0 do."""
    return [re.sub(r"^(\d+)[.,]0+$", r"\1", key) for key in level_keys(names)]


def _in_spelling_of(names: np.ndarray, table: _Table, supply: pd.Series) -> pd.Series:
    known, spelling_of = set(names), dict(zip(_keys(names), names, strict=True))
    keys = _keys(supply.index)
    nodes = pd.Index([n if n in known else spelling_of.get(key, n) for n, key in zip(supply.index, keys, strict=True)])
    table.refuse(nodes.duplicated(), "this node has a row already, in another spelling. Keep one.")
    table.refuse(~nodes.isin(known) & (supply != 0), "no arc has this node. Check its spelling, or add its arcs.")
    return supply.set_axis(nodes)
