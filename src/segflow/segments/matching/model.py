"""The transportation problem of a match, solved by column generation.

Each of the segment's nodes supplies its customers. The baseline's nodes take them, at the squared distance as the cost.
One more target, at a high cost, takes those who stay unmatched. Two side constraints for each feature bound the mean,
over the pairs, of the partner's value less the customer's own.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from segflow.flows.answer_check import checked
from segflow.flows.arc_values import Nodes, SparseValues
from segflow.flows.column_generation.master import Master, MasterOptimum
from segflow.flows.costs import SparseCosts
from segflow.flows.problem import Answer, ModelRecipe, Problem, plan_of
from segflow.flows.result import Transport, finished
from segflow.flows.side_constraints import SideConstraint, SideConstraints
from segflow.models.arcs import Arcs, concatenate
from segflow.segments.matching.pricing import Partners
from segflow.solver.certificate import Certificate
from segflow.solver.options import METHODS
from segflow.solver.stats import Tracker

UNMATCHED = "unmatched"
"""The name of the target that takes the customers without a partner."""

_COST_OF_UNMATCHED = 10  # times the cost of the farthest pair
_FIRST_ARCS, _ADDED_ARCS = 4, 4  # for each source
_CROWDED_SHARE = 0.05  # with more of the customers left over, the interior point method beats the simplex method
_GAP = 1e-3  # the share of the cost that unlisted arcs may still save
_NEGLIGIBLE = 1e-6  # a reduced cost, in squared standard deviations, or a flow
_INSIDE_BOUNDS = 1 - 1e-7  # so that rounding does not carry a difference past the tolerance


@dataclass(frozen=True)
class _Difference:
    """The coefficient of a side constraint: a feature of the target less that of the source, less a bound."""

    of_sources: np.ndarray
    of_targets: np.ndarray
    bound: float

    def __call__(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        is_partner = j < len(self.of_targets)
        return is_partner * (self.of_targets.take(j, mode="clip") - self.of_sources[i] - self.bound)


@dataclass(frozen=True)
class MatchModel:
    """The data of a match. The features have a column each, in standard deviations."""

    partners: Partners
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
        everywhere = np.full(len(self.supply), np.inf)
        arcs = self.partners.best(np.zeros(len(self.capacity)), everywhere, _FIRST_ARCS, tracker)
        supply = np.where(np.bincount(arcs.tail, minlength=len(self.supply)) > 0, self.supply, 0)
        while True:
            master, optimum, saving = self._generate_columns(supply, arcs, tracker)
            is_pair = master.arcs.head < len(self.capacity)
            left = np.bincount(master.arcs.tail[~is_pair], optimum.flows[~is_pair], len(supply))
            arcs = master.arcs[is_pair]
            parts = np.zeros(1) if self.smallest_part is None else left / self.smallest_part
            if self.smallest_part is None or np.allclose(parts, np.round(parts), rtol=0, atol=_NEGLIGIBLE):
                return _as_transport(master, optimum, saving), arcs, optimum.flows[is_pair]
            supply = np.maximum(supply - np.ceil(parts - _NEGLIGIBLE) * self.smallest_part, 0)
            arcs = arcs[supply[arcs.tail] > 0]

    def _generate_columns(
        self, supply: np.ndarray, arcs: Arcs, tracker: Tracker
    ) -> tuple[Master, MasterOptimum, float]:
        """Add arcs until the others could save next to nothing. Return that saving too."""
        sources, targets = len(supply), len(self.capacity)
        to_unmatched = Arcs(
            np.arange(sources), np.full(sources, targets), np.full(sources, _COST_OF_UNMATCHED * self.partners.reach)
        )
        rows = sources + targets + 1 + 2 * len(self.feature_names)
        master = Master(
            self._problem(supply), concatenate(arcs, to_unmatched), tracker, penalties=np.full(rows, np.inf)
        )
        while True:
            optimum = master.solve()
            with tracker.stage("price"):
                tracker.pricing_rounds += 1
                improving, saving = self._price(master, optimum)
            tracker.record_round(len(master.arcs), optimum.optimum.objective, optimum.optimum.objective - saving)
            if not len(improving) or saving <= _GAP * optimum.gross_cost:
                return master, optimum, saving
            is_crowded = optimum.flows[master.arcs.head == targets].sum() > _CROWDED_SHARE * supply.sum()
            master.add_arcs(improving)
            if is_crowded and tracker.options.method == "auto":
                master.solver.highs.set_options(METHODS["ipm"])

    def _problem(self, supply: np.ndarray) -> Problem:
        bound = _INSIDE_BOUNDS * self.tolerance
        constraints = []
        for k, name in enumerate(self.feature_names):
            of_sources, of_targets = self.source_features[:, k], self.target_features[:, k]
            constraints += [
                SideConstraint(f"{name}: upper", coefficient=_Difference(of_sources, of_targets, bound), at_most=0),
                SideConstraint(f"{name}: lower", coefficient=_Difference(of_sources, of_targets, -bound), at_least=0),
            ]
        demand = np.append(self.capacity, self.supply.sum())
        side = SideConstraints.of(constraints, Nodes((len(supply), len(demand))))
        return Problem(supply, demand, costs=None, balance="shortage", side=side)

    def _price(self, master: Master, optimum: MasterOptimum) -> tuple[Arcs, float]:
        """Return the unlisted arcs of negative reduced cost, and the most that all unlisted arcs could save."""
        duals, supply = optimum.duals, master.problem.supply
        of_upper, of_lower = (np.zeros(0) if duals.side is None else duals.side).reshape(-1, 2).T
        prices = of_upper + of_lower
        price_of_bounds = _INSIDE_BOUNDS * self.tolerance * (of_lower - of_upper).sum()
        bonus = duals.demand[:-1] + self.target_features @ prices + price_of_bounds
        limits = np.where(supply > 0, duals.supply - self.source_features @ prices, -np.inf)
        arcs = self.partners.best(bonus, limits, _ADDED_ARCS, master.tracker)
        reduced = arcs.cost - bonus[arcs.head] - limits[arcs.tail]
        worst_by_source = np.zeros(len(supply))
        np.maximum.at(worst_by_source, arcs.tail, -reduced)
        return arcs[reduced < -_NEGLIGIBLE], float(worst_by_source @ supply)


def _as_transport(master: Master, optimum: MasterOptimum, saving: float) -> Transport:
    """Return the result, whose model holds the arcs that were listed, and whose gap covers all others."""
    arcs, shape = master.arcs, master.problem.shape
    listed = SparseCosts(SparseValues.of(shape, arcs.tail, arcs.head, arcs.cost, np.inf))
    targets = pd.Index([*range(shape[1] - 1), UNMATCHED], dtype=object)
    problem = replace(master.problem, costs=listed, targets=targets)
    on_listed = optimum.optimum.certificate
    certificate = Certificate(on_listed.gap + saving / max(optimum.gross_cost, 1), on_listed.infeasibility)
    recipe = ModelRecipe(partial(problem.model, arcs), optimum.flows, is_restricted=True)
    answer = Answer(float(arcs.cost @ optimum.flows), plan_of(arcs, optimum.flows), optimum.duals, certificate, recipe)
    answer = replace(answer, bound=answer.cost - saving)
    transport = finished(problem, checked(problem, answer), "columns", master.tracker)
    return replace(transport, _build_model=recipe)
