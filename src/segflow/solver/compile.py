"""Compile a Pyomo model into the arrays that HiGHS takes."""

import math
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo
from pyomo.common.errors import InfeasibleConstraintException, PyomoException
from pyomo.common.gc_manager import PauseGC
from pyomo.core.base.component_namer import index_repr
from pyomo.repn.plugins.standard_form import BoundType, LinearStandardFormCompiler, StandardFormFormat

from segflow.errors import InputError, SolverError
from segflow.solver.lp.certificate import ROUNDING
from segflow.solver.lp.linear_program import LinearProgram
from segflow.solver.stats import Tracker

# Other solvers leave values this far from a whole number, or outside a bound, and users fix variables at those values.
_FIXED_VALUE_TOLERANCE = 1e-6
_KINDS_OF_CONDITION = 4  # equal, not equal, an inequality and a range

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

    def objective(self, program_objective: float) -> float:
        """Turn a value of the program's objective into the model's."""
        return self.sense * program_objective + self.offset


def check_model(model: Any) -> None:
    """Refuse anything but a Pyomo model that has its data."""
    if not isinstance(model, pyo.Block) or not model.is_constructed():
        raise InputError(f"model must be a Pyomo ConcreteModel, such as a result's .model, not {type(model).__name__}.")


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
        lower, upper = variable_bounds(form.columns)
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
    """Turn a value for each ``present`` Pyomo object into one for each ``wanted`` one.

    The values of an object that is present twice add up, and one that is absent gets zero.
    """
    value_of: dict[int, float] = {}
    for key, value in zip(map(id, present), values.tolist(), strict=True):
        value_of[key] = value_of.get(key, 0.0) + value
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
        with freed(fixed):
            return _run_compiler(model)
    except InputError:
        return _run_compiler(model)


@contextmanager
def freed(variables: list[Any]) -> Iterator[None]:
    """Treat fixed variables as free for a while."""
    try:
        for variable in variables:
            variable.fixed = False
        yield
    finally:
        for variable in variables:
            variable.fixed = True


def _run_compiler(model: Any) -> Any:
    try:
        write = partial(
            LinearStandardFormCompiler().write, format=StandardFormFormat.MIXED_STANDARD_FORM, set_sense=None
        )
        # Pyomo raises on the first condition of each kind that it meets in an Expr_if, after it has learnt that kind.
        for _ in range(_KINDS_OF_CONDITION):
            with suppress(AttributeError):
                return write(model)
        return write(model)
    except InfeasibleConstraintException as error:
        names = re.findall(r"'(.*)'", str(error))  # Pyomo gives the constraint only in its message
        raise SolverError(f"The problem is infeasible: the {error}.", "infeasible", conflict=names) from None
    except (PyomoException, ValueError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"model must be linear, with a number for every parameter. {cause}") from None


def _row_bounds(form: Any) -> tuple[np.ndarray, np.ndarray]:
    bound_type = np.array([row.bound_type for row in form.rows], dtype=int)
    right_hand_side = _check_finite("a constraint's bound", form.rhs)
    lower = np.where(bound_type == BoundType.UPPER, -np.inf, right_hand_side)
    upper = np.where(bound_type == BoundType.LOWER, np.inf, right_hand_side)
    return lower, upper


def variable_bounds(variables: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and the upper bounds, which are both a fixed variable's value."""
    bounds = [variable.bounds for variable in variables]
    lower = np.array([-np.inf if low is None else low for low, _ in bounds], dtype=float)
    upper = np.array([np.inf if high is None else high for _, high in bounds], dtype=float)
    if np.isnan(lower).any() or np.isnan(upper).any():
        raise InputError("model holds NaN as a variable's bound. Give a number, or None for no bound.")
    for column in np.flatnonzero(lower > upper):
        name = variables[column].name
        raise _no_value(name, [f"{name} >= {lower[column]:.12g}", f"{name} <= {upper[column]:.12g}"])
    for column in np.flatnonzero([variable.fixed for variable in variables]):
        lower[column] = upper[column] = _fixed_value(variables[column], lower[column], upper[column])
    return lower, upper


def _fixed_value(variable: Any, lower: float, upper: float) -> float:
    """Return the value that a variable is fixed at, without the error that a solver may have left in it."""
    name, value = variable.name, float(variable.value)
    allowed = min(max(value, lower), upper)
    whole = round(allowed) if variable.is_integer() else allowed
    tolerance = _FIXED_VALUE_TOLERANCE * (1 if variable.is_integer() else min(upper - lower, max(abs(allowed), 1)))
    if math.isclose(value, whole, rel_tol=ROUNDING, abs_tol=tolerance):
        return whole
    if value == allowed:
        raise _no_value(name, [f"{name} == {value:.12g}", f"{name} is integer"])
    raise _no_value(name, [f"{name} == {value:.12g}", f"{name} {'>=' if value < lower else '<='} {allowed:.12g}"])


def _no_value(name: str, conflict: list[str]) -> SolverError:
    message = f"The problem is infeasible: no value of {name} keeps both {' and '.join(conflict)}. Change one of them."
    return SolverError(message, "infeasible", conflict=conflict)


def _integrality(variables: list[Any]) -> np.ndarray:
    """Tell which variables are integers. Many share a domain, so one of each is asked."""
    domains = [id(variable.domain) for variable in variables]
    one_of_each = dict(zip(domains, variables, strict=True))
    is_integer = {domain: _is_integer(variable) for domain, variable in one_of_each.items()}
    return np.array([is_integer[domain] for domain in domains], dtype=bool)


def _is_integer(variable: Any) -> bool:
    first, _, step = variable.domain.get_interval()
    if step == 0:
        return False
    if step == 1 and (first is None or first % 1 == 0):
        return True
    raise InputError(
        f"The domain of {variable.name} is neither continuous nor a range of integers. Write it with an integer "
        "variable, as in 5 * n for multiples of 5, or with a binary variable for each value."
    )


def _check_finite(what: str, values: Any) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if not np.isfinite(array).all():
        raise InputError(f"model holds NaN or infinity as {what}. Give a finite number.")
    return array
