"""The transportation model on any list of arcs, as arrays, from the compiled Pyomo model of a single arc.

Every arc of the model has the same column, apart from which source and which target its entries belong to. So the
Pyomo model is compiled once for one arc, and that template is repeated. The rows, their senses and their coefficients
all come from the model, and none of them is written here a second time.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyomo.environ as pyo
from scipy import sparse

from segflow import models
from segflow.flows.problem.definition import Duals, Problem
from segflow.models.arcs import Arcs, SideRow
from segflow.solver.compile import compile_model, pyomo_lock
from segflow.solver.lp.linear_program import Columns, LinearProgram


@dataclass(frozen=True)
class _ConstraintTemplate:
    """One constraint of the model: the set that indexes it, an arc's coefficient, and the parameters that bound it."""

    name: str
    index_set: str | None
    coefficient: float
    lower: str | None
    upper: str | None


class Template:
    """Lays out the rows of a problem, and makes the columns of its arcs."""

    def __init__(self, problem: Problem) -> None:
        self._side = problem.side
        self._constraints = _compile(problem.balance, problem.mass is not None, problem.side is not None)
        parameters = {"supply": problem.supply, "demand": problem.demand, "mass": np.array([problem.mass], float)}
        if problem.side is not None:
            parameters |= {"side_at_least": problem.side.at_least, "side_at_most": problem.side.at_most}

        self.rows: dict[str, slice] = {}
        lower, upper = [], []
        row_count = 0
        for constraint in self._constraints:
            count = len(parameters[constraint.lower or constraint.upper or ""])
            self.rows[constraint.name] = slice(row_count, row_count + count)
            row_count += count
            lower.append(np.full(count, -np.inf) if constraint.lower is None else parameters[constraint.lower])
            upper.append(np.full(count, np.inf) if constraint.upper is None else parameters[constraint.upper])
        self.row_lower, self.row_upper = np.concatenate(lower), np.concatenate(upper)

    def program(self, arcs: Arcs) -> LinearProgram:
        """Return what the Pyomo model on these arcs compiles to."""
        columns = self.columns(arcs)
        lower = arcs.lower_bounds()
        return LinearProgram(columns.cost, columns.matrix, self.row_lower, self.row_upper, lower, columns.upper)

    def columns(self, arcs: Arcs) -> Columns:
        """Return the column of each arc."""
        of_nodes = [constraint for constraint in self._constraints if constraint.index_set != "SIDES"]
        members = {"SOURCES": arcs.tail, "TARGETS": arcs.head, None: np.zeros(len(arcs), np.intp)}
        rows = np.column_stack([self.rows[each.name].start + members[each.index_set] for each in of_nodes])
        entries = np.tile([constraint.coefficient for constraint in of_nodes], len(arcs))
        starts = np.arange(len(arcs) + 1, dtype=np.int32) * len(of_nodes)
        shape = len(self.row_lower), len(arcs)
        matrix = sparse.csc_array((entries, rows.astype(np.int32).ravel(), starts), shape=shape)
        if self._side is not None:
            (constraint,) = set(self._constraints) - set(of_nodes)
            side = constraint.coefficient * self._side.on_arcs(arcs.tail, arcs.head).tocsc()
            matrix += sparse.csc_array((side.data, self.rows[constraint.name].start + side.indices, side.indptr), shape)
        return Columns(arcs.cost, matrix, arcs.upper_bounds())

    def duals(self, row_duals: np.ndarray) -> Duals:
        """Sort the duals of the rows by the constraint that they belong to."""
        by_name = {name: row_duals[rows] for name, rows in self.rows.items()}
        mass_dual = float(by_name["total_flow"][0]) if "total_flow" in by_name else 0.0
        return Duals(by_name["supply_balance"], by_name["demand_balance"], mass_dual, by_name.get("side"))

    def by_row(self, supply: Any, demand: Any, mass: Any, side: Any) -> np.ndarray:
        """Put a value for each constraint, or for each of its members, in the order of the rows."""
        by_name = {"supply_balance": supply, "demand_balance": demand, "total_flow": mass, "side": side}
        return np.concatenate(
            [np.broadcast_to(by_name[name], rows.stop - rows.start) for name, rows in self.rows.items()]
        )


@cache
def _compile(balance: str, has_mass: bool, has_side: bool) -> tuple[_ConstraintTemplate, ...]:
    side = [SideRow("any", np.ones((1, 1)), 1, 1)] if has_side else []
    with pyomo_lock():
        model = models.transportation([1], [1], [[1]], balance=balance, mass=1 if has_mass else None, side=side)
        compiled = compile_model(model)
    templates = []
    for row, constraint in enumerate(compiled.constraints):
        component = constraint.parent_component()
        lower, _, upper = constraint.to_bounded_expression()
        templates.append(
            _ConstraintTemplate(
                name=component.name,
                index_set=component.index_set().name if component.is_indexed() else None,
                coefficient=float(compiled.program.matrix[row, 0]),
                lower=_parameter_name(lower),
                upper=_parameter_name(upper),
            )
        )
    return tuple(templates)


def _parameter_name(bound: pyo.Param | None) -> str | None:
    return None if bound is None else str(bound.parent_component().name)
