"""Compile a Pyomo model into the arrays that HiGHS takes."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.errors import InfeasibleConstraintException, PyomoException
from pyomo.common.gc_manager import PauseGC
from pyomo.repn.plugins.standard_form import LinearStandardFormCompiler, StandardFormFormat

from segflow.errors import InputError, SolverError
from segflow.solver.linear_program import LinearProgram
from segflow.solver.stats import Tracker

_PYOMO = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_PYOMO.acquire, after_in_parent=_PYOMO.release, after_in_child=_PYOMO._at_fork_reinit)  # type: ignore[attr-defined]


@contextmanager
def pyomo_lock() -> Iterator[None]:
    """Use Pyomo from one thread at a time, with the garbage collector paused.

    Pyomo keeps one stack of such pauses for the whole process, and raises when two threads interleave theirs.
    """
    with _PYOMO, PauseGC():
        yield


@dataclass(frozen=True)
class Compiled:
    """A program, and the Pyomo objects behind its columns and rows.

    The model's objective is ``sense * (cost @ x) + offset``. Variables that appear nowhere have no column, and
    constraints without a variable have no row.
    """

    program: LinearProgram
    variables: list[Any]
    constraints: list[Any]
    integer: np.ndarray
    sense: int
    offset: float


def values_for(values: np.ndarray, present: list[Any], wanted: Iterable[Any]) -> np.ndarray:
    """Turn a value for each ``present`` Pyomo object into one for each ``wanted`` one, zero if it is absent."""
    value_of = dict(zip(map(id, present), values.tolist(), strict=True))
    return np.array([value_of.get(id(item), 0.0) for item in wanted])


def set_values(variables: Iterable[Any], values: np.ndarray) -> None:
    """Give Pyomo variables their values, which may be outside a bound by a rounding error."""
    for variable, value in zip(variables, values.tolist(), strict=True):
        variable.set_value(value, skip_validation=True)


def build_and_compile(build: Callable[[], Any], tracker: Tracker) -> tuple[Any, Compiled]:
    """Build a Pyomo model and compile it, timing the two apart."""
    with pyomo_lock():
        with tracker.stage("build"):
            model = build()
        with tracker.stage("handoff"):
            return model, compile_model(model)


def compile_model(model: Any) -> Compiled:
    """Compile a linear model, and refuse numbers that HiGHS would take silently."""
    with pyomo_lock():
        form = _standard_form(model)
        bounds = np.array([variable.bounds for variable in form.columns], dtype=object).reshape(-1, 2)
        integer = np.array([not variable.is_continuous() for variable in form.columns], dtype=bool)
        constraints = [row.constraint for row in form.rows]
    if len(form.objectives) != 1:
        raise InputError(f"model must have one active objective, but has {len(form.objectives)}.")
    lower, upper = np.where(np.equal(bounds, None), [-np.inf, np.inf], bounds).astype(float).T.copy()  # type: ignore[call-overload]
    for k in np.flatnonzero([variable.fixed for variable in form.columns]):
        lower[k], upper[k] = max(lower[k], form.columns[k].value), min(upper[k], form.columns[k].value)
    kind, rhs = (
        np.array([row.bound_type for row in form.rows], dtype=int),
        _finite("a constraint's bound", form.rhs),
    )
    sense = int(form.objectives[0].sense)
    _finite("a constraint's coefficient", form.A.data)
    if np.isnan([lower, upper]).any():
        raise InputError("model holds NaN as a variable's bound. Give a number, or None for no bound.")
    if (lower > upper).any():
        name = form.columns[np.argmax(lower > upper)].name
        raise SolverError(f"The problem is infeasible: no value of {name} is within its bounds.", "infeasible")
    cost = sense * _finite("a cost", form.c.toarray()[0])
    rows = np.where(kind <= 0, rhs, -np.inf), np.where(kind >= 0, rhs, np.inf)
    offset = float(_finite("the objective's constant", form.c_offset)[0])
    return Compiled(LinearProgram(cost, form.A, *rows, lower, upper), form.columns, constraints, integer, sense, offset)


def _standard_form(model: Any) -> Any:
    # Pyomo folds fixed variables into the bounds and compares the rest without a tolerance, so that flows fixed
    # at 0.1 and 0.2 overrun a supply of 0.3. They stay columns unless the model is linear only with them fixed.
    fixed = [variable for variable in model.component_data_objects(pyo.Var) if variable.fixed]
    for variable in fixed:
        if variable.value is None or not np.isfinite(variable.value):
            raise InputError(f"model fixes {variable.name} at {variable.value}. Give it a number.")
    try:
        for variable in fixed:
            variable.fixed = False
        return _write(model)
    except InputError:
        if not fixed:
            raise
    finally:
        for variable in fixed:
            variable.fixed = True
    return _write(model)


def _write(model: Any) -> Any:
    try:
        return LinearStandardFormCompiler().write(model, format=StandardFormFormat.MIXED_STANDARD_FORM, set_sense=None)
    except InfeasibleConstraintException as error:
        raise SolverError(f"The problem is infeasible: the {error}.", "infeasible") from None
    except (PyomoException, ValueError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"model must be linear, with a number for every parameter. {cause}") from None


def _finite(what: str, values: Any) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if not np.isfinite(array).all():
        raise InputError(f"model holds NaN or infinity as {what}. Give a finite number.")
    return array
