"""A table of customers, read once: its columns' values, their encoding, and the rows' weights."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from segflow.errors import InputError, listing
from segflow.personas.encoding import Feature, encode, fit_feature, weighted
from segflow.segments.counts import Attribute, select
from segflow.segments.grouping import weights_of
from segflow.support.partitions import is_dask, sample
from segflow.support.threads import LONG, each
from segflow.tables.kinds import Column, Values, check_kinds, classify
from segflow.tables.names import check_table, find_column, suggests

MAX_CELLS = 10**9
"""Most rows times encoded columns that are fitted in memory."""

MAX_WIDTH = 2_000

SAMPLE = 5_000
"""Rows on which k is chosen and the bootstrap is run."""

CHUNK = 20_000
"""Rows that are encoded at a time."""


def as_table(X: Any, columns: list[Hashable] | None = None) -> Any:
    """Return a DataFrame. An array takes the names ``columns`` if it has as many, and else 0, 1, 2, ..."""
    if isinstance(X, pd.DataFrame | pd.Series) or is_dask(X):
        return X.to_frame(0 if X.name is None else X.name) if isinstance(X, pd.Series) else X
    try:
        table = pd.DataFrame(X.toarray() if sparse.issparse(X) else X)
    except (TypeError, ValueError):
        raise InputError(
            f"X must be a DataFrame or a 2-D array, not a {type(X).__name__}. For a file, use sf.read_table."
        ) from None
    if columns is not None and isinstance(table.columns, pd.RangeIndex):
        if table.shape[1] != len(columns):
            raise InputError(f"X has {table.shape[1]} columns, but the personas were fitted on {len(columns)}.")
        table.columns = pd.Index(columns, tupleize_cols=False)
    return table


@dataclass
class Customers:
    """Every usable column is read and profiled. Those with a feature are clustered on."""

    available: list[Hashable]
    columns: list[Column]
    values: dict[Hashable, Values]
    features: list[Feature]
    weights: np.ndarray
    weight_column: Hashable | None
    skipped: dict[Hashable, str]
    notes: list[str]

    @classmethod
    def read(
        cls, X: Any, sample_weight: Any, settings: dict[str, Any], seed: int, features: list[Feature] | None = None
    ) -> "Customers":
        """Read a table, or a sample of a Dask DataFrame. Given ``features``, their columns are read as before."""
        table = as_table(X)
        if is_dask(table) and pd.api.types.is_list_like(sample_weight):
            raise InputError("sample_weight must name a column when X is a Dask DataFrame.")
        table = check_table("X", sample("X", table, seed) if is_dask(table) else table)
        weight_column, given = weights_of(sample_weight, table, "sample_weight")
        weights = np.ones(len(table)) if given is None else given
        if not weights.any():
            raise InputError("sample_weight is all zero. At least one weight must be positive.")
        available = list(table)
        known = {
            find_column(available, feature.column.name, "a fitted column"): feature.column for feature in features or ()
        }
        asked = list(known) or select(available, settings["columns"], [weight_column])
        kinds = (
            {name: kind for name, kind in (settings["kinds"] or {}).items() if name in table}
            if known
            else check_kinds(settings["kinds"], available)
        )
        # An array has no identifiers, and raw numbers are raw even where there are only two.
        raw = not settings["standardize"] or not (isinstance(X, pd.DataFrame) or is_dask(X))

        def column_of(name: Hashable) -> tuple[Column, Values]:
            if name in known:
                return known[name], known[name].read(table[name])
            is_raw = raw and table[name].dtype.kind in "iuf" and (isinstance(name, int) or suggests(name) is None)
            try:
                return classify(name, table[name], kinds.get(name, "numeric" if is_raw else None))
            except InputError:
                if name in asked:
                    raise
                return Column(name, "skip", reason="its cells fit two styles, or mix them"), np.zeros(0)

        found = each(column_of, [name for name in available if name != weight_column], threaded=len(table) > LONG)
        skipped = {column.name: column.reason.value for column, _ in found if column.kind == "skip"}
        notes = [*table.attrs.get("notes", ()), *(note for column, _ in found for note in column.notes)]
        columns = [column for column, _ in found if column.kind != "skip"]
        values = {column.name: cells for column, cells in found if column.kind != "skip"}
        if features is None:
            wanted = [column for column in columns if column.name in asked]
            fits = each(
                lambda column: fit_feature(column, values[column.name], weights, settings["standardize"]),
                wanted,
                threaded=len(table) > LONG,
            )
            flat = [column.name for column, feature in zip(wanted, fits, strict=True) if feature is None]
            notes += [f"Not clustered on, because they hardly vary: {listing(flat)}."] if flat else []
            features = weighted(
                [feature for feature in fits if feature is not None], settings["column_weights"], available
            )
        _check_size(features, len(table), skipped)
        return cls(available, columns, values, features, weights, weight_column, skipped, notes)

    def sample(self, size: int, seed: int) -> np.ndarray:
        """Return the positions of up to ``size`` rows that weigh something, in random order."""
        rows = np.flatnonzero(self.weights)
        return rows if len(rows) <= SAMPLE else np.random.default_rng(seed).permutation(rows)[:size]

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Encode rows, a chunk at a time, so that the result is the only large array."""
        places = np.empty((len(rows), sum(feature.width for feature in self.features)))

        def fill(start: int) -> None:
            places[start : start + CHUNK] = encode(self.features, self.values, rows[start : start + CHUNK])

        each(fill, range(0, len(rows), CHUNK))
        return places

    @cached_property
    def attributes(self) -> list[Attribute]:
        """How each column is counted for the profiles."""
        return each(
            lambda column: Attribute.of(column, self.values[column.name]),
            self.columns,
            threaded=len(self.weights) > LONG,
        )


def _check_size(features: list[Feature], rows: int, skipped: dict[Hashable, str]) -> None:
    if not features:
        raise InputError(
            "No column is left to cluster on, so there are no two distinct rows"
            + (f" (skipped: {listing(skipped)})" if skipped else "")
            + ". Use kinds to say what a column is."
        )
    width = sum(feature.width for feature in features)
    if width > MAX_WIDTH or rows * width > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {width:,} encoded columns are past the limit of {MAX_WIDTH:,} columns and "
            f"{MAX_CELLS:,} cells. Choose fewer columns, or pass a Dask DataFrame."
        )
