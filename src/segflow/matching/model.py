"""The transportation problem of a match, solved by column generation with a pricer of its own.

Each of the segment's nodes supplies its customers. The baseline's nodes take them, at the squared distance as the cost.
One more target, at a high cost, takes those who stay unmatched. Side constraints hold the features in balance.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from segflow.flows.answer_check import checked
from segflow.flows.column_generation.master import Master
from segflow.flows.column_generation.progress import Progress
from segflow.flows.column_generation.solve import load_master
from segflow.flows.column_generation.warm_start.start import WarmStart, warm_start
from segflow.flows.problem.arc_values import SparseValues
from segflow.flows.problem.costs import SparseCosts
from segflow.flows.problem.definition import Duals, Problem
from segflow.flows.result import Transport, finished
from segflow.matching.balance import Balance
from segflow.matching.costs import MatchCosts
from segflow.matching.pricing import Partners
from segflow.models.arcs import Arcs, appended
from segflow.solver.stats import Tracker

UNMATCHED = "unmatched"
"""The name of the target that takes the customers without a partner."""

_FIRST_ARCS, _ADDED_ARCS = 4, 4  # for each source
_CROWDED_SHARE = 0.15  # if more customers find their nearest partner taken, the warm start pays for its passes
_GAP = 1e-3  # the share of the cost that unlisted arcs may still save
_TRACE = 1e-4  # of its source's supply: an arc with less flow in the warm start is left to pricing
_NEGLIGIBLE = 1e-6  # of a customer


@dataclass(frozen=True)
class MatchModel:
    """The data of a match. The features have a column each, in standard deviations."""

    costs: MatchCosts
    supply: np.ndarray
    capacity: np.ndarray
    source_features: np.ndarray
    target_features: np.ndarray
    feature_names: list[str]
    tolerance: float
    smallest_part: np.ndarray | None  # of each source that can stay unmatched, or None if flows are rounded later

    def solve(self, tracker: Tracker) -> tuple[Transport, Arcs, np.ndarray]:
        """Return the optimal transport, and the arcs between partners with their flows.

        If part of a customer stays unmatched, that customer is taken out of the supply and the problem is solved again.
        """
        partners, everywhere = Partners(self.costs), np.full(len(self.supply), np.inf)
        arcs = partners.best(np.zeros(len(self.capacity)), everywhere, _FIRST_ARCS, tracker)
        supply = np.where(np.bincount(arcs.tail, minlength=len(self.supply)) > 0, self.supply, 0)
        while True:
            problem = self._problem(supply)
            master, progress = _first_master(problem, arcs, tracker), Progress(problem, tracker, least_gap=_GAP)
            flows = progress.run(master, partial(_improving_pairs, partners, master)).solution.flows
            is_pair = master.arcs.head < len(self.capacity)
            left = np.bincount(master.arcs.tail[~is_pair], flows[~is_pair], len(supply))
            arcs = master.arcs[is_pair]
            parts = np.zeros(1) if self.smallest_part is None else left / self.smallest_part
            if self.smallest_part is None or np.allclose(parts, np.round(parts), rtol=0, atol=_NEGLIGIBLE):
                return _as_transport(problem, master.arcs, progress, tracker), arcs, flows[is_pair]
            supply = np.maximum(supply - np.ceil(parts - _NEGLIGIBLE) * self.smallest_part, 0)
            arcs = arcs[supply[arcs.tail] > 0]

    def _problem(self, supply: np.ndarray) -> Problem:
        demand = np.append(self.capacity, self.supply.sum())
        targets = pd.Index([*range(len(self.capacity)), UNMATCHED], dtype=object)
        side = Balance.within(self.tolerance, self.feature_names, self.source_features, self.target_features)
        return Problem(supply, demand, self.costs, targets=targets, balance="shortage", side=side)


def _first_master(problem: Problem, near: Arcs, tracker: Tracker) -> Master:
    """List some near pairs, and let every customer stay unmatched, so that there is always a feasible plan."""
    sources, targets = problem.shape
    tail, head = np.arange(sources), np.full(sources, targets - 1)
    with tracker.stage("seed"):
        start = warm_start(problem, tracker) if _is_crowded(problem, near) else WarmStart.cold()
    # Every arc has an entry in every side constraint, so a short list makes HiGHS much faster.
    start = start[start.flows > _TRACE * problem.supply[start.arcs.tail]]
    arcs = appended(start.arcs if len(start.arcs) else near, Arcs(tail, head, problem.costs.pairs(tail, head)))
    return load_master(problem, arcs, None, start, tracker)


def _is_crowded(problem: Problem, near: Arcs) -> bool:
    nearest = near[np.unique(near.tail, return_index=True)[1]]
    wanted = np.bincount(nearest.head, problem.supply[nearest.tail], len(problem.demand))
    return bool(np.maximum(wanted - problem.demand, 0).sum() > _CROWDED_SHARE * problem.total_flow)


def _improving_pairs(
    partners: Partners, master: Master, u: np.ndarray, v: np.ndarray, listed: Arcs, duals: Duals
) -> Arcs:
    """The pricer: return the unlisted ones among each source's best pairs."""
    bonus, limits = v[:-1], np.where(master.problem.supply > 0, u, -np.inf)
    if isinstance(side := master.problem.side, Balance) and duals.side is not None:
        of_sources, of_partners = side.terms(duals.side)
        bonus, limits = bonus + of_partners, limits - of_sources
    best = partners.best(bonus, limits, _ADDED_ARCS, master.tracker)
    return appended(listed, best)[len(listed) :]


def _as_transport(problem: Problem, arcs: Arcs, progress: Progress, tracker: Tracker) -> Transport:
    """Return the result, whose model holds the arcs that were listed, and whose gap covers all others."""
    answer = checked(problem, progress.answer())
    listed = SparseCosts(SparseValues.of(problem.shape, arcs.tail, arcs.head, arcs.cost, np.inf))
    transport = finished(replace(problem, costs=listed), answer, "columns", tracker)
    return replace(transport, _build_model=answer.solved_model, _problem=problem)
