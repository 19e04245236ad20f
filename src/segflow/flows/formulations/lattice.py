"""The ``"line"`` and ``"grid"`` formulations: a flow between neighboring cells."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from segflow import models
from segflow.errors import SolverError
from segflow.flows.disaggregation import disaggregate
from segflow.flows.formulations.path_decomposition import decompose
from segflow.flows.north_west_corner import Plan
from segflow.flows.problem.costs import PointCosts
from segflow.flows.problem.definition import Answer, Duals, ModelRecipe, plan_of
from segflow.models.min_cost_flow import neighbor_arcs
from segflow.solver.compile import build_and_compile
from segflow.solver.lp.certificate import LOCAL_TOLERANCE, Certificate, Optimum
from segflow.solver.lp.exact_arithmetic import group_totals, running_totals
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.options import LONG_PATH_TUNING
from segflow.solver.stats import Tracker

_COARSEST_CELLS = 600  # a grid with no more is solved without a warm start
_COARSENING = 3  # cells along each axis that become one
_SPAN_ROUNDING = 1e-12  # the share of the grid's span by which a plan's cost may be off


@dataclass(frozen=True)
class Lattice:
    """The smallest grid that holds some points: the distinct values of each coordinate."""

    axes: list[np.ndarray]

    @classmethod
    def under(cls, costs: PointCosts) -> Lattice | None:
        """Return the grid on which paths between neighbors are as long as the metric says, if there is one."""
        if not costs.is_cityblock():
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
        """The distance between opposite corners."""
        return float(sum(axis[-1] - axis[0] for axis in self.axes))

    def cells(self, points: np.ndarray) -> np.ndarray:
        """Number the cell of each point."""
        steps = [np.searchsorted(axis, values) for axis, values in zip(self.axes, points.T, strict=True)]
        return np.ravel_multi_index(steps, self.shape)

    def histogram(self, cells: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Add up shares by cell, along the last axis."""
        rows = shares.reshape(-1, len(cells))
        groups = np.arange(len(rows))[:, None] * self.size + cells
        return group_totals(groups.ravel(), rows.ravel(), len(rows) * self.size).reshape(*shares.shape[:-1], self.size)

    def c_transform(self, potential: np.ndarray) -> np.ndarray:
        """Lower the potentials until no two cells, neighbors or not, differ by more than their distance."""
        lowered = potential.reshape(self.shape)
        for dimension, axis in enumerate(self.axes):
            lines, offset = np.moveaxis(lowered, dimension, -1), axis - axis[0]
            from_before = np.minimum.accumulate(lines - offset, axis=-1) + offset
            from_after = np.minimum.accumulate((lines + offset)[..., ::-1], axis=-1)[..., ::-1] - offset
            lowered = np.moveaxis(np.minimum(from_before, from_after), -1, dimension)
        return lowered.ravel()


def net_supply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Subtract histograms along the last axis. The heaviest cell, where it matters least, takes the rounding."""
    net = a - b
    heaviest = (a + b).argmax(axis=-1, keepdims=True)
    np.put_along_axis(net, heaviest, 0, axis=-1)
    np.put_along_axis(net, heaviest, -running_totals(net)[..., -1:], axis=-1)
    return net


def solve(lattice: Lattice, costs: PointCosts, supply: np.ndarray, demand: np.ndarray, tracker: Tracker) -> Answer:
    """Solve the min-cost-flow model on the lattice, and decompose its flow into a plan between the points."""
    with tracker.stage("build"):
        arcs = neighbor_arcs(lattice.axes)
        tracker.check_deadline(arcs_to_build=len(arcs))
        source_cell, target_cell = lattice.cells(costs.a), lattice.cells(costs.b)
        a, b = lattice.histogram(source_cell, supply), lattice.histogram(target_cell, demand)
        net = net_supply(a, b)
    optimum = _solve_network(lattice, net, tracker)
    potential = optimum.duals if len(arcs) else np.zeros(1)

    with tracker.stage("plan"):
        between_cells = _with_mass_that_stays(decompose(net, plan_of(arcs, optimum.x)), np.minimum(a, b))
        plan = disaggregate(between_cells, source_cell, supply, target_cell, demand)
    with tracker.stage("check"):
        certificate = _certify_all_pairs(lattice, costs, plan, potential, optimum)
    duals = _duals(lattice, potential, source_cell, supply, target_cell, demand)
    recipe = ModelRecipe(partial(models.grid, net.reshape(lattice.shape), lattice.axes), optimum.x)
    return Answer(optimum.objective, plan, duals, certificate, recipe)


def _duals(
    lattice: Lattice,
    potential: np.ndarray,
    source_cell: np.ndarray,
    supply: np.ndarray,
    target_cell: np.ndarray,
    demand: np.ndarray,
) -> Duals:
    """Give each point its cell's potential, and each empty point the highest dual that the points across allow."""

    def highest_against(cells: np.ndarray, duals: np.ndarray) -> np.ndarray:
        limits = np.full(lattice.size, np.inf)
        np.minimum.at(limits, cells, -duals)
        return lattice.c_transform(limits)

    u, v = potential[source_cell], -potential[target_cell]
    if not demand.all():
        v = np.where(demand > 0, v, highest_against(source_cell[supply > 0], u[supply > 0])[target_cell])
    if not supply.all():
        u = np.where(supply > 0, u, highest_against(target_cell, v)[source_cell])
    return Duals(u, v)


def _solve_network(lattice: Lattice, net: np.ndarray, tracker: Tracker) -> Optimum:
    """Presolve alone finishes a line. A large grid starts from the potentials of a coarser one."""
    is_line = max(lattice.shape) == lattice.size
    needs_warm_start = tracker.options.warm_start and not is_line and lattice.size > _COARSEST_CELLS
    guess = _coarse_potential(lattice, net, tracker) if needs_warm_start else None
    build = partial(models.grid, net.reshape(lattice.shape), lattice.axes, mutable=False)
    _, compiled = build_and_compile(build, tracker)
    return RefiningSolver(compiled.program, tracker, {} if is_line else LONG_PATH_TUNING, guess).solve()


def _coarse_potential(lattice: Lattice, net: np.ndarray, tracker: Tracker) -> np.ndarray:
    """Solve on a coarser grid, and interpolate its potentials."""
    sums = net.reshape(lattice.shape)
    coarse_axes = []
    for dimension, axis in enumerate(lattice.axes):
        starts = np.arange(0, len(axis), _COARSENING)
        sums = np.add.reduceat(sums, starts, axis=dimension)
        middles = np.minimum(starts + _COARSENING // 2, len(axis) - 1)
        coarse_axes.append(axis[middles])
    coarse_net = net_supply(np.maximum(sums, 0).ravel(), np.maximum(-sums, 0).ravel())
    potential = _solve_network(Lattice(coarse_axes), coarse_net, tracker).duals.reshape(sums.shape)
    for dimension, (fine, coarse) in enumerate(zip(lattice.axes, coarse_axes, strict=True)):
        potential = np.apply_along_axis(partial(np.interp, fine, coarse), dimension, potential)
    return lattice.c_transform(potential)


def _with_mass_that_stays(moves: Plan, staying: np.ndarray) -> Plan:
    cells = np.flatnonzero(staying)
    return Plan(np.append(moves.source, cells), np.append(moves.target, cells), np.append(moves.flow, staying[cells]))


def _certify_all_pairs(
    lattice: Lattice, costs: PointCosts, plan: Plan, potential: np.ndarray, optimum: Optimum
) -> Certificate:
    """Check that the plan costs what the flow does, and that the potentials hold between any two cells."""
    span = lattice.span or 1.0
    plan_cost = float(plan.flow @ np.abs(costs.a[plan.source] - costs.b[plan.target]).sum(axis=1))
    if abs(plan_cost - optimum.objective) > LOCAL_TOLERANCE * optimum.objective + _SPAN_ROUNDING * span:
        raise SolverError("The flow that HiGHS found cannot be traced to a plan. Use a method that ends on a basis.")
    violation = float((potential - lattice.c_transform(potential)).max()) / span
    return Certificate(optimum.certificate.gap, max(optimum.certificate.infeasibility, violation))
