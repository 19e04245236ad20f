"""Solve many small problems on the same arcs: load a block of copies once, and change only the amounts."""

import math
from functools import partial

import numpy as np

from segflow import models
from segflow.flows.formulations.lattice import net_supply
from segflow.models.arcs import Arcs
from segflow.models.min_cost_flow import neighbor_arcs
from segflow.solver.compile import build_and_compile
from segflow.solver.lp.certificate import OBJECTIVE_TOLERANCE
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.options import NETWORK_TUNING
from segflow.solver.stats import Tracker

_MOST_BLOCK_ARCS = 2_000
_RUN_OVERHEAD = 50  # a run of HiGHS takes as long to start as this many arcs take to build
_SHARE_GRID = 2.0**50  # shares that are multiples of its inverse add up exactly


class Batch:
    """Copies of one network in one loaded model."""

    def __init__(self, arcs: Arcs, nodes: int, problems: int, tracker: Tracker) -> None:
        self.arcs = arcs
        self._starts_warm = tracker.options.warm_start and len(arcs) == 2 * (nodes - 1)  # on a line
        self.copies = _best_copies(len(arcs), problems)
        block = _side_by_side(arcs, nodes, self.copies)
        no_amounts = np.zeros(self.copies * nodes)
        build = partial(models.min_cost_flow, no_amounts, block.tail, block.head, block.cost, mutable=False)
        _, compiled = build_and_compile(build, tracker)
        self._solver = RefiningSolver(compiled.program, tracker, NETWORK_TUNING)

    def flows(self, supply: np.ndarray, demand: np.ndarray, cost: np.ndarray | None = None) -> np.ndarray:
        """Return the optimal flow on each arc, for each row of ``supply`` and ``demand``, and of ``cost`` if given."""
        flows = np.empty((len(supply), len(self.arcs)))
        for start in range(0, len(supply), self.copies):
            rows = np.arange(start, min(start + self.copies, len(supply)))
            own_cost = None if cost is None else cost[rows]
            flows[rows], error = self._solve_block(supply[rows], demand[rows], own_cost)
            if len(rows) == 1:
                continue
            # The certificate is for the block's sum, so a problem that is small beside the others is solved by itself.
            is_imprecise = error > OBJECTIVE_TOLERANCE * (
                flows[rows] * (self.arcs.cost if own_cost is None else own_cost)
            ).sum(axis=1)
            moves_anything = (supply[rows] != demand[rows]).any(axis=1)
            for row in rows[is_imprecise & moves_anything]:
                flows[row], _ = self._solve_block(supply[[row]], demand[[row]], None if cost is None else cost[[row]])
        return flows

    def _solve_block(self, supply: np.ndarray, demand: np.ndarray, cost: np.ndarray | None) -> tuple[np.ndarray, float]:
        """Return the flows of up to ``copies`` problems, and the error of their total cost. Repeats fill the block."""
        filling = np.arange(self.copies) % len(supply)
        if cost is not None:
            self._solver.set_costs(cost[filling].ravel())
        amounts = net_supply(supply[filling], demand[filling])
        self._solver.set_right_hand_sides(amounts.ravel())
        if self._starts_warm:
            self._start_from_running_totals(amounts)
        optimum = self._solver.solve()
        return optimum.x.reshape(self.copies, -1)[: len(supply)], optimum.error

    def _start_from_running_totals(self, net: np.ndarray) -> None:
        """Set a crash basis for a line: across each gap, the arc that leads away from the surplus."""
        goes_forward = np.cumsum(net[:, :-1], axis=1) >= 0
        is_root = np.zeros(net.shape, bool)
        is_root[:, -1] = True
        basic_arcs = np.hstack([goes_forward, ~goes_forward])
        self._solver.highs.set_basis(basic_arcs.ravel(), is_root.ravel(), np.zeros(net.size, bool))


def line_optima(
    supply: list[np.ndarray], demand: list[np.ndarray], gaps: list[np.ndarray], tracker: Tracker
) -> list[float]:
    """Return the least cost of each pair of 1-D histograms, whose neighboring bins are ``gaps`` apart.

    One line model is loaded, and each problem sets its amounts and its costs.
    """
    bins = max(map(len, supply), default=0)
    if bins < 2:
        return [0.0 for _ in supply]
    padded, widths = np.zeros((2, len(supply), bins)), np.ones((len(supply), bins - 1))
    # A power of two brings each problem's costs near 1, and changes none of their digits.
    units = np.array([2.0 ** np.frexp(own.max(initial=0))[1] for own in gaps])
    for problem, (a, b) in enumerate(zip(supply, demand, strict=True)):
        padded[:, problem, : len(a)] = a, b
        widths[problem, : len(a) - 1] = np.maximum(gaps[problem], 0) / units[problem]
    padded = np.round(padded * _SHARE_GRID) / _SHARE_GRID  # no answer then needs refining

    cost = np.hstack([widths, widths])  # forward and backward
    batch = Batch(neighbor_arcs([np.arange(bins, dtype=float)]), bins, len(supply), tracker)
    return (units * (cost * batch.flows(padded[0], padded[1], cost)).sum(axis=1)).tolist()


def _best_copies(arcs: int, problems: int) -> int:
    """Weigh the time to build more copies against the time to start more runs."""
    balanced = round(math.sqrt(problems * _RUN_OVERHEAD / arcs))
    return max(min(balanced, _MOST_BLOCK_ARCS // arcs, problems), 1)


def _side_by_side(arcs: Arcs, nodes: int, copies: int) -> Arcs:
    first_node = np.repeat(np.arange(copies) * nodes, len(arcs))
    tail, head = np.tile(arcs.tail, copies) + first_node, np.tile(arcs.head, copies) + first_node
    return Arcs(tail, head, np.tile(arcs.cost, copies))
