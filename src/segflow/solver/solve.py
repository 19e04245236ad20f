"""Solve any linear Pyomo model, and label the answer."""

from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from segflow.errors import InputError
from segflow.solver.certificate import Optimum
from segflow.solver.compile import CompiledModel, compile_model, names_of, set_values
from segflow.solver.mip import solve_mip
from segflow.solver.options import SolverOptions
from segflow.solver.ranging import Ranging, ranging_of
from segflow.solver.refinement import RefiningSolver
from segflow.solver.solution import Solution
from segflow.solver.stats import Stats, Tracker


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

    ranges = None
    if compiled.integer.any():
        if ranging:
            raise InputError("ranging needs a model without integer variables. Relax them first.")
        optimum = solve_mip(compiled.program, compiled.integer, tracker)
    else:
        solver = RefiningSolver(compiled.program, tracker)
        optimum = solver.solve()
        if ranging:
            ranges = ranging_of(solver, compiled, optimum)

    solution = _labelled(compiled, optimum, tracker.stats(model.name), ranges)
    _load_into_model(model, compiled, solution)
    return solution


def _labelled(compiled: CompiledModel, optimum: Optimum, stats: Stats, ranges: Ranging | None) -> Solution:
    """Put the model's names and its sense on an optimum. Adding 0.0 turns a negative zero into zero."""
    variables = names_of(compiled.variables)
    row_duals = pd.Series(compiled.sense * optimum.duals + 0.0, names_of(compiled.constraints), name="dual")
    return Solution(
        objective=compiled.sense * optimum.objective + compiled.offset,
        certificate=optimum.certificate,
        stats=stats,
        values=pd.Series(optimum.x + 0.0, variables, name="value"),
        # A constraint with two bounds is two rows, of which one at most has a price.
        duals=row_duals.groupby(level=0, sort=False).sum(),
        reduced_costs=pd.Series(compiled.sense * optimum.reduced_costs + 0.0, variables, name="reduced_cost"),
        ranging=ranges,
    )


def _load_into_model(model: Any, compiled: CompiledModel, solution: Solution) -> None:
    set_values(compiled.variables, solution.values.to_numpy())
    constraints = list({id(constraint): constraint for constraint in compiled.constraints}.values())
    _fill_suffix(model.component("dual"), constraints, solution.duals.to_numpy())
    _fill_suffix(model.component("rc"), compiled.variables, solution.reduced_costs.to_numpy())


def _fill_suffix(suffix: Any, owners: list[Any], values: np.ndarray) -> None:
    if isinstance(suffix, pyo.Suffix) and suffix.import_enabled():
        suffix.update(zip(owners, values.tolist(), strict=True))
