"""The steps of a fit and of an update: choose k on a sample, fit all rows, number the personas and describe them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from segflow.errors import listing
from segflow.flows.transport import transport
from segflow.personas.customers import SAMPLE_ROWS, Customers
from segflow.personas.describe.counting import Totals, count_by_persona, persona_weights
from segflow.personas.describe.profiles import describe
from segflow.personas.encoding import clustered_names
from segflow.personas.kmeans import Clustering, Points, lloyd, nearest_centers, tightest
from segflow.personas.result import Fitted
from segflow.personas.sample import draw_sample
from segflow.personas.selection import scaling
from segflow.personas.selection.candidates import Candidates
from segflow.personas.selection.choose_k import Choice, KOptions, choose_k
from segflow.personas.selection.stability import measure_stability
from segflow.personas.selection.verdict import verdict_on

# The starts for a table that is larger than the sample are compared on this many rows.
_ROWS_TO_COMPARE_STARTS, _CELLS_TO_COMPARE_STARTS = 50_000, 10**7

# The centers of a table with more encoded cells are fitted to a sample of this size. All rows are then labelled.
_MAX_CELLS_TO_FIT = 6 * 10**7

# The run on all rows has a budget of rows times iterations. It starts close to its end, so few iterations suffice.
_ROW_ITERATIONS = 4e7
_MIN_ITERATIONS = 10
_MAX_ITERATIONS = 300

# An update leaves the old centers only for a fresh fit that has less than this share of their inertia.
_CLEARLY_TIGHTER = 0.98

# Sizes and coordinates are rounded before they are sorted, so that rounding errors do not break ties.
_SORTING_DECIMALS = 9

# A row that is equally near to two centers changes sides when they swap numbers, so renumbering might never settle.
_MAX_RENUMBERINGS = 3


class Fit(NamedTuple):
    """The personas, and the persona of each row unless the table is a Dask DataFrame."""

    personas: Fitted
    labels: np.ndarray | None


class _Search(NamedTuple):
    """The ks that were tried under one encoding, and the choice among them."""

    customers: Customers
    candidates: Candidates
    ks: range
    choice: Choice

    def is_natural(self) -> bool:
        return verdict_on(self.candidates, self.choice.k, self.ks, self.choice.is_too_few) == "natural"


def fit(customers: Customers, options: KOptions, seed: int, tick: Callable[[], None]) -> Fit:
    """Find the personas. ``tick`` is called after each k that is tried, and once more after the fit to all rows."""
    search = _search(customers, options, seed, tick)
    customers, candidates, ks, choice = _search_within_peaks(search, options, seed) or search
    chosen = candidates[choice.k]
    starts = [chosen.clustering.centers, *chosen.bootstrap_centers]
    centers = _fit_all_rows(customers, _best_start(customers, starts, seed))
    centers, totals = _number_by_size(customers, candidates.sample.points, centers)
    tick()
    return _judge_and_describe(customers, candidates, ks, choice, centers, totals)


def _search(customers: Customers, options: KOptions, seed: int, tick: Callable[[], None]) -> _Search:
    sample = draw_sample(customers, options.least, seed)
    candidates = Candidates(sample, seed)
    ks = range(options.least, min(options.most, len(sample.points)) + 1)
    for k in ks:
        candidates.fit(k)
        tick()
    choice = choose_k(candidates, options, ks)
    if choice.k not in ks:  # the default range has grown
        ks = range(ks.start, choice.k + 2)
    return _Search(customers, candidates, ks, choice)


def _search_within_peaks(first: _Search, options: KOptions, seed: int) -> _Search | None:
    """Search again under the second scaling, if the first has mixed clear peaks. Keep only natural clusters."""
    customers, rows = first.customers, first.candidates.sample.positions
    peaks = scaling.peaks_by_column(customers, rows)
    features = scaling.scaled_within_peaks(customers, peaks)
    if features is None:
        return None
    if first.is_natural():
        labels = nearest_centers(
            customers.coordinates(rows), first.candidates[first.choice.k].clustering.centers
        ).labels
        if scaling.keeps_peaks_apart(customers, rows, labels, peaks):
            return None
    note = f"Scaled by the spread within their groups, which are narrow: {listing(peaks)}."
    rescaled = replace(customers, features=features, notes=[*customers.notes, note])
    second = _search(rescaled, options, seed, tick=lambda: None)
    finds_more = not first.is_natural() or second.choice.k > first.choice.k
    return second if finds_more and second.is_natural() else None


def describe_other_rows(customers: Customers, old: Fitted) -> Fitted:
    """Describe the personas as they are among other rows, beside their sizes at the fit. The centers stay."""
    totals = count_by_persona(customers, old.centers)
    names, jaccard = old.profiles["name"].tolist(), old.profiles["stability"].to_numpy()
    tables = describe(totals.counts, clustered_names(old.features), jaccard, names)
    described = replace(
        old,
        inertia=totals.inertia,
        profiles=tables.profiles,
        typical=tables.centers,
        contrasts=tables.contrasts,
        skipped={name: reason.value for name, reason in customers.skipped.items()},
        notes=list(customers.notes),
    )
    return described.beside_sizes_of(old)


def refit(customers: Customers, old: Fitted, seed: int) -> Fit:
    """Fit newer rows, and give each persona the number and the name of the old one that it matches."""
    k = len(old.centers)
    sample = draw_sample(customers, k, seed)
    candidates = Candidates(sample, seed)

    start = _start_of_update(sample.points, old.centers, fresh=candidates[k].clustering)
    centers = _number_as_before(old.centers, _fit_all_rows(customers, start))
    totals = count_by_persona(customers, centers)
    names = old.profiles["name"].tolist()
    personas, labels = _judge_and_describe(customers, candidates, [k], Choice(k), centers, totals, names)
    recipe = old.recipe and replace(old.recipe, days=(customers.recipe or old.recipe).days)
    return Fit(replace(personas, recipe=recipe), labels)


def _best_start(customers: Customers, starts: list[np.ndarray], seed: int) -> np.ndarray:
    """Return the centers that do best on more rows than the sample. The first start is the best on the sample."""
    if np.count_nonzero(customers.weights) <= SAMPLE_ROWS:
        return starts[0]
    rows = customers.random_rows(min(_ROWS_TO_COMPARE_STARTS, _CELLS_TO_COMPARE_STARTS // customers.width), seed)
    coordinates, weights = customers.coordinates(rows), customers.weights[rows]
    improved = (lloyd(coordinates, weights, start) for start in starts)
    return tightest(improved, coordinates, weights).centers


def _start_of_update(points: Points, old_centers: np.ndarray, fresh: Clustering) -> np.ndarray:
    """Return the old centers, unless a fresh fit to the sample is clearly tighter than one that starts from them."""
    continued_centers = lloyd(points.coordinates, points.weights, old_centers, tol=0)
    continued = Clustering.around(continued_centers, points.coordinates, points.weights)
    if fresh.inertia < _CLEARLY_TIGHTER * continued.inertia:
        return fresh.centers
    return old_centers


def _fit_all_rows(customers: Customers, start: np.ndarray) -> np.ndarray:
    """Run k-means on all the rows that weigh something, and return its centers."""
    rows = np.flatnonzero(customers.weights)
    if len(rows) * customers.width > _MAX_CELLS_TO_FIT:
        rows = np.sort(customers.random_rows(_MAX_CELLS_TO_FIT // customers.width, seed=0))
    iterations = int(np.clip(_ROW_ITERATIONS / len(rows), _MIN_ITERATIONS, _MAX_ITERATIONS))
    return lloyd(customers.coordinates(rows), customers.weights[rows], start, tol=0, max_iter=iterations, copy_x=False)


def _number_by_size(customers: Customers, sample: Points, centers: np.ndarray) -> tuple[np.ndarray, Totals]:
    """Order the centers from the largest persona to the smallest. Return them, and the table's totals in that order.

    The sample nearly always gives the right order, and then the whole table is counted only once.
    """
    # Personas of equal size stay in the order of their coordinates. The last key of lexsort is its primary one.
    centers = centers[np.lexsort(centers.T[::-1].round(_SORTING_DECIMALS))]
    sample_labels = nearest_centers(sample.coordinates, centers).labels
    sizes = np.bincount(sample_labels, sample.weights, minlength=len(centers)).round(_SORTING_DECIMALS)
    for _ in range(_MAX_RENUMBERINGS):
        centers = centers[np.argsort(-sizes, kind="stable")]
        totals = count_by_persona(customers, centers)
        sizes = persona_weights(totals.counts).round(_SORTING_DECIMALS)
        is_largest_first = (np.diff(sizes) <= 0).all()
        if is_largest_first:
            break
    return centers, totals


def _number_as_before(old_centers: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Order the centers to match the old ones, by an assignment problem on their squared distances."""
    one_each = np.ones(len(centers))
    plan = transport(one_each, one_each, cdist(old_centers, centers, "sqeuclidean")).plan
    is_match = plan["flow"] > 0.5  # every flow is 0 or 1, but for rounding
    return centers[plan.loc[is_match, "target"]]


def _judge_and_describe(
    customers: Customers,
    candidates: Candidates,
    ks: Sequence[int],
    choice: Choice,
    centers: np.ndarray,
    totals: Totals,
    names: list[str] | None = None,
) -> Fit:
    """Put the result together. The personas get ``names`` if those are given, and are otherwise named afresh."""
    verdict = verdict_on(candidates, choice.k, ks, choice.is_too_few)
    points = candidates.sample.points
    clustering = Clustering.around(centers, points.coordinates, points.weights)
    stability = measure_stability(points, clustering, candidates[choice.k].bootstrap_centers)
    tables = describe(totals.counts, clustered_names(customers.features), stability.jaccard, names)
    personas = Fitted(
        features=customers.features,
        centers=centers,
        columns=customers.header,
        inertia=totals.inertia,
        verdict=verdict,
        scores=candidates.scores(ks),
        profiles=tables.profiles,
        typical=tables.centers,
        contrasts=tables.contrasts,
        skipped={name: reason.value for name, reason in customers.skipped.items()},
        notes=customers.notes + choice.notes,
        recipe=customers.recipe,
        is_at_top_of_range=choice.is_too_few,
    )
    return Fit(personas, totals.labels)
