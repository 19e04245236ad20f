"""The ``"columns"`` formulation: from the warm start, through the loop, to an answer that is certified on all arcs."""

from dataclasses import replace

import numpy as np

from segflow.errors import SolverError
from segflow.flows.column_generation.feasible_arcs import first_list
from segflow.flows.column_generation.master import Master
from segflow.flows.column_generation.phase_one import coefficient_sizes, feasible_arcs
from segflow.flows.column_generation.progress import Progress
from segflow.flows.column_generation.warm_start.crash import crash_basis
from segflow.flows.column_generation.warm_start.start import WarmStart, warm_start
from segflow.flows.formulations.template import Template
from segflow.flows.problem.definition import Answer, Problem
from segflow.models.arcs import Arcs
from segflow.solver.stats import Tracker

# An artificial variable costs this many times what its row is likely to be worth. If that is too little, phase 1 tells.
_PENALTY_FACTOR = 8.0


def solve(problem: Problem, tracker: Tracker) -> Answer:
    """Solve by column generation. At a limit, return the last feasible plan together with that error."""
    progress = Progress(problem, tracker)
    try:
        _generate_columns(problem, progress, tracker)
    except SolverError as error:
        if not error.is_limit or progress.feasible is None:
            raise
        tracker.lift_limits()
        return replace(progress.answer(), limit=error)
    return progress.answer()


def _generate_columns(problem: Problem, progress: Progress, tracker: Tracker) -> None:
    with tracker.stage("seed"):
        start = warm_start(problem, tracker)
        arcs, is_elastic = first_list(problem, start.arcs)
    master = load_master(problem, arcs, is_elastic, start, tracker)
    solution = progress.run(master).solution
    if not solution.is_feasible:
        # Either the problem is infeasible, or a penalty was too low.
        arcs = feasible_arcs(problem, master.arcs, tracker)
        no_artificials = np.full(len(master.template.row_lower), np.inf)
        progress.run(Master(problem, arcs, tracker, penalties=no_artificials, guess=solution.optimum.duals))


def load_master(
    problem: Problem, arcs: Arcs, is_elastic: np.ndarray | None, start: WarmStart, tracker: Tracker
) -> Master:
    """Give HiGHS the first restricted master problem, whose leading arcs are the warm start's.

    ``is_elastic`` marks the nodes that need artificial variables. It is None if the arcs hold a feasible plan.
    """
    template, duals = Template(problem), start.duals
    guess = None if duals is None else template.by_row(duals.supply, duals.demand, duals.mass, duals.side)
    never = np.full(len(template.row_lower), np.inf)
    worth = never if is_elastic is None else _worth(template, problem, arcs, is_elastic)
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


def _worth(template: Template, problem: Problem, arcs: Arcs, is_elastic: np.ndarray) -> np.ndarray:
    """Estimate what a unit of each row is worth. A row that needs no artificial variable gets infinity."""
    largest_cost = float(np.abs(arcs.cost).max(initial=0)) or 1.0
    of_sources, of_targets = np.split(np.where(is_elastic, largest_cost, np.inf), [len(problem.supply)])
    of_mass = largest_cost if is_elastic.any() else np.inf
    return template.by_row(of_sources, of_targets, of_mass, largest_cost / coefficient_sizes(problem, arcs))
