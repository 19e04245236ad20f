"""Choose the formulation of a transportation problem, and solve the problem by it."""

from segflow.errors import InputError
from segflow.flows.answer_check import checked
from segflow.flows.formulations import dense
from segflow.flows.formulations.lattice import Lattice
from segflow.flows.problem.costs import PointCosts, SparseCosts
from segflow.flows.problem.definition import Answer, Problem
from segflow.models.inputs import MAX_ARCS
from segflow.solver.stats import Tracker
lazy from segflow.flows.column_generation import aggregation  # it imports Numba, which small problems do without

MAX_PAIRS = 10**10
"""Most sources times targets that column generation prices."""

MAX_POINTS = 1_000_000
"""Most sources and targets together in column generation."""

ON_ALL_ARCS = ("transportation", "template")
"""The formulations that give HiGHS one model with every arc."""

FEW_ARCS = 2_500  # with no more, one model of all arcs is quick, and a first call need not wait for Numba
_FEW_CELLS_A_POINT = 4  # on an emptier grid, the other formulations are faster


def choose_lattice(problem: Problem, formulation: str) -> Lattice | None:
    """Return the line or the grid to solve on, or None if the formulation is another."""
    if formulation in (*ON_ALL_ARCS, "columns"):
        return None
    # On a lattice, mass passes through cells on its way, so nothing can be said about a pair of points.
    is_plain = isinstance(problem.costs, PointCosts) and problem.is_plain
    lattice = Lattice.under(problem.costs) if is_plain else None
    dimensions = 0 if lattice is None else len(lattice.axes)
    if formulation == "auto":
        if lattice is None or dimensions == 1:
            return lattice
        most_cells = min(_FEW_CELLS_A_POINT * sum(problem.shape), MAX_ARCS // (2 * dimensions))
        return lattice if lattice.size <= most_cells else None
    if lattice is None or (formulation == "line" and dimensions > 1):
        needs = "values in one dimension and their absolute distance" if formulation == "line" else 'metric="cityblock"'
        raise InputError(
            f"formulation {formulation!r} is exact only for {needs}, with p=1 and without mass, capacity or "
            'constraints. Use formulation="auto".'
        )
    return lattice


def choose_arc_formulation(problem: Problem, formulation: str) -> str:
    """Resolve ``"auto"`` among the formulations that take any costs, and refuse what is too large."""
    n, m = problem.shape
    if formulation == "auto":
        is_priced = not isinstance(problem.costs, SparseCosts) and problem.costs.has_more_arcs(FEW_ARCS)
        formulation = "columns" if is_priced else "template"
    if formulation in ON_ALL_ARCS:
        problem.check_fits_one_model('Use formulation="auto".')
    elif n * m > MAX_PAIRS or n + m > MAX_POINTS:
        raise InputError(
            f"{n:,} x {m:,} points are past the limit of {MAX_PAIRS:,} pairs and {MAX_POINTS:,} points. "
            "Take a sample, or bin the points and pass the bins with their weights."
        )
    return formulation


def solve_on_arcs(problem: Problem, formulation: str, tracker: Tracker) -> Answer:
    """Solve by a formulation that takes any costs."""
    if formulation in ON_ALL_ARCS:
        return checked(problem, dense.solve(problem, tracker, builds_model=formulation == "transportation"))

    return checked(problem, aggregation.solve(problem, tracker))
