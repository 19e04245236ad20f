"""Solve any linear Pyomo model, and label the answer."""

from itertools import compress
from typing import Any

import numpy as np
import pyomo.environ as pyo

from segflow.errors import InputError, SolverError
from segflow.solver.compile import CompiledModel, check_model, compile_model, set_values
from segflow.solver.diagnosis import diagnosed
from segflow.solver.lp.solve import solve_lp
from segflow.solver.mip.search import Mip
from segflow.solver.options import SolverOptions
from segflow.solver.restricted import check_not_edited
from segflow.solver.solution import Solution, labelled_solution
from segflow.solver.stats import Tracker


def solve(model: pyo.ConcreteModel, options: SolverOptions | None = None, *, ranging: bool = False) -> Solution:
    """Solve a linear or mixed-integer Pyomo model with HiGHS, and check the answer.

    As with any Pyomo solver, the variables get their values, and so do import suffixes named ``dual`` and ``rc``.
    If no certified optimum is found, the model is left as it was and :class:`SolverError` gives the cause. One
    exception is a model with integer variables that reaches a limit: it gets the values of the error's ``best``.

    Examples
    --------
    >>> import segflow as sf
    >>> model = sf.models.transportation([0.5, 0.5], [0.5, 0.5], [[0, 1], [1, 0]])
    >>> model.flow[0, 1].fix(0.5)
    >>> sf.solve(model).objective
    1.0
    """
    tracker = Tracker(options)
    check_model(model)
    with tracker.stage("handoff"):
        compiled = compile_model(model)
    check_not_edited(model, compiled)
    if ranging and compiled.integer.any():
        raise InputError("ranging needs a model without integer variables. Relax them first.")

    try:
        if compiled.integer.any():
            return _solve_mip(model, compiled, tracker)
        optimum, ranges = solve_lp(compiled.program, tracker, ranging=ranging)
    except SolverError as error:
        raise diagnosed(error, compiled, tracker) from None
    solution = labelled_solution(compiled, optimum, optimum.objective, tracker.stats(model.name), ranges)
    _load_into_model(model, compiled, solution)
    return solution


def _solve_mip(model: Any, compiled: CompiledModel, tracker: Tracker) -> Solution:
    result = Mip(compiled.program, compiled.integer, compiled.sense * compiled.offset).solve(tracker)
    if result.best is None:
        assert result.limit is not None
        raise SolverError(f"{result.limit} No solution was found by then.", result.limit.status)
    solution = labelled_solution(compiled, result.best, result.bound, tracker.stats(model.name))
    _load_into_model(model, compiled, solution)
    if result.limit is None:
        return solution
    raise SolverError(
        f"{result.limit} The best solution so far has the objective {solution.objective:.10g}, and none can beat "
        f"{solution.bound:.10g}. It is in the model, and in this error's .best.",
        result.limit.status,
        best=solution,
    )


def _load_into_model(model: Any, compiled: CompiledModel, solution: Solution) -> None:
    is_free = np.array([not variable.fixed for variable in compiled.variables], bool)
    set_values(compress(compiled.variables, is_free), solution.values.to_numpy()[is_free])
    constraints = list({id(constraint): constraint for constraint in compiled.constraints}.values())
    _fill_suffix(model.component("dual"), constraints, solution.duals.to_numpy())
    _fill_suffix(model.component("rc"), compiled.variables, solution.reduced_costs.to_numpy())


def _fill_suffix(suffix: Any, owners: list[Any], values: np.ndarray) -> None:
    if isinstance(suffix, pyo.Suffix) and suffix.import_enabled():
        suffix.clear()  # of what an earlier solve left for components that are no longer active
        suffix.update(zip(owners, values.tolist(), strict=True))
