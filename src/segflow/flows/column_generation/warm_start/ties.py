"""Choose a vertex among optimal plans whose costs are tied, where the simplex method would stall."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segflow.flows.column_generation.warm_start.annealing import FINE, Annealer
from segflow.flows.column_generation.warm_start.listing import FORGOTTEN
from segflow.flows.column_generation.warm_start.plan import EntropicPlan
from segflow.solver.stats import Tracker

_FIRST_EPSILON = 0.05  # for random costs between 0 and 1
_MOST_HALVINGS = 12
_NEEDLESS = -12.0  # the exponent under which a tied arc is left to pricing


class Vertex(NamedTuple):
    """For each arc of a plan: its flow, a cost under which those flows are nearly optimal, and whether to list it."""

    flows: np.ndarray
    guide: np.ndarray
    is_listed: np.ndarray


def vertex_among_ties(plan: EntropicPlan, spread: float, tracker: Tracker) -> Vertex:
    """Solve a problem with random costs on the arcs that the plan uses, all of which are equally good."""
    problem, is_tied = plan.problem, plan.exponent > FORGOTTEN
    arcs = plan.arcs[is_tied]
    arcs = replace(arcs, cost=np.random.default_rng(0).random(len(arcs)))
    tied = EntropicPlan(problem, arcs, np.zeros(len(plan.potentials)), np.full(len(plan.epsilon), _FIRST_EPSILON))
    annealer = Annealer(tracker)
    annealer.cool(tied, spread, _MOST_HALVINGS)
    annealer.converge(tied, FINE)

    vertex = Vertex(np.zeros(len(is_tied)), -plan.exponent, ~is_tied)
    vertex.flows[is_tied] = tied.flows
    vertex.guide[is_tied] = arcs.cost - problem.incidence(arcs).prices(problem.tightened(tied.potentials, arcs))
    vertex.is_listed[is_tied] = tied.exponent > _NEEDLESS
    return vertex
