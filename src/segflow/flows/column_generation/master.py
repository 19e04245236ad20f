"""The restricted master problem: the transportation model on a list of arcs, as arrays.

Every arc of the model has the same column, apart from which source and which target its entries belong to. So the
Pyomo model is compiled for a single arc, and that compiled template is repeated for any list of arcs. The rows, their
senses and their coefficients all come from the model, and none of them is written here a second time.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from pyomo.core.expr import identify_mutable_parameters
from scipy import sparse

from segflow import models
from segflow.flows.problem import Duals, Problem
from segflow.models.arcs import Arcs
from segflow.solver.compile import compile_model, pyomo_lock
from segflow.solver.linear_program import Columns, LinearProgram


@dataclass(frozen=True)
class _ConstraintTemplate:
    """One constraint of the model, as it was compiled with a right-hand side of 1."""

    name: str
    index_set: str | None  # the name of the set that indexes it
    parameter: str  # the name of the parameter on its right-hand side
    coefficient: float  # of an arc's flow
    has_lower: bool
    has_upper: bool


class Master:
    """Lays out the rows of a problem, and makes the columns of its arcs."""

    def __init__(self, problem: Problem) -> None:
        self._templates = _compile_templates(problem.balance, has_mass=problem.mass is not None)
        parameters = {"supply": problem.supply, "demand": problem.demand, "mass": np.array([problem.mass], float)}
        self._rows: dict[str, slice] = {}
        lower, upper = [], []
        row_count = 0
        for template in self._templates:
            values = parameters[template.parameter]
            self._rows[template.name] = slice(row_count, row_count + len(values))
            row_count += len(values)
            lower.append(np.where(template.has_lower, values, -np.inf))
            upper.append(np.where(template.has_upper, values, np.inf))
        self._row_lower, self._row_upper = np.concatenate(lower), np.concatenate(upper)

    def program(self, arcs: Arcs) -> LinearProgram:
        """Return what the Pyomo model on these arcs compiles to."""
        columns = self.columns(arcs)
        lower = arcs.lower_bounds()
        return LinearProgram(columns.cost, columns.matrix, self._row_lower, self._row_upper, lower, columns.upper)

    def columns(self, arcs: Arcs) -> Columns:
        """Return the column of each arc, which has one entry for each of the model's constraints."""
        member = {"SOURCES": arcs.tail, "TARGETS": arcs.head, None: np.zeros(len(arcs), np.intp)}
        rows = [self._rows[template.name].start + member[template.index_set] for template in self._templates]
        entries = np.tile([template.coefficient for template in self._templates], len(arcs))
        starts = np.arange(len(arcs) + 1) * len(self._templates)
        shape = len(self._row_lower), len(arcs)
        matrix = sparse.csc_array((entries, np.column_stack(rows).ravel(), starts), shape=shape)
        return Columns(arcs.cost, matrix, arcs.upper_bounds())

    def duals(self, row_duals: np.ndarray) -> Duals:
        """Sort the duals of the rows by the constraint that they belong to."""
        by_name = {name: row_duals[rows] for name, rows in self._rows.items()}
        mass_dual = float(by_name["total_flow"][0]) if "total_flow" in by_name else 0.0
        return Duals(by_name["supply_balance"], by_name["demand_balance"], mass_dual)

    def row_duals(self, duals: Duals) -> np.ndarray:
        """Put duals in the order of the rows."""
        by_name = {"supply_balance": duals.supply, "demand_balance": duals.demand, "total_flow": np.array([duals.mass])}
        return np.concatenate([by_name[template.name] for template in self._templates])


@cache
def _compile_templates(balance: str, *, has_mass: bool) -> tuple[_ConstraintTemplate, ...]:
    with pyomo_lock():
        model = models.transportation([1], [1], [[1]], balance=balance, mass=1 if has_mass else None)
        compiled = compile_model(model)
    program, templates = compiled.program, []
    for row, constraint in enumerate(compiled.constraints):
        component = constraint.parent_component()
        (right_hand_side,) = identify_mutable_parameters(constraint.expr)
        templates.append(
            _ConstraintTemplate(
                name=component.name,
                index_set=component.index_set().name if component.is_indexed() else None,
                parameter=right_hand_side.parent_component().name,
                coefficient=float(program.matrix[row, 0]),
                has_lower=bool(np.isfinite(program.row_lower[row])),
                has_upper=bool(np.isfinite(program.row_upper[row])),
            )
        )
    return tuple(templates)
