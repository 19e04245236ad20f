"""Follow one mutable parameter through a compiled model, so that a new value needs no new compilation."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import identify_mutable_parameters
from pyomo.core.expr.numvalue import NumericValue
from pyomo.core.expr.relational_expr import RelationalExpression
from pyomo.repn import generate_standard_repn

from segflow.solver.compile import CompiledModel, compile_model, freed, pyomo_lock, variable_bounds


@dataclass
class _Dependents:
    """The numbers of a program that depend on the parameter: their positions, each with its Pyomo expression."""

    cost: list[tuple[int, Any]] = field(default_factory=list)
    entries: list[tuple[int, Any]] = field(default_factory=list)  # by position among the matrix's stored entries
    row_lower: list[tuple[int, Any]] = field(default_factory=list)
    row_upper: list[tuple[int, Any]] = field(default_factory=list)
    bounded_columns: list[int] = field(default_factory=list)
    offset: Any = None


class _ShapeMayChange(Exception):
    """The parameter decides whether a row, a column or an entry exists at all."""


class ParametricModel:
    """A model that is compiled once, and then brought up to date with the parameter's current value."""

    def __init__(self, model: Any, parameter: Any) -> None:
        self._model, self._parameter = model, parameter
        self._first = compile_model(model)
        self._column_of = {id(variable): column for column, variable in enumerate(self._first.variables)}
        self._is_found = False
        self._dependents: _Dependents | None = _Dependents()
        try:
            with pyomo_lock(), freed([variable for variable in self._first.variables if variable.fixed]):
                self._trace(self._dependents)
        except _ShapeMayChange:
            self._dependents = None

    @property
    def uses_parameter(self) -> bool:
        """Whether the parameter is in the objective, an active constraint or a bound."""
        return self._dependents is None or self._is_found

    def compiled(self) -> CompiledModel:
        """Return what the model compiles to now."""
        if self._dependents is not None:
            try:
                return self._updated(self._dependents)
            except _ShapeMayChange:
                pass
        return compile_model(self._model)

    def _updated(self, dependents: _Dependents) -> CompiledModel:
        first, program = self._first, self._first.program
        matrix = program.matrix.copy()
        matrix.data = _evaluated(matrix.data, dependents.entries)
        matrix.eliminate_zeros()
        lower, upper = program.lower.copy(), program.upper.copy()
        columns = dependents.bounded_columns
        lower[columns], upper[columns] = variable_bounds([first.variables[column] for column in columns])
        program = replace(
            program,
            cost=first.sense * _evaluated(first.sense * program.cost, dependents.cost),
            matrix=matrix,
            row_lower=_evaluated(program.row_lower, dependents.row_lower),
            row_upper=_evaluated(program.row_upper, dependents.row_upper),
            lower=lower,
            upper=upper,
        )
        offset = first.offset if dependents.offset is None else _finite_value(dependents.offset)
        return replace(first, program=program, offset=offset)

    def _trace(self, dependents: _Dependents) -> None:
        objective = next(self._model.component_data_objects(pyo.Objective, active=True))
        if self._is_in(objective.expr):
            dependents.offset, dependents.cost = self._linear_parts(objective.expr)

        rows_of: dict[int, list[int]] = {}
        for row, constraint in enumerate(self._first.constraints):
            rows_of.setdefault(id(constraint), []).append(row)
        for constraint in self._model.component_data_objects(pyo.Constraint, active=True):
            if self._is_in(constraint.expr):
                self._trace_constraint(constraint, rows_of.get(id(constraint), []), dependents)

        for column, variable in enumerate(self._first.variables):
            if self._is_in(variable.lower) or self._is_in(variable.upper):
                dependents.bounded_columns.append(column)

    def _trace_constraint(self, constraint: Any, rows: list[int], dependents: _Dependents) -> None:
        program = self._first.program
        lower, body, upper = constraint.to_bounded_expression()
        lower_rows = [row for row in rows if np.isfinite(program.row_lower[row])]
        upper_rows = [row for row in rows if np.isfinite(program.row_upper[row])]
        if (lower is not None and not lower_rows) or (upper is not None and not upper_rows):
            raise _ShapeMayChange
        constant, coefficients = self._linear_parts(body)
        dependents.row_lower += [(row, lower - constant) for row in lower_rows]
        dependents.row_upper += [(row, upper - constant) for row in upper_rows]
        dependents.entries += [(self._entry(row, column), factor) for row in rows for column, factor in coefficients]

    def _linear_parts(self, expression: Any) -> tuple[Any, list[tuple[int, Any]]]:
        """Return a linear expression's constant, and the coefficients that depend on the parameter, by column."""
        linear = generate_standard_repn(expression, compute_values=False, quadratic=False)
        terms = zip(linear.linear_vars, linear.linear_coefs, strict=True)
        dependent = [(self._column_of.get(id(variable)), factor) for variable, factor in terms if self._is_in(factor)]
        if not linear.is_linear() or any(column is None for column, _ in dependent):
            raise _ShapeMayChange
        return linear.constant, dependent  # type: ignore[return-value]

    def _entry(self, row: int, column: int) -> int:
        matrix = self._first.program.matrix
        start = matrix.indptr[column]
        found = np.flatnonzero(matrix.indices[start : matrix.indptr[column + 1]] == row)
        if not len(found):
            raise _ShapeMayChange
        return int(start + found[0])

    def _is_in(self, expression: Any) -> bool:
        if not isinstance(expression, NumericValue | RelationalExpression):
            return False
        parameters = identify_mutable_parameters(expression) if expression.is_expression_type() else [expression]
        is_in = any(found is self._parameter for found in parameters)
        self._is_found |= is_in
        return is_in


def _evaluated(values: np.ndarray, dependents: list[tuple[int, Any]]) -> np.ndarray:
    values = values.copy()
    for position, expression in dependents:
        values[position] = _finite_value(expression)
    return values


def _finite_value(expression: Any) -> float:
    """Evaluate an expression. Anything but a finite number is left to the compiler to accept or to refuse."""
    try:
        value = float(pyo.value(expression, exception=False))
    except ArithmeticError, TypeError, ValueError:
        raise _ShapeMayChange from None
    if not np.isfinite(value):
        raise _ShapeMayChange
    return value
