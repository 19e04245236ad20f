"""A checked transportation problem, and the answer that every formulation gives to it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from segflow import models
from segflow.errors import InputError, SolverError
from segflow.flows.north_west_corner import Plan
from segflow.flows.problem.arc_values import ArcValues, SparseValues
from segflow.flows.problem.side_constraints import SideConstraints
from segflow.models import inputs
from segflow.models.arcs import Arcs
from segflow.solver.compile import pyomo_lock, set_values
from segflow.solver.lp.certificate import Certificate
from segflow.solver.restricted import mark_restricted


@dataclass(frozen=True)
class Problem:
    """Amounts, costs and limits, with the labels of the nodes if they have any."""

    supply: np.ndarray
    demand: np.ndarray
    costs: Any  # Costs, or SparseCosts in one model of all arcs
    capacity: ArcValues | None = None
    mass: float | None = None
    sources: pd.Index | None = None
    targets: pd.Index | None = None
    balance: str = "exact"
    lower: SparseValues | None = None  # of the arcs that have a positive one
    side: SideConstraints | None = None
    earlier: Earlier | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The number of sources, and of targets."""
        return len(self.supply), len(self.demand)

    @property
    def total_flow(self) -> float:
        """The amount that every plan moves."""
        if self.mass is not None:
            return self.mass
        return float(self.demand.sum() if self.balance == "surplus" else self.supply.sum())

    @property
    def supply_may_be_left(self) -> bool:
        return self.balance == "surplus" or self.mass is not None

    @property
    def demand_may_go_unmet(self) -> bool:
        return self.balance == "shortage" or self.mass is not None

    @property
    def is_plain(self) -> bool:
        """Whether the amounts are the only constraints, and all of them must be moved."""
        extras = self.mass, self.capacity, self.lower, self.side
        return self.balance == "exact" and all(extra is None for extra in extras)

    def check_fits_one_model(self, remedy: str) -> None:
        """Refuse a model of all arcs that would be past the size limit."""
        if self.costs.has_more_arcs(inputs.MAX_ARCS):
            sources, targets = self.shape
            raise InputError(
                f"A model of all arcs between {sources:,} sources and {targets:,} targets is past the limit of "
                f"{inputs.MAX_ARCS:,} arcs. {remedy}"
            )

    def arcs(self) -> Arcs:
        """List all arcs, sorted by source and then by target."""
        self.check_fits_one_model("A result's plan, duals and solved_model need no such model.")
        return self.with_bounds(self.costs.arcs())

    def with_bounds(self, arcs: Arcs) -> Arcs:
        """Look up the capacities and the lower bounds of some arcs."""
        capacity = None if self.capacity is None else self.capacity[arcs.tail, arcs.head]
        lower = None if self.lower is None else self.lower[arcs.tail, arcs.head]
        return replace(arcs, capacity=capacity, lower=lower)

    def required_arcs(self) -> Arcs:
        """List the arcs that have a positive lower bound."""
        lower = self.lower or SparseValues.constant(self.shape, 0.0)
        return self.with_bounds(Arcs(lower.tail, lower.head, self.costs.pairs(lower.tail, lower.head)))

    def names(self) -> tuple[list[Hashable], list[Hashable]]:
        """Name the sources and the targets as the model does."""
        sources = inputs.node_names("supply", self.sources, len(self.supply))
        targets = inputs.node_names("demand", self.targets, len(self.demand))
        return sources, targets

    def model(self, arcs: Arcs, *, mutable: bool = True) -> pyo.ConcreteModel:
        """Build the transportation model on the given arcs."""
        return models.transportation(
            self.supply,
            self.demand,
            arcs,
            balance=self.balance,
            mass=self.mass,
            side=() if self.side is None else self.side.rows(arcs),
            sources=self.sources,
            targets=self.targets,
            mutable=mutable,
        )


@dataclass(frozen=True)
class ModelRecipe:
    """How to build a model, and its optimal flows in the order of its arcs. Unlike a model, it can be pickled."""

    build: Callable[[], pyo.ConcreteModel]
    flows: np.ndarray
    is_restricted: bool = False  # to some of the problem's arcs or nodes

    def __call__(self) -> pyo.ConcreteModel:
        with pyomo_lock():
            model = self.build()
        if self.is_restricted:
            mark_restricted(model)
        set_values(model.flow.values(), self.flows)
        return model


@dataclass(frozen=True)
class Duals:
    """The price of each source, of each target, of the total flow, and of each side constraint."""

    supply: np.ndarray
    demand: np.ndarray
    mass: float = 0.0
    side: np.ndarray | None = None


@dataclass(frozen=True)
class Earlier:
    """The optimum of a similar problem, from which column generation may restart."""

    plan: Plan
    duals: Duals


@dataclass(frozen=True)
class Answer:
    """An optimal plan and its duals, with nodes as positions and not yet as labels."""

    cost: float
    plan: Plan
    duals: Duals
    certificate: Certificate
    solved_model: ModelRecipe
    bound: float | None = None  # on the optimum, where that need not be the cost
    limit: SolverError | None = None  # that ended the solve


def plan_of(arcs: Arcs, flows: np.ndarray) -> Plan:
    """Keep the arcs that carry flow."""
    used = np.flatnonzero(flows)
    return Plan(arcs.tail[used], arcs.head[used], flows[used])
