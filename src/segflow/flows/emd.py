"""The Earth Mover's Distance between weighted values or points."""

from numpy.typing import ArrayLike

from segflow.errors import InputError, check_choice
from segflow.flows.costs import PointCosts
from segflow.flows.formulations import lattice
from segflow.flows.formulations.lattice import Lattice
from segflow.flows.labelling import labelled
from segflow.flows.problem import Problem
from segflow.flows.result import Transport
from segflow.flows.samples import samples
from segflow.flows.transport import choose, solve_arcs
from segflow.models.inputs import MAX_ARCS
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker

FORMULATIONS = ("auto", "transportation", "line", "grid", "columns")

_FULL_ENOUGH = 4  # cells for each point: on an emptier grid, the other formulations are faster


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
    grid = fitting_lattice(costs, formulation)
    if grid is None:
        return solve_arcs(problem, choose(problem, formulation), tracker)
    if formulation == "auto":
        formulation = "line" if len(grid.axes) == 1 else "grid"
    return labelled(problem, lattice.route(grid, costs, supply, demand, tracker), formulation, tracker)


def fitting_lattice(costs: PointCosts, formulation: str) -> Lattice | None:
    """Return the grid to solve on, or None if the formulation is another."""
    if formulation in ("transportation", "columns"):
        return None
    grid, dimensions = Lattice.under(costs), costs.a.shape[1]
    if formulation == "auto":
        most = min(_FULL_ENOUGH * sum(costs.shape), MAX_ARCS // (2 * dimensions))
        return grid if grid is not None and (dimensions == 1 or grid.size <= most) else None
    if grid is None or (formulation == "line" and dimensions > 1):
        needs = "values in one dimension and their absolute distance" if formulation == "line" else 'metric="cityblock"'
        raise InputError(f'formulation {formulation!r} is exact only for {needs}. Use formulation="auto".')
    return grid
