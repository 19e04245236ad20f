"""Solve many problems between histograms on a line, under a convex cost, each on the arcs of its sorted plan."""

import numpy as np

from segflow.errors import SolverError
from segflow.flows.formulations.sorted_plan import sorted_plan
from segflow.flows.formulations.template import Template
from segflow.flows.problem.costs import PointCosts
from segflow.flows.problem.definition import Problem
from segflow.models.arcs import Arcs
from segflow.solver.lp.certificate import OBJECTIVE_TOLERANCE
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.options import NETWORK_TUNING
from segflow.solver.stats import Tracker


def sorted_distances(costs: PointCosts, supply: np.ndarray, demand: np.ndarray, tracker: Tracker) -> np.ndarray:
    """Return the optimum for each row of ``supply`` and ``demand``, or NaN where it could not be certified.

    A convex cost of the difference is a Monge matrix, so the arcs of the sorted plan hold an optimum (Hoffman, 1963).
    """
    copies, bins = supply.shape
    plan = sorted_plan(costs, supply, demand)
    first_node = bins * np.arange(copies)[:, None]
    arcs = Arcs((plan.tail + first_node).ravel(), (plan.head + first_node).ravel(), plan.cost.ravel())
    template = Template(Problem(supply.ravel(), demand.ravel(), costs))
    solver = RefiningSolver(template.program(arcs), tracker, NETWORK_TUNING)

    # Each plan is a spanning tree, which the slack of any one of its rows makes a basis.
    is_root = np.zeros(supply.shape, bool)
    is_root[np.arange(copies), supply.argmax(axis=1)] = True
    basic_rows = template.by_row(is_root.ravel(), False, False, False)
    solver.highs.set_basis(np.ones(len(arcs), bool), basic_rows, np.zeros(len(basic_rows), bool))
    try:
        optimum = solver.solve()
    except SolverError as error:
        if error.status in ("time_limit", "iteration_limit"):
            raise
        return np.full(copies, np.nan)

    distances = (optimum.x.reshape(copies, -1) * plan.cost).sum(axis=1)
    # The certificate is for the block's sum, which says little about a problem that is small beside the others.
    return np.where(optimum.error <= OBJECTIVE_TOLERANCE * distances, distances, np.nan)
