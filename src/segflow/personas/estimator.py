"""``Personas``, the scikit-learn estimator."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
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
from segflow.personas import fitting, sql, storage
from segflow.personas.assignment import (
    before_and_after,
    count_transitions,
    distances_to_centers,
    inertia_of_rows,
    persona_of_rows,
)
from segflow.personas.customers import TableOptions, as_table, kinds_in, read_for_fit, read_for_update
from segflow.personas.describe.naming import renamed
from segflow.personas.encoding import clustered_names
from segflow.personas.later_tables import are_lines, in_fitted_form
from segflow.personas.migration import Migration
from segflow.personas.result import Fitted
from segflow.personas.selection.choose_k import KOptions
from segflow.retail.customer_table import follow_recipe
from segflow.segments.compare import compare_each_group
from segflow.segments.result import GroupComparison
from segflow.segments.settings import Method, Request
from segflow.support.partitions import check_in_memory, is_lazy, map_partitions, summed
from segflow.support.progress import progress_bar

_GENERATORS = (np.random.RandomState, np.random.Generator)


class NotFitted(InputError, NotFittedError):
    """The personas are used before ``fit``."""


class Personas(ClusterMixin, TransformerMixin, BaseEstimator):
    """Find personas in a raw table of customers, by k-means.

    Parameters
    ----------
    k
        The number of personas, or the rule that chooses it: ``"auto"``, ``"elbow"`` or ``"stability"``.
    k_range
        The least and the greatest k that a rule tries. By default it tries 2 to 14, and ``"auto"`` goes on for as long
        as it finds more distinct groups.
    columns
        The columns to cluster on. The table's other columns are still profiled.
    kinds
        What a column is, as in :func:`compare`.
    column_weights
        A weight for a column, or for a tuple of columns to share. The default is 1 each, and 1 for all category shares
        of a table from :func:`customer_table` together.
    standardize
        Whether to standardize the numbers. With False, they are clustered as they are.
    random_state
        The seed, or a NumPy generator from which one is drawn. The same seed gives the same personas.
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
        k_range: tuple[int, int] | None = None,
        columns: Iterable[Hashable] | None = None,
        kinds: Mapping[Any, Any] | None = None,
        column_weights: Mapping[Any, float] | None = None,
        standardize: bool = True,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Personas:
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
        """Return each row's persona: an array, or a lazy Series for a Dask DataFrame.

        Personas that were fitted on a :func:`customer_table` also take invoice lines, and return a Series by customer.
        """
        labels = map_partitions(self._as_table(X), persona_of_rows, self.result_, meta=("persona", "int64"))
        is_by_customer = are_lines(as_table(X), self.result_.recipe)
        return labels if is_lazy(labels) or is_by_customer else labels.to_numpy()

    def transform(self, X: Any) -> Any:
        """Return each row's encoded distance to each persona: an array, or a lazy table for a Dask DataFrame."""
        names = self.get_feature_names_out().tolist()
        meta = dict.fromkeys(names, float)
        distances = map_partitions(self._as_table(X), distances_to_centers, self.result_, names, meta=meta)
        return distances if is_lazy(distances) else distances.to_numpy(copy=True)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the negative inertia of some rows, as scikit-learn's ``KMeans`` does. Higher is better."""
        return -summed(self._as_table(X), partial(inertia_of_rows, self.result_, sample_weight))

    def describe(self, X: Any, sample_weight: Any = None) -> Fitted:
        """Describe the personas among other customers, such as next month's, beside their sizes at the fit.

        The result prints, plots and goes into a report as the personas do, and has ``profiles`` and ``to_dict``.
        """
        fitted = self.result_
        customers = read_for_update(self._as_table(X), sample_weight, self._table_options(), 0, fitted.features)
        return fitting.describe_other_rows(customers, fitted)

    def customer_table(self, lines: Any, *, as_of: Any = None, **columns: Hashable) -> pd.DataFrame:
        """Sum up later invoice lines as those of the fit were: with its categories, over the latest span of its length.

        ``columns`` names any column that is now called something else, as in :func:`customer_table`.
        """
        recipe = self.result_.recipe
        if recipe is None:
            raise InputError(
                "These personas were not fitted on a table from sf.customer_table, so they have no recipe."
            )
        _check_keywords("customer_table", columns, recipe.roles)
        return follow_recipe(as_table(lines), recipe, columns, as_of)

    def migration(self, before: Any, after: Any, *, customer: Hashable | None = None) -> Migration:
        """Say who changed persona between two periods, who is new and who is gone, with the spend on each flow.

        Each period is a table of customers, or its invoice lines. ``customer`` names the column that says who each row
        of a table is, if it has no usual name and is not the index.
        """
        tables = [self._as_table(period) for period in (before, after)]
        for table in tables:
            check_in_memory(table, "A migration needs its tables of customers in memory. Compute them first.")
        return Migration.of(self.result_, tables[0], tables[1], customer)

    def rename(self, names: Mapping[int, str]) -> Personas:
        """Give some personas, by number, names of your own. They survive :meth:`save` and :meth:`update`."""
        fitted = self.result_
        profiles = fitted.profiles.assign(name=renamed(fitted.profiles["name"].tolist(), names))
        self._fitted, self.profiles_ = replace(fitted, profiles=profiles), profiles
        return self

    def to_sql(self, table: str | Sequence[str], *, by_name: bool = False) -> str:
        """Return one SELECT that gives the columns of a database's ``table``, and each row's ``persona``.

        Dots divide the name into its schema and table, unless its parts are given as a tuple. With ``by_name``, the
        column holds the persona's name in place of its number.
        """
        return sql.select(self.result_, table, by_name)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of :meth:`transform`."""
        return np.array([f"persona {number}" for number in range(len(self.result_.centers))], object)

    def update(self, X: Any, sample_weight: Any = None) -> Personas:
        """Fit again on newer rows, old customers included. Each persona keeps its number and its name."""
        old = self.result_
        table = self._as_table(X, any_span=True)
        seed = self._seed()
        with progress_bar("Updating personas", None, self.progress), _without_overhead():
            customers = read_for_update(table, sample_weight, self._table_options(), seed, old.features)
            new, labels = fitting.refit(customers, old, seed)
            personas = map_partitions(table, before_and_after, old, new)
            transitions = summed(personas, partial(count_transitions, k=len(new.centers)))
        # Nothing is changed before this point, so a failed update leaves the estimator as it was.
        self._set_fitted(new.beside_sizes_of(old))
        self.labels_ = self.predict(table) if labels is None else labels
        self.moved_ = personas[personas["before"] != personas["after"]]
        self.transitions_ = pd.DataFrame(transitions).rename_axis(index="before", columns="after")
        return self

    def compare(self, X: Any, **options: Any) -> GroupComparison:
        """Compare each persona with the rest on all columns of ``X``, with the options of :func:`compare_groups`.

        Columns that were clustered on differ by construction, so they get no p-value.
        """
        known = {"baseline", *(field.name for field in fields(Method) + fields(Request))} - {"grouping"}
        _check_keywords("compare", options, known)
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
        parameters = self.get_params()
        if isinstance(self.random_state, _GENERATORS):
            parameters["random_state"] = getattr(self, "_drawn_seed", 0)
        storage.save(path, storage.Saved(parameters, fitted, labels))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Personas:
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
        return (
            f"{self._fitted!r}\nFitting again relabeled {moved:,} of these {customers:,} customers. "
            "For who changed persona between two periods, see migration."
        )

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _as_table(self, X: Any, *, any_span: bool = False) -> Any:
        """Return ``X`` as a table like the fitted one. An array takes its column names, and lines its recipe."""
        return in_fitted_form(as_table(X, self.result_.columns), self.result_.recipe, any_span=any_span)

    def _table_options(self) -> TableOptions:
        return TableOptions(self.columns, self.kinds, self.column_weights, self.standardize)

    def _seed(self) -> int:
        if self.random_state is None:
            return 0
        if isinstance(self.random_state, _GENERATORS):
            self._drawn_seed = int.from_bytes(self.random_state.bytes(3))
            return self._drawn_seed
        check_count("random_state", self.random_state, 0)
        return int(self.random_state)


def _check_keywords(method: str, given: Iterable[str], known: Iterable[str]) -> None:
    for name in sorted(set(given) - set(known)):
        raise TypeError(f"Personas.{method}() got an unexpected keyword argument {name!r}")


@contextmanager
def _without_overhead() -> Iterator[None]:
    """Speed up the many small runs of k-means that a fit consists of.

    Idle BLAS threads would spin against scikit-learn's own, and its checks would repeat ours on every run. Its OpenMP
    threads gain nothing on small runs, and would hang in a process that was forked after they were first used.
    """
    with threadpool_limits(1), config_context(assume_finite=True, skip_parameter_validation=True):
        yield
