"""The Earth Mover's Distance between every pair of many histograms."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from segflow.errors import InputError, listing
from segflow.flows.costs import PointCosts
from segflow.flows.formulations.batch import Batch
from segflow.flows.formulations.choice import choose_arc_formulation, choose_lattice, solve_on_arcs
from segflow.flows.problem import Problem
from segflow.flows.samples import points, shares
from segflow.models.inputs import arcs_of_matrix
from segflow.models.min_cost_flow import neighbor_arcs
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.checks import aligned, labels_of, numbers

MAX_HISTOGRAMS = 5_000

_MOST_BATCH_ARCS = 20_000  # beyond this, generating columns for each pair beats solving one model again
_BLOCKS_AT_ONCE = 16  # whose flows are held in memory together
_ZERO_DISTANCE = 1e-12


def emd_matrix(
    histograms: ArrayLike,
    positions: ArrayLike,
    *,
    metric: str = "euclidean",
    options: SolverOptions | None = None,
) -> pd.DataFrame:
    """Return the Earth Mover's Distance between every pair of rows.

    The model is built and loaded once, and solved again with each pair's amounts.

    Parameters
    ----------
    histograms
        A row for each histogram, which is scaled to sum to 1. A DataFrame's index labels the result.
    positions
        The place of each bin: values ``(k,)`` or points ``(k, d)``.
    metric
        A name that ``scipy.spatial.distance.cdist`` knows.

    Examples
    --------
    >>> emd_matrix([[1, 0, 0], [0, 1, 1], [0, 0, 1]], [0, 1, 3])
         0    1    2
    0  0.0  2.0  3.0
    1  2.0  0.0  1.0
    2  3.0  1.0  0.0
    """
    tracker = Tracker(options)
    places = points("positions", aligned("positions", positions, labels_of(histograms, 1), "histograms"))
    counts = numbers("histograms", histograms, signed=False)
    if counts.ndim != 2 or counts.shape[1] != len(places) or not 0 < len(counts) <= MAX_HISTOGRAMS:
        raise InputError(
            f"histograms must have 1 to {MAX_HISTOGRAMS:,} rows and a column for each of the {len(places)} positions, "
            f"but has shape {counts.shape}."
        )
    labels = pd.RangeIndex(len(counts)) if labels_of(histograms) is None else labels_of(histograms)
    if not counts.any(axis=1).all():
        raise InputError(f"histograms is all zero in the rows {listing(labels[~counts.any(axis=1)])}. Drop them.")
    costs = PointCosts.between(places, places, metric)
    # The diagonal is zero, except under the few metrics by which a point is at a distance from itself.
    bins = np.arange(len(places))
    needs_diagonal = costs.pairs(bins, bins).max() > _ZERO_DISTANCE
    first, second = np.triu_indices(len(counts), k=0 if needs_diagonal else 1)
    matrix = np.zeros((len(counts), len(counts)))
    if len(first):
        matrix[first, second] = matrix[second, first] = _distances(costs, shares(counts), first, second, tracker)
    return pd.DataFrame(matrix, labels, labels)


def _distances(
    costs: PointCosts, histograms: np.ndarray, first: np.ndarray, second: np.ndarray, tracker: Tracker
) -> np.ndarray:
    """Return the distance from each ``first`` row to its ``second`` row."""
    lattice = choose_lattice(costs, "auto")
    if lattice is not None:
        if lattice.size == 1:
            return np.zeros(len(first))
        histograms = lattice.histogram(lattice.cells(costs.a), histograms)
        batch = Batch(neighbor_arcs(lattice.axes), lattice.size, len(first), tracker, bipartite=False)
    elif costs.has_more_arcs(_MOST_BATCH_ARCS):
        rows = histograms.astype(float)
        problems = (Problem(rows[i], rows[j], costs) for i, j in zip(first, second, strict=True))
        return np.array([_distance_by_columns(problem, tracker) for problem in problems])
    else:
        batch = Batch(arcs_of_matrix(costs.dense(), None), len(costs.a), len(first), tracker, bipartite=True)

    step = _BLOCKS_AT_ONCE * batch.copies
    distances = []
    for start in range(0, len(first), step):
        flows = batch.flows(histograms[first[start : start + step]], histograms[second[start : start + step]])
        distances.append((flows * batch.arcs.cost).sum(axis=1))
    return np.concatenate(distances)


def _distance_by_columns(problem: Problem, tracker: Tracker) -> float:
    return solve_on_arcs(problem, choose_arc_formulation(problem, "columns"), tracker).cost
