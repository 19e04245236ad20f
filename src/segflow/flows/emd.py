"""The Earth Mover's Distance between weighted values or points."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segflow.errors import InputError, check_choice
from segflow.flows.answer_check import checked
from segflow.flows.formulations import lattice
from segflow.flows.formulations.choice import choose_arc_formulation, choose_lattice, solve_on_arcs
from segflow.flows.problem.arc_values import Nodes, read_limits
from segflow.flows.problem.costs import Costs, MatrixCosts, PointCosts
from segflow.flows.problem.definition import Problem
from segflow.flows.problem.metrics import check_power, raised
from segflow.flows.problem.samples import samples
from segflow.flows.problem.side_constraints import SideConstraint, SideConstraints
from segflow.flows.result import Transport, finished, starting_from
from segflow.models import inputs
from segflow.solver.options import SolverOptions
from segflow.solver.stats import Tracker
from segflow.support.checks import labels_of, numbers
from segflow.support.progress import progress_bar

FORMULATIONS = ("auto", "transportation", "template", "line", "grid", "columns")


def emd(
    a_values: ArrayLike,
    b_values: ArrayLike,
    a_weights: ArrayLike | None = None,
    b_weights: ArrayLike | None = None,
    *,
    metric: Any = "euclidean",
    p: float = 1,
    mass: float | None = None,
    capacity: Any = None,
    constraints: Iterable[SideConstraint] = (),
    formulation: str = "auto",
    options: SolverOptions | None = None,
    start: Transport | None = None,
    progress: bool = False,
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
        The distance between points: a name that ``scipy.spatial.distance.cdist`` knows, a ready matrix of shape
        ``(n, m)``, or a function. The function takes two blocks of points, of shape ``(k, d)`` and ``(l, d)``, and
        returns their distances, of shape ``(k, l)``. A distance of ``inf`` forbids a pair. For ``"haversine"``,
        points are (latitude, longitude) in degrees, and distances are in km.
    p
        The cost of an arc is its distance to this power. ``result.distance`` is the ``p``-th root of the cost.
    mass
        Move only this share of the weight, between 0 and 1, wherever that is cheapest.
    capacity
        The largest share of the weight that one pair may carry: one number, or one for each pair.
    constraints
        A list of :class:`SideConstraint`: quotas between groups, a budget on a second cost, and the like.
    formulation
        ``"transportation"``, ``"template"``, ``"line"``, ``"grid"``, ``"columns"``, or ``"auto"`` for the fastest
        that is exact.
    start
        An earlier result with as many sources and targets. After a small change in the amounts, costs or bounds,
        column generation restarts from its plan and duals.
    progress
        Whether to show a progress bar.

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
    p = check_power(p)
    a, b = samples(a_values, b_values, a_weights, b_weights)
    nodes = Nodes((len(a.points), len(b.points)), labels_of(a_values), labels_of(b_values))
    supply, demand = a.shares(), b.shares()
    problem = Problem(
        supply=supply,
        demand=demand,
        costs=_ground_costs(a.points, b.points, metric, p, nodes),
        capacity=read_limits("capacity", capacity, nodes, default=np.inf),
        mass=_checked_mass(mass),
        side=SideConstraints.of(constraints, nodes),
    )
    problem = starting_from(start, problem)

    grid = choose_lattice(problem, formulation)
    with progress_bar("Solving", None, progress):
        if grid is None:
            formulation = choose_arc_formulation(problem, formulation)
            answer = solve_on_arcs(problem, formulation, tracker)
        else:
            if formulation == "auto":
                formulation = "line" if len(grid.axes) == 1 else "grid"
            answer = checked(problem, lattice.solve(grid, problem.costs, supply, demand, tracker))
    return finished(problem, answer, formulation, tracker, p)


def _ground_costs(a: np.ndarray, b: np.ndarray, metric: Any, p: float, nodes: Nodes) -> Costs:
    if isinstance(metric, str) or callable(metric) or not hasattr(metric, "__len__"):
        return PointCosts.between(a, b, metric, p)
    return MatrixCosts(raised("metric", inputs.costs("metric", nodes.in_order("metric", metric), nodes.shape), p))


def _checked_mass(mass: Any) -> float | None:
    if mass is None:
        return None
    share = numbers("mass", mass, signed=False)
    if share.ndim or share > 1:
        raise InputError(f"mass must be one share from 0 to 1, since each side's weights are scaled to 1, not {mass}.")
    return float(share)
