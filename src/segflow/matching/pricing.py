"""Find each source's best partners among all targets of its stratum, without a matrix of their distances."""

import numpy as np

from segflow.matching.costs import MatchCosts
from segflow.models.arcs import Arcs
from segflow.solver.stats import Tracker
from segflow.support.jit import kernel
from segflow.support.threads import each

_TILE = 1024  # targets that stay in the processor's cache while the sources pass by
_PAIRS_IN_TASK = 2**25
_LARGEST_COORDINATE = 1e15  # its square still fits single precision


class Partners:
    """The points in single precision, with the targets sorted by stratum."""

    def __init__(self, costs: MatchCosts) -> None:
        self._costs = costs
        a, b, a_strata, b_strata = costs.squares.a, costs.squares.b[:-1], costs.a_strata, costs.b_strata[:-1]
        self._order = np.argsort(b_strata, kind="stable")
        self._first, self._stop = (np.searchsorted(b_strata[self._order], a_strata, side) for side in ("left", "right"))
        self._a, b_sorted = (
            np.clip(x, -_LARGEST_COORDINATE, _LARGEST_COORDINATE).astype(np.float32) for x in (a, b[self._order])
        )
        self._b_by_dimension = np.ascontiguousarray(b_sorted.T)
        own, others, widths = costs.calipers
        self._calipers = np.ascontiguousarray(own), np.ascontiguousarray(others[:, self._order]), widths

    def best(self, bonus: np.ndarray, limits: np.ndarray, count: int, tracker: Tracker) -> Arcs:
        """Return for each source up to ``count`` arcs with the least cost less their target's ``bonus``.

        Only an arc for which that is under the source's limit is returned.
        """
        heads = np.full((len(self._a), count), -1)
        values = np.repeat(limits.astype(np.float32)[:, None], count, axis=1)
        bonus = bonus[self._order].astype(np.float32)
        by_stratum = np.argsort(self._first, kind="stable")
        tasks = min(int((self._stop - self._first).sum()) // _PAIRS_IN_TASK + 1, len(self._a))

        def scan(sources: np.ndarray) -> None:
            tracker.check_deadline()
            _scan(
                self._a,
                self._b_by_dimension,
                *self._calipers,
                bonus,
                np.float32(self._costs.reach),
                sources,
                self._first,
                self._stop,
                heads,
                values,
            )

        each(scan, np.array_split(by_stratum, tasks))
        tail, rank = np.nonzero(heads >= 0)
        head = self._order[heads[tail, rank]]
        arcs = Arcs(tail, head, self._costs.pairs(tail, head))
        return arcs[arcs.cost < np.inf]  # single precision may let in a pair that is just out of reach


@kernel
def _scan(
    a: np.ndarray,
    b: np.ndarray,
    a_limited: np.ndarray,
    b_limited: np.ndarray,
    widths: np.ndarray,
    bonus: np.ndarray,
    reach: float,
    sources: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    heads: np.ndarray,
    values: np.ndarray,
) -> None:
    """Keep in ``heads`` and ``values`` each source's best targets so far, the best first."""
    squares = np.empty(_TILE, np.float32)
    for tile in range(0, b.shape[1], _TILE):
        for source in sources:
            start, end = max(tile, first[source]), min(tile + _TILE, stop[source])
            if start >= end:
                continue
            distances = squares[: end - start]
            distances[:] = 0
            for dimension in range(len(b)):
                own, others = a[source, dimension], b[dimension, start:end]
                for k in range(len(distances)):
                    distances[k] += (own - others[k]) * (own - others[k])
            for column in range(len(widths)):
                value, limited = a_limited[column, source], b_limited[column, start:end]
                for k in range(len(distances)):
                    distances[k] = distances[k] if abs(value - limited[k]) <= widths[column] else np.inf
            _keep_best(distances, bonus[start:end], reach, start, heads[source], values[source])


@kernel
def _keep_best(
    distances: np.ndarray, bonus: np.ndarray, reach: float, start: int, heads: np.ndarray, values: np.ndarray
) -> None:
    worst, better = values[-1], 0
    for k in range(len(distances)):  # the processor runs this loop on many targets at once, and mostly finds none
        better += (distances[k] - bonus[k] < worst) & (distances[k] <= reach)
    if not better:
        return
    for k in range(len(distances)):
        value = distances[k] - bonus[k]
        if value < values[-1] and distances[k] <= reach:
            rank = len(values) - 1
            while rank and values[rank - 1] > value:
                values[rank], heads[rank] = values[rank - 1], heads[rank - 1]
                rank -= 1
            values[rank], heads[rank] = value, start + k
