"""Solve many small problems on the same costs by column generation, side by side in one model."""

from functools import partial

import numpy as np

from segflow.errors import SolverError
from segflow.flows.column_generation.loop import last_round
from segflow.flows.column_generation.solve import load_master
from segflow.flows.column_generation.warm_start.start import WarmStart
from segflow.flows.north_west_corner import breaks, staircase
from segflow.flows.problem.definition import Duals, Problem
from segflow.models.arcs import Arcs, appended
from segflow.solver.lp.certificate import OBJECTIVE_TOLERANCE
from segflow.solver.lp.scaling import median_size
from segflow.solver.stats import Tracker

_HALVINGS, _SWEEPS = 4, 30  # of epsilon, and of Sinkhorn's iteration at each
_LAST_EPSILON = 0.12  # as a share of the spacing of the costs
_LARGEST_EXPONENT = 150.0  # keeps the kernel and its scalings within the range of floats
_LISTED_USAGE = 1e-3


def pair_distances(cost: np.ndarray, supply: np.ndarray, demand: np.ndarray, tracker: Tracker) -> np.ndarray:
    """Return the optimum for each row of ``supply`` and ``demand``, or NaN where it could not be certified."""
    nodes = _Nodes(cost, supply, demand)
    problem = Problem(supply[supply > 0], demand[demand > 0], costs=None)
    start = _warm_start(nodes, supply, demand) if tracker.options.warm_start else WarmStart.cold()
    tail, head = staircase(breaks(supply), breaks(demand))
    pair = np.broadcast_to(np.arange(len(supply))[:, None], tail.shape)
    is_used = (supply[pair, tail] > 0) & (demand[pair, head] > 0)
    arcs = appended(start.arcs, nodes.arcs(pair[is_used], tail[is_used], head[is_used]))
    try:
        master = load_master(problem, arcs, np.zeros(sum(problem.shape), bool), start, tracker)
        outcome = last_round(master, partial(_violated_arcs, nodes))
    except SolverError as error:
        if error.status in ("time_limit", "iteration_limit"):
            raise
        return np.full(len(supply), np.nan)

    arcs, solution = master.arcs, outcome.solution
    distances = np.bincount(nodes.pair_of_source[arcs.tail], arcs.cost * solution.flows, len(supply))
    # The certificate is for the block's sum, which says little about a problem that is small beside the others.
    error_bound = solution.optimum.error + outcome.possible_saving
    return np.where(error_bound <= OBJECTIVE_TOLERANCE * np.abs(distances), distances, np.nan)


class _Nodes:
    """Numbers the bins that hold something, pair after pair."""

    def __init__(self, cost: np.ndarray, supply: np.ndarray, demand: np.ndarray) -> None:
        self.cost, self.is_source, self.is_target = cost, supply > 0, demand > 0
        self.pair_of_source = np.nonzero(self.is_source)[0]
        self.source = np.cumsum(self.is_source).reshape(supply.shape) - 1
        self.target = np.cumsum(self.is_target).reshape(demand.shape) - 1

    def arcs(self, pair: np.ndarray, from_bin: np.ndarray, to_bin: np.ndarray) -> Arcs:
        return Arcs(self.source[pair, from_bin], self.target[pair, to_bin], self.cost[from_bin, to_bin])


def _violated_arcs(nodes: _Nodes, u: np.ndarray, v: np.ndarray, listed: Arcs, _: Duals) -> Arcs:
    """Price all arcs of all pairs."""
    of_sources, of_targets = np.full((2, *nodes.source.shape), -np.inf)
    of_sources[nodes.is_source], of_targets[nodes.is_target] = u, v
    violated = nodes.arcs(*np.nonzero(nodes.cost - of_sources[:, :, None] < of_targets[:, None, :]))
    return appended(listed, violated)[len(listed) :]


def _warm_start(nodes: _Nodes, supply: np.ndarray, demand: np.ndarray) -> WarmStart:
    """Run Sinkhorn's iteration for all pairs at once. They share its kernel, so a sweep is two matrix products."""
    above_least = nodes.cost - nodes.cost.min()
    ranked = np.sort(above_least, axis=1)
    spacing = median_size(np.where(ranked > ranked[:, :1], ranked - ranked[:, :1], np.inf).min(axis=1)) or 1.0
    columns = np.ones(demand.shape)
    for halvings_to_go in range(_HALVINGS, -1, -1):
        epsilon = _LAST_EPSILON * spacing * 2**halvings_to_go
        kernel = np.exp(-np.minimum(above_least / epsilon, _LARGEST_EXPONENT))
        columns = np.maximum((columns / columns.max(axis=1, keepdims=True)) ** 2, kernel.min())
        for _ in range(_SWEEPS):
            rows = supply / (columns @ kernel.T)
            columns = demand / (rows @ kernel)

    flows = rows[:, :, None] * kernel * columns[:, None, :]
    is_listed = flows > _LISTED_USAGE * np.minimum(supply[:, :, None], demand[:, None, :])
    tiniest = np.finfo(float).tiny
    u, v = (epsilon * np.log(scaling + tiniest) for scaling in (rows[nodes.is_source], columns[nodes.is_target]))
    return WarmStart(nodes.arcs(*np.nonzero(is_listed)), flows[is_listed], Duals(u + nodes.cost.min(), v))
