"""The scikit-learn estimator."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_limits

from segflow.errors import InputError, check_choice, check_count
from segflow.personas import fitting, storage
from segflow.personas.customers import Customers, as_table
from segflow.personas.encoding import encode, read
from segflow.personas.result import Fitted
from segflow.segments.compare import by_group
from segflow.segments.result import GroupComparison
from segflow.segments.settings import Method, Request
from segflow.support.partitions import is_dask, summed
from segflow.support.progress import progress_bar

MAX_K = 100


class NotFitted(InputError, NotFittedError):
    """The personas are used before ``fit``."""


class Personas(ClusterMixin, TransformerMixin, BaseEstimator):
    """Find personas in a raw table of customers, by k-means.

    Parameters
    ----------
    k
        A number, or how to choose it within ``k_range``: ``"auto"``, ``"elbow"`` or ``"stability"``.
    columns
        Cluster on these. The table's other columns are still profiled.
    kinds
        What a column is, as in :func:`compare`.
    column_weights
        A weight for a column, or for a tuple of columns to share. The default is 1 each.
    standardize
        False clusters the raw numbers.
    random_state
        The seed. The same one gives the same personas.
    progress
        Show a progress bar.

    Attributes
    ----------
    k_, labels_, inertia_
        The number of personas; each row's persona, 0 being the largest; the sum of squared encoded distances.
    verdict_, explanation_
        ``"natural"``, ``"reproducible"`` or ``"constructive"``, and what that means in plain words.
    profiles_
        Each persona's ``name``, ``size``, ``share``, ``stability``, ``flag``, ``description`` and typical values.
    centers_
        Each persona's means and commonest levels, in the original units.
    scores_
        For each k tried: ``ss_ratio``, ``stability``, ``adjusted_rand``, the weakest ``jaccard``, ``silhouette``, and
        the ``smallest`` persona's share.
    transitions_, moved_
        After :meth:`update`: the rows by old and new persona, and the rows that changed.

    Examples
    --------
    >>> import segflow as sf
    >>> personas = Personas(k=4).fit(sf.datasets.customers(500))
    >>> personas.verdict_
    'natural'
    """

    def __init__(
        self,
        k: int | str = "auto",
        *,
        k_range: tuple[int, int] = (2, 14),
        columns: Iterable[Hashable] | None = None,
        kinds: Mapping[Any, Any] | None = None,
        column_weights: Mapping[Any, float] | None = None,
        standardize: bool = True,
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        self.k = k
        self.k_range = k_range
        self.columns = columns
        self.kinds = kinds
        self.column_weights = column_weights
        self.standardize = standardize
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "Personas":
        """Find the personas. ``sample_weight`` holds a weight for each row, or names a column."""
        rule, k_range = self._checked_k()
        steps = None if isinstance(rule, int) else k_range[1] - k_range[0] + 2
        with progress_bar("Finding personas", steps, self.progress) as tick, _without_overhead():
            customers = Customers.read(X, sample_weight, self.get_params(), self._seed())
            self._keep(*fitting.fit(customers, X, rule, k_range, self._seed(), tick), X)
        return self

    def predict(self, X: Any) -> Any:
        """Return each row's persona: an array, or a lazy Series for a Dask DataFrame."""
        table = as_table(X, self.result_.columns)
        if is_dask(table):
            return table.map_partitions(_labels, self.result_, meta=("persona", "int64"))
        return _labels(table, self.result_).to_numpy()

    def transform(self, X: Any) -> np.ndarray:
        """Return each row's encoded distance to each persona."""
        features = self.result_.features
        values = read([feature.column for feature in features], as_table(X, self.result_.columns))
        return cdist(encode(features, values, slice(None)), self.result_.centers)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of :meth:`transform`."""
        return np.array([f"persona {k}" for k in range(len(self.result_.centers))], object)

    def update(self, X: Any, sample_weight: Any = None) -> "Personas":
        """Fit again on newer rows, old customers included. Each persona keeps its number and its name."""
        old, table = self.result_, as_table(X, self.result_.columns)
        with progress_bar("Updating personas", None, self.progress), _without_overhead():
            customers = Customers.read(table, sample_weight, self.get_params(), self._seed(), old.features)
            new, labels = fitting.refit(customers, table, old, self._seed())
            moves = table.map_partitions(_moves, old, new) if is_dask(table) else _moves(table, old, new)
            counts = summed(moves, partial(_transitions, len(new.centers)))
        self._keep(new, labels, table)
        self.moved_ = moves[moves["before"] != moves["after"]]
        self.transitions_ = pd.DataFrame(counts).rename_axis(index="before", columns="after")
        return self

    def compare(self, X: Any, **options: Any) -> GroupComparison:
        """Compare each persona with the rest on all columns of ``X``, with the options of :func:`compare_groups`.

        Columns that were clustered on differ by construction, so they get no p-value.
        """
        table = as_table(X, self.result_.columns)
        method = Method(**{name: options.pop(name) for name in Method.__annotations__ if name in options})
        baseline, clustered = options.pop("baseline", None), [feature.column.name for feature in self.result_.features]
        by = "persona" if "persona" not in table.columns else "found persona"
        kinds = {name: kind for name, kind in (self.kinds or {}).items() if name in table.columns}
        request = Request(**{"kinds": kinds, **options})
        return by_group(table.assign(**{by: self.predict(table)}), by, baseline, request, method, clustered)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the personas as versioned JSON."""
        storage.save(
            path, self.get_params(), self.result_, np.zeros(0, int) if hasattr(self.labels_, "dask") else self.labels_
        )

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Personas":
        """Read personas that :meth:`save` wrote."""
        parameters, fitted, labels = storage.load(path)
        personas = cls(**parameters)
        personas._keep(fitted, labels, None)
        return personas

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as plain values, ready for JSON."""
        moved = {"transitions": self.transitions_.to_numpy().tolist()} if hasattr(self, "transitions_") else {}
        return self.result_.to_dict() | moved

    @property
    def result_(self) -> Fitted:
        """All that the fit found, as one frozen object."""
        if "_fitted" not in vars(self):
            raise NotFitted("These Personas are not fitted yet. Call fit first.")
        return self._fitted

    def __str__(self) -> str:
        if "_fitted" not in vars(self):
            return repr(self)
        if not hasattr(self, "transitions_"):
            return repr(self._fitted)
        counts = self.transitions_.to_numpy()
        return f"{self._fitted!r}\nThe update moved {counts.sum() - counts.trace():,} of {counts.sum():,} customers."

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if "_fitted" not in vars(self):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": str(self), "text/html": self._fitted._repr_html_()}

    def _keep(self, fitted: Fitted, labels: np.ndarray, X: Any) -> None:
        for stale in ("moved_", "transitions_", "feature_names_in_"):
            if hasattr(self, stale):
                delattr(self, stale)
        self._fitted = fitted
        self.k_, self.inertia_ = len(fitted.centers), fitted.inertia
        self.verdict_, self.explanation_ = fitted.verdict, fitted.explanation
        self.scores_, self.profiles_, self.centers_ = fitted.scores, fitted.profiles, fitted.typical
        self.skipped_, self.notes_, self.n_features_in_ = fitted.skipped, fitted.notes, len(fitted.columns)
        if all(isinstance(name, str) for name in fitted.columns):
            self.feature_names_in_ = np.array(fitted.columns, object)
        self.labels_ = self.predict(X) if is_dask(X) else labels

    def _seed(self) -> int:
        if self.random_state is None:
            return 0
        check_count("random_state", self.random_state, 0)
        return int(self.random_state)

    def _checked_k(self) -> tuple[int | str, tuple[int, int]]:
        if isinstance(self.k, str):
            check_choice("k, unless it is a number,", self.k, ("auto", "elbow", "stability"))
        else:
            check_count("k", self.k, 2)
        ends = list(self.k_range) if isinstance(self.k_range, Iterable) else []
        if len(ends) != 2 or not all(isinstance(end, Integral) for end in ends) or not 2 <= ends[0] <= ends[1]:
            raise InputError(f"k_range must be the least and the greatest k, such as (2, 14), not {self.k_range!r}.")
        if (ends[1] if isinstance(self.k, str) else self.k) > MAX_K:
            raise InputError(f"k is past the limit of {MAX_K} personas. For more clusters, use scikit-learn's KMeans.")
        return self.k if isinstance(self.k, str) else int(self.k), (int(ends[0]), int(ends[1]))


@contextmanager
def _without_overhead() -> Iterator[None]:
    """A fit is many small runs of k-means. Idle BLAS threads would spin against them, and the input is checked."""
    with threadpool_limits(1, "blas"), config_context(assume_finite=True, skip_parameter_validation=True):
        yield


def _labels(table: pd.DataFrame, fitted: Fitted) -> pd.Series:
    values = read([feature.column for feature in fitted.features], table)
    return pd.Series(
        fitting.label(fitted.features, fitted.centers, values, len(table))[0], table.index, "int64", "persona"
    )


def _moves(table: pd.DataFrame, old: Fitted, new: Fitted) -> pd.DataFrame:
    return pd.DataFrame(
        {"before": _labels(table, old).to_numpy(), "after": _labels(table, new).to_numpy()}, table.index
    )


def _transitions(k: int, moves: pd.DataFrame) -> np.ndarray:
    return np.bincount(moves["before"] * k + moves["after"], minlength=k * k).reshape(k, k)
