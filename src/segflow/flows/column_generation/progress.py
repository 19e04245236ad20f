"""Follow the rounds of column generation: keep the best bound and the last feasible plan, and know when to stop."""

import math
from functools import partial

import numpy as np

from segflow.flows.column_generation.loop import Pricer, Round, rounds
from segflow.flows.column_generation.master import Master
from segflow.flows.problem.definition import Answer, ModelRecipe, Problem, plan_of
from segflow.solver.lp.certificate import Certificate
from segflow.solver.lp.exact_arithmetic import exact_dot
from segflow.solver.stats import Tracker


class Progress:
    """The state of one problem's solve, which may take more than one master problem."""

    def __init__(self, problem: Problem, tracker: Tracker, least_gap: float = 0.0) -> None:
        self._problem, self._tracker = problem, tracker
        self._gap = max(tracker.options.gap, least_gap)
        self.feasible: Round | None = None
        self._bound = -math.inf

    def run(self, master: Master, pricer: Pricer | None = None) -> Round:
        """Generate columns until none improves the objective, or the gap is small enough. Return the last round."""
        for outcome in rounds(master, pricer):
            # The master problem's duals hold for all arcs, once each source's is lowered by its worst reduced cost.
            self._bound = max(self._bound, outcome.solution.optimum.objective - outcome.possible_saving)
            cost = math.nan
            if outcome.solution.is_feasible:
                self.feasible, cost = outcome, exact_dot(outcome.arcs.cost, outcome.solution.flows)
                self._bound = cost if outcome.is_last else min(self._bound, cost)
            self._tracker.record_round(len(outcome.arcs), cost, self._bound)
            if self._gap and cost - self._bound <= self._gap * abs(cost):
                break
        return outcome

    def answer(self) -> Answer:
        """Return the last feasible plan."""
        assert self.feasible is not None
        problem, listed, solution = self._problem, self.feasible.arcs, self.feasible.solution
        is_restricted = problem.costs.has_more_arcs(len(listed))
        recipe = ModelRecipe(partial(problem.model, listed), solution.flows, is_restricted)
        cost, plan = exact_dot(listed.cost, solution.flows), plan_of(listed, solution.flows)
        return Answer(cost, plan, solution.duals, _certificate(self.feasible), recipe, bound=min(self._bound, cost))


def _certificate(outcome: Round) -> Certificate:
    """Widen the master problem's certificate by the most that the unlisted arcs could save."""
    on_listed, gross_cost = outcome.solution.optimum.certificate, outcome.solution.gross_cost
    largest_cost = float(np.abs(outcome.arcs.cost).max(initial=0)) or 1.0
    further_gap = outcome.possible_saving / gross_cost if gross_cost else 0.0
    infeasibility = max(on_listed.infeasibility, outcome.worst_reduced_cost / largest_cost)
    return Certificate(on_listed.gap + further_gap, infeasibility)
