"""The answer to a Pyomo model, under the model's own names."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from segflow.errors import InputError
from segflow.solver.compile import CompiledModel, names_of
from segflow.solver.lp.certificate import Certificate, Optimum
from segflow.solver.lp.ranging import Ranges, right_hand_sides
from segflow.solver.stats import Stats


@dataclass(frozen=True, eq=False)
class Ranging:
    """How far one number can move, while all others stay as they are.

    Attributes
    ----------
    costs
        For each variable: its ``cost``, and the ``lower`` and ``upper`` end of a range that keeps the plan optimal.
    constraints
        For each constraint: its ``bound``, and the ``lower`` and ``upper`` end of a range in which its dual holds.
    """

    costs: pd.DataFrame
    constraints: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Solution:
    """A checked solution of a Pyomo model, in the model's units. It is the optimum, unless it is an error's ``best``.

    Attributes
    ----------
    objective
        The value of the objective.
    bound
        The value that no solution can beat. At an optimum it is the objective.
    values, reduced_costs
        By variable name, such as ``"flow[0,1]"``.
    duals
        By constraint name: the change in the objective for one more unit on the right-hand side. For a model with
        integer variables, the duals and reduced costs are those of the linear program with the integers fixed.
    ranging
        The sensitivity ranges, if they were asked for.
    """

    objective: float
    bound: float
    certificate: Certificate
    stats: Stats
    values: pd.Series = field(repr=False)
    duals: pd.Series = field(repr=False)
    reduced_costs: pd.Series = field(repr=False)
    ranging: Ranging | None = field(repr=False)

    def table(self, component: Any) -> pd.DataFrame:
        """Return a variable's ``value`` or a constraint's ``dual`` as a table, with a column for each index.

        A member that took no part in the solve, such as a deactivated constraint, has NaN.

        Examples
        --------
        >>> import segflow as sf
        >>> model = sf.models.transportation([4, 6], [10], [[1], [2]], sources=["north", "south"], targets=["east"])
        >>> sf.solve(model).table(model.flow)
          source target  value
        0  north   east    4.0
        1  south   east    6.0
        """
        kind = getattr(component, "ctype", None)
        if kind not in (pyo.Var, pyo.Constraint):
            raise InputError(f"table takes a variable or a constraint, such as model.flow, not {component!r}.")
        answers = self.values if kind is pyo.Var else self.duals
        members = list(component.values()) if component.is_indexed() else [component]
        keys = [_as_tuple(member.index()) for member in members]
        table = pd.DataFrame(keys, columns=_index_columns(component.parent_component(), keys))
        return table.assign(**{str(answers.name): answers.reindex(names_of(members)).to_numpy()})


def labelled_solution(
    compiled: CompiledModel, optimum: Optimum, bound: float, stats: Stats, ranges: Ranges | None = None
) -> Solution:
    """Put the model's names and its sense on an answer. Adding 0.0 turns a negative zero into zero."""
    variables = names_of(compiled.variables)
    row_duals = pd.Series(compiled.sense * optimum.duals + 0.0, names_of(compiled.constraints), name="dual")
    return Solution(
        objective=compiled.objective(optimum.objective),
        bound=compiled.objective(bound),
        certificate=optimum.certificate,
        stats=stats,
        values=pd.Series(optimum.x + 0.0, variables, name="value"),
        # A constraint with two bounds is two rows, of which one at most has a price.
        duals=row_duals.groupby(level=0, sort=False).sum(),
        reduced_costs=pd.Series(compiled.sense * optimum.reduced_costs + 0.0, variables, name="reduced_cost"),
        ranging=None if ranges is None else labelled_ranges(compiled, ranges),
    )


def labelled_ranges(compiled: CompiledModel, ranges: Ranges) -> Ranging:
    """Put the model's names and its sense on ranges."""
    program, sense = compiled.program, compiled.sense
    lower, upper = np.sort([sense * ranges.cost_lower, sense * ranges.cost_upper], axis=0) + 0.0
    costs = {"cost": sense * program.cost + 0.0, "lower": lower, "upper": upper}
    bounds = {"bound": right_hand_sides(program), "lower": ranges.bound_lower + 0.0, "upper": ranges.bound_upper + 0.0}
    return Ranging(
        pd.DataFrame(costs, names_of(compiled.variables)), pd.DataFrame(bounds, names_of(compiled.constraints))
    )


def _as_tuple(index: Any) -> tuple[Any, ...]:
    if index is None:
        return ()
    return index if isinstance(index, tuple) else (index,)


def _index_columns(component: Any, keys: list[tuple[Any, ...]]) -> list[str]:
    """Name each index after its set. Indices that would share a name are numbered."""
    width = max(map(len, keys), default=0)
    names: list[str] = []
    for subset in component.index_set().subsets() if width else ():
        name = subset.local_name if _is_declared(subset) else "index"
        names += getattr(subset, "index_names", [name] * (subset.dimen or width))
    if len(names) != width:
        names = ["index"] * width
    is_taken = [names.count(name) > 1 or name in ("value", "dual") for name in names]
    return [f"{name}_{k + 1}" if taken else name for k, (name, taken) in enumerate(zip(names, is_taken, strict=True))]


def _is_declared(index_set: Any) -> bool:
    """Tell a set that has a name in the model from one that Pyomo made of a list."""
    block = index_set.parent_block()
    return block is not None and block.component(index_set.local_name) is index_set
