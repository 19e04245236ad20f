"""Solve any linear Pyomo model, and label the answer."""

from dataclasses import dataclass, field
from typing import Any

import highspy
import numpy as np
import pandas as pd
import pyomo.environ as pyo

from segflow.errors import InputError, SolverError
from segflow.solver.certificate import Certificate
from segflow.solver.compile import Compiled, compile_model, set_values
from segflow.solver.mip import solve_integer
from segflow.solver.options import SolverOptions
from segflow.solver.refinement import Optimum, RefiningSolver
from segflow.solver.stats import Stats, Tracker


@dataclass(frozen=True, eq=False)
class Ranging:
    """How far one number can move before the optimal basis changes.

    Attributes
    ----------
    costs
        For each variable: its ``cost``, and the ``lower`` and ``upper`` end of the range that keeps the plan optimal.
    constraints
        For each constraint: its ``bound``, and the ``lower`` and ``upper`` end of the range in which its dual holds.
    """

    costs: pd.DataFrame
    constraints: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Solution:
    """The certified optimum of a Pyomo model, in the model's units.

    Attributes
    ----------
    objective
        The optimal value.
    values, reduced_costs
        By variable name, such as ``"flow[0,1]"``.
    duals
        By constraint name: the change in the objective for one more unit on the right-hand side.
    ranging
        The sensitivity ranges, if they were asked for.
    """

    objective: float
    certificate: Certificate
    stats: Stats
    values: pd.Series = field(repr=False)
    duals: pd.Series = field(repr=False)
    reduced_costs: pd.Series = field(repr=False)
    ranging: Ranging | None = field(repr=False)


def solve(model: pyo.ConcreteModel, options: SolverOptions | None = None, *, ranging: bool = False) -> Solution:
    """Solve a linear or mixed-integer Pyomo model with HiGHS, and check the answer.

    As with any Pyomo solver, the variables get their values, and so do import suffixes named ``dual`` and ``rc``.
    If no certified optimum is found, the model is left as it was and :class:`SolverError` gives the cause.

    Examples
    --------
    >>> import segflow as sf
    >>> model = sf.models.transportation([0.5, 0.5], [0.5, 0.5], [[0, 1], [1, 0]])
    >>> model.flow[0, 1].fix(0.5)
    >>> sf.solve(model).objective
    1.0
    """
    tracker = Tracker(options)
    if not isinstance(model, pyo.Block) or not model.is_constructed():
        raise InputError(f"model must be a Pyomo ConcreteModel, such as a result's .model, not {type(model).__name__}.")
    with tracker.stage("handoff"):
        compiled = compile_model(model)
    variables, constraints = _names(compiled.variables), _names(compiled.constraints)
    ranges = None
    if compiled.integer.any():
        if ranging:
            raise InputError("ranging needs a model without integer variables. Relax them first.")
        answer = solve_integer(compiled.program, compiled.integer, tracker)
    else:
        session = RefiningSolver(compiled.program, tracker)
        answer = session.solve()
        if ranging:
            ranges = _ranging(session, compiled, answer, variables, constraints)
    # A constraint with two bounds is two rows, of which one at most has a price.
    duals = pd.Series(compiled.sense * answer.duals + 0.0, constraints, name="dual").groupby(level=0, sort=False).sum()
    reduced = pd.Series(compiled.sense * answer.reduced_costs + 0.0, variables, name="reduced_cost")
    _load(model, compiled, answer.x, duals[constraints], reduced)
    objective = compiled.sense * answer.objective + compiled.offset
    values = pd.Series(answer.x + 0.0, variables, name="value")
    return Solution(objective, answer.certificate, tracker.stats(model.name), values, duals, reduced, ranges)


def _names(components: list[Any]) -> pd.Index:
    return pd.Index([component.name for component in components], dtype=object)


def _load(model: Any, compiled: Compiled, x: np.ndarray, duals: pd.Series, reduced: pd.Series) -> None:
    set_values(compiled.variables, x + 0.0)
    for name, owners, values in (("dual", compiled.constraints, duals), ("rc", compiled.variables, reduced)):
        suffix = model.component(name)
        if isinstance(suffix, pyo.Suffix) and suffix.import_enabled():
            suffix.update(zip(owners, values.tolist(), strict=True))


def _ranging(
    session: RefiningSolver, compiled: Compiled, answer: Optimum, variables: pd.Index, constraints: pd.Index
) -> Ranging:
    program, highs = compiled.program, session.engine.highs
    row_unit, column_unit, objective_unit = session.load_unshifted()
    status, found = highs.getRanging()
    drift = abs(highs.getObjectiveValue() * objective_unit - answer.objective)
    if (
        status != highspy.HighsStatus.kOk
        or drift > 1e-7 * float(np.abs(program.cost) @ np.abs(answer.x)) + answer.error
    ):
        raise SolverError("HiGHS cannot range this problem: its numbers span too many orders of magnitude.")

    ends = np.array([found.col_cost_dn.value_, found.col_cost_up.value_])[:, : len(variables)]
    low, high = np.sort(compiled.sense * ends * objective_unit / column_unit, axis=0)
    costs = pd.DataFrame({"cost": compiled.sense * program.cost, "lower": low, "upper": high}, variables)

    low, high = np.array([found.row_bound_dn.value_, found.row_bound_up.value_]) * row_unit
    # For a row with slack HiGHS ranges the activity. Its bound can move as far as the activity, and away forever.
    slack = np.array([state == highspy.HighsBasisStatus.kBasic for state in highs.getBasis().row_status], dtype=bool)
    activity = program.matrix @ answer.x
    low = np.where(slack, np.where(np.isfinite(program.row_upper), activity, -np.inf), low)
    high = np.where(slack, np.where(np.isfinite(program.row_lower), activity, np.inf), high)
    bound = np.where(np.isfinite(program.row_upper), program.row_upper, program.row_lower)
    return Ranging(costs, pd.DataFrame({"bound": bound, "lower": low, "upper": high}, constraints))
