"""The Earth Mover's Distance between every pair of many histograms."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from segflow.errors import InputError, listing
from segflow.flows.column_generation import loop
from segflow.flows.column_generation.aggregation import route_merged
from segflow.flows.costs import PointCosts
from segflow.flows.emd import fitting_lattice
from segflow.flows.formulations.batch import Batch
from segflow.flows.problem import Problem
from segflow.flows.samples import points, shares
from segflow.flows.transport import choose
from segflow.models.inputs import listed_arcs
from segflow.models.min_cost_flow import neighbors
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.checks import aligned, labels_of, numbers

MAX_HISTOGRAMS = 5_000

_RESOLVED_ARCS = 20_000  # beyond this, generating columns for each pair beats re-solving one model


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
    own = costs.pairs(np.arange(len(places)), np.arange(len(places))).max() > 1e-12
    first, second = np.triu_indices(len(counts), k=0 if own else 1)
    matrix = np.zeros((len(counts), len(counts)))
    if len(first):
        matrix[first, second] = matrix[second, first] = _distances(costs, shares(counts), first, second, tracker)
    return pd.DataFrame(matrix, labels, labels)


def _distances(
    costs: PointCosts, table: np.ndarray, first: np.ndarray, second: np.ndarray, tracker: Tracker
) -> np.ndarray:
    grid = fitting_lattice(costs, "auto")
    if grid is not None:
        table = grid.histogram(grid.cells(costs.a), table)
        arcs, size = neighbors(grid.axes), grid.size
        if not len(arcs):
            return np.zeros(len(first))
    elif not costs.has_more_arcs(_RESOLVED_ARCS):
        arcs, size = listed_arcs(costs.dense(), None), len(costs.a)
    else:
        rows = table.astype(float)
        choose(Problem(rows[0], rows[0], costs), "columns")
        problems = (Problem(rows[i], rows[j], costs) for i, j in zip(first, second, strict=True))
        return np.array([route_merged(loop.route, problem, tracker).cost for problem in problems])

    batch = Batch(arcs, size, len(first), tracker, bipartite=grid is None)
    step = 16 * batch.copies
    parts = (slice(start, start + step) for start in range(0, len(first), step))
    return np.concatenate(
        [(batch.flows(table[first[part]], table[second[part]]) * arcs.cost).sum(axis=1) for part in parts]
    )
