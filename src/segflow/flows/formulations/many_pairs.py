"""Choose how to solve the Earth Mover's Distance for many pairs of histograms on the same bins."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from segflow.flows.formulations.batch import Batch
from segflow.flows.formulations.choice import FEW_ARCS, choose_arc_formulation, choose_lattice, solve_on_arcs
from segflow.flows.formulations.sorted_batch import sorted_distances
from segflow.flows.problem.costs import Costs, PointCosts
from segflow.flows.problem.definition import Problem
from segflow.models.min_cost_flow import neighbor_arcs
from segflow.solver.stats import Tracker
lazy from segflow.flows.column_generation.pairs import pair_distances  # it imports Numba

_FEW_PAIRS = 100  # of small problems, which are solved one by one before Numba could be imported
_MOST_BATCH_BINS = 256  # beyond this, each pair needs a warm start of its own
_BLOCK_BINS = 4_000  # of all the problems that stand side by side in one model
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
        return _in_batches(Batch(neighbor_arcs(lattice.axes), lattice.size, pairs, tracker), on_cells)
    if isinstance(costs, PointCosts) and (costs.power_on_a_line() or 0) > 1 and tracker.options.warm_start:
        solve = partial(_in_blocks, partial(sorted_distances, costs), costs, tracker)
        return PairSolver(solve, histograms, max(_BLOCK_BINS // bins, 1))
    # A missing arc may make a pair infeasible, which a batch could not pin on that pair.
    is_quick = pairs <= _FEW_PAIRS and not costs.has_more_arcs(FEW_ARCS)
    if not is_quick and bins <= _MOST_BATCH_BINS and np.isfinite(cost := costs.dense()).all():
        solve = partial(_in_blocks, partial(pair_distances, cost), costs, tracker)
        return PairSolver(solve, histograms, max(_BLOCK_BINS // bins, 1))
    return PairSolver(partial(_one_by_one, costs, tracker), histograms, 1)


def _in_batches(batch: Batch, histograms: np.ndarray) -> PairSolver:
    def distances(supply: np.ndarray, demand: np.ndarray) -> np.ndarray:
        return (batch.flows(supply, demand) * batch.arcs.cost).sum(axis=1)

    return PairSolver(distances, histograms, _BLOCKS_AT_ONCE * batch.copies)


def _in_blocks(
    solve_block: Callable[..., np.ndarray], costs: Costs, tracker: Tracker, supply: np.ndarray, demand: np.ndarray
) -> np.ndarray:
    """Solve the pairs side by side, and then by themselves any whose answers that leaves without a certificate."""
    distances = solve_block(supply, demand, tracker)
    if isinstance(costs, PointCosts) and (costs.power_on_a_line() or 0) > 1:
        distances[(supply == demand).all(axis=1)] = 0
    uncertified = np.isnan(distances)
    distances[uncertified] = _one_by_one(costs, tracker, supply[uncertified], demand[uncertified])
    return distances


def _one_by_one(costs: Costs, tracker: Tracker, supply: np.ndarray, demand: np.ndarray) -> np.ndarray:
    distances = []
    for problem in map(partial(Problem, costs=costs), supply, demand, strict=False):
        answer = solve_on_arcs(problem, choose_arc_formulation(problem, "auto"), tracker)
        if answer.limit is not None:
            raise answer.limit
        distances.append(answer.cost)
    return np.array(distances)
