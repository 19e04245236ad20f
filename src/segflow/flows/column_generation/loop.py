"""The loop of column generation: solve the restricted master problem, price all other arcs, and add the best."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from segflow.flows.column_generation.master import Master, MasterOptimum
from segflow.flows.column_generation.pricing import LagrangianCosts, Selection, best_arcs
from segflow.flows.problem.costs import SparseCosts
from segflow.flows.problem.definition import Duals
from segflow.models.arcs import Arcs
from segflow.solver.lp.certificate import OBJECTIVE_TOLERANCE, ROUNDING
from segflow.solver.lp.exact_arithmetic import EPSILON

_ADDED_ARCS = Selection(for_source=4, for_target=2)  # in one round, unless the caller asks for more
_DUAL_ROUNDING = 4 * EPSILON

Pricer = Callable[[np.ndarray, np.ndarray, Arcs, Duals], Arcs]
"""A function of the prices of the sources and of the targets, the listed arcs, and all duals.

It returns unlisted arcs, among them the best of each source that has one with a negative reduced cost.
"""


@dataclass(frozen=True)
class Round:
    """An optimum on the listed arcs, and what pricing says about the others."""

    arcs: Arcs
    solution: MasterOptimum
    worst_reduced_cost: float  # by how much the best unlisted arc is below zero
    possible_saving: float  # the most that the unlisted arcs could take off the objective
    is_last: bool  # no unlisted arc improves the objective


def rounds(master: Master, pricer: Pricer | None = None) -> Iterator[Round]:
    """Yield each round, until no unlisted arc improves the objective."""
    pricer = pricer or partial(_best_arcs_of_each_node, master)
    while True:
        solution = master.solve()
        if isinstance(master.problem.costs, SparseCosts):  # all of its arcs are listed
            yield Round(master.arcs, solution, 0.0, 0.0, is_last=True)
            return
        with master.tracker.stage("price"):
            master.tracker.pricing_rounds += 1
            outcome, improving = _price(master, solution, pricer)
        yield outcome
        if outcome.is_last:
            return
        master.add_arcs(improving)


def last_round(master: Master, pricer: Pricer | None = None) -> Round:
    """Generate columns until the duals are feasible on every arc."""
    *_, last = rounds(master, pricer)
    return last


def _best_arcs_of_each_node(master: Master, u: np.ndarray, v: np.ndarray, listed: Arcs, duals: Duals) -> Arcs:
    asked = math.ceil((master.tracker.options.arcs_per_round or 0) / len(u))
    selection = _ADDED_ARCS._replace(for_source=max(asked, _ADDED_ARCS.for_source))
    return best_arcs(_lagrangian_costs(master, duals), v, selection, master.tracker, u=u, skip=listed)


def _lagrangian_costs(master: Master, duals: Duals) -> LagrangianCosts:
    return LagrangianCosts(master.problem.costs, master.problem.side, duals.side, master.uses_costs)


def _price(master: Master, solution: MasterOptimum, pricer: Pricer) -> tuple[Round, Arcs]:
    """Look at the pricer's arcs, and return those whose reduced cost is negative."""
    problem, duals = master.problem, solution.duals
    # The duals are rounded up, so that an arc whose reduced cost is lost in their rounding is listed too.
    high_u = duals.supply + duals.mass + _DUAL_ROUNDING * (np.abs(duals.supply) + abs(duals.mass))
    high_v = duals.demand + _DUAL_ROUNDING * np.abs(duals.demand)
    candidates = pricer(high_u, high_v, master.arcs, duals)
    priced = _lagrangian_costs(master, duals).of_arcs(candidates)

    sizes = np.abs(np.concatenate([master.arcs.cost, candidates.cost])) if master.uses_costs else np.ones(1)
    smallest_cost = float(sizes.min(initial=sizes.max(initial=0), where=sizes > 0))
    tolerance = OBJECTIVE_TOLERANCE * solution.gross_cost / (problem.total_flow or 1.0) + ROUNDING * smallest_cost
    is_improving = priced - high_u[candidates.tail] - high_v[candidates.head] < -tolerance

    reduced = priced - duals.supply[candidates.tail] - duals.mass - duals.demand[candidates.head]
    worst_by_source = np.zeros(len(problem.supply))
    np.maximum.at(worst_by_source, candidates.tail, -reduced)
    worst = float(worst_by_source.max())
    saving = min(float(worst_by_source @ problem.supply), worst * problem.total_flow)
    improving, most = np.flatnonzero(is_improving), master.tracker.options.arcs_per_round
    if most is not None:
        improving = np.sort(improving[np.argsort(reduced[improving], kind="stable")[:most]])
    return Round(master.arcs, solution, worst, saving, is_last=not len(improving)), candidates[improving]
