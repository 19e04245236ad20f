"""Solve many small problems on the same arcs: load a block of copies once, and change only the amounts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from segflow import models
from segflow.flows.formulations.lattice import net_supply
from segflow.models.inputs import Arcs
from segflow.models.min_cost_flow import neighbors
from segflow.solver.certificate import GOAL
from segflow.solver.compile import build_and_compile
from segflow.solver.options import NETWORK_TUNING
from segflow.solver.refinement import RefiningSolver
from segflow.solver.stats import Tracker

_BLOCK_ARCS = 2_000
_RUN_ARCS = 50  # a run of HiGHS has the overhead of building this many arcs


class Batch:
    """Copies of one network, or of one transportation problem if it is ``bipartite``, in one loaded model."""

    def __init__(self, arcs: Arcs, nodes: int, problems: int, tracker: Tracker, *, bipartite: bool) -> None:
        self.arcs, self.bipartite = arcs, bipartite
        self.copies = copies = max(
            min(_BLOCK_ARCS // len(arcs), round((problems * _RUN_ARCS / len(arcs)) ** 0.5), problems), 1
        )
        shift = np.repeat(np.arange(copies) * nodes, len(arcs))
        block = Arcs(np.tile(arcs.tail, copies) + shift, np.tile(arcs.head, copies) + shift, np.tile(arcs.cost, copies))
        empty = np.zeros(copies * nodes)
        build: Callable[[], Any] = (
            partial(models.transportation, empty, empty, block)
            if bipartite
            else partial(models.min_cost_flow, empty, block.tail, block.head, block.cost)
        )
        self.session = RefiningSolver(build_and_compile(build, tracker)[1].program, tracker, NETWORK_TUNING)

    def flows(self, supply: np.ndarray, demand: np.ndarray) -> np.ndarray:
        """Return the optimal flow on each arc, for each row of ``supply`` and ``demand``."""
        found = np.empty((len(supply), len(self.arcs)))
        for start in range(0, len(supply), self.copies):
            rows = np.arange(start, min(start + self.copies, len(supply)))
            found[rows], error = self._solve(supply, demand, rows)
            # The certificate is for the block's sum, so a problem that is small beside the others is solved by itself.
            doubtful = (error > GOAL * (found[rows] @ self.arcs.cost)) & (supply[rows] != demand[rows]).any(axis=1)
            for row in rows[doubtful] if len(rows) > 1 else ():
                found[row] = self._solve(supply, demand, np.array([row]))[0]
        return found

    def _solve(self, supply: np.ndarray, demand: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, float]:
        filled = np.resize(rows, self.copies)
        a, b = supply[filled], demand[filled]
        self.session.set_row_values(
            (np.concatenate([a, b], dtype=float) if self.bipartite else net_supply(a, b)).ravel()
        )
        answer = self.session.solve()
        return answer.x.reshape(self.copies, -1)[: len(rows)], answer.error


def crossings(supply: list[np.ndarray], demand: list[np.ndarray]) -> list[np.ndarray]:
    """Return the mass that crosses each gap between neighboring bins, for each pair of 1-D histograms.

    The optimal flow on a line is the same however wide the gaps are, so one model with unit gaps serves them all.
    """
    bins = max(map(len, supply), default=0)
    if bins < 2:
        return [np.zeros(0) for _ in supply]
    padded = np.zeros((2, len(supply), bins))
    for k, pair in enumerate(zip(supply, demand, strict=True)):
        padded[:, k, : len(pair[0])] = pair
    padded = np.round(padded * 2.0**50) / 2.0**50  # all sums are then exact, and no answer needs refining
    batch = Batch(neighbors([np.arange(bins, dtype=float)]), bins, len(supply), Tracker(None), bipartite=False)
    both_ways = batch.flows(padded[0], padded[1]).reshape(len(supply), 2, bins - 1).sum(axis=1)
    return [flows[: len(shares) - 1] for flows, shares in zip(both_ways, supply, strict=True)]
