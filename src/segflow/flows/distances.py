"""Distances between places, as the cost of a transportation problem."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from segflow.errors import InputError
from segflow.flows.problem.arc_values import Nodes
from segflow.flows.problem.costs import PointCosts
from segflow.flows.problem.metrics import check_power
from segflow.flows.problem.samples import samples
from segflow.support.checks import aligned, labels_of


@dataclass(frozen=True, eq=False)
class Distances:
    """A cost for :func:`transport` that is computed from points when it is needed, so that no matrix is held.

    Parameters
    ----------
    a_points, b_points
        The places of the sources and of the targets: values ``(n,)`` or points ``(n, d)``. The rows of a DataFrame
        are matched to the amounts by label.
    metric, p
        The distance and its power, as in :func:`emd`. For ``"haversine"``, points are (latitude, longitude) in
        degrees, and distances are in km.

    Examples
    --------
    >>> import segflow as sf
    >>> paris, london = [48.8566, 2.3522], [51.5074, -0.1278]
    >>> round(sf.transport([2], [2], sf.Distances([paris], [london], "haversine")).cost)
    687
    """

    a_points: Any
    b_points: Any
    metric: Any = "euclidean"
    p: float = 1

    def __post_init__(self) -> None:
        self._between(self.a_points, self.b_points)

    def labels(self) -> tuple[pd.Index | None, pd.Index | None]:
        """Return the labels of the sources and of the targets, if the points have any."""
        return labels_of(self.a_points), labels_of(self.b_points)

    def costs(self, nodes: Nodes) -> PointCosts:
        """Return the costs with the points in the order of the nodes."""
        a_points = aligned("a_points", self.a_points, nodes.sources, "supply")
        costs = self._between(a_points, aligned("b_points", self.b_points, nodes.targets, "demand"))
        if costs.shape != nodes.shape:
            raise InputError(
                f"Distances has {costs.shape[0]:,} and {costs.shape[1]:,} points, for {nodes.shape[0]:,} sources and "
                f"{nodes.shape[1]:,} targets. Give one point for each."
            )
        return costs

    def _between(self, a_points: Any, b_points: Any) -> PointCosts:
        a, b = samples(a_points, b_points, None, None)
        return PointCosts.between(a.points, b.points, self.metric, check_power(self.p))
