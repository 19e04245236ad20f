"""The Earth Mover's Distance between every pair of many histograms."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from segflow.errors import InputError, listing
from segflow.flows.formulations.many_pairs import pair_solver
from segflow.flows.problem.costs import Costs, MatrixCosts, PointCosts
from segflow.flows.problem.metrics import NamedMetric, check_power, raised
from segflow.flows.problem.samples import points, shares
from segflow.models import inputs
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.checks import aligned, labels_of, numbers
from segflow.support.progress import progress_bar

MAX_HISTOGRAMS = 5_000

_ZERO_DISTANCE = 1e-12  # of the largest cost
_LARGEST_AMBIGUOUS_MATRIX = 3  # a few points can have coordinates that look like their distances by chance


def emd_matrix(
    histograms: ArrayLike,
    positions: ArrayLike | None = None,
    *,
    others: ArrayLike | None = None,
    cost: ArrayLike | None = None,
    metric: Any = "euclidean",
    p: float = 1,
    options: SolverOptions | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Return the Earth Mover's Distance from each row to each other row, or to each row of ``others``.

    Each entry is the ``cost`` that :func:`emd` gives, so no root is taken. The models of many pairs are solved
    side by side.

    Parameters
    ----------
    histograms, others
        A row for each histogram, which is scaled to sum to 1. A DataFrame's index labels the result.
    positions
        The place of each bin: values ``(k,)`` or points ``(k, d)``.
    cost
        In place of ``positions``, the distance from each bin to each bin, of shape ``(k, k)``.
    metric, p
        The distance between positions and its power, as in :func:`emd`.
    progress
        Whether to show a progress bar.

    Examples
    --------
    >>> emd_matrix([[1, 0, 0], [0, 1, 1], [0, 0, 1]], [0, 1, 3])
         0    1    2
    0  0.0  2.0  3.0
    1  2.0  0.0  1.0
    2  3.0  1.0  0.0
    """
    tracker = Tracker(options)
    bins = labels_of(histograms, 1)
    costs = _bin_costs(positions, cost, metric, check_power(p), bins)
    a, a_labels = _histograms("histograms", histograms, costs.shape[0])
    if others is None:
        return pd.DataFrame(_among(a, costs, tracker, progress), a_labels, a_labels)
    b, b_labels = _histograms("others", aligned("others", others, bins, "histograms", axis=1), costs.shape[0])
    first, second = np.indices((len(a), len(b))).reshape(2, -1)
    distances = _distances(costs, np.vstack([a, b]), first, len(a) + second, tracker, progress)
    return pd.DataFrame(distances.reshape(len(a), len(b)), a_labels, b_labels)


def _bin_costs(positions: Any, cost: Any, metric: Any, p: float, bins: pd.Index | None) -> Costs:
    if (positions is None) == (cost is None):
        raise InputError("Give either positions, the place of each bin, or cost, the distances between the bins.")
    if cost is not None:
        if not isinstance(metric, str) or metric != "euclidean":
            raise InputError("metric applies to positions, and cost holds the distances already. Leave one out.")
        count = len(cost) if np.ndim(cost) else 0
        in_order = aligned("cost", aligned("cost", cost, bins, "histograms"), bins, "histograms", axis=1)
        return MatrixCosts(raised("cost", inputs.costs("cost", in_order, (count, count)), p))
    given = points("positions", positions)
    is_square = given.shape[0] == given.shape[1] > _LARGEST_AMBIGUOUS_MATRIX
    if is_square and np.allclose(given, given.T, atol=0) and _has_zero_diagonal(given):
        raise InputError(
            "positions looks like a matrix of distances: it is symmetric, and zero on its diagonal. Pass it as cost=. "
            "If it does hold coordinates, pass cost=scipy.spatial.distance.cdist(positions, positions)."
        )
    places = points("positions", aligned("positions", positions, bins, "histograms"))
    return PointCosts.between(places, places, metric, p)


def _histograms(name: str, table: Any, bins: int) -> tuple[np.ndarray, pd.Index]:
    """Return the rows as shares, and their labels."""
    counts = numbers(name, table, signed=False)
    if counts.ndim != 2 or counts.shape[1] != bins or not 0 < len(counts) <= MAX_HISTOGRAMS:
        raise InputError(
            f"{name} must have 1 to {MAX_HISTOGRAMS:,} rows and a column for each of the {bins} bins, "
            f"but has shape {counts.shape}."
        )
    labels = pd.RangeIndex(len(counts)) if labels_of(table) is None else labels_of(table)
    if not counts.any(axis=1).all():
        raise InputError(f"{name} is all zero in the rows {listing(labels[~counts.any(axis=1)])}. Drop them.")
    return shares(counts), labels


def _among(histograms: np.ndarray, costs: Costs, tracker: Tracker, progress: bool) -> np.ndarray:
    """Solve every pair of rows, apart from those whose answer follows from the costs."""
    if isinstance(costs, PointCosts) and isinstance(costs.metric, NamedMetric):
        bins = np.arange(costs.shape[0])
        is_symmetric, staying_is_free = True, costs.pairs(bins, bins).max() <= _ZERO_DISTANCE
    else:
        matrix = costs.dense()
        is_symmetric = bool((matrix == matrix.T).all())
        staying_is_free = not matrix.diagonal().any() and (matrix >= 0).all()
    wanted = np.ones((len(histograms), len(histograms)), bool)
    if is_symmetric:
        wanted = np.triu(wanted)
    if staying_is_free:
        np.fill_diagonal(wanted, False)

    first, second = np.nonzero(wanted)
    distances = np.zeros(wanted.shape)
    if len(first):
        distances[first, second] = _distances(costs, histograms, first, second, tracker, progress)
    if is_symmetric:
        distances[second, first] = distances[first, second]
    return distances


def _has_zero_diagonal(matrix: np.ndarray) -> bool:
    return bool(np.abs(matrix.diagonal()).max() <= _ZERO_DISTANCE * np.abs(matrix).max())


def _distances(
    costs: Costs, histograms: np.ndarray, first: np.ndarray, second: np.ndarray, tracker: Tracker, progress: bool
) -> np.ndarray:
    """Return the distance from each ``first`` row to its ``second`` row."""
    solver = pair_solver(costs, histograms, len(first), tracker)
    distances = np.empty(len(first))
    with progress_bar("Solving all pairs", len(first), progress) as tick:
        for start in range(0, len(first), solver.pairs_at_once):
            pairs = slice(start, start + solver.pairs_at_once)
            distances[pairs] = solver.distances(solver.histograms[first[pairs]], solver.histograms[second[pairs]])
            tick(len(first[pairs]))
    return distances
