"""Choose how to solve the Earth Mover's Distance for many pairs of histograms on the same bins."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from segflow.flows.costs import Costs, PointCosts
from segflow.flows.formulations.batch import Batch
from segflow.flows.formulations.choice import choose_arc_formulation, choose_lattice, solve_on_arcs
from segflow.flows.formulations.sorted_batch import BLOCK_BINS, sorted_distances
from segflow.flows.problem import Problem
from segflow.models.min_cost_flow import neighbor_arcs
from segflow.solver.stats import Tracker

_MOST_BATCH_ARCS = 20_000  # beyond this, generating columns for each pair beats solving one model again
_BLOCKS_AT_ONCE = 16  # whose flows are held in memory together


class PairSolver(NamedTuple):
    """A function from rows of supply and of demand to their distances, with the histograms in the form it takes."""

    distances: Callable[[np.ndarray, np.ndarray], np.ndarray]
    histograms: np.ndarray
    pairs_at_once: int


def pair_solver(costs: Costs, histograms: np.ndarray, pairs: int, tracker: Tracker) -> PairSolver:
    """Return the fastest solver that is exact for these costs."""
    bins = costs.shape[0]
    lattice = choose_lattice(Problem(histograms[0], histograms[0], costs), "auto")
    if lattice is not None and isinstance(costs, PointCosts):
        if lattice.size == 1:
            return PairSolver(lambda supply, _: np.zeros(len(supply)), histograms, pairs)
        on_cells = lattice.histogram(lattice.cells(costs.a), histograms)
        return _in_batches(Batch(neighbor_arcs(lattice.axes), lattice.size, pairs, tracker, bipartite=False), on_cells)
    if isinstance(costs, PointCosts) and (costs.power_on_a_line() or 0) > 1:
        return PairSolver(partial(_by_sorted_plans, costs, tracker), histograms, max(BLOCK_BINS // bins, 1))
    # A missing arc may make a pair infeasible, which a batch could not pin on that pair.
    if bins**2 <= _MOST_BATCH_ARCS and len(arcs := costs.arcs()) == bins**2:
        return _in_batches(Batch(arcs, bins, pairs, tracker, bipartite=True), histograms)
    return PairSolver(partial(_one_by_one, costs, tracker), histograms, 1)


def _in_batches(batch: Batch, histograms: np.ndarray) -> PairSolver:
    def distances(supply: np.ndarray, demand: np.ndarray) -> np.ndarray:
        return (batch.flows(supply, demand) * batch.arcs.cost).sum(axis=1)

    return PairSolver(distances, histograms, _BLOCKS_AT_ONCE * batch.copies)


def _by_sorted_plans(costs: PointCosts, tracker: Tracker, supply: np.ndarray, demand: np.ndarray) -> np.ndarray:
    supply, demand = supply.astype(float), demand.astype(float)
    distances = sorted_distances(costs, supply, demand, tracker)
    distances[(supply == demand).all(axis=1)] = 0
    uncertified = np.isnan(distances)
    distances[uncertified] = _one_by_one(costs, tracker, supply[uncertified], demand[uncertified])
    return distances


def _one_by_one(costs: Costs, tracker: Tracker, supply: np.ndarray, demand: np.ndarray) -> np.ndarray:
    problems = (Problem(a.astype(float), b.astype(float), costs) for a, b in zip(supply, demand, strict=True))
    return np.array([solve_on_arcs(one, choose_arc_formulation(one, "auto"), tracker).cost for one in problems])
