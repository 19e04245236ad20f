"""The ``"line"`` and ``"grid"`` formulations: a flow between neighboring cells."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from segflow import models
from segflow.errors import SolverError
from segflow.flows.costs import PointCosts
from segflow.flows.formulations.path_decomposition import trace
from segflow.flows.north_west_corner import unmerge
from segflow.flows.problem import Routing, Solved
from segflow.models.min_cost_flow import neighbors
from segflow.solver.certificate import LOCAL, Certificate
from segflow.solver.compile import build_and_compile
from segflow.solver.options import STEEPEST_EDGE
from segflow.solver.refinement import Optimum, RefiningSolver
from segflow.solver.stats import Tracker

ABSOLUTE_IN_1D = ("euclidean", "cityblock", "chebyshev", "minkowski")

_COARSEST = 600  # cells
_MERGE = 3  # cells along each axis that become one


@dataclass(frozen=True)
class Lattice:
    """The smallest grid that holds some points: the distinct values of each coordinate."""

    axes: list[np.ndarray]

    @classmethod
    def under(cls, costs: PointCosts) -> "Lattice | None":
        """Return the grid on which paths between neighbors are as long as the metric says, if there is one."""
        if costs.metric != "cityblock" and not (costs.a.shape[1] == 1 and costs.metric in ABSOLUTE_IN_1D):
            return None
        return cls([np.unique(np.concatenate(values)) for values in zip(costs.a.T, costs.b.T, strict=True)])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def span(self) -> float:
        return float(sum(axis[-1] - axis[0] for axis in self.axes))

    def cells(self, points: np.ndarray) -> np.ndarray:
        """Number the cell of each point."""
        steps = [np.searchsorted(axis, values) for axis, values in zip(self.axes, points.T, strict=True)]
        return np.ravel_multi_index(steps, self.shape)

    def histogram(self, cells: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Add up shares by cell, along the last axis, in their own precision."""
        sums = np.zeros((self.size, *shares.shape[:-1]), shares.dtype)
        np.add.at(sums, cells, shares.T)
        return sums.T

    def tightened(self, potential: np.ndarray) -> np.ndarray:
        """Lower the potentials until no two cells, neighbors or not, differ by more than their distance."""
        least = potential.reshape(self.shape)
        for k, axis in enumerate(self.axes):
            rows, place = np.moveaxis(least, k, -1), axis - axis[0]
            ahead = np.minimum.accumulate(rows - place, axis=-1) + place
            behind = np.minimum.accumulate((rows + place)[..., ::-1], axis=-1)[..., ::-1] - place
            least = np.moveaxis(np.minimum(ahead, behind), -1, k)
        return least.ravel()


def net_supply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Subtract histograms along the last axis. The heaviest cell, where it matters least, takes the rounding."""
    net, heaviest = (a - b).astype(float), (a + b).argmax(axis=-1, keepdims=True)
    np.put_along_axis(net, heaviest, 0, axis=-1)
    np.put_along_axis(net, heaviest, -net.sum(axis=-1, keepdims=True, dtype=np.longdouble), axis=-1)
    return net


def route(lattice: Lattice, costs: PointCosts, supply: np.ndarray, demand: np.ndarray, tracker: Tracker) -> Routing:
    """Solve on the grid, and trace the flow back to a plan between the points."""
    with tracker.stage("build"):
        arcs = neighbors(lattice.axes)
        tracker.seconds_left(len(arcs))
        source_cell, target_cell = lattice.cells(costs.a), lattice.cells(costs.b)
        a, b = lattice.histogram(source_cell, supply), lattice.histogram(target_cell, demand)
        net = net_supply(a, b)
    answer = _solve(lattice, net, tracker)

    with tracker.stage("plan"):
        flows, potential = answer.x, answer.duals if len(arcs) else np.zeros(1)
        used = np.flatnonzero(flows)
        moved = trace(net, arcs.tail[used], arcs.head[used], flows[used])
        stays = np.minimum(a, b).astype(float)
        cells = np.flatnonzero(stays)
        source, target, flow = map(np.concatenate, zip(moved, (cells, cells, stays[cells]), strict=True))
        plan = unmerge((source, target, flow), source_cell, supply.astype(float), target_cell, demand.astype(float))
    with tracker.stage("check"):
        span = lattice.span or 1.0
        plan_cost = float(plan[2] @ np.abs(costs.a[plan[0]] - costs.b[plan[1]]).sum(axis=1))
        if abs(plan_cost - answer.objective) > LOCAL * answer.objective + 1e-12 * span:
            raise SolverError(
                "The flow that HiGHS found cannot be traced to a plan. Use a method that ends on a basis."
            )
        worst = max(answer.certificate.infeasibility, float((potential - lattice.tightened(potential)).max()) / span)
    certificate = Certificate(answer.certificate.gap, worst)
    duals = potential[source_cell], -potential[target_cell]
    return Routing(answer.objective, plan, *duals, 0.0, certificate, Solved(_recipe(lattice, net), flows))


def _recipe(lattice: Lattice, net: np.ndarray) -> "partial[object]":
    return partial(models.grid, net.reshape(lattice.shape), lattice.axes)


def _solve(lattice: Lattice, net: np.ndarray, tracker: Tracker) -> Optimum:
    """Presolve alone finishes a line. A large grid starts from the potentials of a coarser one."""
    is_line = max(lattice.shape) == lattice.size
    hint = None if is_line or lattice.size <= _COARSEST else _coarse_potential(lattice, net, tracker)
    program = build_and_compile(_recipe(lattice, net), tracker)[1].program
    return RefiningSolver(program, tracker, {} if is_line else STEEPEST_EDGE, hint).solve()


def _coarse_potential(lattice: Lattice, net: np.ndarray, tracker: Tracker) -> np.ndarray:
    sums, axes = net.reshape(lattice.shape), []
    for k, axis in enumerate(lattice.axes):
        starts = np.arange(0, len(axis), _MERGE)
        sums = np.add.reduceat(sums, starts, axis=k)
        axes.append(axis[np.minimum(starts + _MERGE // 2, len(axis) - 1)])
    merged = net_supply(np.maximum(sums, 0).ravel(), np.maximum(-sums, 0).ravel())
    potential = _solve(Lattice(axes), merged, tracker).duals.reshape(sums.shape)
    for k, (fine, coarse) in enumerate(zip(lattice.axes, axes, strict=True)):
        potential = np.apply_along_axis(partial(np.interp, fine, coarse), k, potential)
    return lattice.tightened(potential)
