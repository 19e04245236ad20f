"""Find the codes that are spellings of one item, such as ``85049g`` and ``85049G``.

Two codes are one item if they differ only in case or spacing, unless their names differ by more than that.
"""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from segflow.columns.text import level_keys
from segflow.retail.purchases import labels

_SPACE_BESIDE_NO_DIGITS = re.compile(r"(?<!\d) | (?!\d)")  # one between two digits tells 1 12 from 11 2


class Names(NamedTuple):
    """The names of one item, as keys: those in the lines, from the commonest down, and any in a catalog."""

    in_lines: list[str]
    in_catalog: list[str]

    def differ_from(self, other: Names) -> bool:
        """Tell whether one source never gives either item the other's usual name. Sources word names differently."""
        named_by_both = [(mine, theirs) for mine, theirs in zip(self, other, strict=True) if mine and theirs]
        return any(mine[0] not in theirs and theirs[0] not in mine for mine, theirs in named_by_both)

    def joined_with(self, other: Names) -> Names:
        """Return the names of an item that has taken in another spelling."""
        return Names(self.in_lines + other.in_lines, self.in_catalog + other.in_catalog)


def spelling_keys(values: Iterable[Hashable]) -> pd.Index:
    """Return text that is equal for values that differ only in case, in spacing, or in type, as 7 and "7" do."""
    return labels(_SPACE_BESIDE_NO_DIGITS.sub("", key) for key in level_keys(values))


def find_spelled(known: pd.Index, wanted: pd.Index) -> np.ndarray:
    """Return the position of each wanted label among the known ones: its own, or its only other spelling's, or -1."""
    positions = labels(known).get_indexer(labels(wanted))
    is_missing = positions < 0
    if is_missing.any():
        keys = spelling_keys(known)
        unambiguous = np.flatnonzero(~keys.duplicated(keep=False))
        found = keys[unambiguous].get_indexer(spelling_keys(wanted[is_missing]))
        positions[is_missing] = np.append(unambiguous, -1)[found]
    return positions


def usual_spellings(
    codes: Sequence[Hashable], in_lines: Sequence[list[str]] | None = None, in_catalog: Sequence[str] | None = None
) -> np.ndarray:
    """Return, for each code, the position of the first code that is the same item. The other lists hold their names."""
    usual = np.arange(len(codes))
    keys = spelling_keys(codes)
    lookalikes = np.flatnonzero(keys.duplicated(keep=False)).tolist()
    items_by_key: dict[str, dict[int, Names]] = {}
    for position, key in zip(lookalikes, keys[lookalikes], strict=True):
        own = Names(
            _name_keys(in_lines[position] if in_lines else []), _name_keys([in_catalog[position]] if in_catalog else [])
        )
        items = items_by_key.setdefault(key, {})
        first = next((first for first, names in items.items() if not own.differ_from(names)), position)
        items[first] = items.get(first, own).joined_with(own)
        usual[position] = first
    return usual


def _name_keys(names: list[str]) -> list[str]:
    return spelling_keys(filter(None, names)).tolist()
