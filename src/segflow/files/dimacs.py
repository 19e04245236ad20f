"""Read a min-cost-flow problem in the DIMACS format."""

import math
from pathlib import Path

import pandas as pd

from segflow.errors import InputError
from segflow.files.unpacking import read_utf8
from segflow.support.opening import opening

_LAYOUTS = {"p": "p min NODES ARCS", "n": "n NODE SUPPLY", "a": "a SOURCE TARGET LOWER CAPACITY COST"}
_QUOTED_CHARACTERS = 60


class _BadLine(Exception):
    """What is wrong with a line, and what to do about it."""


def read_dimacs(path: Path, encoding: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the table of arcs and the supply of each node. A negative capacity means no limit."""
    with opening(path) as file:
        lines = read_utf8(file, encoding).decode().split("\n")
    problem = _Problem()
    for number, line in enumerate(lines, 1):
        try:
            problem.add(line.lower().split())
        except _BadLine as fault:
            raise InputError(f"{path.name}, line {number} ({line.strip()[:_QUOTED_CHARACTERS]!r}): {fault}") from None
    if problem.node_count is None:
        raise InputError(f"{path.name} has no line {_LAYOUTS['p']!r}. Add it before the nodes and the arcs.")
    if len(problem.arcs) != problem.arc_count:
        raise InputError(
            f"{path.name} announces {problem.arc_count:,} arcs but has {len(problem.arcs):,}. "
            "Check that the file is complete."
        )
    arcs = pd.DataFrame(problem.arcs, columns=["source", "target", "lower", "capacity", "cost"])
    return arcs, pd.Series(problem.supply or {1: 0.0})


class _Problem:
    """The lines that have been read so far."""

    def __init__(self) -> None:
        self.node_count: int | None = None
        self.arc_count = 0
        self.supply: dict[int, float] = {}
        self.arcs: list[tuple[int, int, float, float, float]] = []

    def add(self, words: list[str]) -> None:
        if not words or (words[0].startswith("c") and (self.node_count is not None or "," not in words[0])):
            return
        kind, fields = words[0], words[1:]
        if self.node_count is None and kind != "p":
            raise _BadLine(
                f"a DIMACS file starts with {_LAYOUTS['p']!r}. For a table of arcs, give the table of supplies too."
            )
        if kind not in _LAYOUTS:
            raise _BadLine("a line must start with c, p, n or a.")
        if len(words) != len(_LAYOUTS[kind].split()):
            raise _BadLine(f"this line must read {_LAYOUTS[kind]!r}.")
        if kind == "p":
            self._set_size(*fields)
        elif kind == "n":
            self._add_node(*fields)
        else:
            self._add_arc(*fields)

    def _set_size(self, problem_type: str, nodes: str, arcs: str) -> None:
        if self.node_count is not None:
            raise _BadLine("a file holds one problem. Split it.")
        if problem_type != "min" or not (nodes.isdecimal() and arcs.isdecimal()):
            raise _BadLine(f"only min-cost-flow problems are read, whose line reads {_LAYOUTS['p']!r}.")
        self.node_count, self.arc_count = int(nodes), int(arcs)

    def _add_node(self, node: str, supply: str) -> None:
        if self._node(node) in self.supply:
            raise _BadLine(f"node {node} has a supply already. Keep one line.")
        self.supply[self._node(node)] = _number(supply)

    def _add_arc(self, source: str, target: str, lower: str, capacity: str, cost: str) -> None:
        least, most = _number(lower), _number(capacity)
        if most < 0:
            most = math.inf
        if not 0 <= least <= most:
            raise _BadLine("the lower bound must be between 0 and the capacity.")
        self.arcs.append((self._node(source), self._node(target), least, most, _number(cost)))

    def _node(self, word: str) -> int:
        if not word.isdecimal() or not 1 <= int(word) <= (self.node_count or 0):
            raise _BadLine(f"{word!r} is not a node. They are numbered from 1 to {self.node_count}.")
        return int(word)


def _number(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise _BadLine(f"{word!r} is not a number.")
    return value
