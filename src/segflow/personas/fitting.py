"""From a table to personas: read the columns, choose k on a sample, fit all rows, and describe."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from segflow.errors import InputError
from segflow.flows.transport import transport
from segflow.personas.choose_k import Search
from segflow.personas.customers import CHUNK, SAMPLE, Customers
from segflow.personas.encoding import Feature, encode, read
from segflow.personas.kmeans import Fit, Points, lloyd, nearest, stability
from segflow.personas.naming import describe
from segflow.personas.result import Fitted
from segflow.personas.structure import Evidence
from segflow.segments.counts import Counts, sizes_of
from segflow.segments.grouping import weights_of
from segflow.segments.tally import Rows, weight_in
from segflow.support.notes import worded
from segflow.support.partitions import is_dask, summed
from segflow.support.threads import LONG, each
from segflow.tables.kinds import Values

_MEDIUM = 50_000  # rows on which the best start for a larger table is picked
_BETTER = 0.98  # an update keeps its course unless a fresh fit has this much of its inertia, or less


def label(
    features: list[Feature], centers: np.ndarray, values: dict[Hashable, Values], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest center and the squared distance, a chunk at a time."""
    chunks = [slice(start, start + CHUNK) for start in range(0, max(count, 1), CHUNK)]
    parts = each(lambda rows: nearest(encode(features, values, rows), centers), chunks)
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def search_on(customers: Customers, seed: int, most: int, *, patient: bool) -> Search:
    """Draw the sample. Where that loses distinct rows that ``most`` personas would need, take every row."""
    for size in (SAMPLE, len(customers.weights)):
        rows = customers.sample(size, seed)
        points = Points.of(customers.places(rows), customers.weights[rows])
        if len(points.places) >= most or len(rows) < size:
            break
    return Search(points, Evidence.of(customers.features, customers.values, rows[:SAMPLE]), seed, patient=patient)


def fit(
    customers: Customers, source: Any, rule: int | str, k_range: tuple[int, int], seed: int, tick: Callable[[], None]
) -> tuple[Fitted, np.ndarray]:
    """Find the personas. ``source`` is the whole table, of which ``customers`` may be a sample."""
    least, most = (rule, rule) if isinstance(rule, int) else k_range
    search = search_on(customers, seed, least, patient=not isinstance(rule, int))
    distinct = _check_distinct(search, least)
    ks = range(least, min(most, distinct) + 1)
    k, remarks = (rule, []) if isinstance(rule, int) else search.choose(rule, ks, tick)
    centers = _on_all_rows(customers, [search[k].fit.centers, *search[k].refits[:10]], seed)

    # Personas are numbered by size. The sample nearly always gives the order, and all rows settle it.
    centers = centers[np.lexsort(centers.T[::-1].round(9))]
    sizes = np.bincount(nearest(search.points.places, centers)[0], search.points.weights, k)
    for _ in range(3):
        centers = centers[np.argsort(-sizes.round(9), kind="stable")]
        counted, labels = _count(customers, source, centers)
        sizes = weight_in(counted.census.sizes)[:, 0]
        if (np.diff(sizes.round(9)) <= 0).all():
            break
    tick()
    return _fitted(customers, search, ks, centers, counted, None, remarks), labels


def refit(customers: Customers, source: Any, old: Fitted, seed: int) -> tuple[Fitted, np.ndarray]:
    """Fit newer rows, and give each persona the number and the name of the old one that it is nearest to."""
    k = len(old.centers)
    search = search_on(customers, seed, k, patient=False)
    _check_distinct(search, k)
    places, weights = search.points.places, search.points.weights
    carried_on = Fit.at(lloyd(places, weights, old.centers, tol=0), places, weights)
    start = search[k].fit.centers if search[k].fit.inertia < _BETTER * carried_on.inertia else old.centers
    centers = _on_all_rows(customers, [start], seed)
    plan = transport(np.ones(k), np.ones(k), cdist(old.centers, centers, "sqeuclidean")).plan
    centers = centers[plan.loc[plan["flow"] > 0.5, "target"]]
    counted, labels = _count(customers, source, centers)
    return _fitted(customers, search, [k], centers, counted, old.profiles["name"].tolist(), []), labels


def _check_distinct(search: Search, k: int) -> int:
    distinct = len(search.points.places)
    if distinct < k:
        raise InputError(f"{k} personas need {k} distinct rows, but the table has {distinct} distinct rows. Lower k.")
    return distinct


def _on_all_rows(customers: Customers, starts: list[np.ndarray], seed: int) -> np.ndarray:
    """Run k-means on all rows, from the first start or from the one that does best on more rows than the sample."""
    rows, start = np.flatnonzero(customers.weights), starts[0]
    if len(rows) > SAMPLE and len(starts) > 1:
        some = customers.sample(_MEDIUM, seed)
        places, weights = customers.places(some), customers.weights[some]
        start = min(
            (Fit.at(lloyd(places, weights, centers), places, weights) for centers in starts),
            key=lambda fit: fit.inertia,
        ).centers
    steps = int(np.clip(4e7 / len(rows), 10, 300))
    return lloyd(customers.places(rows), customers.weights[rows], start, tol=0, max_iter=steps, copy_x=False)


@dataclass(frozen=True)
class _Counted:
    census: Counts
    inertia: float

    def __add__(self, other: "_Counted") -> "_Counted":
        return _Counted(self.census + other.census, self.inertia + other.inertia)


def _count(customers: Customers, source: Any, centers: np.ndarray) -> tuple[_Counted, np.ndarray]:
    """Label all rows, and tally every column by persona. The labels of a Dask DataFrame are not kept."""
    blank = Counts(np.zeros(0), customers.attributes, skipped=customers.skipped, notes=customers.notes)
    if is_dask(source):
        return summed(
            source, partial(_count_part, blank, customers.features, centers, customers.weight_column)
        ), np.zeros(0, int)
    return _tally(blank, customers.features, centers, customers.values, customers.weights)


def _count_part(
    blank: Counts, features: list[Feature], centers: np.ndarray, weight_column: Hashable | None, part: pd.DataFrame
) -> _Counted:
    values = read([attribute.column for attribute in blank.attributes], part)
    weights = weights_of(weight_column, part, "sample_weight")[1]
    return _tally(blank, features, centers, values, np.ones(len(part)) if weights is None else weights)[0]


def _tally(
    blank: Counts, features: list[Feature], centers: np.ndarray, values: dict[Hashable, Values], weights: np.ndarray
) -> tuple[_Counted, np.ndarray]:
    labels, squares = label(features, centers, values, len(weights))
    rows = Rows.of(labels, len(centers), None if (weights == 1).all() else weights)
    tallies = each(
        lambda attribute: attribute.count(values[attribute.column.name], rows),
        blank.attributes,
        threaded=len(labels) > LONG,
    )
    return _Counted(replace(blank, sizes=sizes_of(rows), tallies=tallies), float(np.sum(squares * weights))), labels


def _fitted(
    customers: Customers,
    search: Search,
    ks: Any,
    centers: np.ndarray,
    counted: _Counted,
    names: list[str] | None,
    remarks: list[str],
) -> Fitted:
    k, points = len(centers), search.points
    verdict = search.verdict(k, ks)
    jaccard = stability(points, Fit.at(centers, points.places, points.weights), search[k].refits).jaccard
    clustered = {feature.column.name for feature in customers.features}
    described = describe(counted.census, clustered, jaccard, names)
    return Fitted(
        features=customers.features,
        centers=centers,
        columns=customers.available,
        inertia=counted.inertia,
        verdict=verdict,
        scores=search.scores(ks),
        profiles=described.profiles,
        typical=described.centers,
        contrasts=described.contrasts,
        skipped=customers.skipped,
        notes=worded(customers.notes + remarks),
    )
