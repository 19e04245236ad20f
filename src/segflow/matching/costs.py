"""The costs of a match, in the form in which the transport core reads any costs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from segflow.columns.numbers import ROUNDING
from segflow.flows.problem.costs import PointCosts
from segflow.models.arcs import Arcs
from segflow.models.inputs import arcs_of_matrix

_COST_OF_UNMATCHED = 10  # times the cost of the farthest pair
_NO_STRATUM = -2  # of the target that takes the unmatched. A source without any partner has -1
_MISSING = 1e300  # a missing value is within a caliper only of another


class Calipers(NamedTuple):
    """The values of the sources and of the targets, with a row for each column that has a caliper, and its width."""

    a: np.ndarray
    b: np.ndarray
    widths: np.ndarray

    @classmethod
    def of(cls, a: np.ndarray, b: np.ndarray, widths: np.ndarray) -> Calipers:
        """Add the last target."""
        a, b = (np.where(np.isfinite(values), values, _MISSING) for values in (a, np.hstack([b, b[:, :1]])))
        return cls(a, b, widths * (1 + ROUNDING))


@dataclass(frozen=True)
class MatchCosts:
    """The squared distance of each pair of one stratum, up to ``reach``. One more target takes the unmatched."""

    squares: PointCosts
    a_strata: np.ndarray
    b_strata: np.ndarray
    reach: float
    calipers: Calipers

    @classmethod
    def of(
        cls, a: np.ndarray, b: np.ndarray, a_strata: np.ndarray, b_strata: np.ndarray, reach: float, calipers: Calipers
    ) -> MatchCosts:
        """Add the last target."""
        squares = PointCosts.between(a, np.vstack([b, b[:1]]), "sqeuclidean")
        return cls(squares, a_strata, np.append(b_strata, _NO_STRATUM), reach, calipers)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.squares.shape

    def subset(self, rows: np.ndarray, columns: np.ndarray) -> MatchCosts:
        squares = self.squares.subset(rows, columns)
        calipers = self.calipers._replace(a=self.calipers.a[:, rows], b=self.calipers.b[:, columns])
        return MatchCosts(squares, self.a_strata[rows], self.b_strata[columns], self.reach, calipers)

    part = subset

    def block(self, rows: np.ndarray) -> np.ndarray:
        """Return a new array of the costs from some sources to all targets."""
        return self._allowed(self.squares.block(rows), rows[:, None], np.arange(self.shape[1]))

    def pairs(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._allowed(self.squares.pairs(rows, columns), rows, columns)

    def arcs(self) -> Arcs:
        return arcs_of_matrix(self.block(np.arange(self.shape[0])))

    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """Place the strata farther apart than any two points of one."""
        a, b = self.squares.coordinates()
        width = 1 + max(np.ptp(a), np.ptp(b))
        return np.column_stack([a, width * self.a_strata]), np.column_stack([b, width * self.b_strata])

    def has_more_arcs(self, limit: int) -> bool:
        return self.squares.has_more_arcs(limit)

    def _allowed(self, squares: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        is_allowed = (squares <= self.reach) & (self.a_strata[rows] == self.b_strata[columns])
        for own, others, width in zip(*self.calipers, strict=True):
            is_allowed &= np.abs(own[rows] - others[columns]) <= width
        costs = np.where(is_allowed, squares, np.inf)
        costs[..., self.b_strata[columns] == _NO_STRATUM] = _COST_OF_UNMATCHED * self.reach
        return costs
