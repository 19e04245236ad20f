"""Solve a model for many values of one parameter."""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from segflow.errors import InputError, SolverError
from segflow.solver.compile import CompiledModel, check_model
from segflow.solver.diagnosis import diagnosed
from segflow.solver.lp.certificate import Optimum
from segflow.solver.lp.refinement import RefiningSolver
from segflow.solver.mip.search import Mip
from segflow.solver.options import WARM_DUAL_SIMPLEX, SolverOptions
from segflow.solver.parametric import ParametricModel
from segflow.solver.restricted import check_not_edited
from segflow.solver.stats import Tracker
from segflow.support.checks import numbers
from segflow.support.progress import progress_bar

_COLUMNS = ["value", "status", "objective", "gap", "iterations", "seconds"]
_TUNING = {**WARM_DUAL_SIMPLEX, "presolve": "off"}  # a run from a basis skips presolve, which cannot be interrupted


def sweep(
    model: pyo.ConcreteModel,
    parameter: Any,
    values: Iterable[float],
    options: SolverOptions | None = None,
    *,
    progress: bool = False,
) -> pd.DataFrame:
    """Solve a model for each of many values of one mutable parameter, and return a row for each.

    Each solve of a linear program starts from the last optimal basis, and each is certified. The model is left as it
    was.

    Parameters
    ----------
    parameter
        One mutable parameter of the model, such as ``model.demand["east"]``, or its name.
    options
        The options of each solve. A limit applies to each value separately.
    progress
        Whether to show a progress bar.

    Returns
    -------
    DataFrame
        ``value``, ``status``, ``objective``, the certificate's ``gap``, ``iterations`` and ``seconds``. Where the
        status is not ``"optimal"``, it is that of a :class:`SolverError` and the objective is NaN.

    Examples
    --------
    >>> import segflow as sf
    >>> model = sf.models.transportation([4, 6], [3, 3], [[1, 3], [2, 2]], balance="surplus")
    >>> sweep(model, model.demand[0], [3, 5, 8])[["value", "status", "objective"]]
       value      status  objective
    0    3.0     optimal        9.0
    1    5.0     optimal       12.0
    2    8.0  infeasible        NaN
    """
    Tracker(options)  # checks them, even if there are no values
    check_model(model)
    parameter = _find_parameter(model, parameter)
    values = _checked_values(values)
    original = parameter.value if pyo.value(parameter, exception=False) is not None else pyo.Param.NoValue
    solver = _SweepSolver(model, parameter, options)
    rows = []
    try:
        with progress_bar("Sweeping", len(values), progress) as tick:
            for value in values:
                rows.append(solver.solve_at(value))
                tick()
    finally:
        parameter._value = original  # set_value would refuse to restore a parameter that had no value
    return pd.DataFrame(rows, columns=_COLUMNS)


class _SweepSolver:
    """Carries the compiled model and the last optimal basis from one value to the next."""

    def __init__(self, model: Any, parameter: Any, options: SolverOptions | None) -> None:
        self._model, self._parameter, self._options = model, parameter, options
        self._parametric: ParametricModel | None = None
        self._last: RefiningSolver | None = None

    def solve_at(self, value: float) -> dict[str, Any]:
        """Return the sweep's row for one value."""
        start = time.perf_counter()
        tracker = Tracker(self._options)
        try:
            compiled = self._compile_at(value)
            optimum = self._optimum(compiled, tracker)
        except SolverError as error:
            outcome: dict[str, Any] = {"status": error.status}
        else:
            objective = compiled.objective(optimum.objective)
            outcome = {"status": "optimal", "objective": objective, "gap": optimum.certificate.gap}
        return {"value": value, **outcome, "iterations": tracker.iterations, "seconds": time.perf_counter() - start}

    def _compile_at(self, value: float) -> CompiledModel:
        try:
            self._parameter.set_value(value)
        except ValueError:
            raise InputError(
                f"values holds {value:g}, which is outside the domain of {self._parameter.name}."
            ) from None
        if self._parametric is None:
            self._parametric = ParametricModel(self._model, self._parameter)
        if not self._parametric.uses_parameter:
            raise InputError(
                f"{self._parameter.name} is in no active objective, constraint or bound, so the model would not "
                "change. Use it in one, and not its value."
            )
        compiled = self._parametric.compiled()
        check_not_edited(self._model, compiled)
        return compiled

    def _optimum(self, compiled: CompiledModel, tracker: Tracker) -> Optimum:
        try:
            if compiled.integer.any():
                return Mip(compiled.program, compiled.integer, compiled.sense * compiled.offset).optimum(tracker)
            solver = RefiningSolver(compiled.program, tracker, _TUNING)
            if self._last is not None and tracker.options.warm_start:
                solver.highs.start_from(self._last.highs)
            optimum = solver.solve()
        except SolverError as error:
            raise diagnosed(error, compiled, tracker) if error.status == "failed" else error from None
        self._last = solver
        return optimum


def _find_parameter(model: Any, given: Any) -> Any:
    parameter = model.find_component(given) if isinstance(given, str) else given
    if getattr(parameter, "ctype", None) is not pyo.Param or not parameter.parent_component().mutable:
        raise InputError(
            f"parameter must be a mutable Param of the model, not {given!r}. Declare it with "
            "pyo.Param(initialize=..., mutable=True), and use it in a cost, a constraint or a bound."
        )
    if parameter.is_indexed():
        first = next(iter(parameter.values()), parameter)
        raise InputError(
            f"parameter must be a single number. Pick one member of {parameter.name}, such as {first.name}."
        )
    if parameter.model() is not model.model():
        raise InputError(f"parameter {parameter.name} belongs to another model. Take it from the one that is swept.")
    return parameter


def _checked_values(values: Any) -> list[float]:
    array = numbers("values", list(values) if isinstance(values, Iterable) else values, allow_inf=True)
    if array.ndim != 1:
        raise InputError(f"values must be a flat list of numbers, but has shape {np.shape(array)}.")
    return array.tolist()
