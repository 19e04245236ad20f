"""Columns of text: their distinct values, their spellings, and the words that mean "missing".

Text is handled as its distinct values and a code for each row, so that string operations run once for each value.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING_IN_ANY_COLUMN = ["", "n/a", "#n/a", "null", "nan", "<na>", "\\n"]
"""Lower-case words that always mean a missing value."""

MISSING = "(missing)"
"""The name of the level that holds a category's missing values."""

_PLACEHOLDERS = ["na", "n.a.", "none", "nil", "nat", "missing", "unknown", "-", "--", "\u2013", "\u2014", "?", "."]
_SPREADSHEET_ERRORS = ["#value!", "#div/0!", "#ref!", "#num!", "#null!", "#name?"]

MISSING_AMONG_NUMBERS = MISSING_IN_ANY_COLUMN + _PLACEHOLDERS + _SPREADSHEET_ERRORS
"""Words that mean a missing number or date. Among categories, "NA" or "None" can be a real level."""

_FLAG_LEVELS = (("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"))

_EXPONENT_FROM = 1e16  # Python writes a float of this size with an exponent


@dataclass(frozen=True)
class Text:
    """A column as its distinct ``values``, trimmed, and each row's position among them (-1 where missing)."""

    codes: np.ndarray
    values: pa.Array
    known: dict[str, np.ndarray] = field(default_factory=dict)  # by kind: the number or date that a workbook holds

    @classmethod
    def of(cls, column: Any) -> Text:
        """Factorize a pandas column of any type."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            return cls.from_names(column.cat.codes.to_numpy(), column.cat.categories)
        codes, values = pd.factorize(column)
        return cls.from_names(codes, values)

    @classmethod
    def from_names(cls, codes: np.ndarray, values: Any) -> Text:
        """Take distinct values of any type, and each row's position among them."""
        if pd.api.types.infer_dtype(values) != "string":
            values = [spell(value) for value in values]
        strings = pa.array(values, pa.large_string())
        if isinstance(strings, pa.ChunkedArray):
            strings = strings.combine_chunks()
        return cls(codes, pc.utf8_trim_whitespace(strings))

    @classmethod
    def of_strings(cls, cells: pa.ChunkedArray) -> Text:
        """Factorize the text of a file's column."""
        encoded = cells.dictionary_encode().combine_chunks()
        return cls(encoded.indices.to_numpy(), pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.large_string())))

    def counts(self) -> np.ndarray:
        """Count the rows that hold each value."""
        if self.codes.min(initial=0) >= 0:
            return np.bincount(self.codes, minlength=len(self.values))
        # Missing rows are shifted into a first bin, which is dropped.
        return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.values) + 1)[1:]

    def by_row(self, per_value: np.ndarray, missing: Any) -> np.ndarray:
        """Turn an array with an entry for each distinct value into one with an entry for each row."""
        # The code -1 selects the entry that is appended.
        return np.append(per_value, np.array([missing], per_value.dtype))[self.codes]


@dataclass(frozen=True)
class Levels:
    """A categorical column, in which values that differ only in case or spacing are one level."""

    codes: np.ndarray  # each row's level, or -1 where missing
    keys: pa.Array  # each level's normalized spelling, in ascending order
    names: pa.Array  # each level's most common spelling
    counts: np.ndarray  # each level's number of rows
    merged: int  # the number of spellings that were replaced by a more common one

    def notes(self, column: Hashable) -> list[str]:
        """Return a note that some spellings were merged, or no note if none was."""
        note = f"{column!r} has spellings that differ only in case or spacing, which are merged ({self.merged:,})."
        return [note] if self.merged else []

    @classmethod
    def of(cls, text: Text) -> Levels:
        """Merge the values that have the same key."""
        counts = text.counts()
        keys = _level_keys(text.values)
        present = np.flatnonzero((counts > 0) & ~among(keys, MISSING_IN_ANY_COLUMN))

        # After this sort, each level's spellings are adjacent and the most common one leads.
        spellings = pa.table({"key": keys, "count": counts, "name": text.values}).take(present)
        ranks = pc.sort_indices(spellings, [("key", "ascending"), ("count", "descending"), ("name", "ascending")])
        order = present[ranks.to_numpy()]
        starts_level = _starts_of_runs(keys.take(order))
        most_common = order[starts_level]

        level_of_value = np.full(len(counts), -1, np.int32)
        level_of_value[order] = np.cumsum(starts_level) - 1
        return cls(
            codes=text.by_row(level_of_value, -1),
            keys=keys.take(most_common),
            names=text.values.take(most_common),
            counts=np.bincount(level_of_value[order], counts[order]).astype(np.int64),
            merged=len(order) - len(most_common),
        )


def spell(value: Any) -> str:
    """Write a value as a file would hold it: a whole number has no decimals, whatever its type."""
    is_whole_float = isinstance(value, float | np.floating) and float(value).is_integer()
    if is_whole_float and abs(float(value)) < _EXPONENT_FROM:
        return str(int(value))
    return str(value)


def lowered(values: pa.Array) -> pa.Array:
    """Return text in lower case, with full-width and composed characters in their plain form."""
    is_ascii = pc.all(pc.string_is_ascii(values)).as_py()
    if not is_ascii:
        values = pc.utf8_normalize(values, "NFKC")
    return pc.utf8_lower(values)


def level_keys(values: Any) -> list[str]:
    """Return the keys that a few values of any type would have as levels."""
    strings = pa.array([spell(value).strip() for value in values], pa.large_string())
    return _level_keys(strings).to_pylist()


def yes_level(keys: list[str]) -> str | None:
    """Return the key that means yes, if the keys are those of a flag."""
    return next((yes for no, yes in _FLAG_LEVELS if set(keys) == {no, yes}), None)


def among(values: pa.Array, words: list[str]) -> np.ndarray:
    """Tell which values are one of the words."""
    return np.asarray(pc.is_in(values, pa.array(words, values.type)))


def matching(values: pa.Array, pattern: str) -> np.ndarray:
    """Tell which values match a regular expression."""
    return np.asarray(pc.match_substring_regex(values, pattern))


def _level_keys(values: pa.Array) -> pa.Array:
    """Normalize the case, spacing and Unicode form of trimmed text, and drop a full stop after its last word."""
    single_spaced = pc.replace_substring_regex(lowered(values), r"\s{2,}|[\t\n]", " ")
    return pc.replace_substring_regex(single_spaced, r"([^\d\s.])\.$", r"\1")


def _starts_of_runs(values: pa.Array) -> np.ndarray:
    """Tell which values differ from the one before them."""
    starts = np.ones(len(values), bool)
    if len(values):
        starts[1:] = np.asarray(pc.not_equal(values[1:], values[:-1]))
    return starts
