"""A first guess at the duals of side constraints that a coarser problem could not hold."""

import numpy as np

from segflow.flows.column_generation.pricing import Selection, best_arcs
from segflow.flows.column_generation.warm_start.entropic import EntropicProblem
from segflow.flows.problem.side_constraints import largest_entries
from segflow.solver.stats import Tracker

_GROWTH = 4.0
_MOST_PASSES = 12
_CLOSE = 1.2  # the ratio of a dual that is enough to one that is not, at which the search ends


def guess_side_duals(
    problem: EntropicProblem, potentials: np.ndarray, is_new: np.ndarray, unit: float, tracker: Tracker
) -> None:
    """Search each new constraint for the least dual at which it holds, if every source takes its cheapest arc.

    All searches share their passes over the arcs. They start from a price of ``unit``, and write into ``potentials``.
    """
    side, duals = problem.side, potentials[len(problem.amounts) :]
    assert side is not None
    activity, sizes = _greedy_activity(problem, potentials, tracker)
    sign = is_new * np.sign(np.clip(activity, side.at_least, side.at_most) - activity)
    too_low, enough = np.zeros(len(side)), np.where(sign, np.inf, 0)
    for _ in range(_MOST_PASSES):
        is_open = enough > _CLOSE * too_low + (too_low == 0) * unit / sizes
        if not is_open.any():
            break
        trial = np.where(enough < np.inf, (too_low + enough) / 2, np.maximum(_GROWTH * too_low, unit / sizes))
        duals[is_open] = (sign * trial)[is_open]
        activity, _ = _greedy_activity(problem, potentials, tracker)
        holds = np.where(sign > 0, activity >= side.at_least, activity <= side.at_most)
        too_low, enough = np.where(is_open & ~holds, trial, too_low), np.where(is_open & holds, trial, enough)
    duals[sign != 0] = (sign * np.where(enough < np.inf, enough, 0))[sign != 0]


def _greedy_activity(
    problem: EntropicProblem, potentials: np.ndarray, tracker: Tracker
) -> tuple[np.ndarray, np.ndarray]:
    """Return the value of each side constraint, and the size of its coefficients."""
    assert problem.side is not None
    costs, (_, v) = problem.lagrangian_costs(potentials), problem.node_duals(potentials)
    arcs = best_arcs(costs, v, Selection(1, 0), tracker)
    of_dummy_target = potentials[len(problem.a) + len(v) : len(problem.amounts)].min(initial=np.inf)
    is_sent = costs.of_arcs(arcs) - v[arcs.head] <= of_dummy_target
    coefficients = problem.side.on_arcs(arcs.tail, arcs.head)
    return coefficients @ (problem.a[arcs.tail] * is_sent), largest_entries(coefficients)
