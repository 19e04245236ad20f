"""The ``"columns"`` formulation: from the warm start, through the loop, to an answer that is certified on all arcs."""

from functools import partial

import numpy as np

from segflow.flows.column_generation.feasible_arcs import first_list
from segflow.flows.column_generation.loop import Round, last_round
from segflow.flows.column_generation.master import Master
from segflow.flows.column_generation.phase_one import coefficient_sizes, feasible_arcs
from segflow.flows.column_generation.warm_start.crash import crash_basis
from segflow.flows.column_generation.warm_start.start import WarmStart, warm_start
from segflow.flows.problem import Answer, ModelRecipe, Problem, plan_of
from segflow.flows.template import Template
from segflow.models.arcs import Arcs
from segflow.solver.certificate import Certificate
from segflow.solver.exact_arithmetic import exact_dot
from segflow.solver.stats import Tracker

# An artificial variable costs this many times what its row is likely to be worth. If that is too little, phase 1 tells.
_PENALTY_FACTOR = 8.0


def solve(problem: Problem, tracker: Tracker) -> Answer:
    """Solve by column generation."""
    with tracker.stage("seed"):
        start = warm_start(problem, tracker)
        arcs, is_elastic = first_list(problem, start.arcs)
    master = load_master(problem, arcs, is_elastic, start, tracker)
    outcome = last_round(master)
    if not outcome.solution.is_feasible:
        # Either the problem is infeasible, or a penalty was too low.
        arcs = feasible_arcs(problem, master.arcs, tracker)
        no_artificials = np.full(len(master.template.row_lower), np.inf)
        master = Master(problem, arcs, tracker, penalties=no_artificials, guess=outcome.solution.optimum.duals)
        outcome = last_round(master)

    listed, flows = master.arcs, outcome.solution.flows
    is_restricted = problem.costs.has_more_arcs(len(listed))
    recipe = ModelRecipe(partial(problem.model, listed), flows, is_restricted)
    certificate = _certificate(outcome, listed)
    return Answer(exact_dot(listed.cost, flows), plan_of(listed, flows), outcome.solution.duals, certificate, recipe)


def load_master(problem: Problem, arcs: Arcs, is_elastic: np.ndarray, start: WarmStart, tracker: Tracker) -> Master:
    """Give HiGHS the first restricted master problem, whose leading arcs are the warm start's."""
    template, duals = Template(problem), start.duals
    guess = None if duals is None else template.by_row(duals.supply, duals.demand, duals.mass, duals.side)
    largest_cost = float(np.abs(arcs.cost).max(initial=0)) or 1.0
    of_sources, of_targets = np.split(np.where(is_elastic, largest_cost, np.inf), [len(problem.supply)])
    of_mass = largest_cost if is_elastic.any() else np.inf
    worth = template.by_row(of_sources, of_targets, of_mass, largest_cost / coefficient_sizes(problem, arcs))
    penalties = _PENALTY_FACTOR * (worth if guess is None else worth + np.abs(guess))
    master = Master(problem, arcs, tracker, penalties=penalties, guess=guess)

    if len(start.arcs):
        with tracker.stage("seed"):
            basic_arcs, basic_slacks = crash_basis(problem, start)
            of_sources, of_targets = np.split(basic_slacks, [len(problem.supply)])
            master.start_from(basic_arcs, template.by_row(of_sources, of_targets, True, True))
    if start.guide is not None:
        master.break_ties(start.guide)
    return master


def _certificate(outcome: Round, listed: Arcs) -> Certificate:
    """Widen the master problem's certificate by the most that the unlisted arcs could save."""
    on_listed, gross_cost = outcome.solution.optimum.certificate, outcome.solution.gross_cost
    largest_cost = float(np.abs(listed.cost).max(initial=0)) or 1.0
    further_gap = outcome.possible_saving / gross_cost if gross_cost else 0.0
    infeasibility = max(on_listed.infeasibility, outcome.worst_reduced_cost / largest_cost)
    return Certificate(on_listed.gap + further_gap, infeasibility)
