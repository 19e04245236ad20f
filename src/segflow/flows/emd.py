"""The Earth Mover's Distance between weighted values or points."""

from numpy.typing import ArrayLike

from segflow.errors import check_choice
from segflow.flows.answer_check import checked
from segflow.flows.costs import PointCosts
from segflow.flows.formulations import lattice
from segflow.flows.formulations.choice import choose_arc_formulation, choose_lattice, solve_on_arcs
from segflow.flows.problem import Problem
from segflow.flows.result import Transport, labelled
from segflow.flows.samples import samples
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker

FORMULATIONS = ("auto", "transportation", "line", "grid", "columns")


def emd(
    a_values: ArrayLike,
    b_values: ArrayLike,
    a_weights: ArrayLike | None = None,
    b_weights: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
    formulation: str = "auto",
    options: SolverOptions | None = None,
) -> Transport:
    """Find the Earth Mover's Distance from ``a`` to ``b``, with its plan, duals and model.

    For two histograms on the same bins, call ``emd(bins, bins, a_counts, b_counts)``: the places come first and the
    weights last, as in SciPy.

    Parameters
    ----------
    a_values, b_values
        Values ``(n,)`` or points ``(n, d)``. The plan's ``source`` and ``target`` are positions in them.
    a_weights, b_weights
        A weight for each; equal by default. Each side is scaled to sum to 1.
    metric
        A name that ``scipy.spatial.distance.cdist`` knows.
    formulation
        ``"transportation"``, ``"line"``, ``"grid"``, ``"columns"``, or ``"auto"`` for the fastest that is exact.

    Examples
    --------
    >>> bins = [0, 10, 20]
    >>> result = emd(bins, bins, [3, 1, 0], [2, 1, 1])
    >>> result.cost
    5.0
    >>> result.plan
       source  target  flow
    0       0       0  0.50
    1       0       2  0.25
    2       1       1  0.25
    """
    tracker = Tracker(options)
    check_choice("formulation", formulation, FORMULATIONS)
    a, b = samples(a_values, b_values, a_weights, b_weights)
    costs = PointCosts.between(a.points, b.points, metric)
    supply, demand = a.shares(), b.shares()
    problem = Problem(supply.astype(float), demand.astype(float), costs)

    grid = choose_lattice(costs, formulation)
    if grid is None:
        formulation = choose_arc_formulation(problem, formulation)
        answer = solve_on_arcs(problem, formulation, tracker)
    else:
        if formulation == "auto":
            formulation = "line" if len(grid.axes) == 1 else "grid"
        answer = checked(problem, lattice.solve(grid, costs, supply, demand, tracker))
    return labelled(problem, answer, tracker.stats(formulation))
