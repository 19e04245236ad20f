"""The answer to a transport problem."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from segflow.solver.certificate import Certificate
from segflow.solver.options import SolverOptions
from segflow.solver.solve import Ranging, solve
from segflow.solver.stats import Stats


@dataclass(frozen=True, eq=False, repr=False)
class Transport:
    """A certified optimal plan, in the caller's units and labels.

    Attributes
    ----------
    cost
        The least total cost. For :func:`emd`, the Earth Mover's Distance.
    plan
        A row for each arc that carries something: ``source``, ``target``, ``flow``.
    supply_duals, demand_duals, mass_dual
        The price of each node, and of the total if ``mass`` was given. An arc's reduced cost is its cost minus all
        three.
    certificate
        The relative ``gap`` and ``infeasibility``, checked against all arcs.
    stats
        The formulation and method that ran, and the work that it took.
    points
        For :func:`emd`, the points of both sides.
    """

    cost: float
    plan: pd.DataFrame
    supply_duals: pd.Series
    demand_duals: pd.Series
    mass_dual: float
    certificate: Certificate
    stats: Stats
    _whole: Callable[[], pyo.ConcreteModel] = field()
    _solved: Callable[[], pyo.ConcreteModel] = field()
    _arcs: Callable[[], pd.Series] = field()
    points: tuple[np.ndarray, np.ndarray] | None = None

    @cached_property
    def model(self) -> pyo.ConcreteModel:
        """The whole problem in Pyomo, with the plan in ``flow[i, j]``. Change it, and pass it to :func:`solve`."""
        return self._whole()

    @cached_property
    def solved_model(self) -> pyo.ConcreteModel:
        """The model that the formulation gave HiGHS, with its optimal flows."""
        return self._solved()

    @cached_property
    def reduced_costs(self) -> pd.Series:
        """By source and target: what one unit forced onto each arc adds to the cost."""
        cost = self._arcs()
        sources, targets = cost.index.codes[:2]
        duals = self.supply_duals.to_numpy()[sources] + self.demand_duals.to_numpy()[targets] + self.mass_dual
        return (cost - duals).rename("reduced_cost")

    def ranging(self, options: SolverOptions | None = None) -> Ranging:
        """Solve the whole problem as it was given, and return HiGHS's sensitivity ranges for it."""
        ranges = solve(self._whole(), options, ranging=True).ranging
        assert ranges is not None
        return ranges

    def __float__(self) -> float:
        return self.cost

    def __repr__(self) -> str:
        return f"Transport(cost={self.cost:.10g}, arcs used={len(self.plan):,}, formulation={self.stats.formulation!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the models, whose rules cannot be pickled. They are built again on use."""
        return {item.name: getattr(self, item.name) for item in fields(self)}
