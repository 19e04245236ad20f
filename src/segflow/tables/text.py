"""Text cells: their distinct values, their spelling, and the words for "missing"."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

BLANKS = ["", "n/a", "#n/a", "null", "nan", "<na>", "\\n"]
"""Missing in any column."""

GAPS = [
    *BLANKS,
    *("na", "n.a.", "none", "nil", "nat", "missing", "unknown", "-", "--", "\u2013", "\u2014", "?", "."),
    *("#value!", "#div/0!", "#ref!", "#num!", "#null!", "#name?"),
]
"""Missing among numbers and dates. Among categories, "NA" or "None" can be a real level."""


@dataclass(frozen=True)
class Text:
    """A column as its distinct values, trimmed, and each row's position among them (-1 where missing)."""

    codes: np.ndarray
    values: pa.Array

    @classmethod
    def of(cls, column: Any) -> "Text":
        """Factorize a pandas column of any type."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, values = column.cat.codes.to_numpy(), column.cat.categories
        else:
            codes, values = pd.factorize(column)
        return cls.from_names(codes, values)

    @classmethod
    def from_names(cls, codes: np.ndarray, values: Any) -> "Text":
        """Take distinct values of any type, and each row's position among them."""
        if pd.api.types.infer_dtype(values) != "string":
            values = [spell(value) for value in values]
        strings = pa.array(values, pa.large_string())
        return cls(
            codes,
            pc.utf8_trim_whitespace(strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings),
        )

    def counts(self) -> np.ndarray:
        """Count the rows that hold each value."""
        return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.values) + 1)[1:]

    def by_row(self, per_value: np.ndarray, missing: Any) -> np.ndarray:
        """Spread something known for each value over the rows."""
        return np.append(per_value, np.array([missing], per_value.dtype))[self.codes]


@dataclass(frozen=True)
class Levels:
    """A categorical column: each row's level (-1 where missing), and each level's key and commonest spelling."""

    codes: np.ndarray
    keys: pa.Array
    names: pa.Array
    counts: np.ndarray
    merged: int  # spellings that gave way to another

    @classmethod
    def of(cls, text: Text) -> "Levels":
        """Merge the values that differ only in case or spacing. Levels are sorted by key."""
        counts, keys = text.counts(), fold(text.values)
        kept = np.flatnonzero((counts > 0) & ~among(keys, BLANKS))
        table = pa.table({"key": keys, "count": counts, "name": text.values}).take(kept)
        order = kept[
            pc.sort_indices(table, [("key", "ascending"), ("count", "descending"), ("name", "ascending")]).to_numpy()
        ]
        ranked = keys.take(order)
        first = np.ones(len(order), bool)
        first[1:] = np.asarray(pc.not_equal(ranked[1:], ranked[:-1])) if len(order) else False
        level = np.full(len(counts), -1, np.int32)
        level[order] = np.cumsum(first) - 1
        totals = np.bincount(level[order], counts[order]).astype(np.int64)
        names = text.values.take(order[first])
        return cls(text.by_row(level, -1), keys.take(order[first]), names, totals, len(order) - len(names))

    def notes(self, name: Hashable) -> list[str]:
        """Say whether spellings were merged."""
        if not self.merged:
            return []
        return [f"{name!r} has spellings that differ only in case or spacing, which are merged ({self.merged:,})."]


def spell(value: Any) -> str:
    """Write a value as a file would hold it: a whole number has no decimals, whatever its type."""
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e16:
        return str(int(value))
    return str(value)


def fold(values: pa.Array) -> pa.Array:
    """Return what is left of trimmed text when case, spacing, Unicode form and a closing full stop are ignored."""
    plain = pc.replace_substring_regex(lowered(values), r"\s{2,}|[\t\n]", " ")
    return pc.replace_substring_regex(plain, r"([^\d\s.])\.$", r"\1")


def lowered(values: pa.Array) -> pa.Array:
    """Return text in lower case, with full-width and composed characters in their plain form."""
    return pc.utf8_lower(values if pc.all(pc.string_is_ascii(values)).as_py() else pc.utf8_normalize(values, "NFKC"))


def keys_of(values: Any) -> list[str]:
    """Fold a few values of any type."""
    return fold(pa.array([spell(value).strip() for value in values], pa.large_string())).to_pylist()


def among(values: pa.Array, words: list[str]) -> np.ndarray:
    """Tell which values are one of the words."""
    return np.asarray(pc.is_in(values, pa.array(words, values.type)))


def matching(values: pa.Array, pattern: str) -> np.ndarray:
    """Tell which values match a regular expression."""
    return np.asarray(pc.match_substring_regex(values, pattern))
