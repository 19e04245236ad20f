"""Read a table of customers once: the values of its columns, their encoding, and the weights of its rows."""

from collections.abc import Callable, Hashable, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from segflow.columns.kinds import Column, Values, check_kinds, classify
from segflow.columns.names import check_table, name_hint
from segflow.columns.skip_reasons import SkipReason
from segflow.errors import InputError, listing
from segflow.personas.encoding import (
    Feature,
    apply_column_weights,
    chunks,
    count_missing_once,
    encode,
    find_fitted,
    fit_feature,
)
from segflow.personas.written import as_written
from segflow.retail.recipe import Recipe
from segflow.segments.counting.counts import Attribute, select_columns
from segflow.segments.counting.grouping import weights_of
from segflow.support.notes import notes_on
from segflow.support.partitions import check_column_name, in_memory, is_dask
from segflow.support.threads import LONG, each

MAX_WIDTH = 2_000
"""The most coordinates that a row may have."""

SAMPLE_ROWS = 5_000
"""The number of rows on which k is chosen and the bootstrap is run."""


@dataclass(frozen=True)
class TableOptions:
    """The estimator's parameters that say how a table is read and encoded, as the caller gave them."""

    columns: Any
    kinds: Any
    column_weights: Any
    standardize: bool


@dataclass
class Customers:
    """The rows that are fitted. Every usable column is profiled, and those that have a feature are clustered on."""

    header: list[Hashable]  # the names of all the table's columns
    weights: np.ndarray
    weight_column: Hashable | None
    dask_table: Any  # the Dask DataFrame of which these rows are a sample, or None if they are the whole table
    notes: list[str]
    recipe: Recipe | None
    columns: list[Column] = field(default_factory=list)
    values: dict[Hashable, Values] = field(default_factory=dict)
    skipped: dict[Hashable, SkipReason] = field(default_factory=dict)
    features: list[Feature] = field(default_factory=list)

    def random_rows(self, size: int, seed: int) -> np.ndarray:
        """Return the positions of up to ``size`` random rows that weigh something. A small table gives them all."""
        rows = np.flatnonzero(self.weights)
        if len(rows) <= SAMPLE_ROWS:
            return rows
        return np.random.default_rng(seed).permutation(rows)[:size]

    def coordinates(self, rows: np.ndarray) -> np.ndarray:
        """Encode some rows, a chunk at a time, so that the result is the only large array."""
        coordinates = np.empty((len(rows), self.width))

        def fill_chunk(chunk: slice) -> None:
            coordinates[chunk] = encode(self.features, self.values, rows[chunk])

        each(fill_chunk, chunks(self.features, len(rows)))
        return coordinates

    @property
    def width(self) -> int:
        """The number of coordinates of an encoded row."""
        return sum(feature.width for feature in self.features)

    @cached_property
    def attributes(self) -> list[Attribute]:
        """How each column is counted for the profiles."""
        return _each_column(self, lambda column: Attribute.of(column, self.values[column.name]), self.columns)


def read_for_fit(X: Any, sample_weight: Any, options: TableOptions, seed: int) -> Customers:
    """Decide what each column is, read it, and fit the encoding of those that are to be clustered on."""
    table, customers = _read_rows(X, sample_weight, seed)
    requested = select_columns(customers.header, options.columns, [customers.weight_column])
    kinds = check_kinds(options.kinds, customers.header)
    # An array has no identifiers, and raw numbers are raw even in a column that has only two of them.
    if not options.standardize or not _is_data_frame(X):
        kinds = _plain_numbers(table) | kinds
    _read_columns(customers, table, kinds, required=requested, fitted={})
    _fit_features(customers, requested, options)
    customers.features = [as_written(feature, table[feature.column.name]) for feature in customers.features]
    _check_size(customers)
    return customers


def read_for_update(X: Any, sample_weight: Any, options: TableOptions, seed: int, features: list[Feature]) -> Customers:
    """Read newer rows. The columns of ``features`` are read and encoded as before, and the others are read afresh."""
    table, customers = _read_rows(X, sample_weight, seed)
    fitted = {find_fitted(feature.column, table): feature.column for feature in features}
    kinds = kinds_in(table, options.kinds)
    if not options.standardize:
        kinds = _plain_numbers(table) | kinds
    _read_columns(customers, table, kinds, required=[], fitted=fitted)
    customers.features = features
    _check_size(customers)
    return customers


def as_table(X: Any, columns: list[Hashable] | None = None) -> Any:
    """Return a pandas or Dask DataFrame. The columns of an array are named ``columns``, or else 0, 1, 2, ..."""
    if _is_data_frame(X):
        return X
    if isinstance(X, pd.Series):
        return X.to_frame(0 if X.name is None else X.name)
    try:
        table = pd.DataFrame(X.toarray() if sparse.issparse(X) else _as_sized(X))
    except TypeError, ValueError:
        raise InputError(
            f"X must be a DataFrame or a 2-D array, not a {type(X).__name__}. For a file, use sf.read_table."
        ) from None
    if columns is not None and isinstance(table.columns, pd.RangeIndex):
        if table.shape[1] != len(columns):
            raise InputError(
                f"X has {table.shape[1]} features, but Personas is expecting {len(columns)} features as input. "
                "Reshape your data to a row for each customer, with the columns of the fit."
            )
        table.columns = pd.Index(columns, tupleize_cols=False)
    return table


def kinds_in(table: Any, kinds: Any) -> dict[Hashable, Any]:
    """Return the entries of the estimator's ``kinds`` for the columns that a later table still has."""
    return {name: kind for name, kind in (kinds or {}).items() if name in table.columns}


def row_weights(sample_weight: Any, table: pd.DataFrame) -> tuple[Hashable | None, np.ndarray]:
    """Return the column that holds the weights, if one does, and each row's weight, which is 1 by default."""
    column, weights = weights_of(_as_sized(sample_weight), table, "sample_weight")
    return column, np.ones(len(table)) if weights is None else weights


def _as_sized(values: Any) -> Any:
    """Convert an object that only knows how to become an array, which scikit-learn lets its users pass."""
    return np.asarray(values) if hasattr(values, "__array__") and not isinstance(values, Sized | np.generic) else values


def _is_data_frame(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or is_dask(X)


def _read_rows(X: Any, sample_weight: Any, seed: int) -> tuple[pd.DataFrame, Customers]:
    """Return the table, or a sample of a Dask DataFrame, and its customers with their weights but no columns yet."""
    source = as_table(X)
    check_column_name("sample_weight", sample_weight, source)
    table = check_table("X", in_memory("X", source, seed))
    weight_column, weights = row_weights(sample_weight, table)
    if not weights.any():
        raise InputError("sample_weight is all zero. At least one weight must be positive.")
    dask_table = source if is_dask(source) else None
    return table, Customers(list(table), weights, weight_column, dask_table, notes_on(table), Recipe.of_table(table))


def _plain_numbers(table: pd.DataFrame) -> dict[Hashable, str]:
    """Give the kind "numeric" to each column of numbers whose name does not suggest what it holds."""
    return {
        name: "numeric"
        for name, dtype in table.dtypes.items()
        if dtype.kind in "iuf" and (isinstance(name, int) or name_hint(name) is None)
    }


def _read_columns(
    customers: Customers,
    table: pd.DataFrame,
    kinds: dict[Hashable, Any],
    required: list[Hashable],
    fitted: dict[Hashable, Column],
) -> None:
    """Add every column but the weights to the customers, or to those that they skip.

    A ``fitted`` column is read as before. Any other is skipped if it cannot be read, unless it is ``required``.
    """

    def read_column(name: Hashable) -> tuple[Column, Values] | None:
        if name in fitted:
            return fitted[name], fitted[name].read(table[name])
        try:
            return classify(name, table[name], kinds.get(name))
        except InputError:
            if name in required:
                raise
            return None

    names = [name for name in customers.header if name != customers.weight_column]
    for name, outcome in zip(names, _each_column(customers, read_column, names), strict=True):
        if outcome is None:
            customers.skipped[name] = SkipReason.MIXED_STYLES
            continue
        column, values = outcome
        customers.notes += column.notes
        if column.reason is None:
            customers.columns.append(column)
            customers.values[column.name] = values
        else:
            customers.skipped[column.name] = column.reason


def _fit_features(customers: Customers, requested: list[Hashable], options: TableOptions) -> None:
    """Give the customers a feature for each of the ``requested`` columns that is usable and varies."""

    def fit_column(column: Column) -> Feature | None:
        return fit_feature(column, customers.values[column.name], customers.weights, options.standardize)

    columns = [column for column in customers.columns if column.name in requested]
    fits = _each_column(customers, fit_column, columns)
    constant = tuple(column.name for column, feature in zip(columns, fits, strict=True) if feature is None)
    if constant:
        customers.notes.append(f"Not clustered on, because they hardly vary: {listing(constant)}.")
    features = [feature for feature in fits if feature is not None]
    features = apply_column_weights(features, options.column_weights, customers.header)
    if features:
        evenly_spread = np.arange(0, len(customers.weights), len(customers.weights) // LONG + 1)
        customers.features = count_missing_once(features, customers.values, evenly_spread)


def _each_column[Item, Result](
    customers: Customers, function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Apply a function to one item for each column, on several threads if the table is long."""
    return each(function, items, threaded=len(customers.weights) > LONG)


def _check_size(customers: Customers) -> None:
    if not customers.features:
        skipped = f" (skipped: {listing(customers.skipped)})" if customers.skipped else ""
        raise InputError(
            f"No column is left to cluster on, so there are no two distinct rows{skipped}. "
            "Use kinds to say what a column is."
        )
    if customers.width > MAX_WIDTH:
        raise InputError(
            f"{customers.width:,} encoded columns are past the limit of {MAX_WIDTH:,}. Choose fewer columns."
        )
