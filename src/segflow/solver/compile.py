"""Compile a Pyomo model into the arrays that HiGHS takes."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from pyomo.common.errors import InfeasibleConstraintException, PyomoException
from pyomo.common.gc_manager import PauseGC
from pyomo.core.base.component_namer import index_repr
from pyomo.repn.plugins.standard_form import BoundType, LinearStandardFormCompiler, StandardFormFormat

from segflow.errors import InputError, SolverError
from segflow.solver.linear_program import LinearProgram
from segflow.solver.stats import Tracker

_LOCK: Any = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from a thread that it does not have
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK._at_fork_reinit)


@contextmanager
def pyomo_lock() -> Iterator[None]:
    """Use Pyomo from one thread at a time, with the garbage collector paused.

    Pyomo keeps one stack of such pauses for the whole process, and raises when two threads interleave theirs.
    """
    with _LOCK, PauseGC():
        yield


@dataclass(frozen=True)
class CompiledModel:
    """A linear program, and the Pyomo objects behind its columns and rows.

    The model's objective is ``sense * (cost @ x) + offset``. Variables that appear nowhere have no column, constraints
    without a variable have no row, and a constraint with two different bounds has two rows.
    """

    program: LinearProgram
    variables: list[Any]
    constraints: list[Any]
    integer: np.ndarray
    sense: int
    offset: float


def build_and_compile(build: Callable[[], Any], tracker: Tracker) -> tuple[Any, CompiledModel]:
    """Build a Pyomo model and compile it, timing the two apart."""
    with pyomo_lock():
        with tracker.stage("build"):
            model = build()
        with tracker.stage("handoff"):
            return model, compile_model(model)


def compile_model(model: Any) -> CompiledModel:
    """Compile a linear model, and refuse numbers that HiGHS would take silently."""
    with pyomo_lock():
        form = _standard_form(model)
        if len(form.objectives) != 1:
            raise InputError(f"model must have one active objective, but has {len(form.objectives)}.")
        row_lower, row_upper = _row_bounds(form)
        _check_finite("a constraint's coefficient", form.A.data)
        lower, upper = _variable_bounds(form.columns)
        sense = int(form.objectives[0].sense)
        cost = sense * _check_finite("a cost", form.c.toarray()[0])
        return CompiledModel(
            program=LinearProgram(cost, form.A, row_lower, row_upper, lower, upper),
            variables=form.columns,
            constraints=[row.constraint for row in form.rows],
            integer=_integrality(form.columns),
            sense=sense,
            offset=float(_check_finite("the objective's constant", form.c_offset)[0]),
        )


def names_of(components: list[Any]) -> pd.Index:
    """Return Pyomo's names of some variables or constraints, such as ``"flow[0,1]"``."""
    name_of_parent: dict[int, str] = {}  # Pyomo would work it out again for each member
    names = []
    for component in components:
        parent = component.parent_component()
        if id(parent) not in name_of_parent:
            name_of_parent[id(parent)] = parent.name
        prefix = name_of_parent[id(parent)]
        names.append(prefix if parent is component else prefix + index_repr(component.index()))
    return pd.Index(names, dtype=object)


def values_for(values: np.ndarray, present: list[Any], wanted: Iterable[Any]) -> np.ndarray:
    """Turn a value for each ``present`` Pyomo object into one for each ``wanted`` one, zero if it is absent."""
    value_of = dict(zip(map(id, present), values.tolist(), strict=True))
    return np.array([value_of.get(id(item), 0.0) for item in wanted])


def set_values(variables: Iterable[Any], values: np.ndarray) -> None:
    """Give Pyomo variables their values, which may be outside a bound by a rounding error."""
    for variable, value in zip(variables, values.tolist(), strict=True):
        variable.set_value(value, skip_validation=True)


def _standard_form(model: Any) -> Any:
    """Run Pyomo's compiler, and keep fixed variables as columns where the model is linear without fixing them.

    Pyomo would move them to the right-hand side and compare what is left without a tolerance, so that flows fixed at
    0.1 and 0.2 overrun a supply of 0.3.
    """
    fixed = [variable for variable in model.component_data_objects(pyo.Var) if variable.fixed]
    for variable in fixed:
        if variable.value is None or not np.isfinite(variable.value):
            raise InputError(f"model fixes {variable.name} at {variable.value}. Give it a number.")
    if not fixed:
        return _run_compiler(model)
    try:
        with _freed(fixed):
            return _run_compiler(model)
    except InputError:
        return _run_compiler(model)


@contextmanager
def _freed(variables: list[Any]) -> Iterator[None]:
    try:
        for variable in variables:
            variable.fixed = False
        yield
    finally:
        for variable in variables:
            variable.fixed = True


def _run_compiler(model: Any) -> Any:
    try:
        return LinearStandardFormCompiler().write(model, format=StandardFormFormat.MIXED_STANDARD_FORM, set_sense=None)
    except InfeasibleConstraintException as error:
        raise SolverError(f"The problem is infeasible: the {error}.", "infeasible") from None
    except (PyomoException, ValueError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"model must be linear, with a number for every parameter. {cause}") from None


def _row_bounds(form: Any) -> tuple[np.ndarray, np.ndarray]:
    bound_type = np.array([row.bound_type for row in form.rows], dtype=int)
    right_hand_side = _check_finite("a constraint's bound", form.rhs)
    lower = np.where(bound_type == BoundType.UPPER, -np.inf, right_hand_side)
    upper = np.where(bound_type == BoundType.LOWER, np.inf, right_hand_side)
    return lower, upper


def _variable_bounds(variables: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    bounds = [variable.bounds for variable in variables]
    lower = np.array([-np.inf if low is None else low for low, _ in bounds], dtype=float)
    upper = np.array([np.inf if high is None else high for _, high in bounds], dtype=float)
    if np.isnan(lower).any() or np.isnan(upper).any():
        raise InputError("model holds NaN as a variable's bound. Give a number, or None for no bound.")
    for column in np.flatnonzero([variable.fixed for variable in variables]):
        value = variables[column].value
        lower[column], upper[column] = max(lower[column], value), min(upper[column], value)
    if (lower > upper).any():
        name = variables[np.argmax(lower > upper)].name
        raise SolverError(f"The problem is infeasible: no value of {name} is within its bounds.", "infeasible")
    return lower, upper


def _integrality(variables: list[Any]) -> np.ndarray:
    """Tell which variables are integers. Many share a domain, so one of each is asked."""
    domains = [id(variable.domain) for variable in variables]
    one_of_each = dict(zip(domains, variables, strict=True))
    is_integer = {domain: not variable.is_continuous() for domain, variable in one_of_each.items()}
    return np.array([is_integer[domain] for domain in domains], dtype=bool)


def _check_finite(what: str, values: Any) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if not np.isfinite(array).all():
        raise InputError(f"model holds NaN or infinity as {what}. Give a finite number.")
    return array
