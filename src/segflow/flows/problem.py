"""A checked transportation problem, and what every formulation returns for it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyomo.environ as pyo

from segflow import models
from segflow.errors import InputError
from segflow.flows.costs import Costs
from segflow.flows.north_west_corner import Matches
from segflow.models import inputs
from segflow.solver.certificate import Certificate
from segflow.solver.compile import pyomo_lock, set_values

MAX_PAIRS = 10**10
"""Most sources times targets that the ``"columns"`` formulation prices."""


@dataclass(frozen=True)
class Problem:
    """Amounts, costs and limits, with the labels of the nodes if they have any."""

    supply: np.ndarray
    demand: np.ndarray
    costs: Costs
    capacity: np.ndarray | None = None
    mass: float | None = None
    sources: pd.Index | None = None
    targets: pd.Index | None = None

    def check_fits_one_model(self, remedy: str) -> None:
        """Refuse a model of all arcs that would be past the size limit."""
        if self.costs.has_more_arcs(inputs.MAX_ARCS):
            sources, targets = self.costs.shape
            raise InputError(
                f"A model of all arcs between {sources:,} sources and {targets:,} targets is past the limit of "
                f"{inputs.MAX_ARCS:,} arcs. {remedy}"
            )

    def arcs(self) -> inputs.Arcs:
        """List all arcs."""
        self.check_fits_one_model("A result's plan, duals and solved_model need no such model.")
        return inputs.listed_arcs(self.costs.dense(), self.capacity)

    def names(self) -> tuple[list[Hashable], list[Hashable]]:
        """Name the sources and the targets as the model does."""
        sources = inputs.node_names("supply", self.sources, len(self.supply))
        return sources, inputs.node_names("demand", self.targets, len(self.demand))

    def model(self, arcs: inputs.Arcs | None = None) -> pyo.ConcreteModel:
        """Build the transportation model, on all arcs or on the given ones."""
        arcs = self.arcs() if arcs is None else arcs
        return models.transportation(
            self.supply, self.demand, arcs, mass=self.mass, sources=self.sources, targets=self.targets
        )


@dataclass(frozen=True)
class Solved:
    """The recipe for a model and its optimal flows, in the order of its arcs. Unlike a model, it can be pickled."""

    build: Callable[[], pyo.ConcreteModel]
    flows: np.ndarray

    def __call__(self) -> pyo.ConcreteModel:
        with pyomo_lock():
            model = self.build()
        set_values(model.flow.values(), self.flows)
        return model


@dataclass(frozen=True)
class Routing:
    """An optimal plan between positions, with its duals."""

    cost: float
    plan: Matches
    supply_duals: np.ndarray
    demand_duals: np.ndarray
    mass_dual: float
    certificate: Certificate
    solved: Solved
