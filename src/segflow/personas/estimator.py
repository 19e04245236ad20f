"""``Personas``, the scikit-learn estimator."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_limits

from segflow.errors import InputError, check_count
from segflow.personas import fitting, storage
from segflow.personas.assignment import before_and_after, count_transitions, distances_to_centers, persona_of_rows
from segflow.personas.choose_k import KOptions
from segflow.personas.customers import TableOptions, as_table, kinds_in, read_for_fit, read_for_update
from segflow.personas.encoding import clustered_names
from segflow.personas.result import Fitted
from segflow.segments.compare import compare_each_group
from segflow.segments.result import GroupComparison
from segflow.segments.settings import Method, Request
from segflow.support.partitions import is_lazy, map_partitions, summed
from segflow.support.progress import progress_bar


class NotFitted(InputError, NotFittedError):
    """The personas are used before ``fit``."""


class Personas(ClusterMixin, TransformerMixin, BaseEstimator):
    """Find personas in a raw table of customers, by k-means.

    Parameters
    ----------
    k
        The number of personas, or the rule that chooses it: ``"auto"``, ``"elbow"`` or ``"stability"``.
    k_range
        The least and the greatest k that a rule tries.
    columns
        The columns to cluster on. The table's other columns are still profiled.
    kinds
        What a column is, as in :func:`compare`.
    column_weights
        A weight for a column, or for a tuple of columns to share. The default is 1 each.
    standardize
        Whether to standardize the numbers. With False, they are clustered as they are.
    random_state
        The seed. The same seed gives the same personas.
    progress
        Whether to show a progress bar.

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
    skipped_, notes_
        The reason for each column that was skipped, and notes on how the others were read.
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
        k_options = KOptions.checked(self.k, self.k_range)
        seed = self._seed()
        # A step for each k and one for the fit to all rows. A given k has too few steps to be worth counting.
        ks_tried = k_options.most - k_options.least + 1
        steps = None if k_options.rule is None else ks_tried + 1
        with progress_bar("Finding personas", steps, self.progress) as tick, _without_overhead():
            customers = read_for_fit(X, sample_weight, self._table_options(), seed)
            fitted, labels = fitting.fit(customers, k_options, seed, tick)
        self._set_fitted(fitted)
        self.labels_ = self.predict(X) if labels is None else labels
        return self

    def predict(self, X: Any) -> Any:
        """Return each row's persona: an array, or a lazy Series for a Dask DataFrame."""
        labels = map_partitions(self._as_table(X), persona_of_rows, self.result_, meta=("persona", "int64"))
        return labels if is_lazy(labels) else labels.to_numpy()

    def transform(self, X: Any) -> np.ndarray:
        """Return each row's encoded distance to each persona."""
        return distances_to_centers(self._as_table(X), self.result_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of :meth:`transform`."""
        return np.array([f"persona {number}" for number in range(len(self.result_.centers))], object)

    def update(self, X: Any, sample_weight: Any = None) -> "Personas":
        """Fit again on newer rows, old customers included. Each persona keeps its number and its name."""
        old = self.result_
        table = self._as_table(X)
        seed = self._seed()
        with progress_bar("Updating personas", None, self.progress), _without_overhead():
            customers = read_for_update(table, sample_weight, self._table_options(), seed, old.features)
            new, labels = fitting.refit(customers, old, seed)
            personas = map_partitions(table, before_and_after, old, new)
            transitions = summed(personas, partial(count_transitions, k=len(new.centers)))
        # Nothing is changed before this point, so a failed update leaves the estimator as it was.
        self._set_fitted(new)
        self.labels_ = self.predict(table) if labels is None else labels
        self.moved_ = personas[personas["before"] != personas["after"]]
        self.transitions_ = pd.DataFrame(transitions).rename_axis(index="before", columns="after")
        return self

    def compare(self, X: Any, **options: Any) -> GroupComparison:
        """Compare each persona with the rest on all columns of ``X``, with the options of :func:`compare_groups`.

        Columns that were clustered on differ by construction, so they get no p-value.
        """
        known = {"baseline", *(field.name for field in fields(Method) + fields(Request))} - {"grouping"}
        for name in sorted(options.keys() - known):
            raise TypeError(f"Personas.compare() got an unexpected keyword argument {name!r}")
        table = self._as_table(X)
        method_options = {field.name: options.pop(field.name) for field in fields(Method) if field.name in options}
        method = Method(**method_options)
        baseline = options.pop("baseline", None)
        options.setdefault("kinds", kinds_in(table, self.kinds))
        request = Request(**options)

        by = "found persona" if "persona" in table.columns else "persona"
        labelled = table.assign(**{by: self.predict(table)})
        untested = clustered_names(self.result_.features)
        return compare_each_group(labelled, by, baseline, request, method, untested)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the personas as versioned JSON. The lazy labels of a Dask DataFrame are left out."""
        fitted = self.result_
        labels = np.zeros(0, int) if is_lazy(self.labels_) else self.labels_
        storage.save(path, storage.Saved(self.get_params(), fitted, labels))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Personas":
        """Read personas that :meth:`save` wrote."""
        saved = storage.load(path)
        estimator = cls(**saved.parameters)
        estimator._set_fitted(saved.personas)
        estimator.labels_ = saved.labels
        return estimator

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as plain values, ready for JSON."""
        findings = self.result_.to_dict()
        if self._was_updated():
            findings["transitions"] = self.transitions_.to_numpy().tolist()
        return findings

    @property
    def result_(self) -> Fitted:
        """All that the fit found, as one frozen object."""
        if not self._is_fitted():
            raise NotFitted("These Personas are not fitted yet. Call fit first.")
        return self._fitted

    def __str__(self) -> str:
        if not self._is_fitted():
            return repr(self)
        if not self._was_updated():
            return repr(self._fitted)
        transitions = self.transitions_.to_numpy()
        customers = transitions.sum()
        moved = customers - transitions.trace()
        return f"{self._fitted!r}\nThe update moved {moved:,} of {customers:,} customers."

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if not self._is_fitted():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": str(self), "text/html": self._fitted._repr_html_()}

    def _is_fitted(self) -> bool:
        return "_fitted" in vars(self)

    def _was_updated(self) -> bool:
        return hasattr(self, "transitions_")

    def _set_fitted(self, fitted: Fitted) -> None:
        """Keep a fit, and show its parts as the attributes that scikit-learn's users expect."""
        for stale in ("moved_", "transitions_", "feature_names_in_"):
            if hasattr(self, stale):
                delattr(self, stale)
        self._fitted = fitted
        self.k_ = len(fitted.centers)
        self.inertia_ = fitted.inertia
        self.verdict_ = fitted.verdict
        self.explanation_ = fitted.explanation
        self.scores_ = fitted.scores
        self.profiles_ = fitted.profiles
        self.centers_ = fitted.typical
        self.skipped_ = fitted.skipped
        self.notes_ = fitted.notes
        self.n_features_in_ = len(fitted.columns)
        if all(isinstance(name, str) for name in fitted.columns):
            self.feature_names_in_ = np.array(fitted.columns, object)

    def _as_table(self, X: Any) -> Any:
        """Return ``X`` as a DataFrame. An array takes the column names of the fitted table."""
        return as_table(X, self.result_.columns)

    def _table_options(self) -> TableOptions:
        return TableOptions(self.columns, self.kinds, self.column_weights, self.standardize)

    def _seed(self) -> int:
        if self.random_state is None:
            return 0
        check_count("random_state", self.random_state, 0)
        return int(self.random_state)


@contextmanager
def _without_overhead() -> Iterator[None]:
    """Speed up the many small runs of k-means that a fit consists of.

    Idle BLAS threads would spin against scikit-learn's own, and its checks would repeat ours on every run.
    """
    with threadpool_limits(1, "blas"), config_context(assume_finite=True, skip_parameter_validation=True):
        yield
