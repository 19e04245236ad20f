"""Word the reason why a Pyomo model has no optimum."""

import numpy as np

from segflow.errors import SolverError
from segflow.solver.compile import CompiledModel
from segflow.solver.conflict import Conflict, find_conflict, find_integer_conflict
from segflow.solver.stats import Tracker

_NAMED_MEMBERS = 8


def diagnosed(error: SolverError, compiled: CompiledModel, tracker: Tracker) -> SolverError:
    """Return an error that names the conflict if the model is infeasible, and ``error`` itself otherwise.

    A model that is nearly feasible often ends in a numerical failure and not in HiGHS's verdict, so those are examined
    too.
    """
    if error.status not in ("infeasible", "failed"):
        return error
    try:
        conflict = find_conflict(compiled.program, tracker)
    except SolverError:
        return error
    if conflict is None and error.status == "infeasible" and compiled.integer.any():
        conflict = find_integer_conflict(compiled.program, compiled.integer, tracker)
    return error if conflict is None else conflict_error(conflict_names(conflict, compiled))


def conflict_names(conflict: Conflict, compiled: CompiledModel) -> list[str]:
    """Name the constraints of a conflict, and then its bounds. Bounds of zero, which say the least, come last."""
    program, variables = compiled.program, compiled.variables
    constraints = [compiled.constraints[row].name for row in conflict.rows]
    integers = [f"{variables[column].name} is integer" for column in conflict.integers]
    bounds = [(column, "<=", program.upper[column]) for column in conflict.upper_bounds]
    bounds += [(column, ">=", program.lower[column]) for column in conflict.lower_bounds]
    bounds.sort(key=lambda bound: bound[2] == 0)
    named_bounds = [
        f"{variables[column].name} {'==' if variables[column].fixed else sign} {np.float64(value):.12g}"
        for column, sign, value in bounds
    ]
    return list(dict.fromkeys(constraints + integers + named_bounds))


def conflict_error(names: list[str]) -> SolverError:
    """Say that these constraints and bounds cannot hold together."""
    listed = ", ".join(names[:_NAMED_MEMBERS])
    if len(names) > _NAMED_MEMBERS:
        listed += f", and {len(names) - _NAMED_MEMBERS:,} more in this error's .conflict"
    message = f"The problem is infeasible. These cannot hold together: {listed}. Relax or remove one of them."
    return SolverError(message, "infeasible", conflict=names)
